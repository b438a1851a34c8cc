"""Reads image files, and chooses which to hold out."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from fexpr_core.toolkit import Pixels

from ..errors import TrainingError

SUFFIXES = {".png", ".jpg", ".jpeg", ".webp", ".bmp", ".pgm", ".ppm", ".tif", ".tiff", ".avif", ".heic", ".gif"}


def pictures_under(folder: Path) -> list[Path]:
    return [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in SUFFIXES and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]


def read_pictures(paths: Sequence[Path], title: str) -> Iterator[Pixels]:
    """Each picture, grey and upright. If some cannot be read, the error at the end names them."""
    faults = []
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    for path in tqdm(paths, desc=title, unit="file", delay=1, mininterval=1):
        try:
            grey = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_GRAYSCALE)
        except OSError as error:
            faults.append(f"{path} ({error.strerror})")
            continue
        except cv2.error:
            grey = None
        if grey is None:
            faults.append(f"{path} (damaged, or not a JPEG, PNG, WebP, BMP or TIFF picture)")
        elif not faults:
            yield grey
    if faults:
        raise TrainingError(f"cannot read {some(faults)}")


def some(names: Sequence[str]) -> str:
    return ", ".join(names[:10]) + (f" and {len(names) - 10} more" if len(names) > 10 else "")


def lot(grey: Pixels) -> float:
    """A number from 0 to 1 that depends on the pixels alone, so that copies of a picture are held out together."""
    return int.from_bytes(hashlib.sha256(grey.tobytes()).digest()[:4]) / 2**32
