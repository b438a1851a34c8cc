"""What counts as each gesture in one track. docs/study.md says the same in words.

Faces differ at rest, so every rule measures from the track's own resting level. Times are seconds, never frames.
"""

from collections import deque
from dataclasses import dataclass
from math import copysign, hypot


@dataclass(slots=True)
class Episode:
    """A stretch of time in which a face did one thing. `end` and `peak` grow for as long as it goes on."""

    kind: str
    start: float
    end: float
    peak: float


class Sustained:
    """A state that starts once a level has stayed at `ON` or over, and ends once it has stayed under `OFF`."""

    KIND: str
    ON: float
    OFF: float
    LEAST_S: float
    PAUSE_S: float
    """A dip that is shorter than this is part of the episode."""

    _LONGEST_RISE_S = 1.0
    _FOOT = 0.2  # of the rise to `ON`

    def __init__(self) -> None:
        self.episode: Episode | None = None
        self._recent: deque[tuple[float, float]] = deque(maxlen=128)
        self._crossed_s: float | None = None

    def _follow(self, level: float, value: float, time_s: float) -> Episode | None:
        """The episode that has just started or ended. `value` is what its peak is taken from."""
        if episode := self.episode:
            if self._crossed_s is None:
                episode.end = time_s
            if level >= self.OFF:
                episode.end, episode.peak, self._crossed_s = time_s, max(episode.peak, value), None
            elif self._has_lasted(self.PAUSE_S, time_s):
                return self.stop()
            return None
        self._recent.append((time_s, level))
        if level < self.ON:
            self._crossed_s = None
        elif self._has_lasted(self._least_s(level), time_s):
            self.episode, self._crossed_s = Episode(self.KIND, self._onset(), time_s, value), None
        return self.episode

    def stop(self) -> Episode | None:
        episode, self.episode, self._crossed_s = self.episode, None, None
        self._recent.clear()
        return episode

    def _least_s(self, level: float) -> float:
        return self.LEAST_S

    def _has_lasted(self, least_s: float, time_s: float) -> bool:
        if self._crossed_s is None:
            self._crossed_s = time_s
        return time_s - self._crossed_s >= least_s

    def _onset(self) -> float:
        """The first frame of the rise that has just crossed `ON`."""
        assert self._crossed_s is not None
        onset_s = self._crossed_s
        rise = [(time_s, level) for time_s, level in self._recent if 0 < onset_s - time_s <= self._LONGEST_RISE_S]
        floor = max(min((level for _, level in rise), default=0), 0)
        for time_s, level in reversed(rise):
            if level <= floor + self._FOOT * (self.ON - floor):
                break
            onset_s = time_s
        return onset_s


class Smile(Sustained):
    """The level is the share of the way from the resting `smile` to 1."""

    KIND, ON, OFF, LEAST_S, PAUSE_S = "smile", 0.45, 0.22, 0.09, 0.6

    _BROAD, _BROAD_LEAST_S = 0.7, 0.03  # speech does not reach so high, so there is less to wait for
    _HIGHEST_REST = 0.35  # or someone who comes in smiling would be taken to rest that way
    _REST_FALLS_S, _REST_RISES_S = 1.0, 10.0

    def __init__(self) -> None:
        super().__init__()
        self._rest: float | None = None

    def update(self, smile: float, time_s: float, elapsed_s: float) -> Episode | None:
        rest = smile if self._rest is None else self._rest
        if self.episode is None:
            follows_s = self._REST_FALLS_S if smile < rest else self._REST_RISES_S
            step_s = min(elapsed_s, 1.0)  # a frame after a long gap says nothing of the gap
            self._rest = rest = min(rest + (smile - rest) * step_s / (step_s + follows_s), self._HIGHEST_REST)
        return self._follow((smile - rest) / (1 - rest), smile, time_s)

    def _least_s(self, level: float) -> float:
        return self._BROAD_LEAST_S if level >= self._BROAD else self.LEAST_S


class LookAway(Sustained):
    """The level is the angle in degrees between where head and eyes point, and where they usually do."""

    KIND, ON, OFF, LEAST_S, PAUSE_S = "look_away", 25.0, 15.0, 0.4, 0.2

    GAZE_DEGREES = 30.0
    """How far the eyes are turned at a gaze of 1."""
    _MEMORY_S = 20.0

    def __init__(self) -> None:
        super().__init__()
        self._rest_x = self._rest_y = self._known_s = 0.0

    def update(self, x: float, y: float, time_s: float, elapsed_s: float) -> Episode | None:
        if not self._known_s:
            self._rest_x, self._rest_y, self._known_s = x, y, 1e-3
        angle = hypot(x - self._rest_x, y - self._rest_y)
        if hypot(x, y) < hypot(self._rest_x, self._rest_y):
            angle = 0.0  # turning to the camera is not looking away, however the track began
        if self.episode is None and angle < self.ON:
            step_s = min(elapsed_s, 1.0)
            self._known_s = min(self._known_s + step_s, self._MEMORY_S)
            self._rest_x += (x - self._rest_x) * step_s / self._known_s
            self._rest_y += (y - self._rest_y) * step_s / self._known_s
        return self._follow(angle, angle, time_s)


