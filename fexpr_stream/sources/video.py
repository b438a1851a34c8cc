"""Files and network streams, each at its own pace and never far behind it."""

import itertools
import logging
import math
import threading
import time
from collections.abc import Generator
from pathlib import Path

from fexpr_stream.cores import n_cores
from fexpr_stream.errors import warn_once
from fexpr_stream.media import MediaError
from fexpr_stream.media.base import Media
from fexpr_stream.media.network import Network
from fexpr_stream.media.opening import open_file, open_standard_input, open_stream
from fexpr_stream.media.reader import VideoReader
from fexpr_stream.settings.live import FrameSettings

from .fair_semaphore import FairSemaphore
from .frames import SourceError, SourceFrame

log = logging.getLogger(__name__)

TIMEOUTS_S = (10.0, 5.0)
"""For opening a stream, and for each read. Each try that fails doubles them."""
_MAX_DOUBLINGS = 3
STANDARD_INPUT = Path("-")
_LISTS = (".m3u8", ".ffconcat")
_POLL_FPS = 10
MAX_LAG_S = 0.5
_HOPELESS_LAG_S = 10.0
_WINDOW_S = 0.5
_QUIET_S = 60.0
# The system shares its cores among threads alike, so a hundred decoding at once would leave the workers none.
_DECODERS = FairSemaphore(n_cores())


def video_frames(
    name: str, location: Path | str, settings: FrameSettings, go: threading.Event, n_failures: int = 0
) -> Generator[SourceFrame, None, int]:
    """A recording waits for `go`. It and a pipe end; a live stream only ever stops with a SourceError.

    `n_failures` counts the tries in a row that gave no frame. Returns the number of frames lost after the last.
    """
    if location == STANDARD_INPUT:
        go.wait()  # what is read before then would be lost uncounted
    try:
        with _open(location, settings, n_failures) as media:
            reader = media if isinstance(media, VideoReader) else None
            recorded = reader is None or reader.is_file or bool(reader.duration_s)
            if recorded:
                go.wait()
            pace = _Pace(name, reader, recorded)
            last, n_frames = -1, 0
            for frame in media:
                age_s = pace.keep(frame.time)
                yield SourceFrame(frame, frame.time, frame.index - last - 1, age_s)
                last, n_frames = frame.index, n_frames + 1
                # Opening a photo again for each frame would make each a run, with its faces entering anew.
                for index in itertools.count(1) if media.is_still and settings.loop else ():
                    time.sleep(media.frame_interval_s)
                    yield SourceFrame(frame, index * media.frame_interval_s)
            if not recorded and isinstance(location, str):
                raise SourceError("the stream ended")
            for warning in media.warnings:
                warn_once(f"{name}: {warning}")
            time.sleep(media.frame_interval_s)
            return max(0, n_frames + media.n_lost + (reader.n_skipped if reader else 0) - (last + 1))
    except MediaError as error:
        raise SourceError(str(error)) from None


def _open(location: Path | str, settings: FrameSettings, n_failures: int) -> Media:
    if location == STANDARD_INPUT:
        return open_standard_input(settings.stream, _DECODERS)
    if isinstance(location, Path):
        return open_file(location, settings.stream, follows_lists=location.suffix in _LISTS, guard=_DECODERS)
    patience = 2 ** min(n_failures, _MAX_DOUBLINGS)
    network = Network(
        (patience * TIMEOUTS_S[0], patience * TIMEOUTS_S[1]),
        settings.rtsp_transport,
        Path(settings.certificate) if settings.certificate else None,
        1 / (settings.fps or _POLL_FPS),
    )
    return open_stream(location, network, settings.stream, _DECODERS)


class _Pace:
    """Holds early frames back, and makes a decoder that stays late skip ahead."""

    def __init__(self, name: str, reader: VideoReader | None, recorded: bool) -> None:
        self._name, self._reader, self._recorded = name, reader, recorded
        # HLS is live, yet arrives a whole segment at a time.
        self._waits = recorded or (reader is not None and reader.format_name == "hls")
        self._remote = reader is not None and not reader.is_file
        self._origin_s = math.nan
        self._window_s = time.perf_counter()
        self._waited_s = reader.packets.waited_s if reader else 0.0
        self._was_late = False
        self._n_skipped_when_asked: int | None = None
        self._network_sets_pace = self._remote
        self._quiet_until_s = 0.0

    def keep(self, time_s: float) -> float:
        """Return when the frame is due, with how late it is."""
        now_s = time.perf_counter()
        if math.isnan(self._origin_s):
            self._origin_s, self._window_s = now_s - time_s, now_s
        if self._reader and now_s - self._window_s >= _WINDOW_S:
            self._review(self._reader, now_s, time_s)
        lag_s = now_s - self._origin_s - time_s
        if lag_s < 0 and self._waits:
            time.sleep(-lag_s)
        elif lag_s < 0:
            self._origin_s += lag_s
        return 0.0 if self._network_sets_pace else max(0.0, lag_s)

    def _review(self, reader: VideoReader, now_s: float, time_s: float) -> None:
        share_waiting = (reader.packets.waited_s - self._waited_s) / (now_s - self._window_s)
        self._window_s, self._waited_s = now_s, reader.packets.waited_s
        lag_s = now_s - self._origin_s - time_s
        # Time spent waiting for packets means that none are queued: any lag is the network's, or the camera's clock's.
        self._network_sets_pace = self._remote and share_waiting > 0.5
        if self._network_sets_pace and lag_s > 0:
            self._origin_s, lag_s = now_s - time_s, 0.0
        if lag_s > _HOPELESS_LAG_S and not self._recorded and reader.n_skipped == self._n_skipped_when_asked:
            raise SourceError("decoding fell behind, and it sends no keyframe to skip to")
        # Motion JPEG is stamped on arrival, so its only sign of a queue is a reader that never waits.
        queued = self._remote and reader.timeline.is_unstamped and share_waiting < 0.1
        late = lag_s > MAX_LAG_S or queued
        self._n_skipped_when_asked = reader.n_skipped if late and self._was_late else None
        if late and self._was_late:
            reader.skip_to_keyframe(time_s + max(lag_s, 0.1))
            if now_s > self._quiet_until_s:
                self._quiet_until_s = now_s + _QUIET_S
                log.warning("%s: decoding fell behind; skipping ahead to catch up", self._name)
        self._was_late = late
