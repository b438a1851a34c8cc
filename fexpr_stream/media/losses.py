"""Counting the frames that damage took, of which FFmpeg reports only some."""

from collections import deque

import av

# No codec holds a frame back for longer than this many packets.
_REORDER_DEPTH = 32
# In these containers one packet follows another closely, so a longer stretch of bytes was skipped as unreadable.
_PACKED_FORMATS = {"matroska,webm", "flv"}
_SKIPPED_BYTES = 256
# These place packets only roughly, in pages or with padding.
_PAGED_FORMATS = {"asf", "ogg", "mxf"}
_SKIPPED_PAGE_BYTES = 2**13
# These have packets that are never shown.
_UNEVEN_CODECS = {"vp8", "mpeg4"}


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
        self._paged = format_name in _PAGED_FORMATS
        self._n_payload_bytes = 0
        self._n_other_bytes: int | None = None
        self._indexed = format_name.startswith("mov,")
        self._one_frame_a_packet = codec_name not in _UNEVEN_CODECS
        self._stamped_as_shown = format_name != "avi"
        self._next_byte: int | None = None
        self._awaited: list[int] = []
        self._n_unanswered = 0
        """Packets that have neither given a frame nor been counted as lost."""
        self._n_overdue = 0
        self._n_refused = 0
        self._started = self.damage_seen = False
        self._n_suspect = 0
        """For how many more frames a gap in time counts as a loss."""
        self._recent_gaps: deque[int] = deque(maxlen=16 if self._paged else 4)
        self._n_unexplained = 0
        """In this spell of damage, the frames missing from the timeline less those known by their packets."""

    def demuxed(self, packet: av.Packet) -> None:
        """Note a packet of any stream."""
        if packet.is_corrupt:
            self.suspect()
        if self._packed and (position := packet.pos) is not None:
            if self._next_byte is not None and position - self._next_byte > _SKIPPED_BYTES:
                self.suspect()
            self._next_byte = position + packet.size
        elif self._paged and (position := packet.pos) is not None:
            n_other, n_before = position - self._n_payload_bytes, self._n_other_bytes
            if n_before is not None and n_other - n_before > _SKIPPED_PAGE_BYTES:
                self.suspect()
            self._n_other_bytes = n_other if n_before is None else max(n_other, n_before)
        self._n_payload_bytes += packet.size

    def suspect(self) -> None:
        """Note damage, which may have taken packets. An index still lists those that it took."""
        self.damage_seen = True
        if not self._indexed:
            self._n_suspect = _REORDER_DEPTH

    def fed(self, packet: av.Packet) -> None:
        if packet.is_discard:
            return
        self._n_unanswered += 1
        if packet.pts is not None:
            self._awaited.append(packet.pts)
            if len(self._awaited) > 2 * _REORDER_DEPTH:
                del self._awaited[0]
                self._n_overdue += 1

    def refused(self, packet: av.Packet) -> None:
        """Note that the decoder raised an error for the packet last fed."""
        self.suspect()
        if packet.pts is None or not self._matchable():
            self._n_refused += 1

    def forget(self) -> None:
        """Await nothing: the packets fed so far were dropped on purpose."""
        self._awaited.clear()
        self._recent_gaps.clear()
        self._n_suspect = self._n_unanswered = 0

    def before(self, frame: av.VideoFrame, n_intervals: float) -> int:
        """Count the frames lost just before this one, which comes `n_intervals` usual spacings after the last."""
        if frame.is_corrupt:
            self.n_damaged += 1
            self.suspect()
        if frame.interlaced_frame:
            self._one_frame_a_packet = False  # each field may have a packet of its own
        n_passed = self._n_passed(frame.pts)
        # With no sign of damage, a frame that overtakes another only shows that the stamps are in the wrong order.
        trusted = self._matchable() and (self.damage_seen or not self._started)
        n_known = self._n_refused + (n_passed + self._n_overdue if trusted else 0)
        self._n_refused, self._n_overdue, self._started = 0, 0, True
        self._n_unanswered -= 1 + n_known
        n_lost = self._with_gaps(n_known, max(0, round(n_intervals) - 1))
        self.n_lost += n_lost
        return n_lost

    def finish(self, n_cut_off: int) -> None:
        """Settle the count of packets against frames, and add the frames that a file cut short should have had."""
        n_unanswered = self._n_unanswered if self._one_frame_a_packet else self._n_refused
        self.n_lost = max(0, self.n_lost + n_unanswered) + n_cut_off

    def _matchable(self) -> bool:
        return self._one_frame_a_packet and self._stamped_as_shown

    def _n_passed(self, pts: int | None) -> int:
        """How many awaited frames were due before this one."""
        if pts is None or pts not in self._awaited:
            return 0
        place = self._awaited.index(pts)
        still_due = [earlier for earlier in self._awaited[:place] if earlier > pts]
        self._awaited[: place + 1] = still_due
        return place - len(still_due)

    def _with_gaps(self, n_known: int, n_in_gap: int) -> int:
        """Frames are reordered, so one loss may show as a gap, a packet and damage, a few frames apart."""
        if not self._n_suspect:
            self._recent_gaps.append(max(0, n_in_gap - n_known))
            self._n_unexplained = 0
            return n_known
        self._n_suspect -= 1
        n_earlier = self._n_unexplained
        self._n_unexplained += sum(self._recent_gaps) + n_in_gap - n_known
        self._recent_gaps.clear()
        return n_known + max(0, self._n_unexplained) - max(0, n_earlier)
