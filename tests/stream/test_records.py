import dataclasses
import json
import typing

import msgpack
import pytest
from output_rig import face, plain, record

from fexpr_core.face import Face
from fexpr_stream import results
from fexpr_stream.protocol import records


def test_other_decoders_read_both_encodings_and_time_keeps_its_precision():
    one = record(3, face(), source="salle d'été\n", captured_at=1798866000.123)
    topic, payload = records.pack(one)
    assert topic == "faces/salle d'été\n/".encode()
    assert msgpack.unpackb(payload) == json.loads(records.to_json(one)) == plain(one)
    assert b"\n" not in records.to_json(one)


@pytest.mark.parametrize("source", [None, "cam", "day1/s.mp4", "/"])
def test_topics_split_as_they_were_joined(source):
    assert records.split_topic(records.topic("end", source)) == ("end", source)


def test_a_record_has_every_field_of_a_face():
    assert list(records.FaceRecord.__annotations__) == [field.name for field in dataclasses.fields(Face)]


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        (results.Result, records.Record),
        (results.FaceResult, records.FaceRecord),
        (results.EventResult, records.Event),
        (results.StatusResult, records.Status),
        (results.SourceResult, records.SourceStatus),
    ],
)
def test_results_declare_every_key(typed, message):
    assert typing.get_type_hints(typed).keys() == typing.get_type_hints(message).keys()
