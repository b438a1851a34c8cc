import asyncio
import dataclasses
import json
import random
import socket
from pathlib import Path

import pytest
from output_rig import face, plain, record

from fexpr_core.limits import MAX_FACES, MAX_LABELS, MAX_NAME_CHARS, MAX_SIGNALS
from fexpr_stream.errors import UserError
from fexpr_stream.live.hub.player import MAX_PAUSE_S, pace
from fexpr_stream.outputs.osc import OscOutput
from fexpr_stream.protocol.events import EventFinder
from fexpr_stream.protocol.recording import read_jsonl
from fexpr_stream.protocol.records import to_json
from fexpr_stream.runtime import messages

RECORDS = plain([record(0, face()), record(1), record(2, face(1, "sad"), face(2))])
LINES = [json.dumps(one).encode() for one in RECORDS]


@pytest.fixture
def read(tmp_path):
    def read(data):
        (tmp_path / "r.jsonl").write_bytes(data)
        return list(read_jsonl(tmp_path / "r.jsonl"))

    return read


def test_a_recording_of_format_1_opens():
    """This file is never made again: every later release must read it as it is."""
    records = list(read_jsonl(Path(__file__).parents[1] / "fixtures/recording-format-1.jsonl"))
    assert [one["frame"] for one in records] == sorted({one["frame"] for one in records})
    assert (len(records), records[0]["source"], records[0]["width"]) == (20, "demo", 640)
    finder = EventFinder()
    assert [event["type"] for one in records for event in finder.feed(one)][:2] == ["entered", "entered"]


@pytest.mark.parametrize(
    "data",
    [
        b"\n".join(LINES),
        b"\xef\xbb\xbf" + b"\r\n".join(LINES) + b"\r\n",
        b"\n \n".join(LINES) + b"\n\n",
        b'\n{"schema": 1, "type": "end", "source": null}\n'.join(LINES),
    ],
    ids=["no last newline", "from Windows", "blank lines", "other messages"],
)
def test_files_as_people_save_them(read, data):
    assert read(data) == RECORDS


def test_unknown_keys_are_kept_and_optional_ones_filled_in(read):
    sparse = plain(record(0, face())) | {"later": [1]}
    del sparse["captured_at"], sparse["faces"][0]["pose"], sparse["faces"][0]["reliable"]
    (one,) = read(json.dumps(sparse).encode())
    assert (one["later"], one["captured_at"], one["faces"][0]["reliable"]) == ([1], None, True)


@pytest.mark.parametrize("after", [b"\n", b"", b"\0\n", bytes(4096)], ids=["--jsonl", ">>", "one zero", "zeros"])
def test_a_record_cut_anywhere_costs_no_other(read, caplog, after):
    whole = json.dumps(record(1, face(1, "étonné"), time=-1.5e-7), ensure_ascii=False).encode()
    for cut in range(1, len(whole)):
        torn = whole[:cut] + after
        assert read(torn + LINES[0] + b"\n" + torn + LINES[1] + b"\n" + torn) == RECORDS[:2]
    assert [message.split("line ")[1].count("cut short") for message in caplog.messages] == [1] * 3


def test_records_survive_a_lost_line_end_and_a_hole(read):
    assert read(LINES[0] + LINES[1] + b"\n" + LINES[2][:50] + bytes(512) + LINES[2][90:] + b"\n" + LINES[2]) == RECORDS


def test_the_largest_record_of_the_largest_bundle_is_read_and_passes_the_hub(read):
    names = [f"{index:03}".ljust(MAX_NAME_CHARS, "\U0001f600") for index in range(MAX_LABELS)]
    crowded = dataclasses.replace(
        face(), probabilities=dict.fromkeys(names, 1 / 7), signals=dict.fromkeys(names[:MAX_SIGNALS], -1 / 7)
    )
    one = record(0, *[crowded] * MAX_FACES, captured_at=1.0)
    assert len(read(to_json(one))[0]["faces"]) == MAX_FACES
    assert len(messages.read_for_hub(messages.encode(messages.Analysed("feed", 0, one))).record["faces"]) == MAX_FACES


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (LINES[0][:-1] + b"]", "malformed"),
        (b"source,frame,time", "one JSON object a line"),
        (LINES[0].decode().encode("utf-16"), "UTF-8"),
        (LINES[0].replace(b'"schema": 1', b'"schema": 2'), "schema is 2"),
        (LINES[0].replace(b'"width": 640', b'"width": 0'), r"\$.width"),
        (LINES[0].replace(b"160.0", b'"left"', 1), r"faces\[0\].box\[0\]"),
        (LINES[0].replace(b'"time": 0.0', b'"time": NaN'), "malformed"),
        (b'{"a":' + b"[" * 100_000, "recursion"),
        (b'{"a":[' + b"{}," * 500_000, "1,000,000 values"),
    ],
    ids=range(9),
)
def test_a_bad_line_is_named_with_its_cause(read, line, cause):
    with pytest.raises(UserError, match=f"r.jsonl: line 2 is not a record: .*{cause}"):
        read(LINES[1] + b"\n" + line + b"\n")


ODD_VALUES = [None, True, -1, 0, 2**31, 2**64, 10**30, 1e308, -1e308, 0.5, "", "\0", "\ud800", "x" * 5000, [], {}, [[]]]


def mutate(rng, value):
    """Replace or remove one thing somewhere inside."""
    if not isinstance(value, dict | list) or not value or rng.random() < 0.1:
        return rng.choice(ODD_VALUES)
    value = value.copy()
    key = rng.choice([*value, *["faces"] * 8 * ("faces" in value)] if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.1:
        del value[key]
    else:
        value[key] = mutate(rng, value[key])
    return value


def test_fuzz_a_damaged_recording_is_refused_or_goes_through_the_outputs(read, n_fuzz_cases, tmp_path):
    rng, finder, n_refused = random.Random(0), EventFinder(), 0
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        osc = OscOutput(f"127.0.0.1:{udp.getsockname()[1]}", 64, tmp_path)
        asyncio.run(osc.open())
        for _ in range(4 * n_fuzz_cases):
            data = bytearray(b"\n".join([LINES[0], json.dumps(mutate(rng, RECORDS[2])).encode(), LINES[1]]))
            for _ in range(rng.choice([0, 0, 1, 3])):
                at = rng.randrange(len(data))
                data[at : at + rng.randrange(3)] = rng.randbytes(rng.randrange(3))
            try:
                records = read(data)
            except UserError as error:
                n_refused += 1
                assert len(str(error).splitlines()) == 1
                continue
            for step_s, one in pace(records):
                assert 0 <= step_s <= MAX_PAUSE_S
                assert json.loads(to_json(one)) == one
                osc.on_record(one)
                for event in finder.feed(one):
                    osc.on_event(event)
        asyncio.run(osc.close())
    assert 0.5 < n_refused / (4 * n_fuzz_cases) < 0.98
