"""The steady expression of one track."""

from math import exp

LEAD = 0.15  # how far another expression must be ahead to take over, so that a near tie does not flicker


class Steadier:
    __slots__ = ("_label", "_mean", "_time_s")

    def __init__(self) -> None:
        self._mean: list[float] = []
        self._label: int | None = None
        self._time_s = 0.0

    def update(self, probabilities: list[float], reliable: bool, time_s: float, smoothing_s: float) -> int:
        """The index of the steady expression. Until a frame is reliable, that is the first frame's."""
        elapsed_s, self._time_s = time_s - self._time_s, time_s
        if self._label is None or (reliable and not (self._mean and smoothing_s)):
            self._label = probabilities.index(max(probabilities))
            self._mean = probabilities if reliable else []
        elif reliable:
            share = 1 - exp(-max(elapsed_s, 0) / smoothing_s)
            self._mean = [old + share * (new - old) for old, new in zip(self._mean, probabilities)]
            if (best := max(self._mean)) > self._mean[self._label] + LEAD:
                self._label = self._mean.index(best)
        return self._label
