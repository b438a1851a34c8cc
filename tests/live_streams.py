"""Network cameras, relays and dead servers on loopback, for the live service to read."""

import base64
import contextlib
import hashlib
import itertools
import json
import select
import shutil
import socket
import subprocess
import threading
import time
from fractions import Fraction

import av
import pytest
from live_service import free_port, wait_for

from fexpr_stream.runtime.transport import is_listening
from fexpr_stream.sources.demo import demo_frame

FPS = 25


def broadcast(target, container, stopped, *, codec="libx264", size=(320, 240), options=None, clock_rate=1.0):
    """Encode the demo in real time until `stopped` is set. `clock_rate` is that of the camera's own clock."""
    with contextlib.suppress(OSError, av.FFmpegError), av.open(target, "w", container, options=options) as output:
        tuning = {"preset": "ultrafast", "tune": "zerolatency", "g": "10"} if codec == "libx264" else {}
        stream = output.add_stream(codec, rate=FPS, options=tuning)
        stream.width, stream.height = size
        stream.pix_fmt = "yuv420p" if codec == "libx264" else "yuvj420p"
        stream.codec_context.thread_count = 1
        start_s = time.monotonic()
        for index in itertools.count():
            if stopped.wait(start_s + index / FPS / clock_rate - time.monotonic()):
                return
            frame = av.VideoFrame.from_ndarray(demo_frame(index / FPS, size), "bgr24")
            frame.pts, frame.time_base = index, Fraction(1, FPS)
            output.mux(stream.encode(frame))


class Server:
    """Calls `serve(connection)` in a thread for each client."""

    def __init__(self):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.n_clients = 0
        self.stopped = threading.Event()
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stopped.set()

    def serve(self, connection):
        """Accepts, and says nothing."""
        self.stopped.wait()

    def _accept(self):
        with self._listener:
            while not self.stopped.is_set():
                if select.select([self._listener], [], [], 0.1)[0]:
                    self.n_clients += 1
                    threading.Thread(target=self._serve, args=(self._listener.accept()[0],), daemon=True).start()

    def _serve(self, connection):
        with connection, contextlib.suppress(OSError):
            self.serve(connection)


class HttpCamera(Server):
    """A live MPEG-TS stream, or Motion JPEG."""

    def __init__(self, *, motion_jpeg=False, clock_rate=1.0):
        self._motion_jpeg, self._clock_rate = motion_jpeg, clock_rate
        super().__init__()
        self.url = f"http://127.0.0.1:{self.port}/video"

    def serve(self, connection):
        connection.recv(4096)
        kind = "multipart/x-mixed-replace;boundary=ffmpeg" if self._motion_jpeg else "video/mp2t"
        connection.sendall(f"HTTP/1.0 200 OK\r\nContent-Type: {kind}\r\n\r\n".encode())

        class Wire:
            def write(self, data):
                with contextlib.suppress(OSError):
                    connection.sendall(data)

        container, codec = ("mpjpeg", "mjpeg") if self._motion_jpeg else ("mpegts", "libx264")
        options = {"flush_packets": "1"}
        broadcast(Wire(), container, self.stopped, codec=codec, options=options, clock_rate=self._clock_rate)


class Relay(Server):
    """Forwards to a port. `go_silent` leaves the present connections open, but passes nothing more on them."""

    def __init__(self, to_port):
        self._to_port, self._era = to_port, 0
        super().__init__()

    def go_silent(self):
        self._era += 1

    def serve(self, connection):
        era = self._era
        with socket.create_connection(("127.0.0.1", self._to_port)) as far:
            while era == self._era and not self.stopped.is_set():
                for end in select.select([connection, far], [], [], 0.05)[0]:
                    if not (data := end.recv(1 << 20)):
                        return
                    (far if end is connection else connection).sendall(data)
            self.stopped.wait()


def write_certificate(folder, name, options="-addext basicConstraints=CA:FALSE"):
    """NAME.pem and NAME.key. By default it is a camera's own: self-signed, and made out to no address."""
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    command = f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN={name} {options}"
    subprocess.run(f"{command} -keyout {name}.key -out {name}.pem".split(), cwd=folder, check=True, capture_output=True)
    return folder / f"{name}.pem"


@contextlib.contextmanager
def rtsp_server(folder, user, password, **more):
    """mediamtx with RTSP over TCP alone. Anyone may publish, and only this user may read. Yields the port."""
    port = free_port()
    digest = base64.b64encode(hashlib.sha256(password.encode()).digest()).decode()
    settings = {
        "rtspAddress": f"127.0.0.1:{port}",
        "rtspTransports": ["tcp"],
        **dict.fromkeys(["rtmp", "hls", "webrtc", "srt", "api", "metrics", "pprof", "playback"], False),
        "authInternalUsers": [
            {"user": "any", "permissions": [{"action": "publish"}]},
            {"user": user, "pass": f"sha256:{digest}", "permissions": [{"action": "read"}]},
        ],
        "paths": {"all_others": {}},
    }
    (folder / "mediamtx.yml").write_text(json.dumps(settings | more))
    server = subprocess.Popen(["mediamtx", "mediamtx.yml"], cwd=folder, stdout=subprocess.DEVNULL)
    try:
        wait_for(lambda: is_listening(f"tcp://127.0.0.1:{port}"), what="mediamtx")
        yield port
    finally:
        server.kill()
        server.wait()


@contextlib.contextmanager
def rtsp_camera(port):
    stopped = threading.Event()
    arguments = (f"rtsp://127.0.0.1:{port}/door", "rtsp", stopped)
    thread = threading.Thread(target=broadcast, args=arguments, kwargs={"options": {"rtsp_transport": "tcp"}})
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()
