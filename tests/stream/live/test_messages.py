"""No bytes from a peer get past the checks in a state that could hurt."""

import math
import random

import msgpack
import pytest

from fexpr_stream.protocol.records import make_record
from fexpr_stream.runtime import messages

RECORD = make_record([], source="cam", frame=1, time=0.5, width=4, height=3, model="m", run="r", captured_at=1e9)
REPORT = messages.CaptureReport("node", 0, {"cam": messages.SourceReport("live", "", 1, 0)})
GOOD = [
    (messages.read_for_worker, b"", messages.Frame(1, "cam", "run", 0, 0.5, 1e9, 4, 3, 48), [bytes(12)]),
    (messages.read_for_worker, b"", messages.Ping(1, ["run"]), []),
    (messages.read_ready, b"", messages.Ready(1, 2, 3), []),
    (messages.read_offer, b"", messages.Offer("cam", 1, 0.5, 1e9, 4, 3, 3), [bytes(36)]),
    (messages.read_for_hub, messages.RECORD, RECORD, []),
    (messages.read_for_hub, messages.REPORT, REPORT, []),
    (messages.read_for_hub, messages.REPORT, messages.WorkerReport("node", 0, "model"), []),
]
AWKWARD = [None, True, -1, 0, 2**63, math.nan, math.inf, 1e300, "", "a/b", "x" * 5000, b"\xff", [], {}, [[]] * 9]


def damaged(payload, chance):
    if chance.random() < 0.5:
        fields = msgpack.unpackb(payload)
        fields[chance.choice(list(fields) if isinstance(fields, dict) else range(len(fields)))] = chance.choice(AWKWARD)
        return msgpack.packb(fields)
    at = chance.randrange(len(payload))
    insert = chance.choice([b"", chance.randbytes(1), chance.randbytes(4), b"\xdd\xff\xff\xff\xff", b"\x91" * 5000])
    return payload[:at] + insert + payload[at + chance.choice([0, 1, len(payload)]) :]


@pytest.mark.parametrize(("read", "kind", "message", "rest"), GOOD)
def test_fuzzed_messages_are_refused_or_still_make_sense(read, kind, message, rest, n_fuzz_cases):
    payload = messages.encode(message)
    assert read([memoryview(kind + payload), *rest]) == message
    chance = random.Random(0)
    n_refused = 0
    for _ in range(10 * n_fuzz_cases):
        try:
            passed = read([memoryview(kind + damaged(payload, chance)), *rest])
        except messages.Malformed:
            n_refused += 1
            continue
        if isinstance(passed, messages.Frame | messages.Offer):
            assert passed.width * passed.height * getattr(passed, "channels", 1) == len(rest[0])
            assert math.isfinite(passed.time + passed.captured_at)
        if isinstance(passed, dict):
            assert math.isfinite(passed["time"] + passed["captured_at"])
            assert "/" not in passed["source"]
    assert n_refused > 5 * n_fuzz_cases
