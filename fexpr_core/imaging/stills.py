"""Reading picture files, upright and in 8 bits.

A bad picture raises PictureError, with the cause alone; a failure of the file system raises OSError.
"""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from ..errors import PictureError
from .size import SIZE_LIMIT, check_size

SUFFIXES = frozenset(
    """.avif .bmp .heic .heif .hif .jfif .jp2 .jpe .jpeg .jpg .pbm .pgm .png .pnm .ppm .tga .tif .tiff
    .webp""".split()  # noqa: SIM905
)

# Not all that Pillow knows: for PostScript it would start another program.
_FORMATS = ("JPEG", "PNG", "BMP", "PPM", "GIF", "HEIF", "WEBP", "TIFF", "AVIF", "JPEG2000")
_ANIMATED_FORMATS = ("GIF", "PNG", "WEBP", "AVIF")
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
# Browsers show a frame of 10 ms or less for 100 ms.
_SHORTEST_FRAME_MS, _DEFAULT_FRAME_MS = 10, 100

pillow_heif.register_heif_opener()


class NotAPictureError(PictureError):
    """The file does not begin as a picture of a known format does."""


@dataclass(frozen=True)
class Header:
    format: str
    """Pillow's name for it."""
    n_pictures: int
    """Its pages, or the frames of an animation other than GIF."""
    is_animation: bool
    taken_at: str | None
    """In ISO 8601, on the camera's own clock."""


def read_header(path: Path) -> Header:
    with _opened(path) as image, _decoding():
        is_animation = image.format in _ANIMATED_FORMATS and getattr(image, "is_animated", False)
        # What follows the first picture of a JPEG is a preview or a depth map. Counting a GIF's would read it all.
        n_pictures = 1 if image.format in ("MPO", "GIF") else getattr(image, "n_frames", 1)
        return Header(str(image.format), n_pictures, is_animation, _taken_at(image))


def read_still(path: Path, *, colour: bool = False) -> NDArray[np.uint8]:
    """The file's main picture: grey, or with `colour` BGR. Transparency is ignored."""
    with _opened(path) as image, _decoding():
        if len(image.getbands()) > 1 and any(";16" in str(tile.args) for tile in image.tile) and image.format != "BMP":
            # Pillow keeps only the upper byte of 16-bit colour, and 10-bit data lies almost wholly in the lower.
            flags = cv2.IMREAD_ANYDEPTH | (cv2.IMREAD_COLOR if colour else cv2.IMREAD_GRAYSCALE)
            if (deep := cv2.imdecode(np.fromfile(path, np.uint8), flags)) is not None:
                return _to_8_bits(deep)
        if image.format not in ("JPEG", "MPO"):
            return _pixels(image, colour)
        try:
            return _jpeg_pixels(image, colour)
        except OSError:
            # If it lacks only its end marker, it makes no difference what is put before a new one.
            ends = (path.read_bytes() + filler * 64 + b"\xff\xd9" for filler in (b"\x00", b"\xaa"))
            one, other = (_jpeg_pixels(Image.open(io.BytesIO(data)), colour) for data in ends)
            if np.array_equal(one, other):
                return one
            raise


def read_animation(path: Path) -> Iterator[tuple[float, NDArray[np.uint8]]]:
    """Each frame of an animated picture in BGR, after the seconds for which it is shown."""
    with _opened(path) as image:
        for index in range(getattr(image, "n_frames", 1)):
            with _decoding():
                image.seek(index)
                bgr = _pixels(image, colour=True)
            duration_ms = image.info.get("duration", 0)
            yield (duration_ms if duration_ms > _SHORTEST_FRAME_MS else _DEFAULT_FRAME_MS) / 1000, bgr


def pixels_of(image: Image.Image) -> NDArray[np.uint8]:
    """A caller's own image, upright and grey."""
    check_size(*image.size)
    with _decoding():
        return _pixels(image, colour=False)


@contextmanager
def _opened(path: Path) -> Iterator[ImageFile.ImageFile]:
    # TGA has no signature, so that other files can pass for it.
    formats = (*_FORMATS, "TGA") if path.suffix.lower() == ".tga" else _FORMATS
    with path.open("rb") as file:
        with _decoding():
            image = Image.open(file, formats=formats)
        check_size(*image.size)
        yield image


@contextmanager
def _decoding() -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # of damaged tags, and of sizes that are within our limit
            yield
    except UnidentifiedImageError:
        raise NotAPictureError("damaged, or not a picture") from None
    except Image.DecompressionBombError:
        raise PictureError(f"the picture is too large; {SIZE_LIMIT}") from None
    except Exception as error:  # Pillow's decoders have no common error
        if isinstance(error, MemoryError) or getattr(error, "errno", None):
            raise
        raise PictureError("the picture is damaged or cut short") from None


def _jpeg_pixels(image: Image.Image, colour: bool) -> NDArray[np.uint8]:
    if not colour:
        image.draft("L", None)  # decodes the luma alone
    return _pixels(image, colour)


def _pixels(image: Image.Image, colour: bool) -> NDArray[np.uint8]:
    image.load()  # first, since this turns a TIFF upright and removes its tag
    if (turn := _TURNS.get(_tags(image).get(ExifTags.Base.Orientation, 1))) is not None:
        image = image.transpose(turn)
    if image.mode.startswith(("I", "F")):
        image = Image.fromarray(_to_8_bits(np.asarray(image)))
    if colour or image.mode == "LAB":
        bgr = cv2.cvtColor(np.asarray(image.convert("RGB")), cv2.COLOR_RGB2BGR)
        return bgr if colour else cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)
    return np.array(image if image.mode == "L" else image.convert("L"))


def _to_8_bits(samples: np.ndarray) -> NDArray[np.uint8]:
    """Scaled by the bits in use: cameras store 10 or 12 in a word of 16, and floats run to 1 or to 255."""
    samples = np.nan_to_num(samples, posinf=0).clip(0)
    peak = float(samples.max())
    white = 1 if samples.dtype.kind == "f" and peak < 2 else 2 ** max(int(peak).bit_length(), 8) - 1
    return cv2.convertScaleAbs(samples.astype(np.float32), alpha=255 / white)


def _tags(image: Image.Image) -> Image.Exif:
    """Damaged tags do not spoil the picture."""
    try:
        # PNG's own method would decode the picture, to look for tags behind it.
        return Image.Image.getexif(image)
    except (SyntaxError, ValueError, OSError):
        return Image.Exif()


def _taken_at(image: Image.Image) -> str | None:
    try:
        text = _tags(image).get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal]
        return datetime.strptime(text, "%Y:%m:%d %H:%M:%S").isoformat()
    except (KeyError, TypeError, ValueError):
        return None
