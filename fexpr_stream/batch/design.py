"""How a study is cut up: its segments, its baseline, and who counts. Changing these decodes nothing again."""

import unicodedata
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import Self

import msgspec

from fexpr_core.spreadsheet import TIME_COLUMNS, Row, SheetError, read_sheet

from .intervals import Interval, merged

WHOLE_FILE = "all"
MAX_SEGMENTS_MB = 4

_NEEDS = {"segment": ("segment", "segment name"), **TIME_COLUMNS}
_MAY_HAVE = {"source": ("source", "file", "filename", "file name", "path", "video", "recording")}

Segments = dict[str, list[Interval]]
"""By name. A name that is given several times is one segment in several parts."""


class Design(msgspec.Struct, frozen=True):
    main_face: bool = False
    segments: dict[str, Segments] = {}
    """By the source that they are for; under "", those for every file."""
    baseline: str | None = None

    @classmethod
    def read(cls, main_face: bool, segments_file: Path | None, baseline: str | None) -> Self:
        """Raises ValueError."""
        names = {WHOLE_FILE: WHOLE_FILE}  # the first spelling of each
        segments: dict[str, Segments] = {}
        for row in read_sheet(segments_file, _NEEDS, _MAY_HAVE, max_mb=MAX_SEGMENTS_MB) if segments_file else ():
            name = names.setdefault(_folded(row.cells["segment"]), row.cells["segment"])
            source = row.cells.get("source", "").replace("\\", "/").removeprefix("./")
            segments.setdefault(source, {}).setdefault(name, []).append(_interval(row))
        if baseline is not None and (baseline := names.get(_folded(asked := baseline.strip()))) is None:
            if segments_file is None:
                raise ValueError("--baseline names a segment, so it needs --segments")
            known = ", ".join(list(names.values())[1:21])
            raise ValueError(f"the baseline {asked!r} is not a segment in {segments_file}, which has {known}")
        return cls(main_face, segments, baseline)

    def segments_of(self, source: str) -> Segments:
        """A file's own segments replace those of the same name that are for every file."""
        found: Segments = {}
        for name in self.sources_naming(source):
            found |= self.segments[name]
        return {name: merged(sorted(parts)) for name, parts in found.items()}

    def sources_naming(self, source: str) -> list[str]:
        """The keys of `segments` that mean this file, from the vaguest to the most exact.

        The extension and leading folders may be left out, folders above the inputs may be given, and case is ignored.
        """
        if not self.segments:
            return []
        path = PurePosixPath(_folded(source))
        forms = f"/{path}", f"/{path.with_suffix('')}"

        def means(name: str) -> bool:
            name = f"/{_folded(name)}"
            return name == "/" or any(form.endswith(name) or name.endswith(form) for form in forms)

        return sorted(filter(means, self.segments), key=lambda name: (name == source, len(name)))

    def unused_sources(self, sources: Iterable[str]) -> list[str]:
        used = {name for source in sources for name in self.sources_naming(source)}
        return [name for name in self.segments if name and name not in used]


def _folded(name: str) -> str:
    """A Mac may store an accent in a file's name as a character of its own."""
    return unicodedata.normalize("NFKC", name).casefold()


def _interval(row: Row) -> Interval:
    name, start_s, end_s = row.cells["segment"], row.seconds("start"), row.seconds("end")
    if not name:
        raise SheetError(f"{row.place} names no segment")
    if name.casefold() == WHOLE_FILE:
        raise SheetError(f"{row.place}: `{WHOLE_FILE}` is the whole file; give this segment another name")
    if end_s <= start_s:
        raise SheetError(f"{row.place}: {name} must end after it starts")
    return start_s, end_s
