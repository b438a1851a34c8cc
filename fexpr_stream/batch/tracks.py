"""Where and when each track of a file was seen, in memory that does not grow with a track's length."""

from collections import Counter
from statistics import median
from typing import Any

import msgspec

from fexpr_core.limits import TRACK_PATIENCE_S
from fexpr_stream.protocol.records import Record

_MAX_BOXES = 256


class TrackSummary(msgspec.Struct):
    track: int
    region: str | None
    first_time: float
    last_time: float
    n_frames: int
    box: tuple[float, float, float, float]
    """The median of each of the four numbers."""
    still: list[tuple[float, float | None]] = []
    """From when it was `still`, until it no longer was."""


class Tracks:
    def __init__(self) -> None:
        self.n_records = 0
        self._open: dict[int, _Track] = {}
        self._ended: list[TrackSummary] = []

    def add(self, record: Record) -> None:
        time_s, n_open = record["time"], len(self._open)
        face: Any
        for face in record["faces"]:
            if face["track"] not in self._open:
                self._open[face["track"]] = _Track(face["track"], time_s)
            self._open[face["track"]].add(face, time_s)
        self.n_records += 1
        if len(self._open) > n_open:
            for number in [n for n, track in self._open.items() if time_s - track.last_s > 2 * TRACK_PATIENCE_S]:
                self._ended.append(self._open.pop(number).summary())

    def summaries(self) -> list[TrackSummary]:
        tracks = self._ended + [track.summary() for track in self._open.values()]
        return sorted(tracks, key=lambda track: track.track)


class _Track:
    def __init__(self, number: int, time_s: float) -> None:
        self.last_s = self._first_s = time_s
        self._number = number
        self._n_frames = 0
        self._regions: Counter[str | None] = Counter()
        self._boxes: list[Any] = []
        self._box_stride = 1
        self._still_changes: list[float] = []

    def add(self, face: Any, time_s: float) -> None:
        if self._n_frames % self._box_stride == 0:
            self._boxes.append(face["box"])
            if len(self._boxes) == _MAX_BOXES:
                self._boxes, self._box_stride = self._boxes[::2], 2 * self._box_stride
        self._n_frames += 1
        self.last_s = time_s
        self._regions[face.get("region")] += 1
        if face["still"] != len(self._still_changes) % 2:
            self._still_changes.append(time_s)

    def summary(self) -> TrackSummary:
        x, y, width, height = (round(median(values), 1) for values in zip(*self._boxes))
        region = self._regions.most_common(1)[0][0]
        still = list(zip(self._still_changes[::2], [*self._still_changes[1::2], None]))
        box = x, y, width, height
        return TrackSummary(self._number, region, self._first_s, self.last_s, self._n_frames, box, still)
