"""How much of a file has been read, and whether its end is missing."""

import av
from av.container import InputContainer

# These containers state their duration; for others FFmpeg guesses it.
_TIMED_FORMATS = ("mov,", "matroska,", "avi", "flv", "mxf", "rm", "ivf")
_CUT_SHORT_S = 0.5
# An index or tags may follow the last packet.
_TRAILER_BYTES = 2**16
_TRAILER_SHARE = 0.1


class Extent:
    def __init__(self, container: InputContainer, stream: av.VideoStream) -> None:
        self._n_bytes = max(container.size or 0, 1)
        self._n_bytes_read = 0
        self._last_packets: dict[int, av.Packet] = {}
        self._n_promised = stream.frames
        self._n_packets = 0
        self._video_index = stream.index
        self._n_pixels = stream.codec_context.width * stream.codec_context.height
        self._is_gif = container.format.name == "gif"
        self._claimed_s = 0.0
        if container.format.name == "avi":  # FFmpeg shortens its duration in step with the missing bytes
            self._claimed_s = float(stream.frames * (stream.time_base or 0))
        elif container.format.name.startswith(_TIMED_FORMATS):
            self._claimed_s = (container.duration or 0) / av.time_base
        # Some containers count their duration from zero and some from their start; the later end suits both.
        self._origin_s = min(0.0, (container.start_time or 0) / av.time_base)

    @property
    def share_read(self) -> float:
        return min(1.0, self._n_bytes_read / self._n_bytes)

    def note(self, packet: av.Packet) -> None:
        """Note a packet of any stream."""
        self._n_packets += packet.stream_index == self._video_index
        self._n_bytes_read = max(self._n_bytes_read, (packet.pos or self._n_bytes_read) + packet.size)
        last = self._last_packets.get(packet.stream_index)
        if last is None or _ticks(packet) > _ticks(last):
            self._last_packets[packet.stream_index] = packet

    def shortfall(self, spacing_s: float) -> tuple[int, str | None]:
        """At the end: an estimate of the frames that should have followed, and the reason to think so."""
        if self._is_gif and self._last_packets:
            return self._gif_shortfall(self._last_packets[self._video_index])
        if self._n_promised == self._n_packets:
            return 0, None
        ends_s = (float((_ticks(p) + (p.duration or 0)) * p.time_base) for p in self._last_packets.values())
        end_s = max(ends_s, default=0.0) - self._origin_s
        if self._claimed_s - end_s > _CUT_SHORT_S + spacing_s:
            reason = f"ends at {end_s:.1f} s of the {self._claimed_s:.1f} s that its header claims"
            return round((self._claimed_s - end_s) / spacing_s), reason
        unread = 1 - self.share_read
        has_index = self._n_promised > self._n_packets  # and so may hold parts that were edited out
        if not has_index and _TRAILER_SHARE < unread < 1 and unread * self._n_bytes > _TRAILER_BYTES:
            return round(self._n_packets * unread / (1 - unread)), f"the last {unread:.0%} of it could not be read"
        return 0, None

    def _gif_shortfall(self, last: av.Packet) -> tuple[int, str | None]:
        """FFmpeg takes everything after a damaged frame for part of that frame."""
        mean_size = (self._n_bytes - last.size) / max(1, self._n_packets - 1)
        if self._n_packets > 1 and last.size > max(_TRAILER_BYTES, 4 * mean_size, 2 * self._n_pixels):
            return round(last.size / mean_size) - 1, f"the last {last.size / self._n_bytes:.0%} of it could not be read"
        return 0, None if bytes(last).endswith(b";") else "it is cut short"


def _ticks(packet: av.Packet) -> int:
    return packet.pts or packet.dts or 0
