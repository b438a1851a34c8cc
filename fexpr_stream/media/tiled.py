"""HEIF pictures that are stored as a grid of tiles, as phones store them. PyAV sees only the separate tiles."""

from pathlib import Path

import av
import numpy as np

from fexpr_stream.errors import UserError, require_extra

from .container import check_size
from .errors import MediaError

EXIF_TIME = "ExifIFD/DateTimeOriginal"
_EXIF_IFD, _DATE_TIME_ORIGINAL = 0x8769, 0x9003


def read_tiled(path: Path) -> tuple[av.VideoFrame, dict[str, str]]:
    """The whole picture, upright, and its tags under FFmpeg's names."""
    try:
        heif = require_extra("pillow_heif", "heic")
        picture = heif.open_heif(path)
        check_size(*picture.size)
        exif = require_extra("PIL.Image", "heic").Exif()
        exif.load(picture.info.get("exif") or b"")
        tags = {EXIF_TIME: str(exif.get_ifd(_EXIF_IFD).get(_DATE_TIME_ORIGINAL))}
        rgb = np.asarray(picture.to_pillow().convert("RGB"))
    except UserError as error:
        raise MediaError(f"a HEIF picture made of tiles needs an extra: {error}") from None
    except (ValueError, RuntimeError, SyntaxError, EOFError):
        raise MediaError("a damaged HEIF picture") from None
    return av.VideoFrame.from_ndarray(rgb, "rgb24"), tags
