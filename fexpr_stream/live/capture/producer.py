"""The thread that reads one configured source into its feed, and opens it again when it fails."""

import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from fexpr_stream.protocol.records import State
from fexpr_stream.settings.live import SourceSettings, parse_size
from fexpr_stream.sources.camera import camera_frames
from fexpr_stream.sources.demo import demo_frames
from fexpr_stream.sources.frames import SourceError, SourceFrame
from fexpr_stream.urls import quote_password

from .feed import Feed

FIRST_RETRY_S, LONGEST_RETRY_S = 0.5, 10.0
_SLOW_OPEN_S = 3.0
_SILENT_S = 4.0
"""A source is down after this long with no picture, or after two of its own intervals if that is more."""
_HUNG_S = 60.0
"""Longer than any time-out of a read, so the thread is stuck in a library."""


class Producer:
    """Frames count only once `go` is set, when there are workers to take them."""

    def __init__(
        self, source: SourceSettings, feed: Feed, go: threading.Event, offer: Callable[[Feed, SourceFrame], None]
    ) -> None:
        self.source, self.feed, self._go, self._offer = source, feed, go, offer
        self.failure: str | None = None
        """Why it did not open, or stopped, as a line for the user."""
        self.has_worked = False
        self._said: str | None = None
        self._heard_s = time.monotonic()
        self._interval_s = 0.0
        self._crash: BaseException | None = None
        self._thread: threading.Thread | None = None

    def start(self) -> None:
        """Any earlier thread is left behind, and ends if it ever wakes."""
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def review(self) -> tuple[State, str]:
        """The source's state and the reason for it. Call this at every pulse."""
        if self._crash:
            raise self._crash
        state, silent_s = self.feed.state, time.monotonic() - self._heard_s
        if state == "opening" and silent_s > _SLOW_OPEN_S:
            return state, "no answer yet"
        polled_every_s = 1 / self.source.fps if self.source.url and self.source.fps else 0.0
        if state != "live" or silent_s < max(_SILENT_S, 2 * self._interval_s, 2 * polled_every_s):
            return state, self.feed.detail
        if silent_s > _HUNG_S and self.source.url:
            self._fail("it has stopped answering")
            self.start()
        return "down", "it gives no pictures"

    def news(self, state: State, detail: str) -> str | None:
        """A line for the log, once for each change of what `review` returns."""
        if self.failure:
            line = self.failure if self.source.file else f"{self.failure.rstrip('.')}; trying again"
        elif state == "opening" and detail:
            line = f"{self.feed.name}: still waiting for {self.source.shown}"
        elif state == "down":
            line = f"{self.feed.name}: {detail}"
        else:
            line = f"{self.feed.name}: live" if self._said and state == "live" else self._said or ""
        said, self._said = self._said, line or None
        return line if line and line != said else None

    def _run(self) -> None:
        try:
            self._produce()
        except BaseException as error:
            self._crash = error

    def _produce(self) -> None:
        retry_s, n_failures = FIRST_RETRY_S, 0
        while self._is_current:
            opened_s = time.monotonic()
            self.feed.open()
            try:
                self._read(n_failures)
                if self.source.loop or not self._is_current:
                    continue
                self.feed.state = "ended"
                return
            except SourceError as error:
                if not self._is_current:
                    return
                gave_frames = self.feed.state == "live"
                n_failures = 0 if gave_frames else n_failures + ("timed out" in str(error))
                if gave_frames and time.monotonic() - opened_s > LONGEST_RETRY_S:
                    retry_s = FIRST_RETRY_S
                self._fail(str(error))
                if self.source.file:
                    return
                time.sleep(retry_s)
                retry_s = min(2 * retry_s, LONGEST_RETRY_S)

    def _read(self, n_failures: int) -> None:
        feed, frames = self.feed, self._frames(n_failures)
        try:
            while (frame := next(frames)) and self._is_current:
                now_s = time.monotonic()
                self._interval_s, self._heard_s = (now_s - self._heard_s) * (feed.state == "live"), now_s
                feed.state, feed.detail, self.failure, self.has_worked = "live", "", None, True
                if self._go.is_set():
                    self._offer(feed, frame)
        except StopIteration as end:
            feed.miss(end.value or 0)

    @property
    def _is_current(self) -> bool:
        return self._thread is threading.current_thread()

    def _fail(self, cause: str) -> None:
        place = "" if self.source.camera is not None else f"{self.source.shown}: "
        self.failure = f"{self.feed.name}: {place}{cause}"
        self.feed.state, self.feed.detail = "ended" if self.source.file else "down", cause[:500]

    def _frames(self, n_failures: int) -> Iterator[SourceFrame]:
        source = self.source
        if source.demo:
            return demo_frames()
        if source.camera is not None:
            return camera_frames(source.camera, parse_size(source.size), source.fps)
        # Imported here so that a service with cameras alone never loads PyAV.
        from fexpr_stream.sources.video import video_frames

        location = quote_password(source.url) if source.url else Path(source.file or "")
        return video_frames(self.feed.name, location, source, self._go, n_failures)
