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
    # Bared teeth and crying raise `smile` too. Of such validation faces this stops 92%, and 1.5% of the happy ones.
    _GRIMACES, _GRIMACE_PROBABILITY = ("angry", "sad", "disgust", "fear"), 0.5
    _HIGHEST_REST = 0.35  # or someone who comes in smiling would be taken to rest that way
    _REST_FALLS_S, _REST_RISES_S = 1.0, 10.0

    def __init__(self) -> None:
        super().__init__()
        self._rest: float | None = None

    def update(self, smile: float, probabilities: dict[str, float], time_s: float, elapsed_s: float) -> Episode | None:
        rest = smile if self._rest is None else self._rest
        if self.episode is None:
            follows_s = self._REST_FALLS_S if smile < rest else self._REST_RISES_S
            step_s = min(elapsed_s, 1.0)  # a frame after a long gap says nothing of the gap
            self._rest = rest = min(rest + (smile - rest) * step_s / (step_s + follows_s), self._HIGHEST_REST)
        level = (smile - rest) / (1 - rest)
        may_start = self.episode is None and level >= self.ON
        if may_start and sum(probabilities.get(label, 0) for label in self._GRIMACES) > self._GRIMACE_PROBABILITY:
            level = 0
        return self._follow(level, smile, time_s)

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

    OVER_JITTER = 4.0
    """The reading of a small or dim face jumps about, and a blink must stand out from that too."""

    _JITTER_FRAMES, _LEAST_JITTER = 60, 0.02
    _LONGEST_CLOSING_S = 0.18  # lids that sink more slowly are narrowed by a smile, or follow the gaze down
    _REST_FALLS_S, _REST_RISES_S = 0.1, 0.5

    def __init__(self) -> None:
        self._rest: float | None = None
        self._start_s: float | None = None
        self._peak = self._jitter = self._last = self._last_step = 0.0
        self._n_frames = 0

    def update(self, closed: float, time_s: float, elapsed_s: float) -> Episode | None:
        rest = closed if self._rest is None else self._rest
        self._measure_jitter(closed)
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
        if is_deep and depth >= self.OVER_JITTER * self._jitter and self.LEAST_S <= time_s - start_s <= self.LONGEST_S:
            return Episode("blink", start_s, time_s, self._peak)
        return None

    def _measure_jitter(self, closed: float) -> None:
        """The usual size of the second difference. Each is capped, so that blinks themselves add little."""
        step = closed - self._last if self._n_frames else 0.0
        bend = min(abs(step - self._last_step), 2 * self._jitter + self._LEAST_JITTER)
        self._last, self._last_step, self._n_frames = closed, step, min(self._n_frames + 1, self._JITTER_FRAMES)
        self._jitter += (bend - self._jitter) * min(2 / self._n_frames, 1)

    def interrupt(self) -> None:
        """After frames that could not be read."""
        self._rest = self._start_s = None


