import asyncio
import copy
import json
import pickle
import subprocess
import sys
import threading

import pytest
from live_service import COMMAND, PATIENCE_S, Service, wait_for
from output_rig import Hub, Relay, face, plain, record, running, smile_and_blink, status, write_recording

from fexpr_core import Face
from fexpr_stream import FaceEvents, subscribe
from fexpr_stream.runtime.keys import make_keys


@pytest.fixture
def hub():
    with Hub() as hub:
        yield hub


def test_results_are_both_typed_and_plain_and_stop_at_the_end(hub):
    results = subscribe(hub.address, timeout_s=PATIENCE_S)
    hub.subscribed("faces/", "end/")
    sent = [record(0, face()) | {"added_later": 1}, record(1)]
    for one in sent:
        hub.record(one)
    hub.end("another")
    hub.end()
    first, second = results
    assert [first, second] == plain(sent) == json.loads(json.dumps([first, second]))
    assert first.faces[0].probabilities["happy"] == first["faces"][0]["probabilities"]["happy"] == 0.75
    assert (first.source, first.added_later, first.faces[0].reliable) == ("cam", 1, True)
    assert pickle.loads(pickle.dumps(first)).faces[0].track == copy.deepcopy(first).faces[0].track == 1
    with pytest.raises(AttributeError, match=r"has no 'face'.*faces"):
        _ = first.face


def test_a_source_filter_is_exact_and_ends_with_its_sources(hub, caplog):
    results = subscribe(hub.address, source=["cam1", "typo"], timeout_s=PATIENCE_S)
    hub.subscribed("faces/cam1/", "end/", "status/")
    hub.status(status({"cam1": "live", "cam10": "live"}))
    hub.end("typo")
    for name in ("cam10", "cam1/b.mp4", "cam1"):
        hub.record(record(0, source=name))
        hub.end(name)
    assert [result.source for result in results] == ["cam1"]
    assert caplog.messages == ["waiting for a source named 'typo'; the service has: cam1, cam10"]


def test_events_and_status(hub):
    messages = subscribe(hub.address, topic=["events", "status"], timeout_s=PATIENCE_S)
    hub.subscribed("events/", "status/", "end/")
    hub.record(record(0, face()))
    hub.status(status({"cam": "down"}))
    hub.end()
    entered, report, left = messages
    assert (entered.type, report.sources["cam"].state, left.type) == ("entered", "down", "left")


@pytest.mark.parametrize("newest", [False, True])
def test_a_timeout_leaves_the_subscription_usable(hub, newest):
    with subscribe(hub.address, timeout_s=0.05, newest=newest) as results:
        with pytest.raises(TimeoutError, match=hub.address):
            next(results)
        hub.subscribed("faces/")
        hub.record(record(4))
        for _ in range(20 * PATIENCE_S):
            try:
                assert next(results).frame == 4
                return
            except TimeoutError:
                continue
        pytest.fail("the record never came")


