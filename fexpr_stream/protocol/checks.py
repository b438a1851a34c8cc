"""Admits a record from outside: from a peer, a file or another release."""

import dataclasses
from typing import Any

import msgspec

from fexpr_core.face import Face

from .records import SCHEMA, FaceRecord, Record, to_json

# What a record that was made by hand or by another program may leave out, beside the fields that have a default.
_OPTIONAL_IN_RECORD = {"run": None, "captured_at": None}
_OPTIONAL_IN_FACE = {"landmarks": None, "cluster": None, "pose": None, "reliable": True}
_FACE_KEYS = {field.name for field in dataclasses.fields(Face)}


def check_record(fields: Any) -> Record:
    """The same dict, with optional keys filled in and unknown ones kept. Raises ValueError, naming the field."""
    if not isinstance(fields, dict) or fields.get("schema") != SCHEMA:
        schema = fields.get("schema") if isinstance(fields, dict) else None
        raise ValueError(f"its schema is {schema!r:.20}, and this release reads schema {SCHEMA}")
    if "type" in fields:
        raise ValueError("a record has no `type`")
    _fill(fields, _OPTIONAL_IN_RECORD)
    msgspec.convert(fields, Record)
    for index, face in enumerate(fields["faces"]):
        _check_face(face, index)
    record: Any = fields
    try:
        to_json(record)
    except (TypeError, OverflowError) as error:
        raise ValueError(f"it holds what JSON cannot: {error}") from None
    return record


def complete_face(face: FaceRecord) -> FaceRecord:
    """The same dict, with a default for each optional field that it lacks, as a face of an earlier release does."""
    if not face.keys() >= _FACE_KEYS:
        _fill(face, _OPTIONAL_IN_FACE)
        for field in dataclasses.fields(Face):
            if field.default is not dataclasses.MISSING:
                face.setdefault(field.name, field.default)
            elif field.default_factory is not dataclasses.MISSING:
                face.setdefault(field.name, field.default_factory())
    return face


def _check_face(face: FaceRecord, index: int) -> None:
    try:
        track = msgspec.convert(complete_face(face), Face).track
    except msgspec.ValidationError as error:
        cause, _, field = str(error).partition(" - at `$")
        raise ValueError(f"{cause} - at `$.faces[{index}]{field or '`'}") from None
    if not 0 <= (track or 0) < 2**31:
        raise ValueError(f"a track is from 0 to {2**31 - 1} - at `$.faces[{index}].track`")


def _fill(fields: dict[str, Any], defaults: dict[str, Any]) -> None:
    for key, value in defaults.items():
        fields.setdefault(key, value)
