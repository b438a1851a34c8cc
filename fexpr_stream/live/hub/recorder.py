"""--jsonl: appends every record to a file, or fails loudly."""

import os
import queue
import stat
import threading
from pathlib import Path

from fexpr_stream.errors import UserError, is_closed_pipe
from fexpr_stream.protocol.records import Record, to_json

MAX_BACKLOG_BYTES = 64 * 2**20


class Recorder:
    """Writes from a thread, so that a slow disk or reader delays no subscriber."""

    def __init__(self, path: str) -> None:
        self._name = "standard output" if path == "-" else path
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._n_queued = self._n_written = self._longest_line = 0
        self._error: OSError | None = None
        try:
            # Opening a named pipe waits for its reader, so that is left to the thread.
            file = 1 if path == "-" else None if Path(path).is_fifo() else _open_at_line_start(path)
        except OSError as error:
            raise UserError(f"cannot write to {path}: {error.strerror}") from None
        threading.Thread(target=self._write, args=(file, path), daemon=True).start()

    def add(self, record: Record) -> None:
        line = to_json(record) + b"\n"
        self._n_queued += len(line)
        self._longest_line = max(self._longest_line, len(line))
        self._lines.put(line)

    @property
    def is_behind(self) -> bool:
        return self._n_written < self._n_queued and self._error is None

    def still_wanted(self) -> bool:
        """False once a reader such as `head` has closed the pipe. Raises UserError if records would be lost."""
        if self._error and is_closed_pipe(self._error):
            return False
        if self._error:
            raise UserError(f"cannot write to {self._name}: {self._error.strerror}. The recording stops here.")
        if self._n_queued - self._n_written > MAX_BACKLOG_BYTES + self._longest_line:
            raise UserError(f"{self._name} is not keeping up: {MAX_BACKLOG_BYTES // 2**20} MB of records are unwritten")
        return True

    def _write(self, file: int | None, path: str) -> None:
        try:
            file = os.open(path, os.O_WRONLY) if file is None else file
            while True:
                rest = self._lines.get()
                while rest:
                    n_bytes = os.write(file, rest)
                    rest = rest[n_bytes:]
                    self._n_written += n_bytes
        except OSError as error:
            self._error = error


def _open_at_line_start(path: str) -> int:
    file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0), 0o666)
    status = os.fstat(file)
    if stat.S_ISREG(status.st_mode) and status.st_size:
        with Path(path).open("rb") as earlier:
            start = earlier.read(16).removeprefix(b"\xef\xbb\xbf").lstrip()
            earlier.seek(-1, os.SEEK_END)
            ends_line = earlier.read() == b"\n"
        if start[:1] not in (b"{", b""):
            raise UserError(f"{path} exists and is not a recording, so nothing will be added to it")
        # A line cut short by a power failure must not swallow the next one.
        if not ends_line:
            os.write(file, b"\n")
    return file
