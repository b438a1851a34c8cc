"""One source inside the capture node: its state, its counts and its newest frame."""

import math
import socket
import threading
import time
from dataclasses import dataclass

from fexpr_stream.media.sampling import Sampler
from fexpr_stream.settings import Treatment, parse_size
from fexpr_stream.sources.shot import Picture, Shot

from . import wire


@dataclass(slots=True)
class Numbered:
    """A frame that passed its source's rate cap."""

    feed: "Feed"
    opening: int
    """Which opening of the source it came from."""
    frame: int
    time_s: float
    captured_at: float
    picture: Picture


class Waiting:
    """The newest frame of each source that has one, in the order in which the sources began to wait.

    A frame that replaces an older one keeps its place in the line, so under overload the sources take turns.
    """

    def __init__(self) -> None:
        self._frames: dict[Feed, Numbered] = {}
        self._lock = threading.Lock()
        self._owner = threading.get_ident()
        self.bell, self._ringer = socket.socketpair()
        """Readable when another thread has something for the one that made this."""
        self._ringer.setblocking(False)

    def put(self, numbered: Numbered) -> None:
        with self._lock:
            replaced = numbered.feed in self._frames
            self._frames[numbered.feed] = numbered
            numbered.feed.n_dropped += replaced
        if not replaced and threading.get_ident() != self._owner:
            self.ring()

    def ring(self) -> None:
        try:
            self._ringer.send(b"!")
        except BlockingIOError:
            return  # It is ringing already.

    def feeds(self) -> "list[Feed]":
        with self._lock:
            return list(self._frames)

    def take(self, feed: "Feed") -> Numbered:
        with self._lock:
            return self._frames.pop(feed)

    def count_dropped(self, feed: "Feed", n_frames: int = 1) -> None:
        with self._lock:
            feed.n_dropped += n_frames


class Feed:
    """Its producer calls `open` and `put`, from one thread."""

    def __init__(self, name: str, treatment: Treatment, waiting: Waiting) -> None:
        self.name = name
        self.treatment = treatment
        self.bounds = parse_size(treatment.size)
        self.state: wire.State = "opening"
        self.detail = ""
        self.n_frames = 0
        self.n_dropped = 0
        self._waiting = waiting
        self._opening = 0
        self.open()

    def open(self) -> None:
        """The frames that follow belong to a new run."""
        self._opening += 1
        self._sampler = Sampler(self.treatment.fps)
        self._frame = -1
        self._time_s = -math.inf
        self._n_missed = 0

    def put(self, shot: Shot, captured_at: float | None = None) -> None:
        captured_at = captured_at or time.time() - shot.age_s
        self._n_missed += shot.n_missed
        if not self._sampler.takes(shot.time_s):
            return
        n_missed = self._n_missed if self._frame >= 0 else 0
        if n_missed and self.treatment.fps:
            # Frames that the cap would have passed over are no loss.
            n_missed = min(n_missed, max(0, round((shot.time_s - self._time_s) * self.treatment.fps) - 1))
        if n_missed:
            self._waiting.count_dropped(self, n_missed)
        self._frame += 1 + n_missed
        self._time_s, self._n_missed = shot.time_s, 0
        self._waiting.put(Numbered(self, self._opening, self._frame, shot.time_s, captured_at, shot.picture))
