"""Standard error of the running service: log lines, with a status line under them."""

import contextlib
import queue
import shutil
import sys
import threading
import time

from fexpr_stream.protocol.records import Status

_LOG_STATUS_S = 60.0


class Console:
    """Writes from a thread: a terminal that is paused, or a full pipe, must not stop the supervisor.

    In a terminal the status line is rewritten in place. Elsewhere it is logged once a minute.
    """

    def __init__(self, *, in_place: bool) -> None:
        self._in_place = in_place
        self._status = ""
        self._next_logged_s = 0.0
        self._texts: queue.Queue[str | None] = queue.Queue(1000)
        self._writer = threading.Thread(target=self._write, daemon=True)
        self._writer.start()

    def say(self, line: str) -> None:
        self._put(f"\r\x1b[K{line}\n{self._status}" if self._in_place else f"{line}\n")

    def show(self, status: Status) -> None:
        if self._in_place:
            self._status = status_line(status)[: shutil.get_terminal_size().columns - 1]
            self._put(f"\r\x1b[K{self._status}")
        elif time.monotonic() >= self._next_logged_s and any(each["fps"] for each in status["sources"].values()):
            self._next_logged_s = time.monotonic() + _LOG_STATUS_S
            self.say(status_line(status))

    def close(self) -> None:
        self._put("\n" if self._status else "")
        self._put(None)
        self._writer.join(0.2)

    def _put(self, text: str | None) -> None:
        with contextlib.suppress(queue.Full):
            self._texts.put_nowait(text)

    def _write(self) -> None:
        # Unbuffered, since Python cannot exit while a thread holds the lock of a buffered stream.
        with contextlib.suppress(OSError), open(2, "wb", buffering=0, closefd=False) as stderr:
            while (text := self._texts.get()) is not None:
                stderr.write(text.encode(sys.stderr.encoding, "backslashreplace"))


def status_line(status: Status) -> str:
    sources = status["sources"]
    states = [each["state"] for each in sources.values()]
    if len(sources) == 1:
        [name] = sources
        which = f"{name} {states[0]}"
    else:
        which = ", ".join(f"{states.count(state)} {state}" for state in sorted(set(states))) or "no source"
    delays_ms = [each["delay_ms"] for each in sources.values() if each["delay_ms"] is not None]
    parts = [
        which,
        f"{sum(each['fps'] for each in sources.values()):.0f} fps",
        f"delay {max(delays_ms):.1f} ms" if delays_ms else "",
        f"dropped {sum(each['dropped'] for each in sources.values())}",
        f"faces {sum(each['faces'] for each in sources.values())}",
        status["model"] or "no worker",
    ]
    return " | ".join(filter(None, parts))
