"""From a stream's timestamps to the time that a player shows."""

# In a container that cannot be joined end to end, a smaller step back is a misordered frame.
_RESTART_S = 0.5


class Clock:
    """Starts at the container's start, carries on across a restart, and never falls."""

    def __init__(self, start_s: float | None, interval_s: float, joinable: bool) -> None:
        self.interval_s = interval_s
        """The last spacing seen between two frames."""
        self.time_s: float | None = None
        self.n_restarts = 0
        self._offset_s = None if start_s is None else -start_s
        self._restart_s = 0.0 if joinable else _RESTART_S

    def advance(self, stamp_s: float | None, n_frames: int = 1) -> float:
        """The time of the next frame. One with no stamp comes `n_frames` intervals after the last."""
        last_s = self.time_s
        expected_s = 0.0 if last_s is None else last_s + n_frames * self.interval_s
        if stamp_s is None:
            self.time_s = expected_s
            return expected_s
        if self._offset_s is None:
            self._offset_s = expected_s - stamp_s
        time_s = stamp_s + self._offset_s
        if last_s is not None and time_s < last_s - self._restart_s:
            self.n_restarts += 1
            self._offset_s, time_s = expected_s - stamp_s, expected_s
        elif last_s is not None and time_s > last_s and n_frames == 1:
            self.interval_s = time_s - last_s
        self.time_s = max(time_s, last_s or 0.0)
        return self.time_s
