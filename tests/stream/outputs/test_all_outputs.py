"""The real service, with every output at once."""

import json
from collections import Counter

import pytest
from browser import chromium
from live_service import PATIENCE_S, Service, free_port, wait_for
from made_up import with_signal
from output_readers import broker, json_on, needs_mosquitto, osc_receiver, watching
from output_rig import web_port

from fexpr_stream import subscribe

pytestmark = needs_mosquitto


@pytest.fixture
def rig(tmp_path):
    (model := tmp_path / "own.fexpr").write_bytes(with_signal("made_up", 0.75).data)
    with broker(tmp_path, port := free_port()), watching(port) as next_on, osc_receiver() as osc:
        flags = ["--model", model, "--osc", osc.address, "--mqtt", f"mqtt://127.0.0.1:{port}"]
        with Service("--demo", "--fps", 4, *flags) as service:
            yield service, osc, next_on


def test_a_made_up_signal_reaches_each_with_no_other_change(rig):
    service, osc, next_on = rig
    osc.until("demo/face/1/present", 1)
    osc.until("demo/face/2/present", 1)
    assert osc["demo/face/1/s/made_up"] == pytest.approx([0.75], abs=1e-3)
    assert json_on(next_on, "fexpr/demo/signals")["s_made_up"] == 0.75
    result = next(result for result in subscribe(service.address, timeout_s=PATIENCE_S) if result.faces)
    assert result.faces[0].signals["made_up"] == pytest.approx(0.75, abs=1e-3)
    with chromium() as browser:
        page = browser.new_page()
        page.goto(f"http://127.0.0.1:{web_port(service.stderr)}/")
        page.wait_for_selector(".curve:has-text('made_up0.75')")


def test_each_balances_when_faces_leave_while_the_outputs_or_the_hub_are_dead(rig):
    service, osc, next_on = rig
    events, over_mqtt, in_python = subscribe(service.address, topic="events", timeout_s=PATIENCE_S), [], []

    def until_two_more_enter():
        wanted = sum(event["type"] == "entered" for event in over_mqtt) + 2
        while sum(kind == "entered" for kind, *_ in osc.events) < wanted:
            osc.until("demo/count", 2)
        for heard, read in ((over_mqtt, lambda: json_on(next_on, "fexpr/demo/event")), (in_python, events.__next__)):
            while sum(event["type"] == "entered" for event in heard) < wanted:
                heard.append(read())

    until_two_more_enter()
    for roles in (["outputs", "capture"], ["hub", "capture"]):
        for process in [service.child(role) for role in roles]:
            process.kill()
        until_two_more_enter()
    service.stop()
    osc.drain()
    wait_for(lambda: next_on.inboxes["fexpr/status"].queue[-1].payload == b"offline")
    over_mqtt += [json.loads(message.payload) for message in next_on.inboxes["fexpr/demo/event"].queue]
    for kinds in (
        [one["type"] for one in over_mqtt],
        [one.type for one in (*in_python, *events)],
        [one[0] for one in osc.events],
    ):
        assert Counter(kinds)["entered"] == Counter(kinds)["left"] >= 6
