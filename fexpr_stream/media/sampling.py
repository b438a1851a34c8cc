"""Choosing frames by time."""

import math
from collections import deque
from statistics import median_low

# Containers round times to the millisecond, which must not push a frame out of its slot.
_ROUNDING_S = 0.001
_NEAR_THE_CAP = 0.6


def slot_of(elapsed_s: float, fps: float) -> int:
    return math.floor((elapsed_s + _ROUNDING_S) * fps)


def is_sparse(fps: float, spacing_s: float) -> bool:
    """Whether frames this far apart come so much faster than the cap that only the first of a slot is taken."""
    return spacing_s * fps < _NEAR_THE_CAP


class Sampler:
    """Takes the first frame of each slot of 1/fps seconds, counted from the first frame. None takes every frame.

    A source that is no faster than the cap loses nothing to jitter: its frames may come up to a slot early. Until its
    spacing is known, a live source is taken for such a one, and a `recorded` one is not.
    """

    def __init__(self, fps: float | None, recorded: bool = False) -> None:
        self._fps = fps
        self._origin_s: float | None = None
        self._last_s = 0.0
        self._slot = -1
        self._spacings_s = deque([1 / fps] if fps and not recorded else [], maxlen=15)

    def takes(self, time_s: float) -> bool:
        if self._fps is None:
            return True
        if self._origin_s is None or time_s < self._last_s:
            self._origin_s, self._slot = time_s, -1
        else:
            self._spacings_s.append(time_s - self._last_s)
        self._last_s = time_s
        slot = slot_of(time_s - self._origin_s, self._fps)
        if slot > self._slot or (slot == self._slot and self._keeps_to_the_cap(self._fps)):
            self._slot = max(slot, self._slot + 1)
            return True
        return False

    def _keeps_to_the_cap(self, fps: float) -> bool:
        return max(self._spacings_s) + _ROUNDING_S >= 1 / fps and not is_sparse(fps, median_low(self._spacings_s))
