import re
from pathlib import Path

import pytest
from live_service import Service, wait_for
from output_readers import osc_receiver
from output_rig import Hub, Outputs, face, record, smile_and_blink, status


@pytest.fixture
def osc():
    with osc_receiver() as receiver:
        yield receiver


@pytest.fixture
def hub(tmp_path, osc):
    with Outputs(tmp_path, osc=osc.address, osc_slots=2) as outputs:
        yield outputs.hub


def test_a_face_arrives_in_unit_coordinates_at_the_documented_addresses(hub, osc):
    hub.record(record(0, face(7, signals={"made up": -0.5}, still=True)))
    osc.until("cam/entered", 1, 7, "happy")
    assert osc["cam/count"] == osc["cam/face/1/present"] == osc["cam/face/1/reliable"] == [1]
    assert osc["cam/face/1/box"] == [0.25, 0.25, 0.125, 0.25]
    assert osc["cam/face/1/center"] == [0.3125, 0.375]
    assert osc["cam/face/1/landmarks"][4:6] == pytest.approx([0.3125, 0.4])
    assert (osc["cam/face/1/pose"], osc["cam/face/1/p/happy"]) == ([10, -5, 2], [0.75])
    assert (osc["cam/face/1/s/made%20up"], osc["cam/face/1/still"]) == ([-0.5], [1])

    hub.record(record(1, face(7, "sad")))
    for one in smile_and_blink(run="r2"):
        hub.record(one)
        osc.until("cam/count", 1)  # A burst would overflow the receiver's buffer.
    hub.end()
    osc.until("cam/live", 0)
    assert osc.events[1:] == [
        ("left", 1, 7),
        *((kind, 1, 1) for kind in ("entered", "blink", "smile_started", "smile_ended", "left")),
    ]
    manual = (Path(__file__).parents[3] / "docs/integrations.md").read_text()
    sent = "\n".join(osc.values).replace("/1/", "/SLOT/").replace("/cam/", "/SOURCE/")
    for part, name in {"p": "LABEL", "s": "NAME", "gesture": "TYPE"}.items():
        sent = re.sub(f"/{part}/.*", f"/{part}/{name}", sent)
    assert set(sent.split()) == set(re.findall(r"^\| `(/fexpr/\S+)`", manual, re.MULTILINE))


def test_slots_hold_while_others_come_and_go(hub, osc):
    hub.record(record(0, face(5), face(6)))
    hub.record(record(1, face(8), face(6)))
    osc.until("cam/entered", 0, 8, "happy")
    assert (osc["cam/face/1/track"], osc["cam/face/2/track"]) == ([5], [6])
    hub.record(record(11, face(8), face(6)))
    osc.until("cam/left", 1, 5, "happy")
    hub.report()
    hub.record(record(12, face(8), face(6)))
    osc.until("cam/face/1/track", 8)
    assert (osc["cam/face/1/track"], osc["cam/face/2/track"], osc["cam/face/1/present"]) == ([8], [6], [1])


@pytest.mark.parametrize("ending", ["silence", "source", "service"])
def test_slots_are_cleared_when_a_source_stops_with_a_face_in_view(hub, osc, ending):
    hub.record(record(0, face(reliable=False)))
    osc.until("cam/face/1/present", 1)
    if ending == "silence":
        wait_for(lambda: hub.tick() or not hub._finder.tracks().get("cam"))
    else:
        hub.end("cam" if ending == "source" else None)
    osc.until("cam/count", 0)
    assert osc["cam/face/1/present"] == osc["cam/face/1/track"] == osc["cam/face/1/p/happy"] == [0]
    assert "/fexpr/cam/entered" not in osc.values


def test_names_are_escaped_and_empty_slots_are_repeated(hub, osc):
    hub.record(record(0, face(1, "très */ gai"), source="my cam/#1"))
    hub.status(status({"my cam/#1": "live"}))
    osc.until("my%20cam%2F%231/face/2/present", 0)
    assert osc["my%20cam%2F%231/live"] == [1]
    assert osc["my%20cam%2F%231/face/1/expression"] == ["très */ gai"]
    assert osc["my%20cam%2F%231/face/1/p/tr%C3%A8s%20%2A%2F%20gai"] == [0.75]


def test_many_signals_are_split_into_datagrams_that_fit_a_frame(hub, osc):
    hub.record(record(0, face(signals={f"signal{n}": n for n in range(100)} | {"huge": 1e300})))
    osc.until("cam/entered", 1, 1, "happy")
    assert [osc[f"cam/face/1/s/signal{n}"] for n in range(100)] == [[n] for n in range(100)]
    assert osc.largest <= 1472


def test_a_new_process_sends_the_ends_that_the_last_one_owed_and_keeps_its_slots(tmp_path, osc):
    with Hub() as hub:
        with Outputs(tmp_path, hub=hub, osc=osc.address):
            hub.record(record(0, face(5), face(6)))
            osc.until("cam/entered", 2, 6, "happy")
        hub.play(record(n, face(6)) for n in range(1, 15))
        with Outputs(tmp_path, hub=hub, osc=osc.address):
            hub.record(record(15, face(6)))
            hub.report()
            osc.until("cam/left", 1, 5, "happy")
            assert (osc["cam/face/1/present"], osc["cam/face/2/track"]) == ([0], [6])
            hub.end()
            osc.until("cam/live", 0)
    assert osc.events == [("entered", 1, 5), ("entered", 2, 6), ("left", 1, 5), ("left", 2, 6)]


@pytest.mark.parametrize("role", ["worker", "capture", "hub"])
def test_real_faces_leave_and_free_their_slots_when_a_role_dies(osc, role):
    with Service("--demo", "--osc", osc.address) as service:
        entered = service.receive("events")
        osc.until("demo/face/1/present", 1)
        service.child(role).kill()
        left = service.receive("events", lambda event: event["type"] == "left" and event["track"] == entered["track"])
        assert left["run"] == entered["run"]
        osc.until("demo/face/1/present", 0)
        osc.until("demo/face/1/present", 1)
