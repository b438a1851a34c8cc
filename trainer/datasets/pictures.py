"""Finds and reads picture files."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from fexpr_core import PictureError
from fexpr_core.imaging.stills import SUFFIXES, read_still
from fexpr_core.toolkit import Pixels

from ..errors import TrainingError

MOST_FAULTS = 100


class LeftOut(NamedTuple):
    """Data that was given and not used."""

    what: str
    names: Sequence[str] = ()

    def __str__(self) -> str:
        return f"left out {self.what}" + (f": {some(self.names)}" if self.names else "")


def files_under(folder: Path) -> list[Path]:
    return [
        path
        for path in sorted(folder.rglob("*"))
        if not any(part.startswith(".") for part in path.relative_to(folder).parts) and not path.is_dir()
    ]


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES or path.suffix.lower() == ".gif"


def pictures_under(folder: Path) -> list[Path]:
    return list(filter(is_picture, files_under(folder)))


def read_pictures(paths: Sequence[Path], title: str, colour: bool = False) -> Iterator[Pixels]:
    """Each picture upright, grey or BGR. If some cannot be read, the error at the end names them."""
    faults = []
    for path in tqdm(paths, desc=title, unit="file", delay=1, mininterval=2):
        try:
            picture = read_still(path, colour=colour)
        except (OSError, PictureError) as error:
            faults.append(f"{path} ({error.strerror if isinstance(error, OSError) else error})")
            if len(faults) == MOST_FAULTS:
                raise TrainingError(f"cannot read {some(faults)}, at least") from None
            continue
        if not faults:
            yield picture
    if faults:
        raise TrainingError(f"cannot read {some(faults)}")


def some(names: Sequence[str]) -> str:
    return ", ".join(names[:10]) + (f" and {len(names) - 10} more" if len(names) > 10 else "")


def lot(grey: Pixels) -> float:
    """A number from 0 to 1 that depends on the pixels alone, so that copies of a picture are held out together."""
    return int.from_bytes(hashlib.sha256(grey.tobytes()).digest()[:4]) / 2**32
