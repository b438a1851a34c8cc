"""Network streams, from real servers on loopback."""

import shutil

import pytest
from live_service import Service, free_port, stand_ins, wait_for
from live_streams import FPS, HttpCamera, Relay, Server, rtsp_camera, rtsp_server

PASSWORD = "hun#ter/2@x"


@pytest.mark.skipif(not shutil.which("mediamtx"), reason="needs mediamtx")
def test_an_rtsp_camera_behind_a_password_is_read_and_retried(tmp_path):
    with rtsp_server(tmp_path, "viewer", PASSWORD) as port:
        (tmp_path / "service.toml").write_text(
            f'[[source]]\nname = "door"\nurl = "rtsp://viewer:${{DOOR}}@127.0.0.1:{port}/door"\n'
            f'[[source]]\nname = "typed"\nurl = "rtsp://viewer:{PASSWORD}@127.0.0.1:{port}/door"\n'
            f'[[source]]\nname = "wrong"\nurl = "rtsp://viewer:hunted@127.0.0.1:{port}/door"\n'
        )
        with Service("--config", tmp_path / "service.toml", env={"DOOR": PASSWORD}) as service:
            service.state("door", "down")
            with rtsp_camera(port):
                first = service.receive("faces/door/", lambda record: len(record["faces"]) == 2)
                service.receive("faces/typed/")
            service.state("door", "down")
            with rtsp_camera(port):
                assert service.fresh("faces/door/")["run"] != first["run"]
            assert "401" in service.state("wrong", "down")["detail"]
            assert "hun" not in service.stderr() + repr(service.seen)


def test_no_password_is_shown_or_stored(tmp_path):
    host = f"127.0.0.1:{free_port()}"
    urls = [
        f"rtsp://admin:se#cr/et@{host}/live",
        f"http://{host}/video?user=admin&password=secret",
        f"door=rtsp://{host}/user=admin_password=secret_channel=1",
    ]
    with Service(*(word for url in urls for word in ("--source", url)), "--jsonl", tmp_path / "out.jsonl") as service:
        for name in ("stream0", "stream1", "door"):
            service.state(name, "down")
            service.says(f"{name}: ")
        service.child("outputs")
        assert f"rtsp://{host}" in service.stderr()
        files = [path.read_bytes() for path in service.folder.rglob("*") if path.is_file() and path.suffix != ".fexpr"]
        everything = repr([files, service.seen, [child.cmdline() for child in service.children()]])
    assert not any(part in everything for part in ("secret", "se#cr", "cr/et", "admin"))


def test_silent_servers_are_retried_and_disturb_no_other_source():
    with Server() as mute, HttpCamera() as camera, Relay(camera.port) as relay:
        sources = [f"mute=rtsp://127.0.0.1:{mute.port}/x", f"relayed=http://127.0.0.1:{relay.port}/video"]
        with Service("--source", sources[0], "--source", sources[1], "--demo", "--fps", 5) as service:
            first = service.receive("faces/relayed/")
            relay.go_silent()
            service.says("mute: still waiting")
            service.receive("faces/relayed/", lambda record: record["run"] != first["run"])
            wait_for(lambda: mute.n_clients >= 2)
            assert service.state("mute", "down")["detail"] == "timed out"
    demo = service.all("faces/demo/")
    assert len({record["run"] for record in demo}) == 1
    assert len(demo) > 0.8 * 5 * (demo[-1]["time"] - demo[0]["time"])


def test_a_decoder_that_falls_behind_catches_up_and_says_so():
    with HttpCamera() as h264, HttpCamera(motion_jpeg=True) as jpeg:
        sources = ["--source", f"h264={h264.url}", "--source", f"jpeg={jpeg.url}"]
        with Service(*sources, env=stand_ins(decode_s=0.15)) as service:
            for name in ("h264", "jpeg"):
                first = service.receive(f"faces/{name}/")
                service.says(f"{name}: decoding fell behind")
                # Decoding every frame would cover under 7 a second.
                service.receive(
                    f"faces/{name}/",
                    lambda record, first=first: (
                        record["frame"] - first["frame"]
                        > 0.7 * FPS * (record["captured_at"] - first["captured_at"])
                        > 0
                    ),
                )


def test_a_camera_with_a_slow_clock_is_not_taken_for_a_slow_decoder():
    with HttpCamera(clock_rate=0.6) as camera, Service("--source", camera.url) as service:
        first = service.receive()
        service.receive(where=lambda record: record["captured_at"] > first["captured_at"] + 3)
        assert "fell behind" not in service.stderr()
