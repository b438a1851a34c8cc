import dataclasses
import json
import pickle
import typing

import msgpack
import pytest
from output_rig import face, plain, record

from fexpr_core.face import Face
from fexpr_stream import results
from fexpr_stream.protocol import records
from fexpr_stream.protocol.checks import check_record
from fexpr_stream.protocol.flatten import flatten, number_names


def test_other_decoders_read_both_encodings_and_time_keeps_its_precision():
    one = record(3, face(), source="salle d'été\n", captured_at=1798866000.123)
    topic, payload = records.pack(one)
    assert topic == "faces/salle d'été\n/".encode()
    assert msgpack.unpackb(payload) == json.loads(records.to_json(one)) == plain(one)
    assert b"\n" not in records.to_json(one)


@pytest.mark.parametrize("source", [None, "cam", "day1/s.mp4", "/"])
def test_topics_split_as_they_were_joined(source):
    assert records.split_topic(records.topic("end", source)) == ("end", source)


def test_a_record_and_its_typed_result_have_every_field_of_a_face():
    fields = [field.name for field in dataclasses.fields(Face)]
    sent = record(0, face())
    typed = results.as_result("faces", plain(sent))
    assert list(sent["faces"][0]) == list(typing.get_type_hints(results.FaceResult)) == fields
    assert typed == plain(sent) == pickle.loads(pickle.dumps(typed))
    assert (typed.faces[0].box.width, typed.faces[0].pose.pitch) == (80, -5)


def test_a_face_of_the_first_release_gets_the_later_keys():
    old = plain(record(0, face()))
    for key in ("signals", "still", "unreliable_reason"):
        del old["faces"][0][key]
    assert results.as_result("faces", plain(old)) == check_record(old) == plain(record(0, face()))


def test_flatten_names_every_number():
    [one] = record(0, dataclasses.replace(face(), signals={"brow, left": 0.5}))["faces"]
    numbers = flatten(one)
    assert list(numbers) == number_names(["neutral", "happy", "sad"], ["brow, left"])
    assert [numbers[key] for key in ("p_happy", "s_brow, left", "box_y", "roll", "nose_x")] == [0.75, 0.5, 120, 2, 200]
    assert "yaw" not in flatten(one | {"pose": None, "landmarks": None})


@pytest.mark.parametrize("odd", [msgpack.ExtType(5, b"x"), {None: 1}])
def test_an_unknown_key_that_json_cannot_hold_is_refused(odd):
    with pytest.raises(ValueError, match="JSON"):
        check_record(records.unpack(msgpack.packb(plain(record(0)) | {"later": odd})))


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        (results.Result, records.Record),
        (results.GestureResult, records.Gesture),
        (results.EventResult, records.Event),
        (results.StatusResult, records.Status),
        (results.SourceResult, records.SourceStatus),
    ],
)
def test_results_declare_every_key(typed, message):
    assert typing.get_type_hints(typed).keys() == typing.get_type_hints(message).keys()
