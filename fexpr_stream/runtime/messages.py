"""The messages between the roles, and the checks that a peer's message must pass.

    capture ── Frame + pixels, Ping ──▶ worker ─ Analysed, WorkerReport ─▶ hub
            ◀───────── Ready ──────────                                    ▲
            └──────────────────────── CaptureReport ───────────────────────┘

Each tag carries the format's version, so a peer from a release that speaks another is counted as malformed.
"""

import logging
import time
from collections.abc import Sequence
from typing import Annotated, Any, Literal

import msgspec
import zmq
from msgspec import Meta

from fexpr_core.limits import MAX_PIXELS, MAX_SIDE_PX
from fexpr_stream.protocol.checks import check_record
from fexpr_stream.protocol.records import MAX_RECORD_BYTES, State
from fexpr_stream.settings.live import MAX_SOURCES, MinFace, Rotate, check_name

log = logging.getLogger(__name__)

MAX_FRAME_BYTES = 128 * 2**20
MAX_MESSAGE_BYTES = 4 * 2**20
"""For everything but pixels and records."""
CUT_OFF = 2
"""A part over this many times its limit is not even received: ZeroMQ cuts the link, which is then made again."""
MAX_CREDIT = 4
PULSE_S = 0.25

_Side = Annotated[int, Meta(ge=1, le=MAX_SIDE_PX)]
_Count = Annotated[int, Meta(ge=0, le=2**53)]
_Seconds = Annotated[float, Meta(ge=-1e12, le=1e12)]
_Word = Annotated[str, Meta(max_length=1000)]


class Malformed(Exception):
    """A peer's message is not one that this release sends."""


class Frame(msgspec.Struct, tag="frame2", array_like=True):
    """The second part is width x height bytes of grey."""

    ticket: _Count
    feed: _Word
    serial: _Count
    source: str
    run: _Word
    frame: _Count
    time: _Seconds
    captured_at: _Seconds
    width: _Side
    height: _Side
    min_face: MinFace | None
    rotate: Rotate
    """How far the pixels have been turned."""


class Ping(msgspec.Struct, tag="ping1", array_like=True):
    ticket: _Count
    """That of the last frame sent."""
    runs: Annotated[list[_Word], Meta(max_length=MAX_SOURCES)]
    """The worker may forget the tracks of any other."""


class Ready(msgspec.Struct, tag="ready1", array_like=True):
    credit: Annotated[int, Meta(ge=0, le=MAX_CREDIT)]
    """How many frames may be on their way to the worker at once."""
    ticket: _Count = 0
    """The worker is done with every frame up to this one."""
    n_tracks: Annotated[int, Meta(ge=0)] | None = None
    """Given if that very frame's record went to the hub."""


class Offer(msgspec.Struct, tag="offer1", array_like=True):
    """A FrameSender's frame. The second part is its pixels; the answer is empty, or says why it is refused."""

    source: str
    session: _Count
    time: _Seconds
    captured_at: _Seconds
    width: _Side
    height: _Side
    channels: Literal[1, 3, 4]


class Analysed(msgspec.Struct, tag="analysed1"):
    feed: _Word
    """Stands for one source in one process of a capture node."""
    serial: _Count
    """How many of that feed's frames came before this one, in all runs. The hub orders and counts by it."""
    record: Any
    hint: _Word = ""
    """A setting that would find more faces, in words."""


class SourceReport(msgspec.Struct):
    feed: _Word
    state: State
    detail: _Word
    n_offered: _Count
    """The serial of the next frame."""
    n_answered: _Count
    """One more than the serial of the last frame whose record went to the hub."""
    n_analysed: _Count
    n_dropped: _Count


class CaptureReport(msgspec.Struct, tag="capture2"):
    node: _Word
    n_malformed: _Count
    """Since the last report."""
    sources: Annotated[dict[str, SourceReport], Meta(max_length=MAX_SOURCES)]


class WorkerReport(msgspec.Struct, tag="worker1"):
    node: _Word
    n_malformed: _Count
    model: _Word | None
    """None from a worker that is leaving."""


