"""Checks the times that a caller gives to frames."""

import warnings
from math import inf
from typing import Any

from ..errors import TimeUnitWarning

MAX_TIME_S = 1e11  # a Unix time in milliseconds is more
ODD_STEP_S = 4.0  # the step of 250 frames a second, in milliseconds
N_ODD_STEPS = 3


class Clock:
    def __init__(self) -> None:
        self._time_s, self._n_odd_steps, self._is_trusted = inf, 0, False

    def seconds(self, value: Any) -> float:
        try:
            time_s = float(value)
        except (TypeError, ValueError):
            raise ValueError(f"time_s must be the frame's time in seconds, not {type(value).__name__}") from None
        if not abs(time_s) < MAX_TIME_S:
            raise ValueError(
                f"time_s must be in seconds, not milliseconds or nanoseconds, and finite; it is {time_s:g}"
            )
        step_s, self._time_s = time_s - self._time_s, time_s
        if step_s > 0 and not self._is_trusted:
            self._n_odd_steps += 1
            self._is_trusted = step_s < ODD_STEP_S or self._n_odd_steps == N_ODD_STEPS
            if self._is_trusted and step_s >= ODD_STEP_S:
                message = f"time_s rises by {step_s:g} a frame. It must be in seconds: divide milliseconds by 1000"
                warnings.warn(message, TimeUnitWarning, stacklevel=3)
        return time_s
