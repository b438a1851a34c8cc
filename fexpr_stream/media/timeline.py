"""When each of a video's frames is shown."""

import math
import time
from collections import deque
from statistics import median_low

import av
from av.container import InputContainer

from .base import FALLBACK_FPS
from .clock import Clock
from .container import is_joinable, is_unstamped

# In a format that can be joined end to end, a longer gap is a join and not a loss. FFmpeg draws the same line.
_JOIN_GAP_S = 10


class Timeline(Clock):
    """The clock of one video stream, with the choice of each frame's stamp."""

    def __init__(self, container: InputContainer, stream: av.VideoStream, is_file: bool) -> None:
        self.is_unstamped = is_unstamped(container)
        rate = float((self.is_unstamped and stream.codec_context.framerate) or stream.guessed_rate or 0)
        self.fps = rate if 1 <= rate <= 240 else FALLBACK_FPS
        start = None if self.is_unstamped else container.start_time
        super().__init__(None if start is None else start / av.time_base, 1 / self.fps, is_joinable(container))
        self._decoder, self._is_file, self._is_avi = stream.codec_context, is_file, container.format.name == "avi"
        self._tick_s = float(stream.time_base or 0)
        self._longest_gap_s = _JOIN_GAP_S if is_joinable(container) else math.inf
        self._spacings_s = deque([1 / self.fps], maxlen=9)
        self._last_stamp_s: float | None = None
        self._by_pts, self._by_dts = _Disorder(), _Disorder()

    @property
    def usual_spacing_s(self) -> float:
        return median_low(self._spacings_s)

    def stamp_s(self, ticks: int | None) -> float | None:
        if self.is_unstamped:
            # FFmpeg numbers such frames at 25 a second, whatever a camera's real rate.
            return None if self._is_file else time.perf_counter()
        return None if ticks is None else ticks * self._tick_s

    def shown_at_s(self, frame: av.VideoFrame) -> float | None:
        if self._is_avi:
            # It has only times of decoding, and a frame leaves the decoder as many frames late as it may be reordered.
            stamp_s = self.stamp_s(frame.dts)
            return None if stamp_s is None else stamp_s - self._decoder.reorder_depth / self.fps
        # Some files give the order of decoding as that of showing. Of the two stamps, believe the more orderly.
        pts, dts = frame.pts, frame.dts
        pts_is_worse = self._by_pts.count(pts) > self._by_dts.count(dts)
        return self.stamp_s(dts if pts is None or (pts_is_worse and dts is not None) else pts)

    def duration_s(self, frame: av.VideoFrame) -> float:
        stated_s = 0 if self.is_unstamped else frame.duration * self._tick_s
        return stated_s if stated_s > 0 else self.usual_spacing_s

    def n_intervals_to(self, stamp_s: float | None) -> float:
        """How many usual spacings lie between the last frame and this one."""
        last_s, self._last_stamp_s = self._last_stamp_s, stamp_s
        if stamp_s is None or last_s is None or not 0 < stamp_s - last_s < self._longest_gap_s:
            return 1.0
        usual_s = self.usual_spacing_s
        self._spacings_s.append(stamp_s - last_s)
        return (stamp_s - last_s) / usual_s

    def is_early(self, ticks: int | None, deadline_s: float) -> bool:
        """Whether a stamp comes after the last frame and before a time. One that restarts the clock is not early."""
        if (stamp_s := self.stamp_s(ticks)) is None or self._offset_s is None or self.time_s is None:
            return False
        return self.time_s <= stamp_s + self._offset_s < deadline_s


class _Disorder:
    def __init__(self) -> None:
        self._last, self._n_falls = -math.inf, 0

    def count(self, ticks: int | None) -> int:
        """How often the stamps, up to this one, have failed to rise."""
        if ticks is not None:
            self._n_falls, self._last = self._n_falls + (ticks <= self._last), ticks
        return self._n_falls
