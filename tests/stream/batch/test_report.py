"""The report of a made-up study, as Chromium shows it."""

from xml.etree import ElementTree

import pytest
from browser import chromium
from made_up_records import during, face
from study_rig import Study, store

LONG = "参加者 <b> & " + "long_name_" * 12 + ".mp4"
SEGMENTS = "segment,start,end\nrest,0,2\n<i>a funny clip with a very long name that fits nowhere,2,4\nprobe,3,3.1\n"
WIDTHS = {"desktop": 1280, "phone": 360, "A4": 688}


def smiler(*spans):
    return lambda t: face(label="happy" if during(t, *spans) else "neutral", smile=0.9 * during(t, *spans))


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    store(out, smiler((2700, 2702)), 3600, 2, "hour.mp4", created="2021-03-04T05:06:07.000000Z")
    for source, end_s in (("p10.mp4", 3), ("p2.mp4", 4), (LONG, 3.5)):
        store(out, smiler((2, end_s)), 4, 10, source)
    store(out, lambda t: None, 1, 10, "room.mp4", warnings=["try --rotate 90"])
    Study(out, SEGMENTS, "rest", report=True, failures={"zebra.mp4": "not a video"})
    return out


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, out):
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((out / "report.html").as_uri())
    yield page
    page.close()
    assert len(requests) == 1


def test_trouble_comes_first_files_are_in_order_and_text_stays_text(page):
    assert page.locator("h2").first.text_content() == "Check first"
    failure, *cautions = page.locator("#cautions li").all_text_contents()
    assert failure == "zebra.mp4 failed: not a video"
    assert any("past the end" in caution and "room.mp4" in caution for caution in cautions)
    assert "try --rotate 90" in page.locator("#people").text_content()
    assert page.locator("h3").all_text_contents() == ["hour.mp4", "p2.mp4", "p10.mp4", LONG]
    assert "recorded 2021-03-04 05:06:07 UTC" in page.locator(".recording").first.text_content()
    assert page.locator("img, script, h3 b, p > i").count() == 0


def test_the_study_figure_has_each_segments_mean_change(page):
    text = page.locator("#study figure").first.text_content().replace("\xa0", " ")
    assert "nowhere: +0.51 ± 0.19, n = 4" in text  # of 0, 0.45, 0.9 and 0.675
    assert "probe: +0.45 ± 0.26, n = 4" in text


def show(section):
    """The browser lays a recording out only some frames after it has come into view."""
    section.scroll_into_view_if_needed()
    laid_out = "one => one.firstElementChild.checkVisibility({contentVisibilityAuto: true})"
    section.page.wait_for_function(laid_out, arg=section.element_handle())


@pytest.mark.parametrize("width", WIDTHS.values(), ids=WIDTHS)
def test_a_smile_of_two_seconds_shows_in_an_hour_and_nothing_overflows_or_overprints(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(media="print" if width == WIDTHS["A4"] else "screen")
    hour = page.locator(".recording").first
    show(hour)
    figure, mark = hour.locator(".figure").bounding_box(), hour.locator("[data-kind=smile] path").bounding_box()
    assert mark["width"] >= 2
    assert (mark["x"] + mark["width"] / 2 - figure["x"]) / figure["width"] == pytest.approx(0.75, abs=0.005)
    assert "smiles 45:00.0 (2.0 s)" in " ".join(hour.inner_text().split())

    for section in page.locator("section").all():
        show(section)
        assert section.evaluate("one => one.scrollWidth <= one.clientWidth")
        boxes = section.locator("text").evaluate_all("all => all.map(one => one.getBoundingClientRect().toJSON())")
        boxes = [box for box in boxes if box["width"]]
        for n, one in enumerate(boxes):
            assert 0 <= one["left"] < one["right"] <= width + 1
            assert not any(
                one["left"] < other["right"] > other["left"] < one["right"] and abs(one["top"] - other["top"]) < 10
                for other in boxes[:n]
            )
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_each_figure_is_a_file_and_only_batchs_own_are_replaced_or_removed(tmp_path):
    for source in ("a b.mp4", "A_b.mp4", "x" * 230 + ".mp4"):
        store(tmp_path, smiler((2, 3)), 4, 10, source)
    (tmp_path / "figures").mkdir()
    (tmp_path / "figures/change_smile.svg").write_text("<mine/>")
    Study(tmp_path, SEGMENTS, "rest", report=True)
    roots = [ElementTree.parse(path).getroot() for path in (tmp_path / "figures").iterdir()]
    assert len(roots) - 1 == (tmp_path / "report.html").read_text("utf-8").count('class="figure"') == 9
    assert "smile: change from rest" in [root.findtext("{*}title") for root in roots]

    (tmp_path / "figures/copy.svg").write_bytes((tmp_path / "figures/change_smile.2.svg").read_bytes())
    Study(tmp_path, main_face=True)
    others = {path.name for path in (tmp_path / "figures").iterdir() if ".main." not in path.name}
    assert others == {"change_smile.svg", "copy.svg"}
    assert (tmp_path / "figures/change_smile.svg").read_text() == "<mine/>"