class Head:
    """Nods and shakes. A swing must stand out from how restless the head has been, as a talker's or a walker's is."""

    NOD_DEGREES, SHAKE_DEGREES, OVER_RESTLESSNESS = 8.0, 10.0, 3.5

    _SMOOTHING_S, _REST_FOLLOWS_S, _MEMORY_S, _LEARNS_S = 0.03, 0.5, 2.0, 0.4
    _LONGEST_GAP_S = 0.22

    def __init__(self) -> None:
        self._restart(0.0, 0.0, 0.0)
        self._has_begun = False

    def _restart(self, yaw: float, pitch: float, time_s: float) -> None:
        self._yaw, self._pitch = self._rest_yaw, self._rest_pitch = yaw, pitch
        self._known_s = self._restlessness = self._before = 0.0
        self._nod, self._shake = _Swings("nod", (pitch, yaw, time_s)), _Swings("shake", (yaw, pitch, time_s))
        self._told: Episode | None = None
        self._has_begun = True

    def update(self, yaw: float, pitch: float, time_s: float, elapsed_s: float) -> Episode | None:
        """The episode, at the swing that makes it a gesture."""
        if not self._has_begun or elapsed_s > self._LONGEST_GAP_S:
            self._restart(yaw, pitch, time_s)
            return None
        if not elapsed_s:
            return None
        share, nod, shake = elapsed_s / (elapsed_s + self._SMOOTHING_S), self._nod, self._shake
        self._yaw = yaw = self._yaw + (yaw - self._yaw) * share
        self._pitch = pitch = self._pitch + (pitch - self._pitch) * share
        is_going = self._told is not None and (self._told is nod.episode or self._told is shake.episode)
        if not is_going:
            self._learn(yaw, pitch, elapsed_s)
        if self._known_s < self._LEARNS_S or not (nod.episode or shake.episode):
            self._before = self._restlessness  # so that a gesture's first swings do not raise the bar for its next
        least = self.OVER_RESTLESSNESS * self._before
        nodded = nod.update((pitch, yaw, time_s), elapsed_s, max(self.NOD_DEGREES, least))
        shook = shake.update((yaw, pitch, time_s), elapsed_s, max(self.SHAKE_DEGREES, least))
        if is_going or self._known_s < self._LEARNS_S:
            return None
        # A nod comes back up from a dip. Talkers toss their heads upwards, for emphasis.
        if nodded and nod.n_swings >= (2 if nod.direction > 0 and nod.began_down else 5):
            self._told = nod.episode
        elif shook and shake.n_swings >= 3:
            self._told = shake.episode
        else:
            return None
        self._restlessness = self._before
        return self._told

    def _learn(self, yaw: float, pitch: float, elapsed_s: float) -> None:
        across, down = yaw - self._rest_yaw, pitch - self._rest_pitch
        self._rest_yaw += across * elapsed_s / self._REST_FOLLOWS_S
        self._rest_pitch += down * elapsed_s / self._REST_FOLLOWS_S
        self._known_s = min(self._known_s + elapsed_s, self._MEMORY_S)
        self._restlessness += (hypot(across, down) - self._restlessness) * elapsed_s / self._known_s


_Angles = tuple[float, float, float]
"""The angle about one axis, that about the other, and the time."""


class _Swings:
    """Quick turns of the head to and fro about one axis. However many follow one another, they are one episode."""

    _DRIFT_PER_S = 8.0  # degrees; a slower turn is a change of posture
    _LONGEST_SWING_S = 0.45
    _WIDEST_DEGREES = 60.0  # wider is looking around

    def __init__(self, kind: str, now: _Angles) -> None:
        self.episode: Episode | None = None
        self.direction = self.n_swings = 0
        self.began_down = False
        self._kind, self._low, self._high = kind, now, now
        self._swung_s = self._from = self._furthest = 0.0

    def update(self, now: _Angles, elapsed_s: float, least_degrees: float) -> bool:
        """Whether this frame adds a swing to `episode`."""
        (angle, _, time_s), drift = now, self._DRIFT_PER_S * elapsed_s
        low, high = self._low, self._high
        self._low = low = now if angle <= low[0] + drift else (low[0] + drift, low[1], low[2])
        self._high = high = now if angle >= high[0] - drift else (high[0] - drift, high[1], high[2])
        if episode := self.episode:
            if time_s - self._swung_s > self._LONGEST_SWING_S:
                self.episode = None
            elif (angle - self._furthest) * self.direction > self._DRIFT_PER_S * (time_s - episode.end):
                self._reach(episode, angle, time_s)
        if self.direction <= 0 and angle - low[0] >= least_degrees:
            self._high = now
            return self._swing(low, now)
        if self.direction >= 0 and high[0] - angle >= least_degrees:
            self._low = now
            return self._swing(high, now)
        if self.direction and self.episode is None and high[0] - low[0] < 2:
            self.direction = 0  # at rest, so the next swing may go either way
        return False

    def _swing(self, turn: _Angles, now: _Angles) -> bool:
        (self._from, other_from, from_s), (angle, other, time_s) = turn, now
        self.direction, self._swung_s = int(copysign(1, angle - self._from)), time_s
        is_too_wide = self.episode is not None and self.episode.peak > self._WIDEST_DEGREES
        if is_too_wide or abs(other - other_from) > abs(angle - self._from) or time_s - from_s > self._LONGEST_SWING_S:
            self.episode = None
            return False
        if self.episode is None:
            self.episode, self.n_swings, self.began_down = (
                Episode(self._kind, from_s, time_s, 0.0),
                0,
                self.direction < 0,
            )
        self.n_swings += 1
        self._reach(self.episode, angle, time_s)
        return True

    def _reach(self, episode: Episode, angle: float, time_s: float) -> None:
        self._furthest, episode.end, episode.peak = angle, time_s, max(episode.peak, abs(angle - self._from))
