"""Made-up records, and the real outputs process fed with them, for tests that must choose every message."""

import contextlib
import json
import os
import pickle
import re
import select
import socket
import subprocess
import sys
import threading
import urllib.error
import urllib.request

import made_up_records as made_up
import msgpack
import pytest
import zmq
from live_service import PATIENCE_S, wait_for

from fexpr_core.face import Face
from fexpr_stream.live import roles
from fexpr_stream.live.hub.publisher import Publisher
from fexpr_stream.protocol.records import make_present, make_record, make_status
from fexpr_stream.runtime.plans import OutputsPlan
from fexpr_stream.runtime.supervised import MARK
from fexpr_stream.runtime.transport import Endpoint
from fexpr_stream.settings.outputs import OutputSettings


def face(track=1, label="happy", box=(160.0, 120.0, 80.0, 120.0), reliable=True, **more):
    probabilities = {"neutral": 0.0, "happy": 0.0, "sad": 0.25, label: 0.75}
    x, y, w, h = box
    landmarks = tuple((x + w * a, y + h * b) for a, b in [(0.3, 0.4), (0.7, 0.4), (0.5, 0.6), (0.35, 0.8), (0.65, 0.8)])
    return Face(track, box, 0.99, landmarks, label, probabilities, label, 3, (10.0, -5.0, 2.0), reliable, **more)


def smile_and_blink(**fields):
    """Four seconds in which face 1 blinks, and then starts a smile that it keeps."""

    def face_at(time_s):
        return made_up.face(smile=0.9 * made_up.during(time_s, (3, 9)), eyes_closed=made_up.during(time_s, (2, 2.15)))

    return list(made_up.records(face_at, 4, **{"source": "cam", "run": "r1", **fields}))


def record(frame, *faces, source="cam", run="r1", time=None, **fields):
    """Frames are a tenth of a second apart."""
    fields = {"width": 640, "height": 480, "model": "test@0123abcd", **fields}
    return make_record(faces, source=source, run=run, frame=frame, time=frame / 10 if time is None else time, **fields)


def plain(message):
    """As it is after any encoding: with lists for tuples."""
    return json.loads(json.dumps(message))


def status(states, workers=1, **fields):
    usual = {"detail": "", "fps": 30.0, "delay_ms": 1.5, "faces": 1, "frames": 900, "dropped": 7, **fields}
    sources = {name: {"state": state, **usual} for name, state in states.items()}
    return make_status(sources, model="test@0123abcd", workers=workers)


def write_recording(path, records):
    path.write_text("".join(json.dumps(one) + "\n" for one in records))
    return path


def web_port(read_log):
    return int(wait_for(lambda: re.search(r"(?:preview: http|ws)://127.0.0.1:(\d+)", read_log()))[1])


def get(port, path, **headers):
    """The status, headers and text of a response."""
    request = urllib.request.Request(f"http://127.0.0.1:{port}{path}", headers=headers)
    try:
        response = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=PATIENCE_S)
    except urllib.error.HTTPError as error:
        response = error
    with response:
        return response.status, response.headers, response.read().decode()


class Hub(Publisher):
    """A results socket that the test writes to."""

    def __init__(self, hwm=0):
        self.socket = zmq.Context.instance().socket(zmq.XPUB)
        self.socket.sndhwm, self.socket.linger, self.socket.rcvtimeo = hwm, 0, 1000 * PATIENCE_S
        self.socket.xpub_verbose = True
        self.socket.bind("tcp://127.0.0.1:*")
        self.address = self.socket.last_endpoint.decode()
        super().__init__(self.socket)

    def subscribed(self, *prefixes):
        """Wait until someone has subscribed to each of these."""
        missing = {b"\1" + prefix.encode() for prefix in prefixes}
        while missing:
            missing.discard(self.socket.recv())

    def play(self, records):
        for one in records:
            self.record(one)

    def report(self):
        """Say what is present, now, and let no face time out."""
        self._send(make_present(self._told.open(), self._finder.tracks()))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()


