"""One source inside the capture node: its state, its counts and its newest frame."""

import os
import time
from dataclasses import dataclass

from fexpr_stream.media.sampling import Sampler
from fexpr_stream.protocol.records import State
from fexpr_stream.runtime.messages import SourceReport
from fexpr_stream.settings.live import FrameSettings, parse_size
from fexpr_stream.sources.frames import Picture, SourceFrame, TurnedPicture, turned_size


@dataclass(slots=True)
class NumberedFrame:
    """A frame that passed its source's rate cap."""

    feed: "Feed"
    opening: int
    """Which opening of the source it came from."""
    frame: int
    serial: int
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
    """Its producer calls `open`, `put` and `miss`. `take` and the counts are the dispatcher's."""

    def __init__(self, name: str, settings: FrameSettings, waiting: Waiting, *, is_file: bool = False) -> None:
        self.name, self.settings = name, settings
        self.id = os.urandom(5).hex()
        size = parse_size(settings.size)
        self.bounds = size and turned_size(size, settings.rotate)
        """For the turned picture. `size` is of the picture as the source gives it."""
        self.state: State = "opening"
        self.detail = ""
        self.n_analysed = self.n_answered = 0
        self.n_lost = 0
        """Frames that were taken, and never analysed."""
        self._waiting, self._is_file = waiting, is_file
        self._opening = 0
        self._n_numbered = self._n_taken = self._n_passed = self._n_missed_at_ends = 0
        self.open()

    def open(self) -> None:
        """The frames that follow belong to a new run."""
        self._opening += 1
        self._sampler = Sampler(self.settings.fps)
        self._frame = -1
        self._time_s = 0.0
        self._n_missed = self._n_given = 0

    def put(self, frame: SourceFrame, captured_at: float | None = None) -> bool:
        """Returns whether the frame passed the rate cap."""
        captured_at = captured_at or time.time() - frame.age_s
        self._n_missed += frame.n_missed
        self._n_given += 1 + frame.n_missed
        if not self._sampler.takes(frame.time_s):
            return False
        # What a live source gave before it was joined is no loss, and nor is what the cap would have passed over.
        n_missed = self._n_missed if self._frame >= 0 or self._is_file else 0
        if n_missed and (fps := self.settings.fps):
            n_missed = min(n_missed, max(0, round((frame.time_s - self._time_s) * fps) - (self._frame >= 0)))
        self._frame += 1 + n_missed
        self._n_numbered += 1 + n_missed
        self._time_s, self._n_missed = frame.time_s, 0
        picture = TurnedPicture(frame.picture, self.settings.rotate) if self.settings.rotate else frame.picture
        self._waiting[self] = NumberedFrame(
            self, self._opening, self._frame, self._n_numbered - 1, frame.time_s, captured_at, picture
        )
        return True

    def miss(self, n_frames: int) -> None:
        """Count frames that were lost after a run's last one."""
        share_under_cap = (self._frame + 1) / self._n_given if self._n_given else 1
        self._n_missed_at_ends += round(n_frames * share_under_cap)

    def take(self) -> NumberedFrame:
        numbered = self._waiting.pop(self)
        self._n_taken += 1
        self._n_passed = numbered.serial + 1
        return numbered

    @property
    def n_dropped(self) -> int:
        waiting = self._waiting.get(self)
        n_replaced = (waiting.serial if waiting else self._n_passed) - self._n_taken
        return n_replaced + self.n_lost + self._n_missed_at_ends

    def report(self, state: State, detail: str) -> SourceReport:
        return SourceReport(self.id, state, detail, self._n_numbered, self.n_answered, self.n_analysed, self.n_dropped)
