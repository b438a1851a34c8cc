import struct
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from av.video.reformatter import ColorRange
from media_files import texture, with_exif_orientation, write_textures, write_video

from fexpr_stream.media import _luma
from fexpr_stream.media.opening import open_file
from fexpr_stream.media.orientation import Orientation

# Smooth, and different under each of the eight orientations.
PICTURE = cv2.resize(texture(size=(12, 8)), (96, 64), interpolation=cv2.INTER_LINEAR)


def first_frame(path):
    with open_file(path) as reader:
        return next(iter(reader))


def assert_shows(frame, bgr, tolerance=4):
    assert (frame.height, frame.width) == bgr.shape[:2]
    assert np.abs(frame.bgr().astype(int) - bgr).mean() < 2 * tolerance
    assert np.abs(frame.grey().astype(int) - cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)).mean() < tolerance


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_rotation_tags_and_mirrors(tmp_path, degrees, mirrored):
    path = write_video(tmp_path / "v.mp4", [PICTURE], prepare=lambda s: s.set_display_rotation(degrees, hflip=mirrored))
    turned = np.rot90(PICTURE, degrees // 90)
    assert_shows(first_frame(path), np.ascontiguousarray(turned[:, ::-1] if mirrored else turned))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientations_agree_with_opencv(tmp_path, orientation):
    jpeg = with_exif_orientation(cv2.imencode(".jpg", PICTURE)[1].tobytes(), orientation)
    (tmp_path / "p.jpg").write_bytes(jpeg)
    assert_shows(first_frame(tmp_path / "p.jpg"), cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR))


@pytest.mark.parametrize("degrees", [0, 90])
def test_non_square_pixels_are_stretched_before_turning(tmp_path, degrees):
    def prepare(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)
        stream.set_display_rotation(degrees)

    frame = first_frame(write_video(tmp_path / "v.mp4", [PICTURE], prepare=prepare))
    assert_shows(frame, np.ascontiguousarray(np.rot90(cv2.resize(PICTURE, (192, 64)), degrees // 90)))


@pytest.mark.parametrize("colour_range", [ColorRange.MPEG, ColorRange.JPEG])
@pytest.mark.parametrize("pix_fmt", ["yuv420p", "yuv444p", "yuv420p10le", "yuv422p12le"])
def test_grey_is_the_same_whatever_the_range_and_depth(tmp_path, pix_fmt, colour_range):
    ramp = np.tile(np.arange(256, dtype=np.uint8)[None, :, None], (16, 1, 3))

    def prepare(stream):
        stream.codec_context.color_range = colour_range

    frame = first_frame(write_video(tmp_path / "v.mkv", [ramp], codec="ffv1", pix_fmt=pix_fmt, prepare=prepare))
    assert np.abs(frame.grey().astype(int) - ramp[..., 0]).max() <= 2


@pytest.mark.parametrize("extension", [".png", ".bmp", ".tiff", ".webp", ".jpg", ".ppm"])
def test_stills(tmp_path, extension):
    path = tmp_path / f"50%d é{extension}"
    path.write_bytes(cv2.imencode(extension, PICTURE)[1].tobytes())
    with open_file(path) as reader:
        (frame,) = reader
    assert (reader.is_still, frame.time, reader.warnings) == (True, 0, [])
    assert_shows(frame, PICTURE)


@pytest.mark.parametrize("size", [(1, 1), (19, 19), (641, 479)])
@pytest.mark.parametrize("kind", [("ffv1", "yuv420p"), ("png", "gray"), ("png", "pal8"), ("png", "gray16be")])
def test_odd_sizes_and_formats(tmp_path, size, kind):
    picture = np.full((size[1], size[0], 3), 180, np.uint8)
    if kind[1] == "pal8":
        stored = av.VideoFrame.from_ndarray((picture[..., 0].copy(), np.full((256, 4), 180, np.uint8)), "pal8")
        encoder = av.CodecContext.create("png", "w")
        encoder.width, encoder.height, encoder.pix_fmt = *size, "pal8"
        (path := tmp_path / "p.png").write_bytes(bytes(encoder.encode(stored)[0]))
    else:
        path = write_video(tmp_path / "v.nut", [picture], codec=kind[0], pix_fmt=kind[1])
    assert_shows(first_frame(path), picture)


@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (6, -1)])
def test_a_tiled_heic_is_read_whole(tmp_path, orientation, turns):
    heif, image = pytest.importorskip("pillow_heif"), pytest.importorskip("PIL.Image")
    exif = image.Exif()
    exif[0x112], exif.get_ifd(0x8769)[0x9003] = orientation, "2020:01:02 03:04:05"
    picture = cv2.resize(PICTURE, (200, 150))
    heif.register_heif_opener()
    image.fromarray(picture[..., ::-1]).save(tmp_path / "p.heic", tile_size=64, quality=90, exif=exif.tobytes())
    with open_file(tmp_path / "p.heic") as reader:
        (frame,) = reader
    assert_shows(frame, np.ascontiguousarray(np.rot90(picture, turns)))
    assert (reader.is_still, reader.created) == (True, "2020-01-02T03:04:05")


def test_a_reduced_size_is_upright(tmp_path):
    frame = first_frame(write_video(tmp_path / "v.mp4", [PICTURE], prepare=lambda s: s.set_display_rotation(90)))
    assert frame.bgr((32, 48)).shape == (48, 32, 3)
    wanted = cv2.resize(frame.grey(), (32, 48), interpolation=cv2.INTER_AREA)
    assert np.abs(frame.grey((32, 48)).astype(int) - wanted).mean() < 2


def test_writing_to_the_pixels_leaves_the_frame_alone(tmp_path):
    frame = first_frame(write_video(tmp_path / "v.nut", [PICTURE], codec="png", pix_fmt="gray"))
    frame.grey()[:] = 0
    assert frame.grey().any()


def test_tags_that_are_not_utf8(tmp_path):
    path = write_textures(tmp_path / "v.mkv", 2, prepare=lambda stream: stream.metadata.update(title="cafe"))
    path.write_bytes(path.read_bytes().replace(b"cafe", struct.pack("4B", 99, 97, 102, 0xE9)))
    assert first_frame(path).width == 160


@pytest.mark.parametrize("seed", range(20))
def test_kernels_against_numpy(seed):
    generator = np.random.default_rng(seed)
    height, width = generator.integers(1, 70, 2)
    depth, full_range = int(generator.choice([8, 10, 12, 16])), bool(seed % 2)
    luma = generator.integers(0, 2**depth, (height, width + 5)).astype("u1" if depth == 8 else "u2")[:, :width]
    grey = np.empty((height, width), np.uint8)
    _luma.stretch(luma, grey, depth, full_range)
    level = (luma >> (depth - 8)).astype(float)
    assert np.abs(grey - (level if full_range else np.clip((level - 16) * 255 / 219, 0, 255))).max() < 0.6

    for transposed, flip_x, flip_y in np.ndindex(2, 2, 2):
        wanted = (grey.T if transposed else grey)[:: 1 - 2 * flip_y, :: 1 - 2 * flip_x]
        assert np.array_equal(Orientation(transposed, flip_x, flip_y).upright(grey), wanted)


@pytest.mark.parametrize("degrees", [90, 180, 270])
@pytest.mark.parametrize("tag", [(0, False), (90, False), (0, True), (270, True)])
def test_a_turn_follows_the_files_own(tmp_path, tag, degrees):
    path = write_video(tmp_path / "v.mp4", [PICTURE], prepare=lambda s: s.set_display_rotation(tag[0], hflip=tag[1]))
    frame = first_frame(path)
    assert_shows(frame.turned(degrees), np.ascontiguousarray(np.rot90(frame.bgr(), -degrees // 90)))
