"""What one reader of events and gestures has been told, so that every start it hears gets exactly one end."""

import contextlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from fexpr_core.files import move_into_place

from .gestures import ENDS
from .records import Event, to_json

_STARTS = {end: start for start, end in ENDS.items()}
_SPARE_LINES = 1000


@dataclass(slots=True)
class _Face:
    entered: Any
    """With the expression that the face has now."""
    latest: Any
    gestures: dict[str, Any] = field(default_factory=dict)
    """The starts that have had no end, by type."""


class Presence:
    """Stands between messages that may have gaps and a reader that must not notice them.

    With a `path`, it outlives its process: the next one loads it, and can send the ends that this one still owed.
    """

    def __init__(self, path: Path | None = None) -> None:
        self._sources: dict[str, dict[tuple[str | None, int], _Face]] = {}
        self._path = None
        self._n_lines_left = 0
        if path:
            with contextlib.suppress(OSError, ValueError):  # No earlier process, or its last line is torn.
                for line in path.read_bytes().splitlines():
                    self.hear(msgspec.json.decode(line))
            self._path = path

    def hear(self, message: Event) -> list[Event]:
        """What to pass on for an event or a gesture: as a rule, just that.

        A repeated start, or an end with no start, gives nothing. News of a face that has not entered comes after an
        `entered`, and a `left` after the ends of that face's gestures.
        """
        told = self._apply(message)
        if told and self._path:
            with contextlib.suppress(OSError):  # The messages matter more than the memory of them.
                self._store(self._path, message)
        return told

    def open(self) -> list[Event]:
        """The starts that have had no end. They bring a new reader up to date."""
        return [start for face in self._all() for start in (face.entered, *face.gestures.values())]

    def settle(self, open_starts: Iterable[Event]) -> list[Event]:
        """The messages that bring this reader to the state that another's `open()` describes."""
        wanted = {_identity(start): start for start in open_starts}
        due: list[Any] = []
        for face in self._all():
            due += [_end_of(start, face.latest) for start in face.gestures.values() if _identity(start) not in wanted]
            if (now := wanted.get(_identity(face.entered))) is None:
                due.append(_event("left", face.entered, face.latest))
            elif now["expression"] != face.entered["expression"]:
                due.append(_event("changed", now, now))
        return [told for message in (*due, *wanted.values()) for told in self.hear(message)]

    def faces(self, source: str) -> dict[int, str]:
        """The steady expression of each track that has entered and not left, the earliest first."""
        return {track: face.entered["expression"] for (_, track), face in self._sources.get(source, {}).items()}

    def _all(self) -> list[_Face]:
        return [face for faces in self._sources.values() for face in faces.values()]

    def _apply(self, message: Any) -> list[Any]:
        kind, source, key = message["type"], message["source"], (message["run"], message["track"])
        if (face := self._sources.get(source, {}).get(key)) is None:
            if kind == "left" or kind in _STARTS:
                return []
            entered = _event("entered", message, message)
            self._sources.setdefault(source, {})[key] = _Face(entered, entered)
            return [entered, *self._apply(message)]

        if kind == "entered" or kind in face.gestures:
            return []
        face.latest = message
        if kind == "left":
            del self._sources[source][key]
            if not self._sources[source]:
                del self._sources[source]
            return [*(_end_of(start, message) for start in face.gestures.values()), face.entered | message]
        if kind == "changed":
            previous = face.entered["expression"]
            face.entered = _event("entered", message, message)
            return [message | {"previous": previous}] if message["expression"] != previous else []
        if kind in ENDS:
            face.gestures[kind] = message
        elif kind in _STARTS:
            start = face.gestures.pop(_STARTS[kind], None)
            return [start | message] if start else []
        return [message]

    def _store(self, path: Path, message: Event) -> None:
        """Adds a line, and now and then replaces the lines with the few that still matter."""
        n_lines_left, self._n_lines_left = self._n_lines_left, 0
        if n_lines_left:
            with path.open("ab") as file:
                file.write(to_json(message) + b"\n")
            self._n_lines_left = n_lines_left - 1
        else:
            starts, draft = self.open(), path.with_suffix(".new")
            draft.write_bytes(b"".join(to_json(start) + b"\n" for start in starts))
            move_into_place(draft, path, sync=False)
            self._n_lines_left = len(starts) + _SPARE_LINES


def _identity(start: Any) -> tuple[object, ...]:
    return start["source"], start["run"], start["track"], start["type"], start.get("start")


def _event(kind: str, about: Any, at: Any) -> Any:
    fields = {key: value for key, value in about.items() if key != "start"}
    return fields | {"type": kind, "frame": at["frame"], "time": at["time"], "previous": None}


def _end_of(start: Any, at: Any) -> Any:
    return start | {"type": ENDS[start["type"]], "frame": at["frame"], "time": at["time"]}
