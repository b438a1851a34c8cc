"""The same frames sooner, by not decoding those that are neither wanted nor referred to.

That would change how a decoder conceals damage, so it stops at the first sign. The decoder keeps to one thread: with
more, the pixels of a damaged frame depend on which thread comes first.
"""

import heapq
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple, cast

import av

from .frame import TimedFrame
from .reader import VideoReader
from .sampling import is_sparse, slot_of

# Their packets hold one frame each, stamped with the time at which it is shown.
_FORMATS = ("mov,", "matroska,")
_MAX_HELD = 32

_PacketTest = Callable[[av.Packet], bool]


class ShortcutError(Exception):
    """The file must be read in the plain way."""


def frames_with_shortcuts(reader: VideoReader, fps: float | None) -> Iterator[TimedFrame]:
    """Frames that a `Sampler(fps)` will not take may lack pixels. Raises ShortcutError before any that might differ."""
    decoder = reader.stream.codec_context
    is_disposable = _disposable_test(decoder.name, decoder.extradata or b"")
    if not (fps and is_disposable and reader.format_name.startswith(_FORMATS)):
        return iter(reader)
    decoder.options |= {"err_detect": "explode"}
    return _Shortcuts(reader, fps, is_disposable).frames()


class _Due(NamedTuple):
    """A frame whose packet has been read."""

    pts: int
    is_decoded: bool
    is_reordered: bool
    """Whether it comes after a later frame, and so may rest on that."""


class _Shortcuts:
    def __init__(self, reader: VideoReader, fps: float, is_disposable: _PacketTest) -> None:
        self._reader, self._fps, self._is_disposable = reader, fps, is_disposable
        self._tick_s = float(reader.stream.time_base or 0)
        self._fed: deque[int] = deque(maxlen=16)
        self._due: list[_Due] = []
        self._first_pts: int | None = None
        self._held: list[TimedFrame] = []

    def frames(self) -> Iterator[TimedFrame]:
        for packet in self._reader.packets:
            if packet.pts is None:
                raise ShortcutError
            if packet.is_discard or self._await(packet, packet.pts):
                yield from self._decode(packet)
        yield from self._decode(None)
        if self._due or self._held:
            raise ShortcutError
        self._reader.finish()

    def _await(self, packet: av.Packet, pts: int) -> bool:
        """Returns whether the packet must be decoded."""
        is_reordered = pts < max(self._fed, default=pts)
        is_spare = is_reordered and self._is_unwanted(pts) and self._is_disposable(packet)
        heapq.heappush(self._due, _Due(pts, not is_spare, is_reordered))
        if not is_spare:
            self._fed.append(pts)
        return not is_spare

    def _is_unwanted(self, pts: int) -> bool:
        """Whether a frame that is decoded comes earlier in the same slot."""
        fps, first = self._fps, self._first_pts
        before = max((fed for fed in self._fed if fed < pts), default=None)
        if first is None or before is None or not is_sparse(fps, self._reader.timeline.usual_spacing_s):
            return False
        return slot_of((before - first) * self._tick_s, fps) == slot_of((pts - first) * self._tick_s, fps)

    def _decode(self, packet: av.Packet | None) -> Iterator[TimedFrame]:
        reader, due = self._reader, self._due
        for stored in reader.decode(packet):
            while due and not due[0].is_decoded:
                self._held.append(reader.undecoded_frame(heapq.heappop(due).pts))
            if not due or (shown := heapq.heappop(due)).pts != stored.pts:
                raise ShortcutError
            self._first_pts = shown.pts if self._first_pts is None else self._first_pts
            self._held.append(reader.frame(stored))
            if reader.losses.damage_seen or len(self._held) > _MAX_HELD:
                raise ShortcutError
            if not shown.is_reordered:  # until now, damage that those before it share might not have shown
                held, self._held = self._held, []
                yield from held


def _disposable_test(codec_name: str, header: bytes) -> _PacketTest | None:
    """For H.264 and HEVC as MP4 and Matroska store them: a test of whether no other packet depends on one."""
    if codec_name == "h264" and len(header) > 4 and header[0] == 1:
        return partial(_holds_only, _is_disposable_in_h264, 1 + (header[4] & 3))
    # With several temporal layers, a higher one may refer to a frame that its own layer does not.
    if codec_name == "hevc" and len(header) > 21 and header[0] == 1 and header[21] >> 3 & 7 == 1:
        return partial(_holds_only, _is_disposable_in_hevc, 1 + (header[21] & 3))
    return None


def _holds_only(is_disposable: Callable[[int], bool], n_length_bytes: int, packet: av.Packet) -> bool:
    """A packet is a series of units, each after its length. A unit's first byte tells its kind."""
    data, place = memoryview(cast(bytes, packet)), 0
    while place + n_length_bytes < len(data) and is_disposable(data[place + n_length_bytes]):
        place += n_length_bytes + int.from_bytes(data[place : place + n_length_bytes])
    return place == len(data)


def _is_disposable_in_h264(first_byte: int) -> bool:
    """A slice with a nal_ref_idc of 0, a supplement, a delimiter or filler."""
    return first_byte in (1, 6, 9, 12)


def _is_disposable_in_hevc(first_byte: int) -> bool:
    """A TRAIL_N slice, a delimiter, filler, a supplement or Dolby Vision's metadata."""
    return first_byte >> 1 in (0, 35, 38, 39, 40, 62)
