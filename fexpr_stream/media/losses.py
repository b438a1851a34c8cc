"""Counting the frames that damage took, of which FFmpeg reports only some."""

import av

# No codec holds a frame back for longer than this many packets.
_REORDER_DEPTH = 32
# In these containers one packet follows another closely, so a longer stretch of bytes was skipped as unreadable.
_PACKED_FORMATS = {"matroska,webm", "flv", "avi"}
_SKIPPED_BYTES = 256


class Losses:
    """Watches packets go in and frames come out.

    A packet that never gives its frame is a loss, counted exactly. Where the packets themselves are gone, the loss is
    estimated from the gap in time, but only close to damage: elsewhere a gap is a variable frame rate.
    """

    def __init__(self, format_name: str, codec_name: str) -> None:
        self.n_lost = 0
        self.n_damaged = 0
        """Frames that were shown, with parts of them guessed by the decoder."""
        self._packed = format_name in _PACKED_FORMATS
        self._indexed = format_name.startswith("mov,")
        # AVI stamps packets in the order of decoding, and VP8 has packets that are never shown.
        self._matchable = format_name != "avi" and codec_name != "vp8"
        self._awaited: list[int] = []
        self._n_overdue = 0
        self._n_refused = 0
        self._n_suspect = 0
        self._next_byte: int | None = None

    def demuxed(self, packet: av.Packet) -> None:
        """Note a packet of any stream."""
        if packet.is_corrupt:
            self.suspect()
        if self._packed and (position := packet.pos) is not None:
            if self._next_byte is not None and position - self._next_byte > _SKIPPED_BYTES:
                self.suspect()
            self._next_byte = position + packet.size

    def suspect(self) -> None:
        """Note damage that may have taken packets. An index still lists those that it took."""
        if not self._indexed:
            self._n_suspect = _REORDER_DEPTH

    def fed(self, packet: av.Packet) -> None:
        if packet.pts is not None and not packet.is_discard:
            self._awaited.append(packet.pts)
            if len(self._awaited) > 2 * _REORDER_DEPTH:
                del self._awaited[0]
                self._n_overdue += 1

    def refused(self, packet: av.Packet) -> None:
        """Note that the decoder raised an error for the packet last fed."""
        self.suspect()
        if packet.pts is None or not self._matchable:
            self._n_refused += 1

    def forget(self) -> None:
        """Await nothing: the packets fed so far were dropped on purpose."""
        self._awaited.clear()
        self._n_suspect = 0

    def before(self, frame: av.VideoFrame, n_intervals: float) -> int:
        """Count the frames lost just before this one, which comes `n_intervals` usual spacings after the last."""
        if frame.is_corrupt:
            self.n_damaged += 1
            self.suspect()
        if frame.interlaced_frame:
            self._matchable = False  # each field may have a packet of its own
        n_passed = 0
        if (pts := frame.pts) is not None and pts in self._awaited:
            place = self._awaited.index(pts)
            still_due = [earlier for earlier in self._awaited[:place] if earlier > pts]
            n_passed = place - len(still_due)
            self._awaited[: place + 1] = still_due
        n_estimated = round(n_intervals) - 1 if self._n_suspect else 0
        self._n_suspect = max(0, self._n_suspect - 1)
        return self._count(n_passed, n_estimated)

    def finish(self, n_cut_off: int) -> None:
        """Count what was still awaited at the end, and the frames that a file cut short should have had."""
        self._count(len(self._awaited), 0)
        self._awaited.clear()
        self.n_lost += n_cut_off

    def _count(self, n_unanswered: int, n_estimated: int) -> int:
        n_known = self._n_refused + (n_unanswered + self._n_overdue if self._matchable else 0)
        self._n_refused = self._n_overdue = 0
        n_lost = max(n_known, n_estimated)
        self.n_lost += n_lost
        return n_lost
