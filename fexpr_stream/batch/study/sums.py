"""Sums of a person's or a track's numbers over time, taken a block of frames at a time."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fexpr_core.face import Signal

from ..design import Segments
from .measures import CURVE_STEPS, NO_VALUE, Curve

Block = NDArray[np.float64]
"""(n_frames, 2 + n_values): each usable frame's start and end, in order of time, and then its values."""


class SegmentSums:
    def __init__(self, segments: Segments) -> None:
        parts = [(place, *part) for place, parts in enumerate(segments.values()) for part in parts]
        self._n_segments = len(segments)
        self._segment, self._starts, self._ends = np.array(parts).reshape(-1, 3).T

    def of(self, block: Block) -> NDArray[np.float64]:
        """(n_segments, n_values): each value times the seconds for which it held within the segment."""
        starts, ends, values = block[:, 0], block[:, 1], block[:, 2:]
        sums = np.zeros((self._n_segments, values.shape[1]))
        for part in np.flatnonzero((self._starts < ends[-1]) & (self._ends > starts[0])):
            seconds = np.minimum(ends, self._ends[part]) - np.maximum(starts, self._starts[part])
            # Not a matrix product, whose last bits depend on the number of threads.
            sums[int(self._segment[part])] += np.einsum("i,ij->j", np.maximum(seconds, 0), values)
        return sums


class Curves:
    """Keeps each slice's extremes beside its mean, so that a brief peak shows however long the file is."""

    def __init__(self, signals: Sequence[Signal], first_column: int, duration_s: float, n_slices: int) -> None:
        self._signals, self._columns = signals, slice(2 + first_column, 2 + first_column + len(signals))
        self._per_s = n_slices / duration_s
        self._least, self._most = np.full((2, n_slices, len(signals)), [[[np.inf]], [[-np.inf]]])
        self._sums, self._counts = np.zeros((n_slices, len(signals))), np.zeros(n_slices)

    def add(self, block: Block) -> None:
        firsts, ends = np.rint(block[:, :2].T * self._per_s).astype(int)
        firsts = np.minimum(firsts, len(self._counts) - 1)
        n_covered = np.maximum(ends - firsts, 1)
        slices = np.repeat(firsts - np.cumsum(n_covered) + n_covered, n_covered) + np.arange(n_covered.sum())
        values = np.repeat(block[:, self._columns], n_covered, axis=0)
        slices, starts, counts = np.unique(slices, return_index=True, return_counts=True)
        self._least[slices] = np.minimum(self._least[slices], np.minimum.reduceat(values, starts))
        self._most[slices] = np.maximum(self._most[slices], np.maximum.reduceat(values, starts))
        self._sums[slices] += np.add.reduceat(values, starts)
        self._counts[slices] += counts

    def finish(self) -> list[Curve]:
        lows, highs = np.array([(signal.low, signal.high) for signal in self._signals]).T
        values = np.stack([self._least, self._sums / np.maximum(self._counts, 1)[:, None], self._most])
        steps = np.rint(np.clip((values - lows) / (highs - lows), 0, 1) * CURVE_STEPS).astype(np.uint8)
        steps[:, self._counts == 0] = NO_VALUE
        return [
            Curve(signal.name, signal.low, signal.high, *(row.tobytes() for row in steps[..., place]))
            for place, signal in enumerate(self._signals)
        ]
