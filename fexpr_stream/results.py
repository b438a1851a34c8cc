"""What `subscribe` yields: each message as the plain dict that it is, whose keys are also typed attributes."""

from typing import TYPE_CHECKING, Any, Literal

from fexpr_stream.protocol.records import SCHEMA, unpack


class _Fields(dict[str, Any]):
    __slots__ = ()

    # Hidden from type checkers, which would otherwise accept any misspelt name.
    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            try:
                return self[name]
            except KeyError:
                raise AttributeError(f"{type(self).__name__} has no {name!r}; it has {', '.join(self)}") from None

        def __dir__(self) -> list[str]:
            return [*super().__dir__(), *self]


class FaceResult(_Fields):
    """One face of a `Result`."""

    __slots__ = ()
    track: int | None
    box: list[float]
    score: float
    landmarks: list[list[float]] | None
    expression: str
    probabilities: dict[str, float]
    steady_expression: str
    cluster: int | None
    pose: list[float] | None
    reliable: bool


class _Moment(_Fields):
    __slots__ = ()
    schema: int
    source: str
    run: str | None
    frame: int
    time: float


class Result(_Moment):
    """One analysed frame. `result.faces[0].box` and `result["faces"][0]["box"]` are the same thing."""

    __slots__ = ()
    captured_at: float | None
    width: int
    height: int
    model: str
    faces: list[FaceResult]


class EventResult(_Moment):
    """A face entered, changed its steady expression, or left."""

    __slots__ = ()
    type: Literal["entered", "changed", "left"]
    track: int
    expression: str
    previous: str | None


class SourceResult(_Fields):
    """One source of a `StatusResult`."""

    __slots__ = ()
    state: Literal["opening", "live", "down", "ended"]
    detail: str
    fps: float
    delay_ms: float | None
    faces: int
    frames: int
    dropped: int


class StatusResult(_Fields):
    """How the service is doing."""

    __slots__ = ()
    schema: int
    type: Literal["status"]
    model: str | None
    workers: int
    malformed: int
    sources: dict[str, SourceResult]


def decode(kind: str, payload: bytes) -> Result | EventResult | StatusResult:
    """The typed form of a message whose topic starts with `kind`."""
    fields = unpack(payload)
    if fields.get("schema") != SCHEMA:
        raise ValueError(f"the service sends schema {fields.get('schema')!r}, and this client reads schema {SCHEMA}")
    if kind == "faces":
        return Result(fields, faces=[FaceResult(face) for face in fields["faces"]])
    if kind == "status":
        return StatusResult(fields, sources={name: SourceResult(one) for name, one in fields["sources"].items()})
    return EventResult(fields)
