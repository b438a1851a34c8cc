"""Runs the real command on free ports, and listens to it as any other program would."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import msgpack
import psutil
import zmq

from fexpr_stream.protocol.gestures import ENDS

COMMAND = [sys.executable, "-m", "fexpr_stream"]
PATIENCE_S = int(os.environ.get("FEXPR_PATIENCE_S", "30"))
WINDOWS = sys.platform == "win32"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def stand_ins(**wanted):
    """The environment that gives a command the cameras or faults of stand_ins/sitecustomize.py."""
    path = filter(None, [os.environ.get("PYTHONPATH"), str(Path(__file__).with_name("stand_ins"))])
    return {"PYTHONPATH": os.pathsep.join(path), "STAND_INS": json.dumps(wanted, default=str)}


def wait_for(condition, timeout_s=PATIENCE_S, what="the condition"):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.02)
    return value


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def assert_runs_in_order(records):
    """Within each run, frames rise and no track is in a frame twice."""
    assert records
    last = {}
    for record in records:
        key = record["source"], record["run"]
        assert record["frame"] > last.get(key, -1)
        last[key] = record["frame"]
        assert len({face["track"] for face in record["faces"]}) == len(record["faces"])


def assert_balanced(messages):
    """Among events and gestures, each start has one end, and no end comes without its start."""
    ends = {"entered": "left", **ENDS}
    awaited, n_starts = set(), 0
    for message in messages:
        track, kind = (message["source"], message["run"], message["track"]), message["type"]
        if kind in ends:
            assert (track, ends[kind]) not in awaited, f"{kind} twice for {track}"
            awaited.add((track, ends[kind]))
            n_starts += 1
        elif kind in ends.values():
            assert (track, kind) in awaited, f"{kind} with no start for {track}"
            awaited.remove((track, kind))
    assert n_starts
    assert not awaited


class Command:
    """`fexpr-stream ARGUMENTS`, with a temporary folder and a configuration folder of its own."""

    def __init__(self, *arguments, env=None, prefix=(), stdin=subprocess.DEVNULL, stdout=None):
        self.folder = Path(tempfile.mkdtemp(prefix="test-"))
        self.env = {**os.environ, "TMPDIR": str(self.folder), "XDG_CONFIG_HOME": str(self.folder), **(env or {})}
        with (self.folder / "stdout").open("wb") as file, (self.folder / "stderr").open("wb") as stderr:
            self.process = subprocess.Popen(
                [*prefix, *COMMAND, *map(str, arguments)],
                env=self.env,
                stdin=stdin,
                stdout=stdout or file,
                stderr=stderr,
                start_new_session=True,
                creationflags=subprocess.CREATE_NO_WINDOW if WINDOWS else 0,  # a console of its own
            )

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        if failure:
            print(self.stderr(), file=sys.stderr)
        with contextlib.suppress(ProcessLookupError):
            self.process.kill() if WINDOWS else os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)

    def stdout(self):
        return (self.folder / "stdout").read_text()

    def stderr(self):
        return (self.folder / "stderr").read_text()

    def says(self, text):
        wait_for(lambda: text in self.stderr(), what=f"{text!r} on standard error")

    def children(self, role=""):
        """The live processes whose role's name starts so: capture, worker, worker2, hub or outputs."""
        found = []
        for child in psutil.Process(self.process.pid).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                words = child.cmdline()
                if "fexpr_stream.runtime.supervised" in words and words[-1].startswith(role):
                    found.append(child)
        return found

    def child(self, role):
        return wait_for(lambda: self.children(role), what=f"a {role} process")[0]

    def wait(self, timeout_s=PATIENCE_S):
        return self.process.wait(timeout_s)

    def stop(self, signal_number=signal.SIGTERM):
        """Returns the exit status."""
        self.process.send_signal(signal_number)
        return self.wait()


class Subscriber:
    """Plain pyzmq and msgpack, on every topic. `seen` keeps each (topic, message) that was read."""

    def __init__(self, address, prepare=None):
        self.seen = []
        self.socket = zmq.Context.instance().socket(zmq.SUB)
        self.socket.linger, self.socket.reconnect_ivl, self.socket.rcvhwm = 0, 20, 0
        self.socket.subscribe(b"")
        if prepare:
            prepare(self.socket)
        self.socket.connect(address)

    def receive(self, kind="faces", where=lambda message: True, timeout_s=PATIENCE_S):
        """The next message whose topic starts with `kind`, such as "status" or "faces/demo/", and that passes."""
        deadline = time.monotonic() + timeout_s
        while True:
            left_s = deadline - time.monotonic()
            assert left_s > 0 and self.socket.poll(left_s * 1000), f"no fitting message on {kind}"
            topic, message = self._read()
            if topic.startswith(kind) and where(message):
                return message

    def take(self, count, kind="faces"):
        return [self.receive(kind) for _ in range(count)]

    def fresh(self, kind="faces"):
        """A record of a frame that was captured after this call."""
        now = time.time()
        return self.receive(kind, lambda record: record["captured_at"] > now)

    def state(self, source, state):
        """The source's part of the next status that shows it in this state."""
        status = self.receive("status", lambda status: status["sources"].get(source, {}).get("state") == state)
        return status["sources"][source]

    def until_end(self):
        self.receive("end", lambda end: end["source"] is None)

    def drain(self):
        """Read what has arrived, so that the next message is a new one."""
        while self.socket.poll(0):
            self._read()

    def all(self, kind="faces"):
        return [message for topic, message in self.seen if topic.startswith(kind)]

    def close(self):
        self.socket.close()

    def _read(self):
        topic, payload = self.socket.recv_multipart()
        self.seen.append((topic.decode(), msgpack.unpackb(payload)))
        return self.seen[-1]


class Service(Command, Subscriber):
    """A command that publishes, with a subscriber that was there first."""

    def __init__(self, *arguments, **options):
        self.address = f"tcp://127.0.0.1:{free_port()}"
        Subscriber.__init__(self, self.address)
        if "--preview-port" not in arguments:
            arguments = (*arguments, "--preview-port", 0)
        Command.__init__(self, *arguments, "--publish", self.address, **options)

    def __exit__(self, *failure):
        self.close()
        super().__exit__(*failure)
