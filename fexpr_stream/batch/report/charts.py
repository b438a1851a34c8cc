"""Where everything in a figure goes. The templates draw it.

Across is in percent and down is in pixels, so a figure fits any width while its text keeps its size.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import floor, log10, sqrt
from statistics import fmean, stdev

import numpy as np
from numpy.typing import NDArray

from ..design import WHOLE_FILE, Segments
from ..intervals import Interval, merged
from ..study.measures import CURVE_STEPS, NO_VALUE, Curve, Person
from .text import clock, width_px, wrapped

MARK_STEPS = 2000
"""Episodes are placed to this fraction of the width."""
CURVE_PX = 40
PHONE_PX, PAPER_PX = 290, 640
"""The least width of a figure on a phone, and on anything wider."""

_TICKS_S = (0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600)
_MAX_TICKS = 10


@dataclass
class Tick:
    percent: float
    text: str
    is_minor: bool
    """Left out on a phone."""


@dataclass
class Bar:
    percent: float
    width: float
    row: int
    name: str
    wide_text: str
    narrow_text: str


@dataclass
class Lane:
    name: str
    low: float
    high: float
    n_slices: int
    band: str
    line: str


@dataclass
class Timeline:
    """Each text of marks is a path, `MARK_STEPS` wide and 1 high."""

    ticks: list[Tick]
    bars: list[Bar]
    edges: str
    episodes: dict[str, str]
    """By kind, the longest in all first, so that brief ones are drawn on top."""
    unusable: str
    absent: str


def timeline(person: Person, segments: Segments, duration_s: float) -> Timeline:
    def marks(intervals: Iterable[Interval]) -> str:
        steps = merged((round(a / duration_s * MARK_STEPS), round(b / duration_s * MARK_STEPS)) for a, b in intervals)
        return "".join(f"M{start} 0v1H{end}V0z" for start, end in steps)

    by_kind = defaultdict(list)
    for episode in person.episodes:
        by_kind[episode.kind].append((episode.start, episode.end))
    kinds = sorted(by_kind, key=lambda kind: sum(start_s - end_s for start_s, end_s in by_kind[kind]))
    edges = {round(s / duration_s * MARK_STEPS) for parts in segments.values() for part in parts for s in part}
    return Timeline(
        _time_ticks(duration_s),
        _bars(segments, duration_s),
        "".join(f"M{edge} 0v1" for edge in sorted(edges - {0, MARK_STEPS})),
        {kind: marks(by_kind[kind]) for kind in kinds},
        marks(person.unusable),
        marks(person.absent),
    )


def lane(curve: Curve, most_slices: int) -> Lane:
    """The line is each slice's mean, and the band reaches from its least value to its most."""
    steps = np.frombuffer(curve.least + curve.mean + curve.most, np.uint8).reshape(3, -1).astype(float)
    starts = np.arange(0, steps.shape[1], -(-steps.shape[1] // most_slices))
    known = steps[0] != NO_VALUE
    counts = np.add.reduceat(known, starts)
    least, most = np.minimum.reduceat(steps[0], starts), np.maximum.reduceat(steps[2] * known, starts)
    mean = np.add.reduceat(steps[1] * known, starts) / np.maximum(counts, 1)
    top, middle, bottom = np.rint(CURVE_PX * (1 - np.stack([most, mean, least]) / CURVE_STEPS)).astype(int)
    band = line = ""
    for first, end in np.flatnonzero(np.diff(counts > 0, prepend=False, append=False)).reshape(-1, 2).tolist():
        line += f"M{first} {middle[first]}h.5{_steps(middle[first:end], 1)}h.5"
        if (top[first:end] != bottom[first:end]).any():
            band += f"M{first} {top[first]}h.5{_steps(top[first:end], 1)}h.5"
            band += f"V{bottom[end - 1]}h-.5{_steps(bottom[first:end][::-1], -1)}h-.5z"
    return Lane(curve.name, curve.low, curve.high, len(starts), band, line)


def _steps(heights: NDArray[np.int_], across: int) -> str:
    """A relative path through points that are one apart, with no point inside a straight stretch."""
    rises = np.diff(heights)
    if not len(rises):
        return ""
    corners = np.flatnonzero(np.diff(rises, prepend=np.inf, append=np.inf))
    moves = np.stack([across * np.diff(corners), np.diff(heights[corners])], 1)
    return "l" + " ".join(map(str, moves.ravel().tolist())).replace(" -", "-")


def _time_ticks(duration_s: float) -> list[Tick]:
    hours = 3600 * (1 + duration_s // (3600 * _MAX_TICKS))
    step_s = next((tick for tick in _TICKS_S if duration_s / tick <= _MAX_TICKS), hours)
    n_ticks = int(duration_s / step_s + 1e-9) + 1
    on_phone = -(-n_ticks // 4)
    return [
        Tick(100 * n * step_s / duration_s, clock(n * step_s, int(step_s < 1)), n % on_phone > 0)
        for n in range(n_ticks)
    ]


def numbered(segments: Segments) -> Iterator[tuple[int, str, list[Interval]]]:
    return ((n, name, parts) for n, (name, parts) in enumerate(segments.items()) if name != WHOLE_FILE)


def _bars(segments: Segments, duration_s: float) -> list[Bar]:
    """Segments that overlap go in separate rows. A bar that is too short for its name has its number in the key."""
    bars = []
    row_ends: list[float] = []
    for start_s, end_s, n, name in sorted((*part, n, name) for n, name, parts in numbered(segments) for part in parts):
        row = next((row for row, free_s in enumerate(row_ends) if free_s <= start_s), len(row_ends))
        row_ends[row : row + 1] = [end_s]
        share = (end_s - start_s) / duration_s
        wide, narrow = (
            next((text for text in (name, str(n)) if width_px(text) + 2 <= share * px), "")
            for px in (PAPER_PX, PHONE_PX)
        )
        bars.append(Bar(100 * start_s / duration_s, 100 * share, row, name, wide, narrow))
    return bars


@dataclass
class DotRow:
    lines: list[str]
    dots: str
    """A path, `DOT_STEPS` wide."""
    mean: float
    error: float
    """The standard error of the mean. Both are in percent of the width."""


@dataclass
class DotPlot:
    ticks: list[Tick]
    zero: float
    rows: list[DotRow]


DOT_STEPS = 400


def dot_plot(by_segment: dict[str, list[float]], signed: bool) -> DotPlot:
    """A row for each segment, with a dot for each person."""
    least, most = (pick(0, *(pick(values) for values in by_segment.values())) for pick in (min, max))
    rough = max(most - least, 0.1) / 4
    step = next(step for n in (1, 2, 5, 10) if (step := n * 10.0 ** floor(log10(rough))) >= rough)
    first, last = floor(least / step - 0.1), floor(max(most, least + 0.1) / step + 0.1) + 1

    def percent(value: float) -> float:
        return 100 * (value / step - first) / (last - first)

    rows = []
    for segment, values in by_segment.items():
        mean, error = fmean(values), stdev(values) / sqrt(len(values)) if len(values) > 1 else 0.0
        figure = f"{mean:{'+' * signed}z.2f}" + f" ± {error:.2f}" * (len(values) > 1)
        dots = {(round(percent(value) * DOT_STEPS / 100), 5 + n * 2 % 5 * 2) for n, value in enumerate(values)}
        path = "".join(f"M{x} {y}h0" for x, y in sorted(dots))
        lines = wrapped(f"{segment}: " + f"{figure}, n = {len(values)}".replace(" ", "\xa0"), PHONE_PX)
        rows.append(DotRow(lines, path, percent(mean), percent(error) - percent(0)))
    ticks = [Tick(percent(n * step), f"{n * step:zg}", False) for n in range(first, last + 1)]
    return DotPlot(ticks, percent(0), rows)
