"""The steady expression of one track."""

from math import exp

LEAD = 0.15  # how far another expression must be ahead to take over, so that a near tie does not flicker


class SteadyExpression:
    __slots__ = ("_label", "_mean", "_time_s")

    def __init__(self) -> None:
        self._mean: list[float] = []
        self._label: int | None = None
        self._time_s = 0.0

    def update(self, probabilities: list[float], reliable: bool, time_s: float, smoothing_s: float) -> int | None:
        """The index of the steady expression. None until a frame is reliable."""
        elapsed_s, self._time_s = time_s - self._time_s, time_s
        if not reliable:
            return self._label
        if self._label is None or not smoothing_s:
            self._label, self._mean = probabilities.index(max(probabilities)), probabilities
        else:
            share = 1 - exp(-max(elapsed_s, 0) / smoothing_s)
            self._mean = [old + share * (new - old) for old, new in zip(self._mean, probabilities)]
            if (best := max(self._mean)) > self._mean[self._label] + LEAD:
                self._label = self._mean.index(best)
        return self._label
