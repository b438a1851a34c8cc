"""The messages between the roles, and the checks that a peer's message must pass.

    capture ── Batch + pixels, Ping ──▶ worker ─ Analysed, WorkerReport ─▶ hub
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

from fexpr_core.imaging.size import check_size
from fexpr_core.limits import MAX_SIDE_PX
from fexpr_stream.protocol.checks import check_record
from fexpr_stream.protocol.records import MAX_RECORD_BYTES, State
from fexpr_stream.settings.live import MAX_SOURCES, MinFace, Rotate, check_name

log = logging.getLogger(__name__)

MAX_FRAME_BYTES = 128 * 2**20
MAX_MESSAGE_BYTES = 4 * 2**20
"""For everything but pixels and records."""
CUT_OFF = 2
"""A part over this many times its limit is not even received: ZeroMQ cuts the link, which is then made again."""
MAX_CREDIT = 16
PULSE_S = 0.25
# Plain numbers, since arithmetic on pyzmq's enums takes microseconds.
POLLIN, AT_ONCE, MORE_AT_ONCE = int(zmq.POLLIN), int(zmq.NOBLOCK), int(zmq.SNDMORE | zmq.NOBLOCK)

_Side = Annotated[int, Meta(ge=1, le=MAX_SIDE_PX)]
_Count = Annotated[int, Meta(ge=0, le=2**53)]
_Seconds = Annotated[float, Meta(ge=-1e12, le=1e12)]
_Word = Annotated[str, Meta(max_length=1000)]


class Malformed(Exception):
    """A peer's message is not one that this release sends."""


class Frame(msgspec.Struct, array_like=True):
    """Its pixels are width x height bytes of grey."""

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
    offset: _Count | None = None
    """Where they lie in the shared memory. With None, they are the message's next part."""


class Batch(msgspec.Struct, tag="batch1", array_like=True):
    """Whatever was waiting for the worker. The busier it is, the more frames share the cost of a message."""

    ticket: _Count
    frames: Annotated[list[Frame], Meta(min_length=1, max_length=MAX_CREDIT)]


class Memory(msgspec.Struct, array_like=True, frozen=True):
    """How to find a `SharedPixels`."""

    process: _Count
    descriptor: _Count
    token: _Count


class Ping(msgspec.Struct, tag="ping2", array_like=True):
    ticket: _Count
    """That of the last batch sent."""
    runs: Annotated[list[_Word], Meta(max_length=MAX_SOURCES)]
    """The worker may forget the tracks of any other."""
    memory: Memory | None = None


class Ready(msgspec.Struct, tag="ready2", array_like=True):
    credit: Annotated[int, Meta(ge=0, le=MAX_CREDIT)]
    """How many frames may be on their way to the worker at once."""
    ticket: _Count = 0
    """The worker is done with every batch up to this one."""
    n_tracks: Annotated[list[_Count | None], Meta(max_length=MAX_CREDIT)] = []
    """For each frame of that very batch, if its record went to the hub."""
    memory: Memory | None = None
    """The one that the worker has opened."""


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
_decode_for_worker = msgspec.msgpack.Decoder(Batch | Ping).decode
_decode_ready = msgspec.msgpack.Decoder(Ready).decode
_decode_offer = msgspec.msgpack.Decoder(Offer).decode
_decode_for_hub = msgspec.msgpack.Decoder(Analysed | CaptureReport | WorkerReport).decode
_REFUSALS = (ValueError, msgspec.DecodeError, RecursionError, TypeError)  # the last for a key that cannot be hashed


def receive(socket: zmq.Socket) -> list[memoryview]:
    """The parts of a message that is waiting, uncopied."""
    parts = [socket.recv(copy=False)]
    while parts[-1].more:
        parts.append(socket.recv(copy=False))
    return [part.buffer for part in parts]


def read_for_worker(parts: Sequence[Any], shared: memoryview | None = None) -> tuple[Batch | Ping, list[Any]]:
    """The message, and the pixels of each of its frames."""
    try:
        message = _decode_for_worker(_small(parts[0]))
        frames = message.frames if isinstance(message, Batch) else []
        _count(parts, 1 + sum(frame.offset is None for frame in frames))
        sent, pixels = iter(parts[1:]), []
        for frame in frames:
            at = frame.offset
            pixels.append(next(sent) if at is None else (shared or b"")[at : at + frame.width * frame.height])
            _check_pixels(pixels[-1], frame, 1)
    except _REFUSALS as error:
        raise Malformed(error) from None
    return message, pixels


def read_ready(parts: Sequence[Any]) -> Ready:
    try:
        _count(parts, 1)
        return _decode_ready(_small(parts[0]))
    except _REFUSALS as error:
        raise Malformed(error) from None


def read_offer(parts: Sequence[Any]) -> Offer:
    try:
        offer = _decode_offer(_small(parts[0]))
        _count(parts, 2)
        _check_pixels(parts[1], offer, offer.channels)
    except _REFUSALS as error:
        raise Malformed(error) from None
    return offer


def read_for_hub(part: Any) -> Analysed | CaptureReport | WorkerReport:
    """Each part stands alone. A worker sends a batch's records as the parts of one message."""
    try:
        message: Analysed | CaptureReport | WorkerReport = _decode_for_hub(_small(part, MAX_RECORD_BYTES))
        if isinstance(message, Analysed):
            check_name(check_record(message.record)["source"])
        for name in message.sources if isinstance(message, CaptureReport) else ():
            check_name(name)
    except _REFUSALS as error:
        raise Malformed(error) from None
    return message


def check_picture(width: int, height: int, channels: int) -> None:
    if min(width, height) < 1:
        raise ValueError(f"a frame of {width}x{height} has no pixels")
    check_size(width, height)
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


def _check_pixels(pixels: Any, header: Frame | Offer, channels: int) -> None:
    check_name(header.source)
    check_picture(header.width, header.height, channels)
    if len(pixels) != header.width * header.height * channels:
        raise ValueError(f"{len(pixels)} bytes for a frame of {header.width}x{header.height}x{channels}")
