"""Two ways to the same frames sooner: more threads, and not decoding frames that are neither wanted nor referred to.

Either would change how a decoder conceals damage, so both stop at its first sign.
"""

import heapq
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from typing import cast

import av

from .frame import TimedFrame
from .reader import VideoReader
from .sampling import is_sparse, slot_of

# Their packets hold one frame each, stamped with the time at which it is shown.
_FORMATS = ("mov,", "matroska,", "mpegts")
_THREADED_CODECS = ("h264", "hevc", "vp9", "prores")
_MAX_THREADS = 8
_MAX_PIXELS_IN_THREADS = 64_000_000


class ShortcutError(Exception):
    """The file must be read in the plain way."""


def frames_with_shortcuts(reader: VideoReader, fps: float | None, n_threads: int) -> Iterator[TimedFrame]:
    """Frames that a `Sampler(fps)` will not take may lack pixels. Raises ShortcutError before any that might differ."""
    decoder = reader.stream.codec_context
    if not reader.format_name.startswith(_FORMATS) or decoder.name not in _THREADED_CODECS:
        return iter(reader)
    n_threads = min(n_threads, _MAX_THREADS, _MAX_PIXELS_IN_THREADS // max(1, decoder.width * decoder.height))
    is_disposable = _disposable_test(decoder.name, decoder.extradata or b"") if fps else None
    if n_threads > 1:
        decoder.thread_type, decoder.thread_count = "FRAME", n_threads
    elif not is_disposable:
        return iter(reader)
    return _Shortcuts(reader, fps, is_disposable).frames()


class _Shortcuts:
    def __init__(
        self, reader: VideoReader, fps: float | None, is_disposable: Callable[[av.Packet], bool] | None
    ) -> None:
        self._reader, self._fps, self._is_disposable = reader, fps, is_disposable
        self._tick_s = float(reader.stream.time_base or 0)
        self._fed: deque[int] = deque(maxlen=16)
        self._reordered: set[int] = set()
        """The stamps of frames that are decoded after a later one."""
        self._undecoded: list[int] = []
        self._first_pts: int | None = None
        self._last_pts: int | None = None
        self._held: list[TimedFrame] = []

    def frames(self) -> Iterator[TimedFrame]:
        for packet in self._reader.packets:
            if (pts := packet.pts) is None:
                raise ShortcutError
            if not packet.is_discard:
                if pts < max(self._fed, default=pts):
                    if self._is_unwanted(pts) and self._is_disposable and self._is_disposable(packet):
                        heapq.heappush(self._undecoded, pts)
                        continue
                    self._reordered.add(pts)
                self._fed.append(pts)
            yield from self._decode(packet)
        yield from self._decode(None)
        if self._undecoded or self._held:
            raise ShortcutError
        self._reader.finish()

    def _is_unwanted(self, pts: int) -> bool:
        """Whether a frame that has been decoded comes earlier in the same slot."""
        fps, first = self._fps, self._first_pts
        if fps is None or first is None or not is_sparse(fps, self._reader.timeline.usual_spacing_s):
            return False
        before = max((fed for fed in self._fed if fed < pts), default=None)
        slots = {slot_of((ticks - first) * self._tick_s, fps) for ticks in (before, pts) if ticks is not None}
        return before is not None and len(slots) == 1

    def _decode(self, packet: av.Packet | None) -> Iterator[TimedFrame]:
        decoded = self._reader.decode(packet)
        self._check()
        for stored in decoded:
            if (pts := stored.pts) is None or (self._last_pts is not None and pts <= self._last_pts):
                raise ShortcutError
            self._first_pts, self._last_pts = pts if self._first_pts is None else self._first_pts, pts
            while self._undecoded and self._undecoded[0] < pts:
                self._held.append(self._reader.undecoded_frame(heapq.heappop(self._undecoded)))
            self._held.append(self._reader.frame(stored))
            self._check()
            if pts in self._reordered:  # it may rest on a later frame, whose damage has yet to show
                self._reordered.remove(pts)
            else:
                held, self._held = self._held, []
                yield from held

    def _check(self) -> None:
        if self._reader.losses.damage_seen or self._reader.losses.n_lost or len(self._held) > 32:
            raise ShortcutError


def _disposable_test(codec_name: str, header: bytes) -> Callable[[av.Packet], bool] | None:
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
