import itertools
import signal
import sys

import cv2
import numpy as np
import pytest
from browser import chromium
from live_service import Service, free_port, wait_for
from output_rig import Outputs, face, record, smile_and_blink, status, web_port, write_recording

from fexpr_core.palette import LABEL_COLOURS, palette

expect = pytest.importorskip("playwright.sync_api").expect

PIXEL = """([x, y]) => {
  const canvas = document.querySelector(".stage canvas");
  return [...canvas.getContext("2d").getImageData(x * canvas.width, y * canvas.height, 1, 1).data];
}"""
IS_CUT = """() => document.documentElement.scrollWidth > innerWidth
  || [...document.querySelectorAll("h2, .name, .label")].some((one) => one.scrollWidth > one.clientWidth + 1)"""
RED, BLUE, HAPPY, NOTHING = [255, 0, 0, 255], [0, 0, 255, 255], [*LABEL_COLOURS["happy"], 255], [0, 0, 0, 0]
RED_AND_BLUE = cv2.imencode(".jpg", np.uint8([[[0, 0, 255]] * 320 + [[255, 0, 0]] * 320] * 480))[1].tobytes()


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: "Content Security Policy" in message.text and errors.append(message.text))
        yield page
    assert errors == []


class Scene:
    """Sends a frame of each source whenever it looks at the page, since the page drops what is not kept fresh."""

    def __init__(self, page, outputs, url=None, **faces):
        self.page, self.outputs, self.faces = page, outputs, faces or {"cam": [face()]}
        self.states, self.about, self.run, self.has_pictures = dict.fromkeys(self.faces, "live"), {}, "r1", True
        self._frames = itertools.count(200)
        page.goto(url or f"{outputs.url}#token={outputs.token}")

    def step(self):
        self.outputs.hub.status(status(self.states, **self.about))
        frame = next(self._frames)
        for name, faces in self.faces.items():
            self.outputs.hub.record(record(frame, *faces, source=name, run=self.run, time=frame / 50))
            if self.has_pictures:
                self.outputs.send_picture(frame, RED_AND_BLUE, source=name, run=self.run)

    def until(self, condition):
        return wait_for(lambda: self.step() or condition())

    def texts(self, selector):
        return self.page.locator(f"{selector} >> visible=true").all_text_contents()

    def reads(self, selector, *texts):
        self.until(lambda: self.texts(selector) == list(texts))

    def says(self, selector, words):
        self.until(lambda: words in "".join(self.texts(selector)))

    def is_painted(self, x, y, color):
        return self.page.locator(".stage").count() and np.allclose(self.page.evaluate(PIXEL, [x, y]), color, atol=8)

    def shows(self, x, y, color):
        self.until(lambda: self.is_painted(x, y, color))

    def click(self, selector):
        script = "(ones) => ones.slice(0, 1).map((one) => one.click()).length"
        self.until(lambda: self.page.locator(selector).evaluate_all(script))


@pytest.fixture
def outputs(tmp_path):
    with Outputs(tmp_path) as outputs:
        yield outputs


def test_the_boxes_belong_to_the_picture_shown_and_mirror_with_it(outputs, page):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    scene = Scene(page, outputs, cam=[face(3)])
    step = scene.step
    # Each pictured frame is followed by a newer one, with another face and no picture.
    scene.step = lambda: step() or outputs.hub.record(record(next(scene._frames), face(4, "sad", (400, 300, 80, 99))))
    scene.until(lambda: scene.is_painted(0.1, 0.9, RED) and scene.is_painted(0.25, 0.375, HAPPY))
    scene.reads(".panel h3", "#3happy")
    scene.reads(".bar", "neutral0%", "happy75%", "sad25%")
    scene.reads("dd", "30.0 fps", "1.5 ms", "7")
    scene.reads("#model", "test@0123abcd")

    page.get_by_label("Mirror").check()
    scene.until(lambda: scene.is_painted(0.1, 0.9, BLUE) and scene.is_painted(0.75, 0.375, HAPPY))
    assert page.url == outputs.url
    assert all(url.startswith(outputs.url) for url in requests)
    page.evaluate("Object.defineProperty(document, 'hidden', {value: true}); document.onvisibilitychange()")
    wait_for(lambda: outputs.pictures.socket.recv() == b"\0cam/")


