"""The thread that reads one configured source into its feed, and opens it again when it fails."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from fexpr_stream.settings.live import SourceSettings
from fexpr_stream.sources.camera import camera_frames
from fexpr_stream.sources.demo import demo_frames
from fexpr_stream.sources.frames import SourceError, SourceFrame
from fexpr_stream.urls import quote_password

from .feed import Feed

log = logging.getLogger(__name__)

FIRST_RETRY_S, LONGEST_RETRY_S = 0.5, 10.0
_SLOW_OPEN_S = 3.0
_HUNG_S = 3.0


class Producer(threading.Thread):
    """Frames count only once `go` is set, when there are workers to take them."""

    def __init__(self, source: SourceSettings, feed: Feed, go: threading.Event, hand_out: Callable[[], None]) -> None:
        super().__init__(daemon=True)
        self.source, self.feed, self._go, self._hand_out = source, feed, go, hand_out
        self.failure: str | None = None
        """Why it is down, as a line for the user."""
        self.has_worked = False
        self._said: str | None = None
        self._heard_s = time.monotonic()
        self._crash: BaseException | None = None

    def run(self) -> None:
        try:
            self._produce()
        except BaseException as error:
            self._crash = error

    def news(self) -> str | None:
        """A line for the log, once for each change of fortune."""
        if self._crash:
            raise self._crash
        silent_s = time.monotonic() - self._heard_s
        if self.feed.state == "live" and self.source.camera is not None and silent_s > _HUNG_S:
            self._fail(f"{self.source.shown} has stopped answering")
        if self.feed.state == "opening" and silent_s > _SLOW_OPEN_S:
            self.feed.detail = "no answer yet"
            line = f"{self.feed.name}: still waiting for {self.source.shown}"
        elif self.failure:
            line = self.failure if self.source.file else f"{self.failure.rstrip('.')}; trying again"
        else:
            line = f"{self.feed.name}: live" if self._said and self.feed.state == "live" else self._said or ""
        said, self._said = self._said, line or None
        return line if line and line != said else None

    def _produce(self) -> None:
        feed, retry_s = self.feed, FIRST_RETRY_S
        while True:
            opened_s = time.monotonic()
            try:
                for shot in self._shots():
                    self._heard_s = time.monotonic()
                    feed.state, feed.detail, self.failure, self.has_worked = "live", "", None, True
                    if self._go.is_set() and feed.put(shot):
                        self._hand_out()
                if not self.source.loop:
                    feed.state = "ended"
                    return
            except SourceError as error:
                if feed.state == "live" and time.monotonic() - opened_s > LONGEST_RETRY_S:
                    retry_s = FIRST_RETRY_S
                self._fail(str(error))
                if self.source.file:
                    return
                time.sleep(retry_s)
                retry_s = min(2 * retry_s, LONGEST_RETRY_S)
            feed.open()

    def _fail(self, cause: str) -> None:
        place = "" if self.source.camera is not None else f"{self.source.shown}: "
        self.failure = f"{self.feed.name}: {place}{cause}"
        self.feed.state, self.feed.detail = "ended" if self.source.file else "down", cause[:500]

    def _shots(self) -> Iterator[SourceFrame]:
        source = self.source
        if source.demo:
            return demo_frames()
        if source.camera is not None:
            return camera_frames(source.camera, self.feed.bounds)
        # Imported here so that a service with cameras alone never loads PyAV.
        from fexpr_stream.sources.video import video_frames

        location = quote_password(source.url) if source.url else Path(source.file or "")
        return video_frames(self.feed.name, location, source, self._go)
