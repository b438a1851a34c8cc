"""Faults that users of similar tools report, from a file on disk to its records."""

from itertools import pairwise

import av
import cv2
import numpy as np
import pytest
from av.video.reformatter import ColorRange
from batch_rig import BLANK, SIZE, faces, run_file, write_faces, write_still
from media_files import unseekable_webm, write_video
from PIL import Image

from fexpr_stream.batch import read_records
from fexpr_stream.media import MediaError
from fexpr_stream.media.container import open_path
from fexpr_stream.sources.demo import demo_frame

HALF = SIZE[0] // 2


def by_position(record):
    return sorted(record["faces"], key=lambda face: face["box"])


def tracks_in(records):
    return {face["track"] for record in records for face in record["faces"]}


def test_fps_ignores_what_the_header_claims(tmp_path):
    (tmp_path / "v.webm").write_bytes(unseekable_webm([BLANK] * 50))
    write_video(tmp_path / "v.mkv", [BLANK] * 50, np.arange(50) / 25, fps=1000)
    with open_path(tmp_path / "v.mkv") as container:
        assert container.streams.video[0].average_rate == 1000
    for name in ("v.webm", "v.mkv"):
        assert [record["time"] for record in read_records(tmp_path / name, fps=5)] == pytest.approx(np.arange(10) / 5)


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_boxes_are_in_the_upright_picture(tmp_path, degrees):
    stored = np.rot90(faces(), -degrees // 90)
    path = write_video(tmp_path / "v.mp4", [stored], prepare=lambda stream: stream.set_display_rotation(degrees))
    (turned,), (upright,) = read_records(path), read_records(write_faces(tmp_path / "u.mp4", 1))
    boxes = [np.array([face["box"] for face in by_position(record)]) for record in (turned, upright)]
    assert boxes[0].shape == (2, 4)
    assert boxes[0] == pytest.approx(boxes[1], abs=6)


def test_faces_are_found_across_a_change_of_size_and_clock(tmp_path):
    large = write_video(tmp_path / "b.ts", [demo_frame(0, (640, 480))] * 5).read_bytes()
    (tmp_path / "v.ts").write_bytes(write_faces(tmp_path / "a.ts", 5).read_bytes() + large)
    records = list(read_records(tmp_path / "v.ts"))
    assert [(record["width"], len(record["faces"])) for record in records] == [(SIZE[0], 2)] * 5 + [(640, 2)] * 5
    assert all(a["time"] < b["time"] for a, b in pairwise(records))


@pytest.mark.parametrize("fps", [None, 5])
def test_a_face_hidden_for_half_a_second_keeps_its_track(tmp_path, fps):
    pictures = [faces(index / 30) for index in range(60)]
    for picture in pictures[20:35]:
        picture[40:260, 20 : HALF - 20] = 110
    records = list(read_records(write_video(tmp_path / "v.mp4", pictures, fps=30), fps=fps))
    assert {len(record["faces"]) for record in records} == {1, 2}
    assert len(records[-1]["faces"]) == len(tracks_in(records)) == 2


@pytest.mark.parametrize("fps", [None, 5])
def test_two_faces_that_pass_keep_their_tracks(tmp_path, fps):
    scene = faces()
    left, right = (scene[:280, start : start + HALF] for start in (0, HALF))
    pictures = []
    for x in range(0, 400, 5):
        pictures.append(np.full((480, 640, 3), 110, np.uint8))
        pictures[-1][:280, x : x + HALF] = left
        pictures[-1][200:, 400 - x : 400 - x + HALF] = right
    records = list(read_records(write_video(tmp_path / "v.mp4", pictures, fps=30), fps=fps))
    first, last = ([face["track"] for face in by_position(record)] for record in (records[0], records[-1]))
    assert len(first) == 2
    assert last == first[::-1]


@pytest.mark.parametrize("fps", [1, 0.2])
def test_sparse_samples_keep_their_tracks(tmp_path, fps):
    times = np.arange(24) * 0.51
    records = list(read_records(write_video(tmp_path / "v.mp4", map(faces, times), times), fps=fps))
    assert len(records) >= 3
    assert len(tracks_in(records)) == 2


def test_another_face_in_the_same_tile_is_a_new_track(tmp_path):
    before = faces()
    after = np.hstack([before[:, HALF:], before[:, :HALF]])
    records = list(read_records(write_video(tmp_path / "v.mp4", [before] * 10 + [after] * 10)))
    for old, new in zip(by_position(records[9]), by_position(records[-1]), strict=True):
        assert old["track"] != new["track"]


def test_boxes_of_cut_off_faces_stay_inside_the_picture(tmp_path):
    (whole,) = read_records(write_still(tmp_path / "p.png"))
    x, y, width, height = map(int, whole["faces"][0]["box"])
    cut, scene, n_faces = width // 8, faces(), 0
    for crop in (scene[:, x + cut :], scene[y + cut :], scene[:, : x + width - cut], scene[: y + height - cut]):
        (record,) = read_records(write_still(tmp_path / "p.png", crop))
        for left, top, across, down in (face["box"] for face in record["faces"]):
            n_faces += 1
            assert 0 <= left < left + across <= record["width"]
            assert 0 <= top < top + down <= record["height"]
    assert n_faces >= 4


@pytest.mark.parametrize("size", [(1, 1), (19, 19), (641, 479)])
def test_pictures_of_nothing_have_no_faces(tmp_path, size):
    shape = (size[1], size[0], 3)
    board = (np.indices(shape[:2]) // 16).sum(0) % 2 * 255
    noise = np.random.default_rng(0).integers(0, 256, shape)
    pictures = [p.astype(np.uint8) for p in (np.zeros(shape), np.full(shape, 255), noise, np.dstack([board] * 3))]
    records = list(read_records(write_video(tmp_path / "v.mkv", pictures, codec="ffv1")))
    assert [(record["width"], record["faces"]) for record in records] == [(size[0], [])] * 4


@pytest.mark.parametrize("colour_range", [ColorRange.MPEG, ColorRange.JPEG])
def test_dim_light_keeps_the_label_in_either_range(tmp_path, colour_range):
    def prepare(stream):
        stream.codec_context.color_range = colour_range

    side_light = np.tile(np.linspace(0.35, 1, HALF), 2)[:, None]
    pictures = [faces(), cv2.convertScaleAbs(faces(), alpha=0.3), (faces() * side_light).astype(np.uint8)]
    labels = []
    for picture in pictures:
        (record,) = read_records(write_video(tmp_path / "v.mp4", [picture], options={"crf": "10"}, prepare=prepare))
        labels.append([face["expression"] for face in by_position(record)])
    assert len(labels[0]) == 2
    assert labels[1] == labels[2] == labels[0]


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_rotate_stands_a_file_upright(tmp_path, degrees):
    (upright,) = read_records(write_still(tmp_path / "p.png"))
    assert [*read_records(write_still(tmp_path / "p.png", np.rot90(faces(), degrees // 90)), rotate=degrees)] == [
        upright
    ]


def test_a_second_video_stream_is_noted_and_can_be_chosen(tmp_path, caplog):
    parts = [
        write_video(tmp_path / "road.mkv", [cv2.resize(BLANK, (640, 480))] * 3),
        write_faces(tmp_path / "in.mkv", 3),
    ]
    with av.open(path := tmp_path / "dash.mkv", "w") as output, av.open(parts[0]) as road, av.open(parts[1]) as cabin:
        streams = [output.add_stream_from_template(part.streams[0]) for part in (road, cabin)]
        for stream, part in zip(streams, (road, cabin)):
            for packet in filter(lambda packet: packet.size, part.demux()):
                packet.stream = stream
                output.mux(packet)
    assert [len(record["faces"]) for record in read_records(path, stream=2)] == [2] * 3
    assert caplog.text == ""
    assert [len(record["faces"]) for record in read_records(path)] == [0] * 3
    assert "2 video streams, and only number 1 was read: choose with --stream" in caplog.text
    with pytest.raises(MediaError, match="no video stream 3; it has 2"):
        list(read_records(path, stream=3))


def test_an_animated_webp_is_a_video_and_further_pages_are_noted(tmp_path, caplog):
    first, *more = (Image.fromarray(picture[..., ::-1]) for picture in (faces(), faces(0.1), BLANK))
    for name in ("a.webp", "p.tif"):
        first.save(tmp_path / name, save_all=True, append_images=more, duration=[50, 200, 50])
    assert [(r["time"], len(r["faces"])) for r in read_records(tmp_path / "a.webp")] == [(0, 2), (0.05, 2), (0.25, 0)]
    assert len(list(read_records(tmp_path / "p.tif"))) == 1
    assert "3 pictures, and only one was read" in caplog.text


@pytest.mark.parametrize("name", ["p.png", "v.mp4"])
@pytest.mark.parametrize(
    ("turns", "settings", "flag"),
    [
        (1, {}, "--rotate 90"),
        (1, {"rotate": 270}, "--rotate 90"),
        (2, {}, "--rotate 180"),
        (0, {"min_face_px": 250}, "--min-face"),
    ],
)
def test_the_note_names_the_flag_that_would_find_the_faces(tmp_path, name, turns, settings, flag):
    picture = np.ascontiguousarray(np.rot90(faces(), turns))
    path = (
        write_still(tmp_path / name, picture)
        if name == "p.png"
        else write_video(tmp_path / name, [picture] * 20, fps=5)
    )
    (note,) = run_file(path, tmp_path / "out", **settings).messages
    assert flag in note
