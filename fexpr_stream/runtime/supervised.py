"""A supervised process, from the inside: `python -m fexpr_stream.runtime.supervised [--reads-input] NAME`.

The plan arrives on standard input, so that no password or key is on a command line. That pipe stays open: one more
byte says to stop, and its end that the supervisor died. Logs and signs of life go back on standard error. A role that
reads the user's standard input is handed it in the place of standard output, which works the same on every system.
"""

import logging
import os
import pickle
import shutil
import signal
import sys
import threading
import time
import traceback
from typing import BinaryIO, NoReturn

from fexpr_stream.errors import UserError

MARK = "\x1e"
"""Starts a word for the supervisor, on standard error."""
READS_INPUT = "--reads-input"
BEAT_S = 0.25
GRACE_S = 1.2


class Supervision:
    """What a role knows of its supervisor."""

    def __init__(self) -> None:
        self.stopping = threading.Event()
        self.is_orphaned = False
        self._next_beat_s = 0.0

    def beat(self) -> None:
        """Say that the role's main loop is turning. Cheap enough to call at every turn."""
        if (now_s := time.monotonic()) >= self._next_beat_s:
            self._next_beat_s = now_s + BEAT_S
            _tell("beat")

    def failed(self, message: str) -> None:
        """Report a failure that the service survives, but that makes its exit status 1."""
        _tell("failed", message)


def ending_signals() -> list[signal.Signals]:
    """SIGTERM; and Ctrl-Break on Windows, or else SIGHUP unless nohup has turned it off."""
    if sys.platform == "win32":
        return [signal.SIGTERM, signal.SIGBREAK]
    hangs_up = signal.getsignal(signal.SIGHUP) != signal.SIG_IGN
    return [signal.SIGTERM, signal.SIGHUP] if hangs_up else [signal.SIGTERM]


def _tell(word: str, text: str = "") -> None:
    try:
        os.write(2, f"{MARK}{word} {' '.join(text.splitlines())}\n".encode(errors="replace"))
    except OSError:
        return  # The supervisor has died, and its pipe is about to say so.


def _free_standard_input(reads_input: bool) -> None:
    """On Windows, loading a library such as NumPy hangs while a thread waits on the pipe at descriptor 0."""
    null = os.open(os.devnull, os.O_RDWR)
    os.dup2(1 if reads_input else null, 0)
    if reads_input:
        os.dup2(null, 1)
        sys.stdin = os.fdopen(0, encoding="utf-8", closefd=False)  # The old one believes that it cannot seek.
    os.close(null)


def _watch_supervisor(pipe: BinaryIO, life: Supervision, folder: str) -> None:
    while pipe.read(1):
        life.stopping.set()
    life.is_orphaned = True
    life.stopping.set()
    time.sleep(GRACE_S)
    _exit(life, folder, 1)


def _exit(life: Supervision, folder: str, status: int) -> NoReturn:
    """Not an orderly shutdown, which would wait for threads that may be inside a camera driver or a dead connection."""
    if life.is_orphaned:
        shutil.rmtree(folder, ignore_errors=True)
    os._exit(status)


def _on_terminate(*_: object) -> None:
    # A signal to the whole group also reaches the supervisor, which stops the roles in order. Give it the time.
    threading.Timer(GRACE_S, os._exit, [128 + signal.SIGTERM]).start()


def main() -> NoReturn:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for number in ending_signals():
        signal.signal(number, _on_terminate)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("fexpr_stream").setLevel(logging.INFO)
    pipe = os.fdopen(os.dup(0), "rb")
    _free_standard_input(READS_INPUT in sys.argv)
    folder, target, plan = pickle.load(pipe)
    life = Supervision()
    threading.Thread(target=_watch_supervisor, args=(pipe, life, folder), daemon=True).start()
    status = 0
    try:
        target(plan, life)
    except UserError as error:
        _tell("fatal", f"{error.status} {error}")
        status = error.status
    except BaseException:
        traceback.print_exc()
        status = 1
    _exit(life, folder, status)


if __name__ == "__main__":
    main()
