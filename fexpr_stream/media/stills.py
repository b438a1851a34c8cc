"""What still pictures need beyond FFmpeg's decoding."""

from datetime import datetime
from pathlib import Path

import av
import numpy as np

from fexpr_stream.errors import UserError, require_extra

from .container import check_size
from .errors import MediaError

_EXIF_TIME = "ExifIFD/DateTimeOriginal"
_EXIF_IFD, _DATE_TIME_ORIGINAL = 0x8769, 0x9003
_TIFF_JPEG = ("6", "7")


def taken_at(tags: dict[str, str]) -> str | None:
    try:
        return datetime.strptime(tags[_EXIF_TIME], "%Y:%m:%d %H:%M:%S").isoformat()
    except (KeyError, ValueError):
        return None


def check_tiff(tags: dict[str, str]) -> None:
    """Refuse the compressions for which FFmpeg can give a blank picture, with no error."""
    if tags.get("Compression", "").strip() in _TIFF_JPEG:
        raise MediaError("a TIFF with JPEG compression cannot be read; save it as JPEG or PNG")


def read_tiled(path: Path) -> tuple[av.VideoFrame, dict[str, str]]:
    """A HEIF picture stored as a grid, of which PyAV sees only the tiles: upright, with tags under FFmpeg's names."""
    try:
        heif = require_extra("pillow_heif", "heic")
        picture = heif.open_heif(path)
        check_size(*picture.size)
        exif = require_extra("PIL.Image", "heic").Exif()
        exif.load(picture.info.get("exif") or b"")
        tags = {_EXIF_TIME: str(exif.get_ifd(_EXIF_IFD).get(_DATE_TIME_ORIGINAL))}
        rgb = np.asarray(picture.to_pillow().convert("RGB"))
    except UserError as error:
        raise MediaError(f"a HEIF picture made of tiles needs an extra: {error}") from None
    except (ValueError, RuntimeError, SyntaxError, EOFError):
        raise MediaError("a damaged HEIF picture") from None
    return av.VideoFrame.from_ndarray(rgb, "rgb24"), tags
