import contextlib
import getpass
import json
import os
import queue
import shutil
import socket
import subprocess

import pytest
from live_service import PATIENCE_S, free_port, wait_for
from output_rig import Outputs, face, record, running, status

paho = pytest.importorskip("paho.mqtt.client")
MOSQUITTO = shutil.which("mosquitto", path=os.pathsep.join([os.environ["PATH"], "/usr/sbin"]))
pytestmark = pytest.mark.skipif(MOSQUITTO is None, reason="mosquitto is not installed")


@contextlib.contextmanager
def broker(folder, port, rules="allow_anonymous true"):
    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    settings = folder / "mosquitto.conf"
    settings.write_text(f"user {getpass.getuser()}\nlog_dest none\nlistener {port} 127.0.0.1\n{rules}\n")
    with running(MOSQUITTO, "-c", settings):
        wait_for(listens)
        yield


@contextlib.contextmanager
def watching(port):
    """Yields a function that returns the next message on a topic."""
    inboxes = {}
    client = paho.Client(paho.CallbackAPIVersion.VERSION2)
    client.on_message = lambda _, __, message: inboxes.setdefault(message.topic, queue.Queue()).put(message)
    client.connect("127.0.0.1", port)
    client.subscribe("#", qos=1)
    client.loop_start()
    yield lambda topic: inboxes.setdefault(topic, queue.Queue()).get(timeout=PATIENCE_S)
    client.disconnect()
    client.loop_stop()


@pytest.fixture
def port():
    return free_port()


def test_events_retained_state_and_goodbye(tmp_path, port):
    with broker(tmp_path, port), Outputs(tmp_path, mqtt=f"mqtt://127.0.0.1:{port}/home/faces") as outputs:
        topic = "home/faces/door%20%231"
        with watching(port) as next_on:
            assert next_on("home/faces/status").payload == b"online"
            outputs.hub.record(record(0, face(4, "sad"), face(5), source="door #1"))
            assert json.loads(next_on(f"{topic}/event").payload)["type"] == "entered"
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
