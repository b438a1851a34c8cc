"""Network streams, from real servers on loopback."""

import shutil
import threading

import cv2
import pytest
from live_service import Service, free_port, stand_ins, wait_for
from live_streams import FPS, HttpCamera, Relay, Server, rtsp_camera, rtsp_server, write_certificate

from fexpr_stream.media import MediaError
from fexpr_stream.settings.live import FrameSettings
from fexpr_stream.sources import video
from fexpr_stream.sources.demo import demo_frame
from fexpr_stream.sources.frames import SourceError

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


def test_a_decoder_that_falls_behind_catches_up_and_says_so():
    with HttpCamera() as h264, HttpCamera(motion_jpeg=True) as jpeg:
        sources = ["--source", f"h264={h264.url}", "--source", f"jpeg={jpeg.url}"]
        with Service(*sources, env=stand_ins(decode_s=0.15)) as service:
            for name in ("h264", "jpeg"):
                service.says(f"{name}: decoding fell behind")
                skipped_from = service.fresh(f"faces/{name}/")["frame"]
                service.receive(f"faces/{name}/", lambda record, frame=skipped_from: record["frame"] > frame + FPS)
                service.receive("status", lambda status, name=name: status["sources"][name]["dropped"] > FPS)


def test_a_camera_with_a_slow_clock_is_not_taken_for_a_slow_decoder():
    with HttpCamera(clock_rate=0.6) as camera, Service("--source", camera.url) as service:
        first = service.receive()
        service.receive(where=lambda record: record["frame"] > first["frame"] + 2 * FPS)
        assert "fell behind" not in service.stderr()


def test_each_try_that_times_out_doubles_the_limits(monkeypatch):
    limits = []

    def open_stream(_, network, *__):
        limits.append(network.timeout_s)
        raise MediaError("timed out")

    monkeypatch.setattr(video, "open_stream", open_stream)
    for n_failures in range(5):
        with pytest.raises(SourceError):
            next(video.video_frames("slow", "rtsp://camera.test", FrameSettings(), threading.Event(), n_failures))
    assert limits == [(10, 5), (20, 10), (40, 20), (80, 40), (80, 40)]


def test_an_address_that_gives_one_jpeg_is_one_run():
    class Snapshots(Server):
        def serve(self, connection):
            connection.recv(4096)
            connection.sendall(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(jpeg), jpeg))

    jpeg = cv2.imencode(".jpg", demo_frame(0))[1].tobytes()
    with Snapshots() as camera, Service("--source", f"http://127.0.0.1:{camera.port}/snapshot.cgi") as service:
        records = service.take(8)
    assert {(record["run"], len(record["faces"])) for record in records} == {(records[0]["run"], 2)}


@pytest.mark.skipif(not shutil.which("mediamtx"), reason="needs mediamtx")
def test_rtsp_over_tls_needs_the_cameras_certificate(tmp_path):
    certificate, secure_port = write_certificate(tmp_path, "camera"), free_port()
    tls = {"rtspEncryption": "optional", "rtspsAddress": f"127.0.0.1:{secure_port}"}
    tls |= {"rtspServerCert": "camera.pem", "rtspServerKey": "camera.key"}
    url = f"rtsps://viewer:secret@127.0.0.1:{secure_port}/door"
    (tmp_path / "service.toml").write_text(
        f'[[source]]\nname = "known"\nurl = "{url}"\ncertificate = "{certificate.name}"\n'
        f'[[source]]\nname = "unknown"\nurl = "{url}"\n'
    )
    with (
        rtsp_server(tmp_path, "viewer", "secret", **tls) as port,
        rtsp_camera(port),
        Service("--config", tmp_path / "service.toml") as service,
    ):
        service.receive("faces/known/")
        assert "certificate is not trusted" in service.state("unknown", "down")["detail"]
