import json
import re
import shutil
import subprocess

import jinja2
import pytest
from live_service import free_port, wait_for
from output_readers import broker, json_on, needs_mosquitto, watching
from output_rig import Hub, Outputs, Relay, face, record, smile_and_blink, status

from fexpr_stream.outputs.mqtt.means import Means

pytest.importorskip("paho.mqtt.client")
pytestmark = needs_mosquitto


def events_on(next_on, count):
    return [(one["type"], one["track"]) for one in (json_on(next_on, "fexpr/cam/event") for _ in range(count))]


@pytest.fixture
def port():
    return free_port()


def test_events_retained_state_and_goodbye(tmp_path, port):
    with broker(tmp_path, port), Outputs(tmp_path, mqtt=f"mqtt://127.0.0.1:{port}/home/faces") as outputs:
        topic = "home/faces/door%20%231"
        with watching(port) as next_on:
            assert next_on("home/faces/status").payload == b"online"
            outputs.hub.record(record(0, face(4, "sad"), face(5), source="door #1"))
            outputs.hub.report()
            assert [json_on(next_on, f"{topic}/event")["type"] for _ in range(2)] == ["entered"] * 2
        with watching(port) as next_on:
            state = next_on(f"{topic}/state")
            assert state.retain
            expected = {"state": "live", "faces": 2, "expression": "sad", "tracks": {"4": "sad", "5": "happy"}}
            assert json.loads(state.payload) == expected
            outputs.hub.end()
            assert json.loads(next_on(f"{topic}/event").payload)["type"] == "left"
            assert outputs.finish() == 0
        with watching(port) as next_on:
            assert next_on("home/faces/status").payload == b"offline"
            gone = {"state": "ended", "faces": 0, "expression": None, "tracks": {}}
            assert json.loads(next_on(f"{topic}/state").payload) == gone


def test_the_last_will_tells_of_a_crash(tmp_path, port):
    with broker(tmp_path, port), Outputs(tmp_path, mqtt=f"mqtt://127.0.0.1:{port}") as one, watching(port) as next_on:
        assert next_on("fexpr/status").payload == b"online"
        one.process.kill()
        assert next_on("fexpr/status").payload == b"offline"


def test_a_broker_that_starts_late_or_restarts_is_told_the_state(tmp_path, port):
    with Outputs(tmp_path, mqtt=f"mqtt://127.0.0.1:{port}") as outputs:
        wait_for(lambda: "cannot reach the MQTT broker" in outputs.log)
        outputs.hub.status(status({"cam": "down"}))
        for _ in range(2):
            with broker(tmp_path, port), watching(port) as next_on:
                assert json.loads(next_on("fexpr/cam/state").payload)["state"] == "down"
                assert next_on("fexpr/status").payload == b"online"


def test_gestures_and_mean_signals_reach_the_sensors_that_home_assistant_is_told_of(tmp_path, port):
    def entities():
        found = {}
        for topic, inbox in list(next_on.inboxes.items()):
            if re.fullmatch(r"homeassistant/\w+/[a-zA-Z0-9_-]+/config", topic) and inbox.queue[-1].payload:
                entity = json.loads(inbox.queue[-1].payload)
                found[entity["name"]] = entity
        return found

    def shown(name, message):
        return jinja2.Template(entities()[name]["value_template"]).render(value_json=message)

    name, settings = 'my "own" }} é', {"mqtt": f"mqtt://127.0.0.1:{port}", "home_assistant": True}
    with broker(tmp_path, port), watching(port) as next_on, Outputs(tmp_path, mqtt_rate=10, **settings) as outputs:
        assert next_on("fexpr/status").payload == b"online"
        outputs.hub.play(smile_and_blink())
        wait_for(lambda: "smile" in entities())
        blink, smile = (json_on(next_on, entities()["Gesture"]["state_topic"]) for _ in range(2))
        assert json.loads(shown("Gesture", blink)) == {"event_type": "blink", "track": 1}
        assert smile["type"] == "smile_started" in entities()["Gesture"]["event_types"]

        photo, unread = face(2, signals={name: 0.0}, still=True), face(4, reliable=False, signals={name: 1.0})
        outputs.hub.play(record(n, photo, face(3, signals={name: 0.25}), unread, run="r2", time=0) for n in range(300))
        wait_for(lambda: name in entities() and "smile" not in entities())
        means = json_on(next_on, entities()[name]["state_topic"], lambda means: means["track"] == 3)
        assert (shown(name, means), means["p_happy"], list(means["tracks"])) == ("0.25", 0.75, ["3", "2"])
        state = json_on(next_on, entities()["Faces"]["state_topic"], lambda state: state["faces"] == 2)
        assert [shown(one, state) for one in ("Occupancy", "Faces", "Expression")] == ["ON", "2", "happy"]
        assert len({entity["unique_id"] for entity in entities().values()}) == 5

        outputs.hub.end()
        assert shown(name, json_on(next_on, "fexpr/cam/signals", lambda means: not means["tracks"])) == "None"