class Outputs:
    """The outputs process, as the supervisor starts it, with the test in place of the hub and the capture node."""

    def __init__(self, home, terminal=False, env=(), hub=None, has_pictures=True, **settings):
        self.home = home
        self.hub, self.pictures = hub or Hub(), Hub()
        self._sockets = [self.pictures.socket] if hub else [self.pictures.socket, self.hub.socket]
        self._lines = []
        plan = OutputsPlan(
            settings=OutputSettings(**{"preview_port": 0, **settings}),
            results=Endpoint(self.hub.address),
            pictures=Endpoint(self.pictures.address) if has_pictures else None,
            folder=str(home),
            first=True,
            terminal=terminal,
        )
        inherited = {k: v for k, v in os.environ.items() if k not in ("DISPLAY", "WAYLAND_DISPLAY", "SSH_CONNECTION")}
        self.process = subprocess.Popen(
            [sys.executable, "-m", "fexpr_stream.runtime.supervised", "outputs"],
            stdin=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**inherited, "HOME": str(home), "XDG_CONFIG_HOME": str(home / ".config"), **dict(env)},
        )
        self.process.stdin.write(pickle.dumps((str(home / "run"), roles.outputs, plan)))
        self.process.stdin.flush()
        self._reader = threading.Thread(target=lambda: self._lines.extend(self.process.stderr), daemon=True)
        self._reader.start()

    def __enter__(self):
        self.port = web_port(lambda: self.log if self.process.poll() is None else pytest.fail(self.log))
        self.url = f"http://127.0.0.1:{self.port}/"
        self.hub.subscribed("")
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.finish()
        assert "Traceback" not in self.log, self.log

    def finish(self):
        """Wait for the process to end, and return its exit status."""
        self.process.wait(PATIENCE_S)
        self._reader.join()
        for thing in (*self._sockets, self.process.stdin, self.process.stderr):
            thing.close()
        return self.process.returncode

    @property
    def log(self):
        return "".join(line.decode() for line in self._lines if not line.startswith(f"{MARK}beat".encode()))

    @property
    def token(self):
        return next(self.home.rglob("preview-token")).read_text().strip()

    def send_picture(self, frame, jpeg, source="cam", run="r1"):
        header = msgpack.packb({"source": source, "run": run, "frame": frame})
        self.pictures.socket.send_multipart([f"{source}/".encode(), header, jpeg])


class Relay:
    """Passes TCP on to a local port, as a router or a tunnel does, and can stop doing so without a word."""

    def __init__(self, target_port):
        self._target = "127.0.0.1", target_port
        self._server = socket.create_server(("127.0.0.1", 0))
        self.port = self._server.getsockname()[1]
        self._peers, self._frozen, self._is_open = {}, set(), True
        self._thread = threading.Thread(target=self._pass_on)
        self._thread.start()

    def freeze(self):
        """The connections so far carry nothing, and stay open. New ones work."""
        self._frozen = set(self._peers)

    def thaw(self):
        self._frozen = set()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._is_open = False
        self._thread.join()
        for one in (self._server, *self._peers):
            one.close()

    def _pass_on(self):
        ended = set()
        while self._is_open:
            for ready in select.select([self._server, *self._peers.keys() - self._frozen - ended], [], [], 0.02)[0]:
                if ready is self._server:
                    near, far = self._server.accept()[0], socket.create_connection(self._target)
                    self._peers |= {near: far, far: near}
                elif ready not in self._frozen and not self._carry(ready):
                    ended.add(ready)

    def _carry(self, sender):
        with contextlib.suppress(OSError):
            if data := sender.recv(65536):
                self._peers[sender].sendall(data)
                return True
        with contextlib.suppress(OSError):
            self._peers[sender].shutdown(socket.SHUT_WR)
        return False


@contextlib.contextmanager
def running(*command, **options):
    with subprocess.Popen([str(word) for word in command], text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()
