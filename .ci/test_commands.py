"""The commands from end to end, in a form that runs on every system. It tests whichever package is installed."""

import asyncio
import csv
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import aiohttp
import cv2
import pytest
from batch_rig import batch, write_faces, write_still
from live_service import COMMAND, PATIENCE_S, WINDOWS, Command, Service, is_alive, wait_for

from fexpr_core import Model
from fexpr_stream import subscribe
from fexpr_stream.sources.demo import demo_frame

SMALL = ("--size", "480x360", "--fps", 3)
NON_LATIN = "結果"


def has_faces(record):
    return len(record["faces"]) == 2


def press_ctrl_c(process):
    """It reaches every process of the terminal. On Windows, only a process on the same console can press it."""
    if WINDOWS:
        program = (
            "import ctypes; kernel = ctypes.windll.kernel32; kernel.FreeConsole();"
            f"assert kernel.AttachConsole({process.pid}); kernel.SetConsoleCtrlHandler(None, True);"
            "assert kernel.GenerateConsoleCtrlEvent(0, 0)"
        )
        subprocess.run([sys.executable, "-c", program], check=True)
    else:
        os.killpg(process.pid, signal.SIGINT)


async def preview_picture(port, token):
    async with aiohttp.ClientSession(f"http://127.0.0.1:{port}") as session:
        assert "<html" in await (await session.get("/")).text()
        async with session.ws_connect("/ws") as results:
            assert json.loads((await results.receive()).data)
        async with session.ws_connect("/pictures") as pictures:
            await pictures.send_str(token)
            await pictures.send_str("demo")
            return await anext(message.data async for message in pictures if message.type == aiohttp.WSMsgType.BINARY)


def test_the_demo_is_heard_shown_reloaded_mended_and_stopped(tmp_path):
    model, recording = tmp_path / "model.fexpr", tmp_path / f"{NON_LATIN}.jsonl"
    shutil.copy(Model.locate("default"), model)
    home = {name: str(tmp_path) for name in ("APPDATA", "HOME", "XDG_CONFIG_HOME")}
    with Service("--demo", *SMALL, "--model", model, "--jsonl", recording, env=home) as service:
        service.receive(where=has_faces)
        assert next(iter(subscribe(service.address))).source == "demo"

        port = wait_for(lambda: re.search(r"preview: http://127.0.0.1:(\d+)/", service.stderr()))[1]
        token = next(tmp_path.rglob("preview-token")).read_text().strip()
        assert b"\xff\xd8\xff" in asyncio.run(asyncio.wait_for(preview_picture(port, token), PATIENCE_S))

        shutil.copy(Model.locate("dtc"), tmp_path / "draft").replace(model)
        service.receive(where=lambda record: record["model"].startswith("dtc@"))

        for role, name in (("worker", "worker1"), ("capture", "capture")):
            service.child(role).kill()
            service.says(f"{name} died")
            service.fresh()

        roles = service.children()
        press_ctrl_c(service.process)
        assert service.wait() == 0
        service.until_end()
        wait_for(lambda: not any(map(is_alive, roles)))
        assert "Traceback" not in service.stderr()
        assert not list(service.folder.glob("fexpr-stream-*"))
    assert any(has_faces(json.loads(line)) for line in recording.read_bytes().splitlines())


def test_the_roles_end_when_the_command_is_killed():
    with Service("--demo", *SMALL, "--no-preview") as service:
        service.receive()
        roles = service.children()
        assert len(roles) >= 3
        service.process.kill()
        wait_for(lambda: not any(map(is_alive, roles)))


def test_frames_are_read_from_standard_input():
    """Bare JPEGs, as rpicam-vid writes them."""
    with Service("--source", "-", "--no-preview", stdin=subprocess.PIPE) as service:

        def is_analysed():
            service.process.stdin.write(cv2.imencode(".jpg", demo_frame(0, (480, 360)))[1].tobytes())
            service.process.stdin.flush()
            service.drain()
            return any(map(has_faces, service.all()))

        wait_for(is_analysed)
        service.process.stdin.close()
        assert service.wait() == 0


def test_a_reader_that_leaves_ends_the_command_quietly():
    with Service("--demo", *SMALL, "--no-preview", "--jsonl", "-", stdout=subprocess.PIPE) as service:
        with Command("listen", service.address, stdout=subprocess.PIPE) as listener:
            assert listener.process.stdout.readline()
            listener.process.stdout.close()
            listener.wait()
            assert "Error" not in listener.stderr()
        assert service.process.stdout.readline()
        service.process.stdout.close()
        assert service.wait() == 0


def test_cameras_are_listed_or_their_absence_is_explained():
    done = subprocess.run([*COMMAND, "cameras"], capture_output=True, text=True)
    assert done.stdout[:1].isdigit() or "no camera was found" in done.stderr


@pytest.mark.skipif(sys.platform == "darwin", reason="it would wait for the permission dialog")
def test_a_missing_camera_is_one_line():
    with Service("--camera", 99, "--no-preview") as service:
        assert service.wait() == 1
        assert "camera 99 did not open" in service.stderr().splitlines()[-1]


def test_batch_resumes_and_names_a_table_that_is_held_open(tmp_path):
    inputs, out = tmp_path / "in", tmp_path / NON_LATIN
    write_faces(inputs / "day 1" / f"{NON_LATIN}.mp4", 4)
    command, legacy = (inputs, "--out", out, "--report", "--annotate"), {"PYTHONIOENCODING": "ascii"}
    batch(*command, env=legacy)
    table = out / "day 1" / f"{NON_LATIN}.mp4.csv"
    written = table.stat().st_mtime_ns
    assert "happy" in table.read_text("utf-8")

    write_still(inputs / "later.png")
    batch(*command, env=legacy)
    assert table.stat().st_mtime_ns == written
    with (out / "summary.csv").open(encoding="utf-8-sig") as summary:
        assert {Path(row["source"]).name for row in csv.DictReader(summary)} == {f"{NON_LATIN}.mp4", "later.png"}
        if WINDOWS:
            write_still(inputs / "last.png")
            assert "summary.csv" in batch(*command, env=legacy, status=1)