class Blink:
    """The lids close by `ON` of the way from their resting level, and are half open again within `LONGEST_S`."""

    ON, OFF, LEAST_S, LONGEST_S = 0.3, 0.12, 0.03, 0.6
    LEAST_FPS = 15
    """Under this, blinks fall between the frames."""

    _LONGEST_CLOSING_S = 0.18  # lids that sink more slowly are narrowed by a smile, or follow the gaze down
    _REST_FALLS_S, _REST_RISES_S = 0.1, 0.5

    def __init__(self) -> None:
        self._rest: float | None = None
        self._start_s: float | None = None
        self._peak = 0.0

    def update(self, closed: float, time_s: float, elapsed_s: float) -> Episode | None:
        rest = closed if self._rest is None else self._rest
        room = max(1 - rest, 0.5)  # or the noise of closed eyes would be blinks
        if self._start_s is None:
            if closed - rest >= self.OFF * room:
                self._start_s, self._peak = time_s, closed
            else:
                follows_s = self._REST_FALLS_S if closed < rest else self._REST_RISES_S
                self._rest = rest + (closed - rest) * elapsed_s / (elapsed_s + follows_s)
            return None
        self._peak = max(self._peak, closed)
        start_s, depth = self._start_s, self._peak - rest
        is_deep = depth >= self.ON * room
        longest_s = self.LONGEST_S if is_deep else self._LONGEST_CLOSING_S
        if closed - rest >= max(self.OFF * room, depth / 2) and time_s - start_s <= longest_s:
            return None
        self._rest, self._start_s = closed, None
        if is_deep and self.LEAST_S <= time_s - start_s <= self.LONGEST_S:
            return Episode("blink", start_s, time_s, self._peak)
        return None


class Swings:
    """Quick turns of the head to and fro about one axis. However many follow one another, they are one episode."""

    KIND: str
    DEGREES: float

    _DRIFT_PER_S = 8.0  # degrees; a slower turn is a change of posture
    _SHORTEST_SWING_S, _LONGEST_SWING_S = 0.09, 0.45
    _REST_FOLLOWS_S = 2.0

    def __init__(self) -> None:
        self._low = self._high = (0.0, 0.0, 0.0)  # the angle, the other axis's, and the time
        self._direction = self._n_swings = 0
        self._swung_s = self._rest = self._from = self._furthest = 0.0
        self._is_told = False
        self._episode: Episode | None = None

    def update(self, angle: float, other: float, time_s: float, elapsed_s: float) -> Episode | None:
        """The episode, at the swing that makes it one. `other` is the angle about the other axis."""
        now, drift = (angle, other, time_s), self._DRIFT_PER_S * elapsed_s
        if not 0 < elapsed_s < self._LONGEST_SWING_S / 2:
            self._low, self._high, self._episode, self._direction = now, now, None, 0
            self._rest = angle
            return None
        self._rest += (angle - self._rest) * elapsed_s / self._REST_FOLLOWS_S
        low, high = self._low, self._high
        self._low = low = now if angle <= low[0] + drift else (low[0] + drift, low[1], low[2])
        self._high = high = now if angle >= high[0] - drift else (high[0] - drift, high[1], high[2])
        if episode := self._episode:
            if time_s - self._swung_s > self._LONGEST_SWING_S:
                self._episode = None
            elif (angle - self._furthest) * self._direction > self._DRIFT_PER_S * (time_s - episode.end):
                self._reach(episode, angle, time_s)
        if self._direction <= 0 and angle - low[0] >= self.DEGREES:
            self._high = now
            return self._swing(low, now)
        if self._direction >= 0 and high[0] - angle >= self.DEGREES:
            self._low = now
            return self._swing(high, now)
        if self._direction and self._episode is None and high[0] - low[0] < 1:
            self._direction = 0  # at rest, so the next swing may go either way
        return None

    def _swing(self, turn: tuple[float, float, float], now: tuple[float, float, float]) -> Episode | None:
        (self._from, other_from, from_s), (angle, other, time_s) = turn, now
        is_jolt = time_s - self._swung_s < self._SHORTEST_SWING_S and self._episode is not None
        self._direction, self._swung_s = int(copysign(1, angle - self._from)), time_s
        if is_jolt or abs(other - other_from) > abs(angle - self._from) or time_s - from_s > self._LONGEST_SWING_S:
            self._episode = None
            return None
        if self._episode is None:
            self._episode = Episode(self.KIND, from_s, time_s, 0.0)
            self._n_swings, self._is_told = 0, False
        self._n_swings += 1
        self._reach(self._episode, angle, time_s)
        if self._is_told or not self._is_gesture():
            return None
        self._is_told = True
        return self._episode

    @property
    def is_going(self) -> bool:
        return self._episode is not None and self._is_told

    def _is_gesture(self) -> bool:
        raise NotImplementedError

    def _reach(self, episode: Episode, angle: float, time_s: float) -> None:
        self._furthest, episode.end, episode.peak = angle, time_s, max(episode.peak, abs(angle - self._from))


class Nod(Swings):
    """The head comes back up from below where it rests. Talkers toss theirs upwards, for emphasis."""

    KIND, DEGREES = "nod", 8.0

    def _is_gesture(self) -> bool:
        has_dipped = self._direction > 0 and self._rest - self._from >= 0.8 * self.DEGREES
        return self._n_swings >= (2 if has_dipped else 5)


class Shake(Swings):
    KIND, DEGREES = "shake", 10.0

    def _is_gesture(self) -> bool:
        return self._n_swings >= 3