def test_any_signal_gets_a_curve_and_gestures_show_as_they_happen(outputs, page):
    has_colour = """([r, g, b]) => {
      const canvas = document.querySelectorAll(".curve canvas")[1];
      const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height / 4);
      const isNear = (at) => Math.hypot(data[at] - r, data[at + 1] - g, data[at + 2] - b) < 9;
      return data.some((_, at) => at % 4 === 0 && data[at + 3] > 200 && isNear(at));
    }"""
    scene = Scene(page, outputs, cam=[face(signals={"made up": -0.25, "other": 0.9})])
    scene.reads(".curve", "made up-0.25", "other0.90", "head yaw10°", "head pitch-5°")
    scene.until(lambda: page.evaluate(has_colour, palette(["made up", "other"])["other"]))

    outputs.hub.play(smile_and_blink(run="r2"))
    scene.run, scene.faces = "r2", {"cam": [face(signals={"smile": 0.9})]}
    scene.says(".gestures", "blink1")
    scene.until(lambda: "smile1" in scene.texts(".gesture.lit") and "blink1" not in scene.texts(".gesture.lit"))
    scene.until(lambda: {"blink", "smile", "happy"} <= set(scene.texts(".legend .name")))
    scene.faces = {"cam": [face(signals={"smile": 0.0})]}
    scene.until(lambda: scene.texts(".gesture") and "smile1" not in scene.texts(".gesture.lit"))


def test_a_face_that_is_hard_to_read_shows_why_and_no_label(outputs, page):
    scene = Scene(page, outputs, cam=[face(reliable=False, unreliable_reason="covered")])
    scene.reads(".panel h3", "#1covered")
    scene.says(".reason", "something covers")
    scene.reads(".legend .name", "hard to read")
    scene.faces = {"cam": [face(1, still=True), face(2, "sad", (400, 300, 40, 60))]}
    scene.reads(".roster .label", "happy, still", "sad")
    scene.reads(".panel h3", "#2sad")


def test_the_token_form_explains_itself_asks_once_and_is_overruled_by_the_file(outputs, page):
    def paste(text):
        page.locator("#token").fill(text)
        page.get_by_text("Show pictures").click()

    scene = Scene(page, outputs, outputs.url)
    scene.until(lambda: scene.is_painted(0.25, 0.375, HAPPY) and scene.is_painted(0.1, 0.9, NOTHING))
    scene.says(".caption", "need the token")
    (path,) = outputs.home.rglob("preview-token")
    scene.says("#unlock", str(path.relative_to(outputs.home)))
    assert not outputs.pictures.socket.poll(0)
    paste("wrong")
    scene.says("#refusal", "not the one in the file")
    paste(f" preview: {outputs.url}#token={outputs.token} ")
    scene.shows(0.1, 0.9, RED)
    scene.reads("#unlock")

    tab = Scene(page.context.new_page(), outputs, outputs.url)
    page.close()
    tab.shows(0.1, 0.9, RED)
    path.unlink()
    tab.says("#refusal", "replaced")
    tab.shows(0.1, 0.9, NOTHING)


@pytest.mark.skipif(sys.platform == "win32", reason="the address itself is opened")
def test_the_private_file_that_opens_the_browser_leads_to_pictures(tmp_path, page):
    with Outputs(tmp_path, terminal=True, env={"DISPLAY": ":99", "BROWSER": "true"}) as outputs:
        (redirect,) = wait_for(lambda: list(tmp_path.glob("*.html")))
        scene = Scene(page, outputs, redirect.as_uri())
        page.wait_for_selector("#connection")
        scene.shows(0.1, 0.9, RED)
        wait_for(lambda: not redirect.exists())


