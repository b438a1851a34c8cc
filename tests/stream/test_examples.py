"""Runs each program in examples/ against a replay."""

import functools
import http.server
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from browser import chromium
from live_service import PATIENCE_S, Service
from output_rig import face, record, running, web_port, write_recording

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


@pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")
def test_node(service):
    command = ["node", "--experimental-websocket", EXAMPLES / "subscriber.mjs", f"ws://127.0.0.1:{service.port}/ws"]
    prints_then_ends(service, "cam frame 1: face 5 sad", *command)


def test_web_page(service):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=EXAMPLES)
    with chromium() as browser, http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page = browser.new_page()
        page.goto(f"http://localhost:{server.server_port}/subscriber.html?port={service.port}")
        page.wait_for_function("document.body.innerText === 'happy, sad'")
        server.shutdown()
