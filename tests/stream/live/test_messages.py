"""No bytes from a peer get past the checks in a state that could hurt."""

import math
import random

import msgpack
import msgspec
import pytest
from output_rig import face, plain, record

from fexpr_stream.protocol.records import make_record
from fexpr_stream.runtime import messages

RECORD = make_record([], source="cam", frame=1, time=0.5, width=4, height=3, model="m", run="r", captured_at=1e9)
REPORT = messages.CaptureReport("node", 0, {"cam": messages.SourceReport("feed", "live", "", 1, 1, 1, 0)})
FRAME = messages.Frame("feed", 0, "cam", "run", 0, 0.5, 1e9, 4, 3, 48, 90)
BATCH = messages.Batch(1, [FRAME, msgspec.structs.replace(FRAME, offset=64)])


def read_for_worker(parts):
    message, pixels = messages.read_for_worker(parts, memoryview(bytes(76)))
    assert [len(one) for one in pixels] == [frame.width * frame.height for frame in getattr(message, "frames", [])]
    return message


def read_for_hub(parts):
    return messages.read_for_hub(*parts)


GOOD = [
    (read_for_worker, BATCH, [bytes(12)]),
    (read_for_worker, messages.Ping(1, ["run"]), []),
    (messages.read_ready, messages.Ready(1, 2, [3, None], messages.Memory(1, 2, 3)), []),
    (messages.read_offer, messages.Offer("cam", 1, 0.5, 1e9, 4, 3, 3), [bytes(36)]),
    (read_for_hub, messages.Analysed("feed", 1, RECORD), []),
    (read_for_hub, REPORT, []),
    (read_for_hub, messages.WorkerReport("node", 0, "model"), []),
]
AWKWARD = [None, True, -1, 0, 2**63, math.nan, math.inf, 1e300, "", "a/b", "x" * 5000, b"\xff", [], {}, [[]] * 9]


def damaged(payload, chance):
    if chance.random() < 0.5:
        fields = msgpack.unpackb(payload)
        part = fields["record"] if "record" in fields and chance.random() < 0.8 else fields
        part[chance.choice(list(part) if isinstance(part, dict) else range(len(part)))] = chance.choice(AWKWARD)
        return msgpack.packb(fields)
    at = chance.randrange(len(payload))
    insert = chance.choice([b"", chance.randbytes(1), chance.randbytes(4), b"\xdd\xff\xff\xff\xff", b"\x91" * 5000])
    return payload[:at] + insert + payload[at + chance.choice([0, 1, len(payload)]) :]


@pytest.mark.parametrize(("read", "message", "rest"), GOOD)
def test_fuzzed_messages_are_refused_or_still_make_sense(read, message, rest, n_fuzz_cases):
    payload = messages.encode(message)
    assert read([memoryview(payload), *rest]) == message
    chance = random.Random(0)
    n_refused = 0
    for _ in range(10 * n_fuzz_cases):
        try:
            passed = read([memoryview(damaged(payload, chance)), *rest])
        except messages.Malformed:
            n_refused += 1
            continue
        if isinstance(passed, messages.Offer):
            assert passed.width * passed.height * passed.channels == len(rest[0])
            assert math.isfinite(passed.time + passed.captured_at)
        if isinstance(passed, messages.Analysed):
            assert math.isfinite(passed.record["time"] + (passed.record["captured_at"] or 0))
            assert "/" not in passed.record["source"]
    assert n_refused > 5 * n_fuzz_cases


def test_the_hub_keeps_keys_that_it_does_not_know():
    later = plain(record(0, face())) | {"mood": [1]}
    later["faces"][0]["age"] = None
    assert read_for_hub([messages.encode(messages.Analysed("feed", 0, later))]).record == later
