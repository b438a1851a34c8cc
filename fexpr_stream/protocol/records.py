"""The messages that the service publishes: their shapes, topics and encodings. docs/protocol.md describes them.

Messages are plain dicts, so that they go through any encoder, table or process boundary as they are.
"""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, TypedDict, get_args

import msgspec

from fexpr_core.face import Face
from fexpr_core.limits import MAX_FACES

SCHEMA = 1
DEFAULT_ADDRESS = "tcp://127.0.0.1:5556"

MAX_RECORD_BYTES = 72 * 2**20
MAX_RECORD_VALUES = 1_000_000
"""Room for the most faces, each with the most labels and signals under the longest names."""

Kind = Literal["faces", "events", "gestures", "present", "status", "end"]
"""The first part of a topic."""
EventType = Literal["entered", "changed", "left"]
GestureType = Literal["blink", "smile_started", "smile_ended", "nod", "shake", "looked_away", "looked_back"]
State = Literal["opening", "live", "down", "ended"]

# `checks.py` holds a record from outside to these, so that every output can encode what gets in.
_Name = Annotated[str, msgspec.Meta(min_length=1, max_length=4096)]
_Frame = Annotated[int, msgspec.Meta(ge=0, lt=2**53)]
_Side = Annotated[int, msgspec.Meta(ge=1, lt=2**31)]
_Seconds = Annotated[float, msgspec.Meta(ge=-1e12, le=1e12)]

FaceRecord = dict[str, Any]
"""The fields of a `Face`, and whatever keys batch or a later release has added."""


class Record(TypedDict):
    """One analysed frame, with or without faces. The only message with no `type`."""

    schema: int
    source: _Name
    run: str | None
    frame: _Frame
    time: _Seconds
    captured_at: _Seconds | None
    width: _Side
    height: _Side
    model: str
    faces: Annotated[list[FaceRecord], msgspec.Meta(max_length=MAX_FACES)]


class _Happening(TypedDict):
    schema: int
    source: str
    run: str | None
    frame: int
    time: float
    track: int
    expression: str
    previous: str | None


class Event(_Happening):
    """A face entered, left, or changed its steady expression."""

    type: EventType


class Gesture(_Happening):
    """A face did something. `time` is when that became sure, and `start` is when it began."""

    type: GestureType
    start: float


class Present(TypedDict):
    """What has begun and not ended. It puts right a reader that has missed events."""

    schema: int
    type: Literal["present"]
    open: list[Event | Gesture]
    """Each `entered` that has no `left` yet, with its expression now, and each gesture's start that has no end."""
    tracks: dict[str, list[int]]
    """Of each source, every track that is not lost, whether or not it has entered."""


class SourceStatus(TypedDict):
    """How one source is doing. `frames` and `dropped` are totals; the rest describes the last second."""

    state: State
    detail: str
    fps: float
    delay_ms: float | None
    faces: int
    frames: int
    dropped: int


class Status(TypedDict):
    """How the service is doing, once a second."""

    schema: int
    type: Literal["status"]
    model: str | None
    workers: int
    malformed: int
    sources: dict[str, SourceStatus]


class End(TypedDict):
    """Nothing more will come from `source` or, where that is None, from the service."""

    schema: int
    type: Literal["end"]
    source: str | None


Message = Record | Event | Gesture | Present | Status | End


def make_record(
    faces: Sequence[Face],
    *,
    source: str,
    frame: int,
    time: float,
    width: int,
    height: int,
    model: str,
    run: str | None = None,
    captured_at: float | None = None,
) -> Record:
    """The record of one frame. Numbers must be Python's own, not NumPy's."""
    return {
        "schema": SCHEMA,
        "source": source,
        "run": run,
        "frame": frame,
        "time": time,
        "captured_at": captured_at,
        "width": width,
        "height": height,
        "model": model,
        "faces": msgspec.to_builtins(faces),
    }


def make_status(sources: dict[str, SourceStatus], *, model: str | None, workers: int, malformed: int = 0) -> Status:
    return {
        "schema": SCHEMA,
        "type": "status",
        "model": model,
        "workers": workers,
        "malformed": malformed,
        "sources": sources,
    }


def make_present(open: Sequence[Event | Gesture], tracks: dict[str, list[int]]) -> Present:
    return {"schema": SCHEMA, "type": "present", "open": list(open), "tracks": tracks}


def make_end(source: str | None = None) -> End:
    return {"schema": SCHEMA, "type": "end", "source": source}


def topic(kind: Kind, source: str | None = None) -> bytes:
    """ZeroMQ matches topics by prefix: the closing slash keeps `camera1` apart from `camera10`."""
    return f"{kind}/".encode() if source is None else f"{kind}/{source}/".encode()


def split_topic(name: bytes) -> tuple[str, str | None]:
    """The kind and the source that `topic` joined."""
    kind, _, source = name.decode().partition("/")
    return kind, source[:-1] if source else None


_KIND_OF_TYPE: dict[object, Kind] = {
    None: "faces",
    **dict.fromkeys(get_args(EventType), "events"),
    **dict.fromkeys(get_args(GestureType), "gestures"),
    "present": "present",
    "status": "status",
    "end": "end",
}
_encode_msgpack = msgspec.msgpack.Encoder().encode
_decode_msgpack = msgspec.msgpack.Decoder(dict[str, Any]).decode
_encode_json = msgspec.json.Encoder().encode


def kind_of(message: Message) -> Kind:
    return _KIND_OF_TYPE[message.get("type")]


def pack(message: Message) -> tuple[bytes, bytes]:
    """The two parts of a message on the results socket: its topic, then msgpack."""
    fields: Any = message
    return topic(kind_of(message), fields.get("source")), _encode_msgpack(message)


def unpack(payload: bytes) -> Any:
    """The message in a second part, keys of later releases included. Raises ValueError unless it is a map."""
    return _decode_msgpack(payload)


def to_json(message: Message) -> bytes:
    """A message as UTF-8 JSON on one line, without the line's end."""
    return _encode_json(message)
