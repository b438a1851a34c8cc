"""The folder of SVG files."""

import hashlib
import re
from contextlib import suppress
from pathlib import Path

from fexpr_core.files import move_into_place

from .. import names
from ..store.results import draft_in

_MOST_NAME_BYTES = 150


class FigureFiles:
    """Each file bears a mark made from its own name, so that a user's copy of it is never replaced or removed."""

    def __init__(self, out: Path, work: Path) -> None:
        self._folder, self._work = out / names.FIGURES, work
        self._taken: set[str] = set()

    def write(self, title: str, svg: str) -> str:
        """Returns the file's path from the output folder."""
        stem = re.sub(r"[^\w.-]", "_", title).encode()[-_MOST_NAME_BYTES:].decode(errors="ignore").lstrip(".")
        path, n = self._folder / f"{stem}.svg", 1
        while path.name.casefold() in self._taken or (path.exists() and not _is_ours(path)):
            path = self._folder / f"{stem}.{(n := n + 1)}.svg"
        self._taken.add(path.name.casefold())
        self._folder.mkdir(exist_ok=True)
        (draft := draft_in(self._work)).write_bytes(_mark(path) + svg.encode())
        move_into_place(draft, path, sync=False)
        return f"{names.FIGURES}/{path.name}"

    def remove_others(self) -> None:
        """Those of an earlier report."""
        for path in list(self._folder.glob("*.svg")):
            if path.name.casefold() not in self._taken and _is_ours(path):
                path.unlink()


def _mark(path: Path) -> bytes:
    name = hashlib.sha256(names.as_text(path.name).casefold().encode()).hexdigest()[:16]
    return f"<!-- fexpr-stream batch {name} -->\n".encode()


def _is_ours(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.readline(100) == _mark(path)
    return False
