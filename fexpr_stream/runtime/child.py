"""A supervised process, from the outside. supervised.py is the other end."""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .plans import Plan
from .supervised import MARK, READS_INPUT, Supervision, main

# Parallelism is by process, and OpenCV's own complaints would bury the one line that names the cause.
_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1", "OPENCV_LOG_LEVEL": "SILENT", "PYTHONIOENCODING": "utf-8:replace"}


@dataclass
class Role:
    name: str
    target: Callable[[Any, Supervision], None]
    """Called with the plan, in the new process."""
    plan: Plan
    stage: int
    """Roles stop in this order, so that each passes on what the one before it sent."""
    late: bool = False
    """Started once the others are up, so that it does not delay the first result."""
    recording: str | None = None
    """Where it writes records that would be lost if it died."""
    reads_input: bool = False
    """Whether it gets the user's standard input."""


class Child:
    def __init__(self, role: Role, folder: Path, say: Callable[[str], None]) -> None:
        self.role = role
        self.started_s = time.monotonic()
        self.first_beat_s: float | None = None
        self.last_beat_s = self.started_s
        self.fatal: tuple[int, str] | None = None
        self.failed = False
        self._say = say
        flags = [READS_INPUT] if role.reads_input else []
        # -P keeps a file in the current folder from standing in for a library.
        with _interrupts_blocked():
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", main.__module__, *flags, role.name],
                stdin=subprocess.PIPE,
                stdout=0 if role.reads_input else None if role.recording == "-" else subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                env=_ENVIRONMENT | dict(os.environ),
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),  # Windows' way to block Ctrl-C
            )
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()
        self._write(pickle.dumps((str(folder), role.target, role.plan)))

    @property
    def status(self) -> int | None:
        """The exit status, once the process has ended."""
        return self._process.poll()

    def ask_to_stop(self) -> None:
        self._write(b"s")

    def reap(self) -> None:
        """Kill the process if it still lives, and hear its last words."""
        self._process.kill()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(0.3)
        self._listener.join(0.1)
        assert self._process.stdin
        with contextlib.suppress(OSError):
            self._process.stdin.close()

    def _write(self, data: bytes) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError, ValueError):  # It has died, or been reaped.
            self._process.stdin.write(data)
            self._process.stdin.flush()

    def _listen(self) -> None:
        assert self._process.stderr
        with self._process.stderr as lines:
            for line in lines:
                text, _, message = line.decode(errors="replace").rstrip("\r\n").partition(MARK)
                word, _, rest = message.partition(" ")
                if text:
                    self._say(text)
                if word == "beat":
                    self.last_beat_s = time.monotonic()
                    self.first_beat_s = self.first_beat_s or self.last_beat_s
                elif word == "failed":
                    self.failed = True
                    self._say(rest)
                elif word == "fatal":
                    status, _, cause = rest.partition(" ")
                    self.fatal = int(status), cause


@contextlib.contextmanager
def _interrupts_blocked() -> Iterator[None]:
    """A child inherits the block, so an early Ctrl-C cannot interrupt its imports with a traceback."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
