"""The root command, as a newcomer meets it."""

import contextlib
import os
import pty
import re
import select
import shlex
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from live_service import COMMAND, Command, Service, free_port, wait_for

from fexpr_stream.cli import root
from fexpr_stream.errors import UserError, require_extra

PROJECT = Path(__file__).parents[2]


def run(*arguments):
    return subprocess.run([*COMMAND, *arguments], capture_output=True, text=True, timeout=60)


def test_the_demo_gives_two_tracked_faces_and_a_status():
    with Service("--demo") as service:
        status = service.receive("status", lambda status: status["sources"].get("demo", {}).get("frames", 0) > 30)
        service.says("fps | delay")
        assert service.stop() == 0
        assert service.stdout() == ""
    for record in service.all():
        left, right = sorted(record["faces"], key=lambda face: face["box"])
        assert left["box"][0] + left["box"][2] < 320 < right["box"][0]
        assert {left["track"], right["track"]} == {1, 2}
        assert left["expression"] == "happy"
    assert status["model"] == record["model"]
    assert status["sources"]["demo"].items() >= {"state": "live", "faces": 2}.items()


def test_a_terminal_gets_a_status_line_that_is_rewritten_in_place(tmp_path):
    ours, theirs = pty.openpty()
    arguments = ["--demo", "--no-preview", "--preview-port", "0", "--publish", f"tcp://127.0.0.1:{free_port()}"]
    process = subprocess.Popen([*COMMAND, *arguments], stderr=theirs, env={**os.environ, "XDG_CONFIG_HOME": tmp_path})
    screen = bytearray()

    def has_two_status_lines():
        screen.extend(os.read(ours, 4096) if select.select([ours], [], [], 0)[0] else b"")
        return re.search(rb"\r\x1b\[Kdemo live[^\n]*faces 2[^\n]*\r\x1b\[Kdemo live", screen)

    try:
        wait_for(has_two_status_lines)
    finally:
        process.terminate()
        process.wait()
        os.close(ours)
        os.close(theirs)


def test_a_busy_port_is_one_line():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        address = f"tcp://127.0.0.1:{holder.getsockname()[1]}"
        with Command("--demo", "--publish", address) as command:
            assert command.wait() == 1
            [line] = command.stderr().splitlines()
    assert f"{address} is in use" in line


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--demo --publish tcp://0.0.0.0:5556", "--publish-unencrypted"),
        ("capture --demo --listen tcp://127.0.0.1:5560", "needs --keys"),
        ("--demo --keys absent.key_secret", "not a key file"),
        ("--demo --config absent.toml", "cannot read absent.toml"),
        ("--demo --worker 2", "--workers"),
        ("--model dtc batch", "after the command"),
        ("rtsp://admin:secret@127.0.0.1/live", "--source FILE_OR_URL"),
    ],
)
def test_bad_usage_is_one_line_and_status_2(arguments, cause):
    result = run(*arguments.split())
    [line] = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in line
    assert "secret@" not in line


def test_help_lists_every_command():
    text = run("--help").stdout
    assert all(f"\n  {name} " in text for name in ("batch", "listen", "replay", "capture", "worker", "hub", "keygen"))


def test_the_supervisor_and_hub_load_no_heavy_library():
    program = (
        "import sys, fexpr_stream.cli, fexpr_stream.cli.roles, fexpr_stream.live.hub.hub;"
        "print(*{'numpy', 'cv2', 'av', 'onnxruntime', 'aiohttp'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == ""


def test_a_missing_extra_names_its_install_command():
    with pytest.raises(UserError, match=r'pip install "\.\[mqtt\]"'):
        require_extra("no_such_module", "mqtt")


def test_every_command_in_the_manual_and_the_unit_file_parses():
    text = (PROJECT / "docs/live.md").read_text() + (PROJECT / "examples/fexpr-stream.service").read_text()
    lines = re.findall(r"(?m)^(?:ExecStart=\S+/)?fexpr-stream (.*)$", text.replace("\\\n", " "))
    assert len(lines) > 8
    for line in lines:
        words = shlex.split(line, comments=True)
        with root.make_context("fexpr-stream", []) as context:
            command = root if words[0].startswith("-") else root.get_command(context, words.pop(0))
            with contextlib.closing(command.make_context("fexpr-stream", words)) as parsed:
                assert parsed.params


def test_the_manuals_sender_works():
    [program] = re.findall(r"```python\n(.*?)```", (PROJECT / "docs/live.md").read_text(), re.DOTALL)
    with Service() as service:
        service.says("waiting for frames from a FrameSender")
        subprocess.run([sys.executable, "-c", program], env=service.env, check=True)
        assert service.receive()["source"] == "game"
