"""Holds the real service's messages against docs/protocol.md, and runs the code that the docs show."""

import json
import re
import socket
from pathlib import Path

import cv2
import pytest
from browser import chromium
from live_service import PATIENCE_S, Command, Service
from output_rig import web_port
from pythonosc.osc_packet import OscPacket

from fexpr_stream.sources.demo import portraits

DOCS = Path(__file__).parents[2] / "docs"
SECTIONS = dict(re.findall(r"^#+ ([^\n]+)\n(.*?)(?=^#+ |\Z)", (DOCS / "protocol.md").read_text(), re.M | re.S))
SIMPLE_TYPES = {"integer": int, "number": int | float, "string": str, "boolean": bool, "null": type(None)}


def has_type(value, name):
    if name == "start":
        name = "Gesture" if "start" in value else "Event"
    if " or " in name:
        return any(has_type(value, one) for one in name.split(" or "))
    if name.startswith('`"'):
        return value == name.strip('`"')
    if match := re.fullmatch(r"(list of|map of|\d ×) (.*)", name):  # noqa: RUF001
        shape, inner = match.groups()
        if not isinstance(value, dict if shape == "map of" else list) or shape[0] not in f"lm{len(value)}":
            return False
        return all(has_type(item, inner) for item in (value.values() if shape == "map of" else value))
    if name in SECTIONS:
        assert_documented(value, name)
        return True
    return isinstance(value, SIMPLE_TYPES[name])


def assert_documented(message, section):
    types = dict(re.findall(r"^\| `(\w+)` \| (.+?) \|", SECTIONS[section], re.M))
    assert message.keys() == types.keys()
    for key, value in message.items():
        assert has_type(value, types[key]), f"{section}.{key} is {value!r}, not {types[key]}"


@pytest.mark.parametrize("section", ["Record", "Event", "Gesture", "Present", "Status", "End"])
def test_the_examples_in_the_docs_fit_their_tables(section):
    assert_documented(json.loads(re.search(r"```json\n(.*?)```", SECTIONS[section], re.S)[1]), section)


def test_real_detections_reach_every_output_as_documented_and_pixels_only_the_page():
    with socket.socket(type=socket.SOCK_DGRAM) as udp, chromium() as browser:
        udp.bind(("127.0.0.1", 0))
        udp.settimeout(PATIENCE_S)
        with Service("--demo", "--osc", f"127.0.0.1:{udp.getsockname()[1]}") as service:
            page, frames = browser.new_page(), []
            page.on("websocket", lambda ws: ws.on("framereceived", lambda frame: frames.append((ws.url, frame))))
            port = web_port(service.stderr)
            page.goto(f"http://127.0.0.1:{port}/#token={next(service.folder.rglob('preview-token')).read_text()}")
            opaque = (
                "document.querySelector('.stage canvas')?.getContext('2d').getImageData(2, 2, 1, 1).data[3] === 255"
            )
            page.wait_for_function(f"() => {opaque} && document.querySelectorAll('.face').length === 2")
            while all(one.message.address != "/fexpr/demo/face/2/pose" for one in OscPacket(udp.recv(9000)).messages):
                pass
            service.receive("status")
            service.stop()
            service.until_end()
            page.wait_for_selector("#connection[data-state=ended]")

    sections = {
        "faces/demo/": "Record",
        "events/demo/": "Event",
        "present/": "Present",
        "status/": "Status",
        "end/": "End",
    }
    assert {topic for topic, _ in service.seen} - {"end/demo/", "gestures/demo/"} == sections.keys()
    for topic, message in service.seen:
        assert_documented(message, sections.get(topic, "Gesture" if "start" in message else "End"))
    as_json = [json.loads(frame) for url, frame in frames if "/ws" in url]
    assert any(message.get("faces") for message in as_json)
    assert all(message in service.all("") for message in as_json)


def test_a_live_recording_replays_as_it_was(tmp_path):
    with Service("--demo", "--jsonl", tmp_path / "r.jsonl") as live:
        live.receive("events")
        live.take(5)
        live.stop()
        live.until_end()
    with Service("replay", tmp_path / "r.jsonl", "--speed", 10) as again:
        again.until_end()
    assert again.all()[-5:] == live.all()[-5:]
    assert again.all("events")[-2:] == live.all("events")[-2:]


def test_what_batch_writes_replays(tmp_path):
    cv2.imwrite(str(tmp_path / "portrait.png"), portraits()[0])
    flags = ["--out", tmp_path / "out", "--format", "jsonl", "--region", "all=0,0,100%,100%"]
    with Command("batch", tmp_path / "portrait.png", *flags) as batch:
        assert batch.wait() == 0
    with Service("replay", tmp_path / "out/portrait.png.jsonl") as service:
        service.until_end()
    (record,) = service.all()
    [face] = record["faces"]
    assert_documented({"region": face.pop("region")}, "Region")
    assert_documented(record, "Record")
    assert face["track"] == 1