def test_in_a_crowd_tags_cover_nothing_and_one_source_can_fill_the_page(outputs, page):
    page.add_init_script("""{
      const pen = CanvasRenderingContext2D.prototype, { clearRect, roundRect } = pen;
      pen.clearRect = function (...box) { this.canvas.drawn = []; clearRect.apply(this, box); };
      pen.roundRect = function (...box) { this.canvas.drawn.push(box); roundRect.apply(this, box); };
    }""")
    crowd = [face(n, box=(20 + 48 * (n % 6), 100 + 90 * (n // 6), 40, 50)) for n in range(12)]
    scene = Scene(page, outputs, cam=crowd, door=[face()])
    scene.reads(".more", "4 of 12 tracks are shown")
    scene.reads(".panel")
    scene.click(".face:nth-child(8)")
    scene.reads("h2", "cam")
    scene.reads(".panel h3", "#7happy")
    scene.reads(".more")
    drawn = scene.until(lambda: page.evaluate("document.querySelector('.stage canvas').drawn"))
    boxes = [box for box in drawn if box[3] > 10]
    assert len(boxes) == 24
    for (x, y, w, h, _), (u, v, s, t, _) in itertools.combinations(boxes, 2):
        assert x + w <= u or u + s <= x or y + h <= v or v + t <= y
    page.go_back()
    scene.reads("h2", "cam", "door")


def test_names_stay_whole_and_stay_text_on_a_phone(outputs, page):
    text = "<img src=x onerror=\"document.title='run'\"><b>é</b>" + "long" * 20
    page.set_viewport_size({"width": 360, "height": 700})
    scene = Scene(page, outputs, **{text: [face(1, text, signals={text: 0.5})]})
    for selector in ("h2", ".panel .label", ".bar.top .name", ".curve:first-child .name", ".legend .name"):
        scene.reads(selector, text)
    assert not page.evaluate(IS_CUT)
    scene.faces, scene.states, scene.about = {}, {text: "down", "constructor": "live"}, {"detail": text}
    scene.says(".notice span", text)
    assert not page.evaluate(IS_CUT)
    assert (page.locator("main img, b").count(), page.title()) == (0, "fexpr-stream")


def test_no_face_or_picture_outlasts_its_records(outputs, page):
    def is_cleared(notice):
        scene.says(".notice", notice)
        assert scene.is_painted(0.1, 0.9, NOTHING) and scene.is_painted(0.25, 0.375, NOTHING)
        assert scene.texts(".panel h3") == ["No face in view"] and scene.texts(".state") != ["live"]

    scene = Scene(page, outputs)
    for state, about, notice in [
        ("live", {}, "No results are coming"),
        ("down", {"detail": "timed out"}, "The source is downtimed out"),
        ("ended", {"frames": 0, "detail": "not a video"}, "gave no picturenot a video"),
    ]:
        scene.faces, scene.states, scene.about = {"cam": [face()]}, {"cam": "live"}, {}
        scene.shows(0.1, 0.9, RED)
        scene.faces, scene.states, scene.about = {}, {"cam": state}, about
        is_cleared(notice)

    scene.faces, scene.states, scene.about = {"cam": [face()]}, {"cam": "live"}, {}
    scene.shows(0.1, 0.9, RED)
    scene.run, scene.has_pictures, scene.faces = "r2", False, {"cam": [face(2)]}
    scene.step()
    expect(page.locator(".panel h3")).not_to_have_text("#1happy")
    assert scene.is_painted(0.1, 0.9, NOTHING)


@pytest.mark.skipif(not hasattr(signal, "SIGSTOP"), reason="needs to suspend a process")
def test_it_notices_a_suspended_service_and_finds_a_restarted_one(tmp_path, page):
    port = free_port()
    with Outputs(tmp_path, preview_port=port) as outputs:
        scene = Scene(page, outputs)
        scene.shows(0.1, 0.9, RED)
        outputs.process.send_signal(signal.SIGSTOP)
        expect(page.locator(".notice")).to_have_text("fexpr-stream is not answering")
        assert scene.is_painted(0.1, 0.9, NOTHING)
        outputs.process.send_signal(signal.SIGCONT)
        scene.shows(0.1, 0.9, RED)
    expect(page.locator("#connection")).to_have_text("reconnecting")
    with Outputs(tmp_path, preview_port=port, has_pictures=False) as scene.outputs:
        scene.says(".caption", "pictures stay with the capture")
        scene.outputs.hub.end()
        expect(page.locator("#connection")).to_contain_text("ended")


def test_a_replay_says_that_it_is_one(tmp_path, page):
    with Service("replay", write_recording(tmp_path / "r.jsonl", smile_and_blink()), "--loop") as service:
        page.goto(f"http://127.0.0.1:{web_port(service.stderr)}/")
        expect(page.locator(".state")).to_have_text("replay")
        expect(page.locator(".caption")).to_contain_text("a recording holds no pictures")


def test_the_timeline_scrolls(outputs, page):
    leftmost_happy = """() => {
      const canvas = document.querySelector(".timeline");
      const row = canvas?.getContext("2d").getImageData(0, 10, canvas.width, 1).data;
      return row?.findIndex((red, at) => at % 4 === 0 && red === 255 && row[at + 1] > 190) / 4 + 0.25 || 0;
    }"""
    scene = Scene(page, outputs)
    first = scene.until(lambda: page.evaluate(leftmost_happy))
    scene.until(lambda: 0 < page.evaluate(leftmost_happy) < first - 20)
