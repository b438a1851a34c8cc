"""Sums up a stream of records by track, in memory that does not grow with a track's length."""

from collections import Counter
from statistics import median
from typing import Any

import msgspec

from fexpr_core.face import Box
from fexpr_core.limits import TRACK_PATIENCE_S
from fexpr_stream.protocol.records import Record

_MAX_BOXES = 256
_MAX_STEPS = 512
_FINEST_STEP_S = 0.125

Span = tuple[float, float, str | None]
"""From one time to another, the commonest steady expression; None where the face was mostly unreliable."""


class TrackSummary(msgspec.Struct):
    track: int | None
    region: str | None
    first_time: float
    last_time: float
    n_frames: int
    box: Box
    """The median of each of the four numbers."""
    counts: dict[str, int]
    """Reliable frames, by expression."""
    timeline: list[Span]


class Tracks:
    def __init__(self) -> None:
        self.n_records = 0
        self._open: dict[int | None, _Track] = {}
        self._ended: list[TrackSummary] = []

    def add(self, record: Record) -> None:
        time_s, n_open = record["time"], len(self._open)
        for face in record["faces"]:
            if face["track"] not in self._open:
                self._open[face["track"]] = _Track(face["track"], time_s)
            self._open[face["track"]].add(face, time_s, self.n_records)
        self.n_records += 1
        if len(self._open) > n_open:
            for number in [n for n, track in self._open.items() if time_s - track.last_s > 2 * TRACK_PATIENCE_S]:
                self._ended.append(self._open.pop(number).summary())

    def summaries(self) -> list[TrackSummary]:
        tracks = self._ended + [track.summary() for track in self._open.values()]
        return sorted(tracks, key=lambda track: track.track or 0)


class _Step:
    """A slice of a track's timeline."""

    __slots__ = ("first_record", "first_s", "last_record", "last_s", "votes")

    def __init__(self, time_s: float, record_number: int) -> None:
        self.first_s = self.last_s = time_s
        self.first_record = self.last_record = record_number
        self.votes: Counter[str | None] = Counter()


class _Track:
    def __init__(self, number: int | None, time_s: float) -> None:
        self.last_s = self._first_s = time_s
        self._number = number
        self._n_frames = 0
        self._counts: Counter[str] = Counter()
        self._regions: Counter[str | None] = Counter()
        self._boxes: list[Box] = []
        self._box_stride = 1
        self._steps: dict[int, _Step] = {}
        self._step_s = _FINEST_STEP_S

    def add(self, face: Any, time_s: float, record_number: int) -> None:
        if self._n_frames % self._box_stride == 0:
            self._boxes.append(face["box"])
            if len(self._boxes) == _MAX_BOXES:
                self._boxes, self._box_stride = self._boxes[::2], 2 * self._box_stride
        self._n_frames += 1
        self.last_s = time_s
        self._regions[face.get("region")] += 1
        if face["reliable"]:
            self._counts[face["expression"]] += 1

        slot = int((time_s - self._first_s) / self._step_s)
        step = self._steps.get(slot) or self._steps.setdefault(slot, _Step(time_s, record_number))
        step.last_s, step.last_record = time_s, record_number
        step.votes[face["steady_expression"] if face["reliable"] else None] += 1
        if len(self._steps) > _MAX_STEPS:
            self._halve_steps()

    def _halve_steps(self) -> None:
        steps: dict[int, _Step] = {}
        for slot, step in self._steps.items():
            kept = steps.setdefault(slot // 2, step)
            if kept is not step:
                kept.last_s, kept.last_record = step.last_s, step.last_record
                kept.votes += step.votes
        self._steps, self._step_s = steps, 2 * self._step_s

    def summary(self) -> TrackSummary:
        x, y, width, height = (round(median(values), 1) for values in zip(*self._boxes))
        region = self._regions.most_common(1)[0][0]
        box, counts = (x, y, width, height), dict(self._counts)
        return TrackSummary(
            self._number, region, self._first_s, self.last_s, self._n_frames, box, counts, self._spans()
        )

    def _spans(self) -> list[Span]:
        spans: list[Span] = []
        last_record = None
        for step in self._steps.values():
            start_s, label = step.first_s, step.votes.most_common(1)[0][0]
            if last_record == step.first_record - 1:  # the face was in every frame between the two steps
                earlier_s, _, earlier_label = spans.pop()
                if earlier_label == label:
                    start_s = earlier_s
                else:
                    spans.append((earlier_s, start_s, earlier_label))
            spans.append((start_s, step.last_s, label))
            last_record = step.last_record
        return spans