encode = msgspec.msgpack.Encoder().encode
_decode_for_worker = msgspec.msgpack.Decoder(Frame | Ping).decode
_decode_ready = msgspec.msgpack.Decoder(Ready).decode
_decode_offer = msgspec.msgpack.Decoder(Offer).decode
_decode_for_hub = msgspec.msgpack.Decoder(Analysed | CaptureReport | WorkerReport).decode
_REFUSALS = (ValueError, msgspec.DecodeError, RecursionError)


def receive(socket: zmq.Socket) -> list[memoryview]:
    """The parts of a message that is waiting, uncopied."""
    parts = [socket.recv(copy=False)]
    while parts[-1].more:
        parts.append(socket.recv(copy=False))
    return [part.buffer for part in parts]


def read_for_worker(parts: Sequence[Any]) -> Frame | Ping:
    try:
        message = _decode_for_worker(_small(parts[0]))
        if isinstance(message, Ping):
            _count(parts, 1)
        else:
            _check_pixels(parts, message, 1)
    except _REFUSALS as error:
        raise Malformed(error) from None
    return message


def read_ready(parts: Sequence[Any]) -> Ready:
    try:
        _count(parts, 1)
        return _decode_ready(_small(parts[0]))
    except _REFUSALS as error:
        raise Malformed(error) from None


def read_offer(parts: Sequence[Any]) -> Offer:
    try:
        offer = _decode_offer(_small(parts[0]))
        _check_pixels(parts, offer, offer.channels)
    except _REFUSALS as error:
        raise Malformed(error) from None
    return offer


def read_for_hub(parts: Sequence[Any]) -> Analysed | CaptureReport | WorkerReport:
    try:
        _count(parts, 1)
        message: Analysed | CaptureReport | WorkerReport = _decode_for_hub(_small(parts[0], MAX_RECORD_BYTES))
        if isinstance(message, Analysed):
            check_name(check_record(message.record)["source"])
        for name in message.sources if isinstance(message, CaptureReport) else ():
            check_name(name)
    except _REFUSALS as error:
        raise Malformed(error) from None
    return message


def check_picture(width: int, height: int, channels: int) -> None:
    if not (0 < min(width, height) <= max(width, height) <= MAX_SIDE_PX) or width * height > MAX_PIXELS:
        limit = f"1 to {MAX_SIDE_PX} pixels a side and {MAX_PIXELS // 10**6} megapixels"
        raise ValueError(f"a frame of {width}x{height}; the limit is {limit}")
    if width * height * channels > MAX_FRAME_BYTES:
        raise ValueError(f"a frame of {width}x{height}x{channels} bytes; the limit is {MAX_FRAME_BYTES // 2**20} MB")


class Rejects:
    """Counts malformed messages, and mentions them at most once a minute."""

    def __init__(self) -> None:
        self._count = 0
        self._quiet_until_s = 0.0

    def add(self, error: Malformed) -> None:
        self._count += 1
        if time.monotonic() > self._quiet_until_s:
            self._quiet_until_s = time.monotonic() + 60
            log.warning("dropped a malformed message from a peer: %r", str(error)[:200])

    def take(self) -> int:
        """How many since the last call."""
        count, self._count = self._count, 0
        return count


def _small(part: Any, max_bytes: int = MAX_MESSAGE_BYTES) -> Any:
    if len(part) > max_bytes:
        raise ValueError(f"{len(part)} bytes; the limit is {max_bytes}")
    return part


def _count(parts: Sequence[Any], n_parts: int) -> None:
    if len(parts) != n_parts:
        raise ValueError(f"{len(parts)} parts in place of {n_parts}")


def _check_pixels(parts: Sequence[Any], header: Frame | Offer, channels: int) -> None:
    _count(parts, 2)
    check_name(header.source)
    check_picture(header.width, header.height, channels)
    if len(parts[1]) != header.width * header.height * channels:
        raise ValueError(f"{len(parts[1])} bytes for a frame of {header.width}x{header.height}x{channels}")
