"""Reading frames in order, through damage and changes of size or clock."""

import math
import time
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from statistics import median_low
from typing import Self

import av

from .clock import Clock
from .container import (
    SIZE_LIMIT,
    check_size,
    describe,
    holds_still,
    holds_tiles,
    is_joinable,
    is_unstamped,
    open_container,
    video_stream,
)
from .errors import MediaError
from .extent import Extent
from .frame import DecodedFrame, Size
from .losses import Losses
from .orientation import Orientation
from .stills import check_tiff, read_tiled, taken_at

__all__ = ["DecodedFrame", "Reader"]

_FALLBACK_FPS = 25.0
_MAX_PIXEL_ASPECT = 8
_MAX_DEMUX_ERRORS = 100
# In a format that can be joined end to end, a longer gap is a join and not a loss. FFmpeg draws the same line.
_JOIN_GAP_S = 10


class Reader:
    """The frames of one file (a Path) or stream (a URL string). Opening and iterating raise MediaError.

    `timeout_s` is for opening and for each read. `decode_guard` is entered around each call of the decoder, so that
    many readers can take turns.
    """

    def __init__(
        self,
        source: Path | str,
        timeout_s: tuple[float, float] | None = None,
        rtsp_transport: str = "tcp",
        decode_guard: AbstractContextManager[object] | None = None,
    ) -> None:
        self._decode_guard = decode_guard or nullcontext()
        self._container = container = open_container(source, timeout_s, rtsp_transport)
        try:
            self._stream = stream = video_stream(container)
        except MediaError:
            container.close()
            raise
        self._is_file = isinstance(source, Path)
        self._tiled_path = source if isinstance(source, Path) and holds_tiles(container) else None
        self.is_still = isinstance(source, Path) and holds_still(container, source)
        if self.is_still and stream.codec_context.name == "mjpeg":
            # Otherwise half a JPEG decodes without complaint, and passes for a picture with no face.
            stream.codec_context.options |= {"err_detect": "explode"}
        start_s = None if container.start_time is None else container.start_time / av.time_base
        self.duration_s = container.duration / av.time_base if container.duration and not self.is_still else None
        """What the header claims, which may be far from true."""
        self.created: str | None = container.metadata.get("creation_time") or stream.metadata.get("creation_time")
        self.n_skipped = 0
        self.demux_s = 0.0
        """Time spent waiting for packets, which tells a slow source from a slow decoder."""

        self._extent = Extent(container, stream) if self._is_file and not self.is_still else None
        self.format_name = container.format.name
        self._read_timeout_s = timeout_s[1] if timeout_s else None
        self._unstamped = is_unstamped(container)
        rate = float((self._unstamped and stream.codec_context.framerate) or stream.guessed_rate or 0)
        self._fps = rate if 1 <= rate <= 240 else _FALLBACK_FPS
        self._tick_s = float(stream.time_base or 0)
        self._clock = Clock(None if self._unstamped else start_s, 1 / self._fps, is_joinable(container))
        self._longest_gap_s = _JOIN_GAP_S if is_joinable(container) else math.inf
        self._spacings_s = deque([1 / self._fps], maxlen=9)
        self._losses = Losses(self.format_name, stream.codec_context.name)
        self._aspect = stream.sample_aspect_ratio
        self._stored_size: Size | None = None
        self._display_size: Size = (0, 0)
        self._orientation = Orientation()
        self._index = -1
        self._last_stamp_s: float | None = None
        self._shortfall: str | None = None
        self._refused_for_size = False
        self._n_passed_over = 0
        self._skip_until_s: float | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._container.close()

    def __iter__(self) -> Iterator[DecodedFrame]:
        if self._tiled_path:
            picture, tags = read_tiled(self._tiled_path)
            self.created = taken_at(tags)
            yield DecodedFrame(0, 0.0, picture.width, picture.height, picture, Orientation())
            return
        for packet in self._packets():
            if not self._skips(packet):
                self._losses.fed(packet)
                yield from self._decode(packet)
            if self.is_still:
                break  # what follows in a JPEG is a preview or a depth map
        yield from self._decode(None)
        if self._index < 0 and not self.n_skipped:
            raise MediaError(self._why_no_frame())
        n_cut_off, self._shortfall = self._extent.shortfall(median_low(self._spacings_s)) if self._extent else (0, None)
        self._losses.finish(n_cut_off)

    def skip_to_keyframe(self, not_before_s: float = 0.0) -> None:
        """Drop packets undecoded until a keyframe of that time or later. Any thread may call this."""
        self._skip_until_s = not_before_s

    @property
    def n_lost(self) -> int:
        """Frames that damage took."""
        return self._losses.n_lost

    @property
    def progress(self) -> float:
        """The share of a file's bytes that has been read."""
        return self._extent.share_read if self._extent else 0.0

    @property
    def frame_interval_s(self) -> float:
        return self._clock.interval_s

    @property
    def warnings(self) -> list[str]:
        """What has been assumed or found damaged so far."""
        found = []
        if self._unstamped and self._is_file and not self.is_still:
            found.append(f"no timestamps: assumed {self._fps:g} frames a second")
        if self._clock.n_restarts:
            found.append(f"timestamps restart ({self._clock.n_restarts}x): times carry on from the frame before")
        if self._shortfall:
            found.append(self._shortfall)
        if self.n_lost:
            found.append(f"frames lost to damage: {self.n_lost}")
        if self._losses.n_damaged:
            found.append(f"frames decoded with damage: {self._losses.n_damaged}")
        return found

    def _packets(self) -> Iterator[av.Packet]:
        """The video's packets. In a file, the demuxer is started again after a part that it cannot parse."""
        video_index, n_errors = self._stream.index, 0
        while n_errors < _MAX_DEMUX_ERRORS:
            try:
                asked_at = time.monotonic()
                for packet in self._container.demux():
                    if packet.size:
                        self.demux_s += time.monotonic() - asked_at
                        self._losses.demuxed(packet)
                        if self._extent:
                            self._extent.note(packet)
                        if packet.stream_index == video_index:
                            yield packet
                        asked_at, n_errors = time.monotonic(), 0
                # Some demuxers take a read that timed out for the end of the stream.
                if self._read_timeout_s is None or time.monotonic() - asked_at < self._read_timeout_s:
                    return
                cause = "timed out"
            except IndexError:
                return  # PyAV, at the end, on a stream that appeared after the header
            except av.FFmpegError as error:
                if self._is_file and not isinstance(error, OSError | av.ExitError):
                    self._losses.suspect()
                    n_errors += 1
                    continue
                cause = describe(error)
            raise MediaError(cause)

    def _skips(self, packet: av.Packet) -> bool:
        if (until_s := self._skip_until_s) is None:
            return False
        if not packet.is_keyframe or self._clock.is_early(self._stamp_s(packet.pts), until_s):
            self.n_skipped += 1
            self._n_passed_over += 1
            return True
        self._skip_until_s = None
        if self._n_passed_over:
            # The frames that the decoder still holds are as stale as those dropped.
            with suppress(av.FFmpegError):
                n_held = len(self._stream.codec_context.decode(None))
                self.n_skipped += n_held
                self._n_passed_over += n_held
            self._stream.codec_context.flush_buffers()
            self._losses.forget()
        return False

    def _decode(self, packet: av.Packet | None) -> Iterator[DecodedFrame]:
        try:
            with self._decode_guard:
                decoded = self._stream.codec_context.decode(packet)
        except av.FFmpegError as error:
            if packet is not None:
                self._refused_for_size = isinstance(error, av.ArgumentError)
                self._losses.refused(packet)
            return
        for stored in decoded:
            yield self._frame(stored)

    def _why_no_frame(self) -> str:
        cause = "damaged, cut short, or of a kind that cannot be decoded"
        if self._stream.codec_context.width:
            return cause
        # Decoders forget a size that they refuse, and not all of them say that the size was why.
        return (
            f"the picture is too large; {SIZE_LIMIT}"
            if self._refused_for_size
            else f"{cause}; or too large ({SIZE_LIMIT})"
        )

    def _frame(self, stored: av.VideoFrame) -> DecodedFrame:
        if (stored.width, stored.height) != self._stored_size:
            self._measure(stored)
        stamp_s = self._shown_at_s(stored)
        n_frames = 1 + self._losses.before(stored, self._n_intervals_to(stamp_s)) + self._n_passed_over
        self._n_passed_over = 0
        self._index += n_frames
        time_s = 0.0 if self.is_still else self._clock.advance(stamp_s, n_frames)
        return DecodedFrame(self._index, time_s, *self._display_size, stored, self._orientation)

    def _n_intervals_to(self, stamp_s: float | None) -> float:
        """How many usual spacings lie between the last frame and this one."""
        last_s, self._last_stamp_s = self._last_stamp_s, stamp_s
        if stamp_s is None or last_s is None or not 0 < stamp_s - last_s < self._longest_gap_s:
            return 1.0
        usual_s = median_low(self._spacings_s)
        self._spacings_s.append(stamp_s - last_s)
        return (stamp_s - last_s) / usual_s

    def _shown_at_s(self, stored: av.VideoFrame) -> float | None:
        if self.format_name != "avi":
            return self._stamp_s(stored.best_effort_timestamp)
        # AVI has only times of decoding, and a frame leaves the decoder as many frames late as it may be reordered.
        stamp_s = self._stamp_s(stored.dts)
        return None if stamp_s is None else stamp_s - self._stream.codec_context.reorder_depth / self._fps

    def _stamp_s(self, ticks: int | None) -> float | None:
        if self._unstamped:
            # FFmpeg numbers such frames at 25 a second, whatever a camera's real rate.
            return None if self._is_file else time.monotonic()
        return None if ticks is None else ticks * self._tick_s

    def _measure(self, stored: av.VideoFrame) -> None:
        if self._stored_size is not None:
            self._aspect = self._stream.codec_context.sample_aspect_ratio
        elif self.is_still:
            self.created = taken_at(stored.metadata)
            if self._stream.codec_context.name == "tiff":
                check_tiff(stored.metadata)
        aspect = float(self._aspect or 1)
        # Picture viewers ignore the densities in a still's header.
        if self.is_still or not 1 / _MAX_PIXEL_ASPECT <= aspect <= _MAX_PIXEL_ASPECT:
            aspect = 1
        self._stored_size = (stored.width, stored.height)
        self._orientation = Orientation.of(stored)
        self._display_size = self._orientation.swap((max(1, round(stored.width * aspect)), stored.height))
        check_size(*self._display_size)
