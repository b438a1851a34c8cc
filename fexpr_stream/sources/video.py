"""Files and network streams, each at its own pace and never far behind it."""

import itertools
import logging
import math
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from fexpr_stream.cores import n_cores
from fexpr_stream.errors import warn_once
from fexpr_stream.media import MediaError, Reader
from fexpr_stream.settings.live import FrameSettings

from .fair_semaphore import FairSemaphore
from .frames import SourceError, SourceFrame

log = logging.getLogger(__name__)

TIMEOUTS_S = (10.0, 5.0)
"""For opening a stream, and for each read."""
MAX_LAG_S = 0.5
_WINDOW_S = 0.5
_QUIET_S = 60.0
# The system shares its cores among threads alike, so a hundred decoding at once would leave the workers none.
_DECODERS = FairSemaphore(n_cores())


def video_frames(
    name: str, location: Path | str, treatment: FrameSettings, go: threading.Event
) -> Iterator[SourceFrame]:
    """A recording waits for `go`, and ends. A live stream only ever stops with a SourceError."""
    is_file = isinstance(location, Path)
    try:
        with Reader(location, None if is_file else TIMEOUTS_S, treatment.rtsp_transport, _DECODERS) as reader:
            recorded = is_file or bool(reader.duration_s)
            if recorded:
                go.wait()
            # HLS is live, yet arrives a whole segment at a time.
            pace = _Pace(name, reader, waits=recorded or reader.format_name == "hls", remote=not is_file)
            last = -1
            for frame in reader:
                age_s = pace.keep(frame.time)
                yield SourceFrame(frame, frame.time, frame.index - last - 1, age_s)
                last = frame.index
                # Opening a photo again for each frame would make each a run, with its faces entering anew.
                for index in itertools.count(1) if reader.is_still and treatment.loop else ():
                    time.sleep(reader.frame_interval_s)
                    yield SourceFrame(frame, index * reader.frame_interval_s)
            if not recorded:
                raise SourceError("the stream ended")
            for warning in reader.warnings:
                warn_once(f"{name}: {warning}")
            time.sleep(reader.frame_interval_s)
    except MediaError as error:
        raise SourceError(str(error)) from None


class _Pace:
    """Holds early frames back, and makes a decoder that stays late skip ahead."""

    def __init__(self, name: str, reader: Reader, *, waits: bool, remote: bool) -> None:
        self._name, self._reader, self._waits, self._remote = name, reader, waits, remote
        self._origin_s = math.nan
        self._window_s = time.monotonic()
        self._demux_s = reader.demux_s
        self._was_late = False
        self._network_sets_pace = remote
        self._quiet_until_s = 0.0

    def keep(self, time_s: float) -> float:
        """Return when the frame is due, with how late it is."""
        now_s = time.monotonic()
        if math.isnan(self._origin_s):
            self._origin_s, self._window_s = now_s - time_s, now_s
        if now_s - self._window_s >= _WINDOW_S:
            self._review(now_s, time_s)
        lag_s = now_s - self._origin_s - time_s
        if lag_s < 0 and self._waits:
            time.sleep(-lag_s)
        elif lag_s < 0:
            self._origin_s += lag_s
        return 0.0 if self._network_sets_pace else max(0.0, lag_s)

    def _review(self, now_s: float, time_s: float) -> None:
        reader = self._reader
        share_waiting = (reader.demux_s - self._demux_s) / (now_s - self._window_s)
        self._window_s, self._demux_s = now_s, reader.demux_s
        lag_s = now_s - self._origin_s - time_s
        # Time spent waiting for packets means that none are queued: any lag is the network's, or the camera's clock's.
        self._network_sets_pace = self._remote and share_waiting > 0.5
        if self._network_sets_pace and lag_s > 0:
            self._origin_s, lag_s = now_s - time_s, 0.0
        # Motion JPEG is stamped on arrival, so its only sign of a queue is a reader that never waits.
        queued = reader.format_name == "mpjpeg" and share_waiting < 0.1
        late = lag_s > MAX_LAG_S or queued
        if late and self._was_late:
            reader.skip_to_keyframe(time_s + max(lag_s, 0.1))
            if now_s > self._quiet_until_s:
                self._quiet_until_s = now_s + _QUIET_S
                log.warning("%s: decoding fell behind; skipping ahead to catch up", self._name)
        self._was_late = late