def test_newest_skips_a_backlog_but_no_event_and_no_source(hub):
    results = subscribe(hub.address, topic=["faces", "events"], newest=True, timeout_s=PATIENCE_S)
    hub.subscribed("faces/", "events/", "end/")
    hub.record(record(0, source="slow"))
    for n in range(3000):
        hub.record(record(n, face(1, "happy" if n // 1000 % 2 else "sad")))
    hub.end()
    wait_for(lambda: b"end/" in results._inbox._held)
    seen = list(results)
    frames = [(one.source, one.frame) for one in seen if "faces" in one]
    assert frames == [("slow", 0), ("cam", 2999)]
    assert [one.type for one in seen if "type" in one] == ["entered", "changed", "changed", "left"]


@pytest.mark.parametrize("newest", [False, True])
def test_closing_or_dropping_a_subscription_frees_its_socket(hub, newest):
    results = subscribe(hub.address, topic="events", newest=newest)
    hub.subscribed("events/", "end/")
    threading.Timer(0.05, results.close).start()
    assert list(results) == []
    wait_for(lambda: hub.socket.recv() == b"\0events/")

    results = subscribe(hub.address, newest=newest)
    hub.subscribed("faces/", "end/")
    del results
    wait_for(lambda: hub.socket.recv() == b"\0faces/")


@pytest.mark.parametrize("newest", [False, True])
def test_async_for_leaves_the_loop_free_and_loses_nothing_when_cancelled(hub, newest):
    async def main():
        async with subscribe(hub.address, topic="gestures", newest=newest, timeout_s=PATIENCE_S) as gestures:
            hub.subscribed("gestures/", "events/", "end/")
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(anext(gestures), 0.01)
            hub.play(smile_and_blink())
            hub.end()
            return [(gesture.type, round(gesture.start)) async for gesture in gestures]

    assert asyncio.run(main()) == [("blink", 2), ("smile_started", 3), ("smile_ended", 3)]


def test_a_late_subscriber_catches_up_and_gets_past_a_link_that_falls_silent(hub):
    def kinds(count):
        return [next(messages).type for _ in range(count)]

    hub.play([*smile_and_blink(), *smile_and_blink(source="other")])
    with Relay(int(hub.address.rpartition(":")[2])) as relay:
        address = f"tcp://127.0.0.1:{relay.port}"
        messages = subscribe(address, topic=["events", "gestures"], source="cam", timeout_s=PATIENCE_S)
        for _ in range(2):
            hub.subscribed("present/")
            hub.report()
            assert kinds(2) == ["entered", "smile_started"]
            relay.freeze()
            assert kinds(2) == ["smile_ended", "left"]


def test_a_program_that_analyses_gets_what_a_subscriber_does(hub):
    messages = subscribe(hub.address, topic=["events", "gestures"], timeout_s=PATIENCE_S)
    hub.subscribed("gestures/", "events/", "end/")
    records, events = smile_and_blink(run=None), FaceEvents("cam")
    hub.play(records)
    hub.end()
    own = [event for one in records for event in events.update([Face(**one["faces"][0])], one["time"])]
    own += events.close()
    assert [event.type for event in own] == ["entered", "blink", "smile_started", "smile_ended", "left"]
    assert own == list(messages)
    with pytest.raises(ValueError, match=r"Analyzer\.frame"):
        events.update([face(None)], 5.0)


def test_a_service_with_keys_answers_only_those_who_have_one(tmp_path):
    make_keys(tmp_path, ["hub", "app"])
    recording = write_recording(tmp_path / "r.jsonl", [record(0), record(1)])
    with Service("replay", recording, "--loop", "--keys", tmp_path / "hub.key_secret") as service:
        with subscribe(service.address, keys=tmp_path / "app.key_secret", timeout_s=PATIENCE_S) as results:
            assert next(results).source == "cam"
        with pytest.raises(TimeoutError):
            next(subscribe(service.address, timeout_s=0.5))


def test_refusals_name_their_cause(hub):
    with pytest.raises(ValueError, match="faces, events, gestures, status"):
        subscribe(hub.address, topic="face")
    with pytest.raises(ValueError, match="not an address like tcp://"):
        subscribe("nonsense")
    with subscribe(hub.address, timeout_s=PATIENCE_S) as results:
        hub.subscribed("faces/")
        hub.record(record(0) | {"schema": 2})
        with pytest.raises(ValueError, match="schema 2"):
            next(results)


@pytest.mark.parametrize("module", ["client.subscription", "cli.listen", "outputs.role", "cli.replay"])
def test_no_heavy_library_is_loaded(module):
    code = f"import sys, fexpr_stream.{module}; print(*{{'cv2', 'onnxruntime', 'av', 'numpy'}} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""


def test_listen_prints_json_lines_until_the_end(hub):
    with running(*COMMAND, "listen", hub.address, stdout=subprocess.PIPE) as listener:
        hub.subscribed("faces/", "end/")
        hub.record(record(0, face()))
        hub.end()
        assert [json.loads(line) for line in listener.stdout] == [plain(record(0, face()))]
        assert listener.wait(PATIENCE_S) == 0


def test_listen_stops_at_its_count(hub):
    with running(*COMMAND, "listen", hub.address, "--topic=gestures", "--count=1", stdout=subprocess.PIPE) as listener:
        hub.subscribed("gestures/")
        hub.play(smile_and_blink())
        assert [json.loads(line)["type"] for line in listener.stdout] == ["blink"]


def test_listen_fails_in_one_line_when_nothing_comes(hub):
    done = subprocess.run([*COMMAND, "listen", hub.address, "--timeout=0.1"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert "Is fexpr-stream running" in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr
