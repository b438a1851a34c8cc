import random
from itertools import pairwise

import cv2
import pytest
from media_files import overwrite, png_claiming, texture, unseekable_webm, write_textures

from fexpr_stream.media import MediaError
from fexpr_stream.media.opening import open_file

H264 = {"options": {"bf": "3", "g": "25", "x264-params": "b-adapt=0"}}
KINDS = {
    "v.mp4": H264 | {"container_options": {"movflags": "faststart"}},
    "v.mkv": H264,
    "v.ts": H264,
    "v.flv": H264,
    "h264.avi": H264,
    "mjpeg.avi": {"codec": "mjpeg", "pix_fmt": "yuvj420p"},
    "v.webm": {"codec": "libvpx-vp9", "options": {"g": "25"}},
}
N_FRAMES = 100
JPEG = cv2.imencode(".jpg", texture())[1].tobytes()


@pytest.fixture(scope="module", params=KINDS)
def intact(request, tmp_path_factory):
    return write_textures(tmp_path_factory.mktemp("intact") / request.param, N_FRAMES, **KINDS[request.param])


@pytest.fixture
def copy(intact, tmp_path):
    (tmp_path / intact.name).write_bytes(intact.read_bytes())
    return tmp_path / intact.name


def read(path):
    with open_file(path) as reader:
        return reader, list(reader)


def test_an_intact_file_has_nothing_to_report(intact):
    reader, frames = read(intact)
    assert (len(frames), reader.n_lost, reader.warnings) == (N_FRAMES, 0, [])


def test_overwritten_bytes_cost_only_their_frames_and_are_counted(intact, copy):
    size = copy.stat().st_size
    overwrite(copy, 4 * size // 10, size // 10)
    reader, frames = read(copy)
    assert 60 <= len(frames) < N_FRAMES
    assert len(frames) + reader.n_lost == pytest.approx(N_FRAMES, abs=1)
    assert frames[-1].time == read(intact)[1][-1].time
    assert f"frames lost to damage: {reader.n_lost}" in reader.warnings


def test_a_file_cut_short_says_so(copy):
    copy.write_bytes(copy.read_bytes()[: copy.stat().st_size // 2])
    reader, frames = read(copy)
    assert 40 < len(frames) < 60
    assert reader.warnings
    if copy.suffix != ".ts":  # which has no header to say how long it was
        assert len(frames) + reader.n_lost == pytest.approx(N_FRAMES, abs=2)


def test_fuzzed_files_give_ordered_frames_or_a_media_error(intact, copy, n_fuzz_cases):
    generator, n_read = random.Random(5), 0
    for seed in range(n_fuzz_cases // 25):
        copy.write_bytes(intact.read_bytes())
        size = copy.stat().st_size
        overwrite(copy, generator.randrange(1500), generator.randrange(8), seed)
        for _ in range(3):
            overwrite(copy, generator.randrange(size), generator.randrange(size // 20), seed)
        try:
            reader, frames = read(copy)
        except MediaError:
            continue
        n_read += 1
        assert all(a.index < b.index and 0 <= a.time <= b.time for a, b in pairwise(frames))
        assert frames[-1].grey().shape == (frames[-1].height, frames[-1].width)
        assert reader.n_lost >= 0
    assert n_read


def test_a_fragmented_mp4_that_cannot_be_read_to_its_end_says_so(tmp_path):
    settings = H264 | {"container_options": {"movflags": "frag_keyframe+empty_moov"}}
    path = write_textures(tmp_path / "v.mp4", N_FRAMES, **settings)
    overwrite(path, 4 * path.stat().st_size // 10, path.stat().st_size // 5)
    reader, frames = read(path)
    assert len(frames) + reader.n_lost == pytest.approx(N_FRAMES, abs=5)
    assert "could not be read" in reader.warnings[0]


def test_a_recording_with_no_index_survives_damage(tmp_path):
    path = tmp_path / "v.webm"
    path.write_bytes(unseekable_webm((texture(index) for index in range(N_FRAMES)), options={"g": "25"}))
    overwrite(path, path.stat().st_size // 3, 20_000)
    reader, frames = read(path)
    assert reader.n_lost > 0
    assert len(frames) + reader.n_lost == N_FRAMES


def test_an_mp4_cut_before_its_index_is_refused(tmp_path):
    path = write_textures(tmp_path / "v.mp4")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(MediaError, match="cut short before its index"):
        open_file(path)


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("empty.mp4", b"", "not a video or picture"),
        ("half.jpg", JPEG[: len(JPEG) // 2], "cut short"),
        ("empty.jpg", b"", "damaged"),
        ("notes.txt", b"some words about the study\n" * 100, "no video stream|not a video"),
        ("wide.png", png_claiming(20_000, 10), "is 20000x10; the limit is 16384 pixels a side"),
        ("bomb.png", png_claiming(16_000, 16_000), "^the picture is too large.*128 megapixels"),
        ("huge.png", png_claiming(100_000, 100_000), "128 megapixels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_media_is_refused_with_its_cause(tmp_path, name, data, cause):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(MediaError, match=cause):
        read(tmp_path / name)


@pytest.mark.parametrize(
    "data",
    [
        JPEG[:2] + b"\xff\xe1\0\x14Exif\0\0II*\0\x08\0\0\0\xff\xff\xff\xff" + JPEG[2:],
        JPEG + JPEG,
        JPEG + b"ftyp" * 99,
        JPEG[:-2],
    ],
    ids=["broken EXIF", "a second picture", "a trailer", "no end marker"],
)
def test_a_jpeg_whose_pixels_are_whole_is_read(tmp_path, data):
    (tmp_path / "p.jpg").write_bytes(data)
    assert [frame.width for frame in read(tmp_path / "p.jpg")[1]] == [160]


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("v.wmv", {"codec": "wmv2"}),
        ("v.ogv", {"codec": "libvpx"}),
        ("v.mxf", {"codec": "mpeg2video"}),
        ("v.gif", {"codec": "gif", "pix_fmt": "rgb8"}),
        ("v.ivf", {"codec": "libvpx-vp9"}),
    ],
)
def test_loss_is_counted_in_rarer_containers(tmp_path, name, settings):
    path = write_textures(tmp_path / name, N_FRAMES, **settings)
    assert read(path)[0].warnings == []
    data = path.read_bytes()
    path.write_bytes(data[: len(data) * 3 // 10] + bytes(len(data) // 5) + data[len(data) // 2 :])
    reader, frames = read(path)
    assert len(frames) < 90
    assert len(frames) + reader.n_lost == pytest.approx(N_FRAMES, abs=3)


@pytest.mark.parametrize(
    "text",
    [
        "ffconcat version 1.0\nfile real.ts\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:250\n#EXTINF:250,\n{real}\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{real}\n#EXT-X-ENDLIST\n",
    ],
    ids=["ffconcat", "open playlist", "playlist"],
)
@pytest.mark.parametrize("name", ["holiday.mp4", "list.m3u8"])
def test_a_list_of_other_files_is_refused(tmp_path, name, text):
    (tmp_path / name).write_text(text.format(real=write_textures(tmp_path / "real.ts", 3)))
    with pytest.raises(MediaError, match="a list of other files"):
        open_file(tmp_path / name)
