"""What the tables and the report say about one file."""

from functools import lru_cache

import msgspec

from fexpr_core.face import Signal
from fexpr_stream.protocol.flatten import SIGNAL, number_names

from ..design import Segments
from ..intervals import Interval
from ..store.receipts import Analysis

CURVE_STEPS = 254
"""A curve's values are bytes from 0 to this, over the signal's range."""
NO_VALUE = 255


class Episode(msgspec.Struct, array_like=True):
    track: int
    kind: str
    start: float
    end: float
    peak: float


class Totals(msgspec.Struct, array_like=True):
    """Of some stretch of a person's or a track's time. A picture counts as one second."""

    present_s: float
    usable_s: float
    shares: list[float]
    """For each label. Like `means`, empty if no time is usable."""
    means: list[float]
    """For each of `value_names`."""
    n_smiles: int | None = None
    smile_s: float | None = None
    n_blinks: int | None = None


class Curve(msgspec.Struct, array_like=True):
    """A value in each of some equal slices of the file's time."""

    name: str
    low: float
    high: float
    least: bytes
    mean: bytes
    most: bytes


class Person(msgspec.Struct):
    name: str
    longest_track: int | None
    totals: dict[str, Totals]
    """By segment."""
    episodes: list[Episode] = []
    unusable: list[Interval] = []
    """While present."""
    absent: list[Interval] = []
    curves: list[Curve] = []
    """Only of those who are seen longest."""


class Track(msgspec.Struct):
    n_reliable: int
    is_photo: bool
    totals: Totals


class Measures(msgspec.Struct):
    duration_s: float
    segments: Segments
    """Cut off at the file's end. The first is the whole file."""
    people: list[Person]
    tracks: dict[int, Track]


def reading_names(analysis: Analysis) -> tuple[str, ...]:
    """The table's columns that are averaged: the probabilities, then the signals."""
    return _names(analysis.labels, analysis.signals)[0]


def value_names(analysis: Analysis) -> tuple[str, ...]:
    """The same, as `mean_` and `change_` name them. A signal goes by its own name, unless a probability has it."""
    return _names(analysis.labels, analysis.signals)[1]


@lru_cache
def _names(labels: tuple[str, ...], signals: tuple[Signal, ...]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    names = tuple(number_names(labels, [signal.name for signal in signals])[: len(labels) + len(signals)])
    return names, tuple(name if (own := name.removeprefix(SIGNAL)) in names[: len(labels)] else own for name in names)


def duration_of(analysis: Analysis) -> float:
    if analysis.duration is not None:
        return max(analysis.duration, analysis.last_time)
    return round(analysis.last_time * (1 + 1 / max(analysis.n_frames - 1, 1)), 6)  # release 0.1 did not store it
