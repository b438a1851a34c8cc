import cv2
import numpy as np
import pytest
from browser import chromium
from live_service import free_port, wait_for
from output_rig import Outputs, face, record, status

expect = pytest.importorskip("playwright.sync_api").expect

PIXEL = """([x, y]) => {
  const canvas = document.querySelector(".stage canvas");
  return [...canvas.getContext("2d").getImageData(x * canvas.width, y * canvas.height, 1, 1).data];
}"""
RED, BLUE, HAPPY, NOTHING = [255, 0, 0, 255], [0, 0, 255, 255], [255, 201, 77, 255], [0, 0, 0, 0]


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


def red_and_blue():
    pixels = np.zeros((480, 640, 3), np.uint8)
    pixels[:, :320, 2] = pixels[:, 320:, 0] = 255
    return cv2.imencode(".jpg", pixels)[1].tobytes()


def shows(page, x, y, color):
    return np.allclose(page.evaluate(PIXEL, [x, y]), color, atol=8)


def open_page(page, outputs, url, states):
    page.goto(url)
    expect(page.locator("#connection")).to_have_text("connected")
    outputs.hub.status(status(states))
    expect(page.locator(".source")).to_have_count(len(states))


def test_the_boxes_belong_to_the_picture_shown_and_mirror_with_it(tmp_path, page):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    with Outputs(tmp_path) as outputs:
        open_page(page, outputs, f"{outputs.url}#token={outputs.token}", {"cam": "live"})
        outputs.pictures.subscribed("cam/")
        outputs.hub.record(record(1, face(3, "happy")))
        outputs.hub.record(record(2, face(4, "sad", box=(400.0, 300.0, 80.0, 120.0))))
        expect(page.locator(".track")).to_have_text("#4")
        outputs.send_picture(1, red_and_blue())
        expect(page.locator(".face h3")).to_contain_text("#3happy")
        expect(page.locator(".bar")).to_have_text(["neutral0%", "happy75%", "sad25%"])
        expect(page.locator("dd")).to_have_text(["30.0 fps", "1.5 ms", "7"])
        expect(page.locator("#model")).to_have_text("test@0123abcd")
        assert shows(page, 0.1, 0.9, RED)
        assert shows(page, 0.25, 0.375, HAPPY)

        page.get_by_label("Mirror").check()
        wait_for(lambda: shows(page, 0.1, 0.9, BLUE))
        assert shows(page, 0.75, 0.375, HAPPY)
        assert page.url == outputs.url
        assert all(url.startswith(outputs.url) for url in requests)
        page.close()
        assert outputs.pictures.socket.recv() == b"\0cam/"


def test_without_the_token_there_are_boxes_and_a_way_to_enter_it(tmp_path, page):
    with Outputs(tmp_path) as outputs:
        open_page(page, outputs, outputs.url, {"cam": "live"})
        outputs.hub.record(record(1, face()))
        wait_for(lambda: shows(page, 0.25, 0.375, HAPPY))
        assert shows(page, 0.1, 0.9, NOTHING)
        expect(page.locator("#unlock")).to_be_visible()
        assert not outputs.pictures.socket.poll(0)

        page.locator("#token").fill(outputs.token)
        page.get_by_role("button").click()
        outputs.pictures.subscribed("cam/")
        expect(page.locator("#unlock")).to_be_hidden()

        page.evaluate("Object.defineProperty(document, 'hidden', {value: true}); document.onvisibilitychange()")
        assert outputs.pictures.socket.recv() == b"\0cam/"


def test_the_private_file_that_opens_the_browser_leads_to_pictures(tmp_path, page):
    with Outputs(tmp_path, terminal=True, env={"DISPLAY": ":99", "BROWSER": "true"}) as outputs:
        (launcher,) = wait_for(lambda: list(tmp_path.glob("*.html")))
        open_page(page, outputs, launcher.as_uri(), {"cam": "live"})
        outputs.pictures.subscribed("cam/")
        wait_for(lambda: not launcher.exists())


def test_a_crowd_shows_the_likeliest_labels_of_each_face(tmp_path, page):
    with Outputs(tmp_path) as outputs:
        open_page(page, outputs, outputs.url, {"cam": "live"})
        outputs.hub.record(record(1, *map(face, range(20))))
        expect(page.locator(".bar")).to_have_text(["happy75%", "sad25%"] * 20)


def test_markup_in_names_stays_text(tmp_path, page):
    markup = "<img src=x onerror=\"document.title='run'\"><b>é</b>"
    with Outputs(tmp_path) as outputs:
        open_page(page, outputs, outputs.url, {markup: "live", "constructor": "live"})
        outputs.hub.record(record(1, face(1, markup), source=markup, model=markup))
        for selector in ("h2", ".label", ".bar.top .name", "#model"):
            expect(page.locator(selector).first).to_have_text(markup)
        outputs.hub.status(status({markup: "down"}, detail=markup))
        expect(page.locator(".notice span").first).to_have_text(markup)
        assert page.locator("main img, b").count() == 0
        assert page.title() == "fexpr-stream"


def test_it_says_when_a_source_is_down_and_finds_a_restarted_service(tmp_path, page):
    port = free_port()
    with Outputs(tmp_path, preview_port=port) as outputs:
        open_page(page, outputs, f"{outputs.url}#token={outputs.token}", {"cam": "live"})
        outputs.hub.record(record(1, face()))
        expect(page.locator(".face")).to_have_count(1)
        outputs.hub.status(status({"cam": "down"}, detail="timed out"))
        expect(page.locator(".notice")).to_have_text("The source is downtimed out")
        expect(page.locator(".face")).to_have_count(0)
    expect(page.locator("#connection")).to_have_text("reconnecting")
    with Outputs(tmp_path, preview_port=port) as outputs:
        expect(page.locator("#connection")).to_have_text("connected")
        outputs.pictures.subscribed("cam/")
        outputs.send_picture(1, red_and_blue(), run="r2")
        outputs.hub.record(record(1, face(), run="r2"))
        wait_for(lambda: shows(page, 0.1, 0.9, RED))
        expect(page.locator(".notice")).to_be_hidden()
        outputs.hub.end()
        expect(page.locator("#connection")).to_contain_text("ended")


def test_the_timeline_scrolls(tmp_path, page):
    leftmost_happy = """() => {
      const canvas = document.querySelector(".timeline");
      const row = canvas.getContext("2d").getImageData(0, 10, canvas.width, 1).data;
      return row.findIndex((red, at) => at % 4 === 0 && red === 255 && row[at + 1] > 190) / 4 + 0.25;
    }"""
    with Outputs(tmp_path) as outputs:
        open_page(page, outputs, outputs.url, {"cam": "live"})
        frames = iter(range(10_000))
        first = wait_for(lambda: outputs.hub.record(record(next(frames), face())) or page.evaluate(leftmost_happy))
        wait_for(lambda: 0 < page.evaluate(leftmost_happy) < first - 20)
