import contextlib
import json
import socket
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

import psutil
import pytest
from live_service import free_port, wait_for
from output_rig import Outputs, face, get, record, status
from prometheus_client.parser import text_string_to_metric_families

from fexpr_stream.settings.outputs import DEFAULT_PREVIEW_PORT, OutputSettings

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs file modes and a shell")


def test_status_is_503_until_every_source_is_live_and_when_reports_stop(tmp_path):
    def answer(problems, report=None):
        def matches():
            if report:
                outputs.hub.status(report)
            code, _, text = get(outputs.port, "/status")
            return json.loads(text)["problems"] == problems and (code, json.loads(text)["healthy"])

        return wait_for(matches)

    with Outputs(tmp_path) as outputs:
        assert answer(["the service is starting"]) == (503, False)
        mixed = status({"a": "live", "b": "down", "c": "opening"})
        assert answer(["b is down", "c is opening"], mixed) == (503, False)
        assert answer(["no worker is running"], status({"a": "live"}, workers=0, fps=0.0)) == (503, False)
        assert answer([], status({"a": "live", "b": "ended"})) == (200, True)
        assert answer(["the service has stopped reporting"]) == (503, False)


def test_prometheus_reads_the_metrics_whatever_the_source_is_called(tmp_path):
    name = 'a "b"\\\n{c}'
    with Outputs(tmp_path) as outputs:
        outputs.hub.record(record(0, face(), source=name))

        def when_healthy():
            outputs.hub.status(status({name: "live"}))
            return "\nfexpr_healthy 1" in (text := get(outputs.port, "/metrics")[2]) and text

        text = wait_for(when_healthy)
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    values = {(sample.name, *sample.labels.values()): sample.value for sample in samples}
    assert values["fexpr_dropped_frames_total", name] == 7
    assert values["fexpr_delay_seconds", name] == 0.0015
    assert values["fexpr_events_total", name, "entered"] == values["fexpr_model_info", "test@0123abcd"] == 1
    manual = (Path(__file__).parents[3] / "docs/integrations.md").read_text()
    assert [sample.name for sample in samples if f"`{sample.name}`" not in manual] == []


def test_the_health_address_serves_two_paths_under_any_name(tmp_path):
    port = free_port()
    with Outputs(tmp_path, health=f"127.0.0.1:{port}"):
        codes = [get(port, path, Host="box.example")[0] for path in ("/status", "/metrics", "/", "/ws", "/pictures")]
    assert codes == [503, 200, 404, 404, 404]


def test_no_preview_turns_off_the_page_and_pictures_only(tmp_path):
    with Outputs(tmp_path, preview=False) as outputs:
        codes = [get(outputs.port, path)[0] for path in ("/", "/index.html", "/pictures", "/metrics", "/status")]
        listening = [one.laddr.ip for one in psutil.Process(outputs.process.pid).net_connections() if not one.raddr]
    assert codes == [404, 404, 404, 200, 503]
    assert listening == ["127.0.0.1"]
    assert list(tmp_path.rglob("preview-token")) == []


def test_a_busy_default_port_gives_way_to_another(tmp_path):
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):  # Busy already.
            stack.enter_context(socket.create_server(("127.0.0.1", DEFAULT_PREVIEW_PORT)))
        outputs = stack.enter_context(Outputs(tmp_path, preview_port=None))
        assert f"port 5557 is busy, so the web port is {outputs.port}" in outputs.log
        assert get(outputs.port, "/")[0] == 200


def test_a_busy_chosen_port_is_an_error(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        outputs = Outputs(tmp_path, preview_port=port)
        assert outputs.finish() == 1
    assert f"port {port} on 127.0.0.1 is in use" in outputs.log
    assert outputs.log.count("\n") == 1


@posix_only
def test_the_token_is_private_lasts_and_reaches_no_log(tmp_path):
    with Outputs(tmp_path) as outputs:
        token, path = outputs.token, next(tmp_path.rglob("preview-token"))
        assert path.stat().st_mode & 0o777 == 0o600
        assert token not in outputs.log + get(outputs.port, "/")[2]
        assert str(path) in outputs.log
    with Outputs(tmp_path, terminal=True) as outputs:
        assert f"{outputs.url}#token={token}" in outputs.log
    path.chmod(0o644)
    with Outputs(tmp_path) as outputs:
        assert outputs.token != token
        assert path.stat().st_mode & 0o777 == 0o600


def test_the_service_runs_on_where_no_token_can_be_kept(tmp_path):
    (tmp_path / ".config").touch()
    (tmp_path / "Library").touch()
    with Outputs(tmp_path, env={"APPDATA": str(tmp_path / ".config")}) as outputs:
        assert "with no pictures: cannot write" in outputs.log
        assert get(outputs.port, "/")[0] == 200


@posix_only
def test_the_browser_is_opened_without_the_token_on_its_command_line(tmp_path):
    browser, arguments = tmp_path / "browser", tmp_path / "arguments"
    browser.write_text(f'#!/bin/sh\necho "$@" >> "{arguments}"\n')
    browser.chmod(0o755)
    desktop = {"DISPLAY": ":99", "BROWSER": str(browser)}
    with Outputs(tmp_path, terminal=False, env=desktop):
        assert list(tmp_path.glob("*.html")) == []
    with Outputs(tmp_path, terminal=True, env=desktop) as outputs:
        (opened,) = wait_for(lambda: arguments.exists() and arguments.read_text().splitlines())
        launcher = Path(unquote(urlsplit(opened).path))
        assert outputs.token not in opened
        assert f"url={outputs.url}#token={outputs.token}" in launcher.read_text()
        assert launcher.stat().st_mode & 0o777 == 0o600
        outputs.hub.end()
        assert outputs.finish() == 0
    assert not launcher.exists()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"osc": "9000"}, "HOST:PORT"),
        ({"osc": "host:70000"}, "HOST:PORT"),
        ({"osc": "a..b:1"}, "HOST:PORT"),
        ({"health": "http://host:1"}, "HOST:PORT"),
        ({"osc_slots": 0}, "from 1 to 64"),
        ({"preview_port": -1}, "from 0 to 65535"),
        ({"allow_origin": ("example.org",)}, "such as https://"),
        ({"allow_origin": ("null",)}, "one site"),
        ({"allow_origin": ("https://*.example.org",)}, "one site"),
        ({"home_assistant": True}, "add --mqtt"),
        ({"mqtt_rate": float("nan")}, "from 0 to 10"),
        ({"mqtt": "me:hunter2@host"}, "mqtt"),
        ({"mqtt": "mqtt://me:hunter2@host:port"}, "mqtt"),
        ({"mqtt": "mqtt://me:hunter2@host/a/#"}, "must not contain"),
    ],
)
def test_bad_settings_name_their_cause(settings, cause):
    with pytest.raises(ValueError, match=cause) as refusal:
        OutputSettings(**settings)
    assert "hunter2" not in str(refusal.value)
