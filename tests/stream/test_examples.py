"""Runs each program in examples/, and the Python in docs/integrations.md, against a replay."""

import functools
import http.server
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import made_up_records as made_up
import pytest
from browser import chromium
from live_service import PATIENCE_S, Service
from output_rig import face, record, running, web_port, write_recording

from fexpr_stream.protocol.records import DEFAULT_ADDRESS

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def service(tmp_path):
    recording = write_recording(tmp_path / "r.jsonl", [record(n, face(4), face(5, "sad")) for n in range(3)])
    with Service("replay", recording, "--loop") as service:
        service.port = web_port(service.stderr)
        yield service


def prints_then_ends(service, line, *command):
    with running(*command, stdout=subprocess.PIPE) as example:
        assert f"{line}\n" in example.stdout
        service.stop()
        example.communicate(timeout=PATIENCE_S)
        assert example.returncode == 0


def test_plain_python(service):
    prints_then_ends(service, "cam frame 1: face 5 sad", sys.executable, EXAMPLES / "subscriber.py", service.address)


def test_python_with_subscribe(service):
    prints_then_ends(service, "cam: face 4 entered (happy)", sys.executable, EXAMPLES / "events.py", service.address)


def test_the_python_in_the_docs(tmp_path):
    programs = re.findall(r"```python\n(.*?)```", (EXAMPLES.parent / "docs/integrations.md").read_text("utf-8"), re.S)
    assert len(programs) == 4
    recording = write_recording(tmp_path / "r.jsonl", [record(n, face(), source="demo") for n in range(3)])
    with Service("replay", recording, "--loop") as service:
        for program in programs:
            code = program.replace(DEFAULT_ADDRESS, service.address)
            with running(sys.executable, "-u", "-c", code, stdout=subprocess.PIPE) as example:
                assert ("demo" if DEFAULT_ADDRESS in program else "1 entered") in example.stdout.readline()


@pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")
def test_node(service):
    command = ["node", "--experimental-websocket", EXAMPLES / "subscriber.mjs", f"ws://127.0.0.1:{service.port}/ws"]
    prints_then_ends(service, "cam frame 1: face 5 sad", *command)


@pytest.fixture(scope="module")
def visit():
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=EXAMPLES)
    with chromium() as browser, http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()

        def visit(name, service):
            page = browser.new_page()
            page.goto(f"http://localhost:{server.server_port}/{name}?port={web_port(service.stderr)}")
            return page

        yield visit
        server.shutdown()


def test_web_page(service, visit):
    page = visit("subscriber.html", service)
    page.wait_for_function("document.body.innerText === 'cam: happy, sad'")
    service.stop()
    page.wait_for_function("document.body.innerText.startsWith('Waiting')")


@pytest.fixture
def gesturing(tmp_path):
    def face_at(time_s):
        signals = {"smile": 0.9 * made_up.during(time_s, (3, 5)), "eyes_closed": made_up.during(time_s, (2, 2.15))}
        return made_up.face(
            pitch=-14 * made_up.waves(time_s, 6, 2), yaw=45 * made_up.during(time_s, (9, 11)), **signals
        )

    recording = write_recording(tmp_path / "r.jsonl", made_up.records(face_at, 13, source="cam"))
    with Service("replay", recording, "--loop", "--speed", 10) as service:
        yield service


def test_gestures_in_asyncio(gesturing):
    with running(sys.executable, EXAMPLES / "gestures.py", gesturing.address, stdout=subprocess.PIPE) as example:
        for reaction in ("Blink", "Nice to see you too", "I take that as a yes", "Pausing until you look back"):
            assert f"cam, face 1: {reaction}\n" in example.stdout
        gesturing.stop()
        assert example.wait(PATIENCE_S) == 0


def test_gestures_in_a_web_page(gesturing, visit):
    page = visit("gestures.html", gesturing)
    for sign in ("querySelector('svg.smiling')", "querySelector('svg.away')"):
        page.wait_for_function(f"document.{sign}")
    for part in ("svg", ".eyes"):
        page.wait_for_function(
            f"document.querySelector('{part}')?.getAnimations().some((one) => !one.transitionProperty)"
        )
    gesturing.stop()
    page.wait_for_function("!document.querySelector('svg')")
