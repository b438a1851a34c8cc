"""Decoding a video's frames in order, through damage and changes of size or clock."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext, suppress

import av
from av.container import InputContainer

from fexpr_core.imaging.size import SIZE_LIMIT, check_size

from .base import Media
from .container import holds_pictures, video_stream, video_streams
from .demuxer import Demuxer
from .errors import MediaError, as_media_error
from .extent import Extent
from .frame import DecodedFrame, Size, TimedFrame
from .losses import Losses
from .orientation import Orientation
from .timeline import Timeline

_MAX_PIXEL_ASPECT = 8


class VideoReader(Media):
    """Takes over an open container. `stream` counts its video streams from 1.

    `timeout_s` is for the first picture and for each later one. `decode_guard` is entered around each call of the
    decoder, so that many readers can take turns.
    """

    def __init__(
        self,
        container: InputContainer,
        *,
        is_file: bool,
        stream: int | None = None,
        timeout_s: tuple[float, float] | None = None,
        decode_guard: AbstractContextManager[object] | None = None,
    ) -> None:
        self._container, self.is_file, self._decode_guard = container, is_file, decode_guard or nullcontext()
        try:
            self.stream = video_stream(container, stream)
        except MediaError:
            container.close()
            raise
        self.format_name = container.format.name
        # Only rare kinds of picture, such as OpenEXR, come this way. JPEGs that do are Motion JPEG.
        self.is_still = is_file and holds_pictures(container) and self.stream.codec_context.name != "mjpeg"
        self.duration_s = container.duration / av.time_base if container.duration and not self.is_still else None
        """What the header claims, which may be far from true."""
        self.created = container.metadata.get("creation_time") or self.stream.metadata.get("creation_time")
        self.n_skipped = 0
        self.timeline = Timeline(container, self.stream, is_file)
        self.frame_interval_s = self.timeline.interval_s
        self.losses = Losses(self.format_name, self.stream.codec_context.name)
        self.packets = Demuxer(container, self.stream.index, self._note, is_file, timeout_s)

        self._notes = [] if stream else _other_streams(container, self.stream)
        self._extent = Extent(container, self.stream) if is_file and not self.is_still else None
        self._aspect = self.stream.sample_aspect_ratio
        self._stored_size: Size | None = None
        self._display_size: Size = (0, 0)
        self._orientation = Orientation()
        self._index = -1
        self._refused_for_size = False
        self._n_dropped = 0
        self._skip_until_s: float | None = None

    def close(self) -> None:
        self.packets.close()
        self._container.close()

    def __iter__(self) -> Iterator[DecodedFrame]:
        for packet in self.packets:
            yield from map(self.frame, self.decode(packet))
            if self._skip_until_s is not None:
                self._skip(self._skip_until_s)
            if self.is_still:
                break
        yield from map(self.frame, self.decode(None))
        self.finish()

    def skip_to_keyframe(self, not_before_s: float = 0.0) -> None:
        """Drop packets undecoded until a keyframe of that time or later, if one comes soon."""
        self._skip_until_s = not_before_s

    @property
    def warnings(self) -> list[str]:
        found = [*self._notes]
        if self.timeline.is_unstamped and self.is_file and not self.is_still:
            found.append(f"no timestamps: assumed {self.timeline.fps:g} frames a second")
        if n_restarts := self.timeline.n_restarts:
            found.append(f"timestamps restart ({n_restarts}x): times carry on from the frame before")
        if self.n_lost:
            found.append(f"frames lost to damage: {self.n_lost}")
        if self.losses.n_damaged:
            found.append(f"frames decoded with damage: {self.losses.n_damaged}")
        return found

    def decode(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        """None asks for the frames that the decoder still holds."""
        if packet is not None:
            self.losses.fed(packet)
        try:
            with self._decode_guard:
                return self.stream.codec_context.decode(packet)
        except av.FFmpegError as error:
            if packet is None:
                self.losses.suspect()
            else:
                self._refused_for_size = isinstance(error, av.ArgumentError)
                self.losses.refused(packet)
            return []

    def frame(self, stored: av.VideoFrame) -> DecodedFrame:
        """Number and time the decoder's next frame."""
        if (stored.width, stored.height) != self._stored_size:
            self._measure(stored)
        self.packets.note_picture()
        stamp_s = self.timeline.shown_at_s(stored)
        n_frames = 1 + self.losses.before(stored, self.timeline.n_intervals_to(stamp_s)) + self._n_dropped
        self._index, self._n_dropped, self.n_lost = self._index + n_frames, 0, self.losses.n_lost
        time_s = 0.0 if self.is_still else self.timeline.advance(stamp_s, n_frames)
        self.frame_interval_s = self.timeline.interval_s
        duration_s = self.timeline.duration_s(stored)
        return DecodedFrame(self._index, time_s, duration_s, *self._display_size, stored, self._orientation)

    def undecoded_frame(self, pts: int) -> TimedFrame:
        """Number and time a next frame whose packet was kept from the decoder."""
        stamp_s = self.timeline.stamp_s(pts)
        self.timeline.n_intervals_to(stamp_s)
        self._index += 1
        return TimedFrame(self._index, self.timeline.advance(stamp_s), self.timeline.interval_s)

    def finish(self) -> None:
        if self._index < 0 and not self.n_skipped:
            raise MediaError(self._why_no_frame())
        n_cut_off, shortfall = self._extent.shortfall(self.timeline.usual_spacing_s) if self._extent else (0, None)
        self._notes += [shortfall] if shortfall else []
        self.losses.finish(n_cut_off)
        self.n_lost = self.losses.n_lost

    def _note(self, packet: av.Packet | None) -> None:
        if packet is None:
            self.losses.suspect()
            return
        self.losses.demuxed(packet)
        if self._extent:
            self._extent.note(packet)
            self.progress = self._extent.share_read

    def _skip(self, until_s: float) -> None:
        self._skip_until_s = None
        if n_dropped := self.packets.drop_to_keyframe(lambda packet: not self.timeline.is_early(packet.pts, until_s)):
            with suppress(av.FFmpegError):  # the frames that the decoder still holds are as stale as those dropped
                n_dropped += len(self.stream.codec_context.decode(None))
            self.stream.codec_context.flush_buffers()
            self.losses.forget()
            self.n_skipped += n_dropped
            self._n_dropped += n_dropped

    def _why_no_frame(self) -> str:
        cause = "damaged, cut short, or of a kind that cannot be decoded"
        if self.stream.codec_context.width:
            return cause
        # Decoders forget a size that they refuse, and not all of them say that the size was why.
        return (
            f"the picture is too large; {SIZE_LIMIT}"
            if self._refused_for_size
            else f"{cause}; or too large ({SIZE_LIMIT})"
        )

    def _measure(self, stored: av.VideoFrame) -> None:
        if self._stored_size is not None:
            self._aspect = self.stream.codec_context.sample_aspect_ratio
        aspect = float(self._aspect or 1)
        # Picture viewers ignore the densities in a still's header.
        if self.is_still or not 1 / _MAX_PIXEL_ASPECT <= aspect <= _MAX_PIXEL_ASPECT:
            aspect = 1
        self._stored_size = (stored.width, stored.height)
        self._orientation = Orientation.of(stored)
        self._display_size = self._orientation.swap((max(1, round(stored.width * aspect)), stored.height))
        with as_media_error():
            check_size(*self._display_size)


def _other_streams(container: InputContainer, chosen: av.VideoStream) -> list[str]:
    indices = [stream.index for stream in video_streams(container)]
    if len(indices) == 1 or container.format.name == "hls":  # whose streams are one picture at several rates
        return []
    number = indices.index(chosen.index) + 1
    return [f"it has {len(indices)} video streams, and only number {number} was read: choose with --stream N"]