def test_signals_are_averaged_and_sent_only_when_there_is_news():
    means = Means()
    for n, value in enumerate((0.2, 0.4, 0.9)):
        means.add(record(n, face(signals={"x": value})))
    assert means.take([1])["s_x"] == 0.5
    assert means.take([1]) is None
    means.add(record(3, face(reliable=False)))
    assert (means.take([1]), means.take([])) == ({"track": None, "tracks": {}}, None)


def test_a_new_process_sends_the_left_that_the_last_one_owed(tmp_path, port):
    url = f"mqtt://127.0.0.1:{port}"
    with broker(tmp_path, port), watching(port) as next_on, Hub() as hub:
        with Outputs(tmp_path, hub=hub, mqtt=url):
            hub.record(record(0, face(5), face(6)))
            hub.report()
            assert events_on(next_on, 2) == [("entered", 5), ("entered", 6)]
        hub.play(record(n, face(6)) for n in range(1, 15))
        with Outputs(tmp_path, hub=hub, mqtt=url):
            hub.report()
            assert events_on(next_on, 1) == [("left", 5)]
            hub.end()
            assert events_on(next_on, 1) == [("left", 6)]


def test_after_a_silent_link_nothing_stale_comes_and_the_retained_status_is_true(tmp_path, port):
    with (
        broker(tmp_path, port),
        watching(port) as next_on,
        Relay(port) as relay,
        Outputs(tmp_path, mqtt=f"mqtt://127.0.0.1:{relay.port}") as outputs,
    ):
        outputs.hub.record(record(0, face(1)))
        outputs.hub.report()
        assert events_on(next_on, 1) == [("entered", 1)]
        relay.freeze()
        outputs.hub.play(record(n, face(2 if n < 5 else 3)) for n in range(1, 20))
        assert events_on(next_on, 2) == [("left", 1), ("entered", 3)]
        relay.thaw()
        outputs.hub.record(record(20, face(3, "sad")))
        assert events_on(next_on, 1) == [("changed", 3)]
        with watching(port) as fresh:
            assert fresh("fexpr/status").payload == b"online"


def test_the_late_will_of_an_earlier_service_is_put_right(tmp_path, port):
    homes, url = [tmp_path / "old", tmp_path / "new"], f"mqtt://127.0.0.1:{port}"
    with (
        broker(tmp_path, port),
        watching(port) as next_on,
        Outputs(homes[0], mqtt=url) as old,
        Outputs(homes[1], mqtt=url),
    ):
        assert [next_on("fexpr/status").payload for _ in range(2)] == [b"online"] * 2
        old.process.kill()
        assert [next_on("fexpr/status").payload for _ in range(2)] == [b"offline", b"online"]


def test_passwords_work_as_typed_and_are_never_shown(tmp_path, port):
    passwords = tmp_path / "passwords"
    subprocess.run(["mosquitto_passwd", "-c", "-b", passwords, "me", "se#cr/et"], check=True)
    with broker(tmp_path, port, f"password_file {passwords}"):
        with Outputs(tmp_path, mqtt=f"mqtt://me:se#cr/et@127.0.0.1:{port}") as right:
            wait_for(lambda: f"connected to mqtt://127.0.0.1:{port}" in right.log)
        wrong = Outputs(tmp_path, mqtt=f"mqtt://me:se#cr/it@127.0.0.1:{port}")
        assert wrong.finish() == 1
    assert "refused the login" in wrong.log
    assert "cr/" not in right.log + wrong.log


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
def test_tls_needs_a_trusted_certificate(tmp_path, port):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    url = f"mqtts://127.0.0.1:{port}"
    with broker(tmp_path, port, f"allow_anonymous true\ncertfile {certificate}\nkeyfile {key}"):
        with Outputs(tmp_path, mqtt=url) as outputs:
            wait_for(lambda: "not trusted" in outputs.log)
        with Outputs(tmp_path, mqtt=url, env={"SSL_CERT_FILE": str(certificate)}) as outputs:
            wait_for(lambda: f"connected to {url}" in outputs.log)


def test_a_missing_extra_names_its_install_command(tmp_path, port):
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.modules['paho.mqtt.client'] = None")
    outputs = Outputs(tmp_path, mqtt=f"mqtt://127.0.0.1:{port}", env={"PYTHONPATH": str(tmp_path)})
    assert outputs.finish() == 2
    assert 'pip install ".[mqtt]"' in outputs.log
