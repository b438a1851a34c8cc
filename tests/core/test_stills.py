import random
import struct

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from fexpr_core import PictureError
from fexpr_core.imaging.stills import NotAPictureError, read_animation, read_header, read_still

# Smooth, and different under each of the eight orientations.
BGR = cv2.resize(np.random.default_rng(0).integers(0, 256, (4, 6, 3), np.uint8), (96, 64))
IMAGE = Image.fromarray(BGR[..., ::-1])


def assert_shows(path, bgr=BGR):
    colour, grey = read_still(path, colour=True), read_still(path)
    assert (colour.shape, colour.dtype, grey.shape, grey.dtype) == (bgr.shape, "uint8", bgr.shape[:2], "uint8")
    assert cv2.absdiff(colour, bgr).mean() < 6
    assert cv2.absdiff(grey, cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)).mean() < 4


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        *((f"p.{suffix}", "RGB", {}) for suffix in ("jpg", "png", "bmp", "ppm", "webp", "avif", "heic", "jp2", "tga")),
        ("p.tif", "RGB", {"compression": "jpeg"}),
        ("p.tif", "LAB", {}),
        ("p.jpg", "CMYK", {}),
        ("p.png", "RGBA", {}),
        ("p.heic", "RGB", {"tile_size": 64}),
    ],
)
def test_formats(tmp_path, name, mode, options):
    IMAGE.convert(mode).save(tmp_path / name, **options)
    assert_shows(tmp_path / name)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["jpg", "webp", "png", "tif", "avif", "heic"])
def test_orientation_and_date(tmp_path, suffix, orientation):
    tagged = IMAGE.copy()
    exif = tagged.getexif()
    exif[0x112], exif.get_ifd(0x8769)[0x9003] = orientation, "2020:01:02 03:04:05"
    IMAGE.save(path := tmp_path / f"p.{suffix}", exif=exif.tobytes())
    assert_shows(path, np.array(ImageOps.exif_transpose(tagged))[..., ::-1].copy())
    assert read_header(path).taken_at == "2020-01-02T03:04:05"


@pytest.mark.parametrize("n_bits", [8, 10, 12, 16])
@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("colour", [False, True])
def test_few_bits_in_a_wide_word(tmp_path, n_bits, suffix, colour):
    bgr = BGR if colour else BGR[..., [0, 0, 0]].copy()
    cv2.imwrite(path := tmp_path / f"p{suffix}", (bgr if colour else bgr[..., 0]).astype(np.uint16) << n_bits - 8)
    assert_shows(path, bgr)


@pytest.mark.parametrize("white", [1, 255])
def test_floating_point(tmp_path, white):
    Image.fromarray(BGR[..., 0] * np.float32(white / 255)).save(tmp_path / "p.tif")
    assert_shows(tmp_path / "p.tif", BGR[..., [0, 0, 0]].copy())


def test_a_heif_property_index_of_0_means_no_property(tmp_path):
    IMAGE.save(path := tmp_path / "p.heic")
    data = bytearray(path.read_bytes())
    properties = data.index(b"ipco")
    boxes, place = [], properties + 4
    while place < data.index(b"ipma") - 4:
        boxes.append(bytes(data[place + 4 : place + 8]))
        place += struct.unpack_from(">I", data, place)[0]
    first = data.index(b"ipma") + 15
    data[data.index(boxes.index(b"pixi") + 1, first, first + data[first - 1])] = 0
    path.write_bytes(data)
    assert_shows(path)


def test_animations_and_pages(tmp_path):
    more = {"save_all": True, "append_images": [ImageOps.mirror(IMAGE), ImageOps.flip(IMAGE)]}
    IMAGE.save(tmp_path / "a.webp", duration=[40, 250, 40], lossless=True, **more)
    IMAGE.save(tmp_path / "p.tif", **more)
    durations, frames = zip(*read_animation(tmp_path / "a.webp"))
    assert durations == (0.04, 0.25, 0.04)
    assert np.array_equal(frames, [BGR, BGR[:, ::-1], BGR[::-1]])
    headers = [read_header(tmp_path / name) for name in ("a.webp", "p.tif")]
    assert [(header.n_pictures, header.is_animation) for header in headers] == [(3, True), (3, False)]


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "heic", "avif"])
def test_damage_gives_a_picture_or_a_refusal_and_half_a_file_is_refused(tmp_path, suffix):
    IMAGE.save(path := tmp_path / f"p.{suffix}")
    whole, generator = path.read_bytes(), random.Random(0)
    for _ in range(30):
        data = bytearray(whole)
        data[generator.randrange(min(len(data), 400))] = generator.randrange(256)
        path.write_bytes(data)
        try:
            assert read_still(path).ndim == 2
        except PictureError as error:
            assert "damaged" in str(error) or "limit" in str(error)
    path.write_bytes(whole[: len(whole) * 2 // 3])
    with pytest.raises(PictureError, match="damaged"):
        read_still(path)


def test_refusals(tmp_path):
    IMAGE.save(tmp_path / "p.png", "EPS")
    with pytest.raises(NotAPictureError):
        read_still(tmp_path / "p.png")
    for size in (b"20000 10", b"12000 12000", b"60000 60000"):
        (tmp_path / "p.pgm").write_bytes(b"P5 " + size + b" 255 ")
        with pytest.raises(PictureError, match="16384 pixels a side and 128 megapixels"):
            read_still(tmp_path / "p.pgm")
    with pytest.raises(FileNotFoundError):
        read_still(tmp_path / "none.png")
