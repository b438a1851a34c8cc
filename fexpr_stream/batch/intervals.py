"""Sets of times."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate

Interval = tuple[float, float]
"""From a start, up to but not including an end, in seconds."""


def merged(intervals: Iterable[Interval], gap_s: float = 0.0) -> list[Interval]:
    """Intervals in the order of their starts, joined where they overlap or are at most `gap_s` apart."""
    joined: list[Interval] = []
    for start_s, end_s in intervals:
        if joined and start_s <= joined[-1][1] + gap_s:
            joined[-1] = joined[-1][0], max(joined[-1][1], end_s)
        else:
            joined.append((start_s, end_s))
    return joined


class Times:
    """The union of some intervals."""

    def __init__(self, intervals: Iterable[Interval]) -> None:
        self.intervals = merged(sorted(intervals))
        self._starts = [start_s for start_s, _ in self.intervals]
        self._totals = list(accumulate(end_s - start_s for start_s, end_s in self.intervals))

    def __contains__(self, time_s: float) -> bool:
        place = bisect_right(self._starts, time_s)
        return place > 0 and time_s < self.intervals[place - 1][1]

    def seconds_in(self, parts: Iterable[Interval]) -> float:
        return sum((self._before(end_s) - self._before(start_s) for start_s, end_s in parts), 0.0)

    def clip(self, start_s: float, end_s: float) -> Iterator[Interval]:
        """The parts of an interval that are among these times."""
        for place in range(max(bisect_right(self._starts, start_s) - 1, 0), bisect_right(self._starts, end_s)):
            first_s, last_s = self.intervals[place]
            if max(first_s, start_s) < min(last_s, end_s):
                yield max(first_s, start_s), min(last_s, end_s)

    def _before(self, time_s: float) -> float:
        place = bisect_right(self._starts, time_s) - 1
        return self._totals[place] - max(self.intervals[place][1] - time_s, 0) if place >= 0 else 0.0
