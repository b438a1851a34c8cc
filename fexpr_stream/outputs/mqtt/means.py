"""A source's readings, averaged down to a rate that a broker can bear."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from fexpr_stream.protocol.flatten import readings
from fexpr_stream.protocol.records import Record


@dataclass
class _Sums:
    totals: Counter[str] = field(default_factory=Counter)
    n_frames: int = 0
    is_still: bool = False


class Means:
    """Of each track, over its reliable frames since the last `take`."""

    def __init__(self) -> None:
        self._tracks: dict[int | None, _Sums] = {}
        self._origin: object = None
        self._has_records = False
        self._told: list[int] = []

    def add(self, record: Record) -> None:
        if (origin := (record["run"], record["model"])) != self._origin:
            self._tracks, self._origin = {}, origin
        self._has_records = True
        for face in record["faces"]:
            if face["reliable"]:
                sums = self._tracks.get(face["track"]) or self._tracks.setdefault(face["track"], _Sums())
                sums.totals.update(readings(face))
                sums.n_frames += 1
                sums.is_still = face["still"]

    def take(self, present: Collection[int]) -> dict[str, Any] | None:
        """The message for these tracks, the earliest first. None if it would tell nothing new."""
        sums, has_records = self._tracks, self._has_records
        self._tracks, self._has_records = {}, False
        tracks = sorted((track for track in present if track in sums), key=lambda track: sums[track].is_still)
        is_between_frames = not has_records and all(track in present for track in self._told)
        if is_between_frames or not (tracks or self._told):
            return None
        self._told = tracks
        means = {
            track: {name: round(total / sums[track].n_frames, 2) for name, total in sums[track].totals.items()}
            for track in tracks
        }
        return ({"track": tracks[0], **means[tracks[0]]} if tracks else {"track": None}) | {"tracks": means}
