import base64

import av
import cv2
import numpy as np
import pytest
from av.video.reformatter import ColorPrimaries, ColorTrc
from batch_rig import BLANK, faces, read_csv, run_file, write_faces, write_still
from browser import chromium
from media_files import beep, write_textures, write_video

from fexpr_stream.batch.annotate.drawing import caption, draw
from fexpr_stream.batch.annotate.lettering import font_warnings, lettering
from fexpr_stream.media.opening import open_file

TIMES = [0.5, 0.533, 0.566, 0.6, 1.1, 1.133, 2.0, 2.04]


def annotated(path, **settings):
    outcome = run_file(path, path.parent / "out", annotate=True, **settings)
    assert outcome.status == "done", outcome.messages
    return path.parent / "out" / f"{path.name}.annotated.mp4"


def frames_of(path):
    with open_file(path) as reader:
        return list(reader)


def loud_times(path):
    with av.open(path) as container:
        return [frame.time for frame in container.decode(audio=0) if np.abs(frame.to_ndarray()).max() > 0.2]


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """Uneven frames that start after the sound, which no browser could play as it is stored."""
    sound = ("pcm_s16le", 0, beep(2.1, 1.0, 1.5))
    return annotated(write_video(tmp_path_factory.mktemp("in") / "v.mkv", map(faces, TIMES), TIMES, sound=sound))


def test_timing_and_sound_are_the_originals(clip):
    assert [frame.time for frame in frames_of(clip)] == pytest.approx(TIMES, abs=0.001)
    loud = loud_times(clip)
    assert (loud[0], loud[-1]) == pytest.approx((1.0, 1.5), abs=0.03)
    assert clip.read_bytes().index(b"moov") < clip.read_bytes().index(b"mdat")


def test_boxes_are_drawn_where_the_table_has_them(clip):
    change = cv2.absdiff(frames_of(clip)[0].grey(), cv2.cvtColor(faces(TIMES[0]), cv2.COLOR_BGR2GRAY))
    rows = [row for row in read_csv(clip.with_name("v.mkv.csv")) if row["frame"] == "0"]
    assert len(rows) == 2
    for row in rows:
        x, y, width, height = (round(float(row[f"box_{name}"])) for name in ("x", "y", "width", "height"))
        assert change[y + height, x : x + width].mean() > 15
        assert change[y + 9 : y + height - 9, x + 9 : x + width - 9].mean() < 5


def test_a_browser_plays_it_with_sound(clip):
    play = """async (source) => {
        const video = Object.assign(document.createElement("video"), { src: source, muted: true });
        await new Promise((resolve, reject) => { video.onended = resolve; video.onerror = reject; video.play(); });
        return [video.videoWidth, video.duration, video.webkitAudioDecodedByteCount > 0];
    }"""
    with chromium() as browser:
        played = browser.new_page().evaluate(
            play, f"data:video/mp4;base64,{base64.b64encode(clip.read_bytes()).decode()}"
        )
    assert played == [480, pytest.approx(2.1, abs=0.1), True]


def test_sound_that_starts_late_stays_late(tmp_path):
    path = write_video(tmp_path / "v.mkv", [BLANK] * 50, sound=("pcm_s16le", 1.0, beep(0.5, 0, 0.5)))
    assert loud_times(annotated(path))[0] == pytest.approx(1.0, abs=0.03)


def test_sampling_keeps_every_frame(tmp_path):
    assert len(frames_of(annotated(write_faces(tmp_path / "v.mp4", 12), fps=5))) == 12


@pytest.mark.parametrize(("size", "even"), [((1, 1), (2, 2)), ((161, 119), (162, 120))])
def test_odd_sizes_are_padded(tmp_path, size, even):
    frames = frames_of(annotated(write_textures(tmp_path / "v.mkv", 3, size, codec="ffv1")))
    assert [(frame.width, frame.height) for frame in frames] == [even] * 3


def test_joined_streams_keep_their_sound_in_step(tmp_path):
    first = write_textures(tmp_path / "a.ts", 25, sound=("aac", 0, beep(1, 0, 0))).read_bytes()
    second = write_textures(tmp_path / "b.ts", 25, (120, 200), sound=("aac", 0, beep(1, 0.5, 1))).read_bytes()
    (tmp_path / "v.ts").write_bytes(first + second)
    copy = annotated(tmp_path / "v.ts")
    assert [(frame.width, frame.height) for frame in frames_of(copy)] == [(160, 120)] * 50
    assert loud_times(copy)[0] == pytest.approx(1.5, abs=0.1)


def test_a_still_gets_a_picture(tmp_path):
    run_file(write_still(tmp_path / "p.png"), tmp_path, annotate=True)
    assert cv2.absdiff(cv2.imread(str(tmp_path / "p.png.annotated.jpg")), faces()).max() > 100


@pytest.mark.parametrize("curve", [ColorTrc.ARIB_STD_B67, ColorTrc.SMPTE2084])
def test_hdr_keeps_its_colours_and_the_tags_that_say_how_to_show_them(tmp_path, curve):
    def prepare(stream):
        encoder = stream.codec_context
        encoder.colorspace, encoder.color_primaries, encoder.color_trc = 9, ColorPrimaries.BT2020, curve

    picture = np.full((64, 64, 3), (40, 90, 200), np.uint8)
    path = write_video(tmp_path / "v.mp4", [picture] * 2, pix_fmt="yuv420p10le", prepare=prepare)
    original, copy = (frames_of(file)[0] for file in (path, annotated(path)))
    tags = [
        (frame.stored.colorspace, frame.stored.color_primaries, frame.stored.color_trc) for frame in (original, copy)
    ]
    assert tags == [(9, ColorPrimaries.BT2020, curve)] * 2
    assert cv2.absdiff(copy.bgr(), original.bgr()).max() <= 4


def test_no_label_is_shown_without_a_reading():
    face = {"track": 1, "region": "host", "reliable": False, "unreliable_reason": "blurred", "still": False}
    for steady in ("", "sad"):
        assert caption(face | {"steady_expression": steady, "expression": "sad"}) == ("#1", "host", "(blurred)")
    assert caption(face | {"reliable": True, "steady_expression": "sad", "still": True})[2:] == ("sad", "(still)")


@pytest.mark.parametrize("names", [("主持", "嘉宾"), ("Ώρα", "Ψάρ"), ("ضيف", "مضي"), ("मेज", "अति"), ("é", "è")])
def test_names_in_any_script_can_be_told_apart(names):
    one, other = (lettering((name,), 20) for name in names)
    assert one.any()
    assert not np.array_equal(one, other)


def test_a_letter_that_no_font_has_is_spelt_out_and_noted():
    assert np.array_equal(lettering(("a\U000e0fff",), 20)[:, :60], lettering(("a[U+E0FFF]",), 20)[:, :60])
    assert (len(font_warnings(["host", "a\U000e0fff"])), font_warnings(["host"])) == (1, [])


def test_a_long_name_leaves_the_label_in_the_picture():
    face = {"track": 1, "box": (300, 100, 90, 90), "region": "a long name " * 9, "reliable": True, "still": False}
    pictures = [BLANK.copy(), BLANK.copy()]
    for picture, label in zip(pictures, ("sad", "mad")):
        draw(picture, {"width": 480, "faces": [face | {"steady_expression": label}]}, {})
    assert cv2.absdiff(*pictures)[:, 400:].any()
