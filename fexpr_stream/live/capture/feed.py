"""One source inside the capture node: its state, its counts and its newest frame."""

import math
import time
from dataclasses import dataclass

from fexpr_stream.media.sampling import Sampler
from fexpr_stream.protocol.records import State
from fexpr_stream.settings.live import FrameSettings, parse_size
from fexpr_stream.sources.frames import Picture, SourceFrame


@dataclass(slots=True)
class NumberedFrame:
    """A frame that passed its source's rate cap."""

    feed: "Feed"
    opening: int
    """Which opening of the source it came from."""
    frame: int
    n_before: int
    """Frames of all openings before this one."""
    time_s: float
    captured_at: float
    picture: Picture


Waiting = dict["Feed", NumberedFrame]
"""The newest frame of each source that has one, in the order in which the sources began to wait.

A frame that replaces an older one keeps its place in the line, so under overload the sources take turns. Threads share
it through single dict operations alone: behind a lock, the dispatcher would queue with every producer.
"""


class Feed:
    """Its producer calls `open` and `put`. `take` and the counts are the dispatcher's."""

    def __init__(self, name: str, treatment: FrameSettings, waiting: Waiting) -> None:
        self.name = name
        self.treatment = treatment
        self.bounds = parse_size(treatment.size)
        self.state: State = "opening"
        self.detail = ""
        self.n_frames = 0
        self.n_lost = 0
        """Frames that were taken, and never analysed."""
        self._waiting = waiting
        self._opening = 0
        self._n_numbered = self._n_taken = self._n_passed = 0
        self.open()

    def open(self) -> None:
        """The frames that follow belong to a new run."""
        self._opening += 1
        self._sampler = Sampler(self.treatment.fps)
        self._frame = -1
        self._time_s = -math.inf
        self._n_missed = 0

    def put(self, shot: SourceFrame, captured_at: float | None = None) -> bool:
        """Returns whether the frame passed the rate cap."""
        captured_at = captured_at or time.time() - shot.age_s
        self._n_missed += shot.n_missed
        if not self._sampler.takes(shot.time_s):
            return False
        n_missed = self._n_missed if self._frame >= 0 else 0
        if n_missed and self.treatment.fps:
            # Frames that the cap would have passed over are no loss.
            n_missed = min(n_missed, max(0, round((shot.time_s - self._time_s) * self.treatment.fps) - 1))
        self._frame += 1 + n_missed
        self._n_numbered += 1 + n_missed
        self._time_s, self._n_missed = shot.time_s, 0
        self._waiting[self] = NumberedFrame(
            self, self._opening, self._frame, self._n_numbered - 1, shot.time_s, captured_at, shot.picture
        )
        return True

    def take(self) -> NumberedFrame:
        numbered = self._waiting.pop(self)
        self._n_taken += 1
        self._n_passed = numbered.n_before + 1
        return numbered

    @property
    def n_dropped(self) -> int:
        waiting = self._waiting.get(self)
        return (waiting.n_before if waiting else self._n_passed) - self._n_taken + self.n_lost
