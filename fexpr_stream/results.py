"""What `subscribe` yields: each message as the plain dict that it is, whose keys are also typed attributes."""

import operator
from typing import TYPE_CHECKING, Any, Literal

from fexpr_core.face import Box, Face, Pose
from fexpr_stream.protocol.checks import complete_face
from fexpr_stream.protocol.records import SCHEMA, EventType, GestureType, State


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


if TYPE_CHECKING:

    class FaceResult(Face, _Fields):  # type: ignore[misc]
        def __init__(self, fields: dict[str, Any]) -> None: ...

else:

    class FaceResult(_Fields):
        """One face of a `Result`, with the fields of `fexpr_core.Face`."""

        __slots__ = ()
        __annotations__ = Face.__annotations__


def _list_with_names(name: str, fields: tuple[str, ...]) -> Any:
    """A list, which compares equal to the one that was sent, with the attributes of a named tuple."""
    getters = {field: property(operator.itemgetter(index)) for index, field in enumerate(fields)}
    return type(name, (list,), {"__slots__": (), "__module__": __name__, **getters})


_Box, _Pose = _list_with_names("_Box", Box._fields), _list_with_names("_Pose", Pose._fields)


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


class _Happening(_Moment):
    __slots__ = ()
    track: int
    expression: str
    previous: str | None


class EventResult(_Happening):
    """A face entered, changed its steady expression, or left."""

    __slots__ = ()
    type: EventType


class GestureResult(_Happening):
    """A face blinked, smiled, nodded, shook or looked away. That began at `start`."""

    __slots__ = ()
    type: GestureType
    start: float


class SourceResult(_Fields):
    """One source of a `StatusResult`."""

    __slots__ = ()
    state: State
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


def as_result(kind: str, fields: Any) -> Result | EventResult | GestureResult | StatusResult:
    """The typed form of an unpacked message whose topic starts with `kind`."""
    if fields.get("schema") != SCHEMA:
        raise ValueError(f"the service sends schema {fields.get('schema')!r}, and this client reads schema {SCHEMA}")
    if kind == "faces":
        return Result(fields, faces=[_face(face) for face in fields["faces"]])
    if kind == "status":
        return StatusResult(fields, sources={name: SourceResult(one) for name, one in fields["sources"].items()})
    return GestureResult(fields) if kind == "gestures" else EventResult(fields)


def _face(fields: dict[str, Any]) -> FaceResult:
    face = FaceResult(complete_face(fields))
    face["box"], face["pose"] = _Box(face["box"]), face["pose"] and _Pose(face["pose"])
    return face
