"""Choosing frames by time."""

import math

# Containers round times to the millisecond, which must not push a frame out of its slot.
_ROUNDING_S = 0.001


class Sampler:
    """Takes the first frame of each slot of 1/fps seconds, counted from the first frame. None takes every frame."""

    def __init__(self, fps: float | None) -> None:
        self._fps = fps
        self._origin_s: float | None = None
        self._slot: int | None = None

    def takes(self, time_s: float) -> bool:
        if self._fps is None:
            return True
        if self._origin_s is None:
            self._origin_s = time_s
        slot = math.floor((time_s - self._origin_s + _ROUNDING_S) * self._fps)
        taken, self._slot = slot != self._slot, slot
        return taken
