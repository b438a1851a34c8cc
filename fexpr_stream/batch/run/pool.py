"""Running jobs in local processes. A crash costs one file, where it would break a whole ProcessPoolExecutor."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, wait

from fexpr_stream.errors import UserError

from ..jobs import Job, Outcome, Progress
from ..libraries import loading_libraries
from ..store.results import record_crash

STUCK_AFTER_S = 600
"""A process that has got no further for this long is ended, and its file fails."""
_LOOK_EVERY_S = 1.0


def run_locally(jobs: Sequence[Job], n_workers: int) -> Generator[Progress | Outcome, None, None]:
    """Yield progress, and one outcome for each job."""
    waiting = deque(jobs)
    workers: dict[object, _Worker] = {}
    try:
        while waiting or workers:
            while waiting and len(workers) < n_workers:
                with _interrupts_held():
                    worker = _Worker(waiting.popleft())
                    workers[worker.pipe] = worker
            asked_s = time.monotonic()
            ready = wait([worker.pipe for worker in workers.values()], _LOOK_EVERY_S)
            waited_s = min(time.monotonic() - asked_s, _LOOK_EVERY_S)  # time spent suspended does not count
            for pipe, worker in list(workers.items()):
                if (news := worker.receive() if pipe in ready else worker.note_silence(waited_s)) is None:
                    continue
                if isinstance(news, Outcome):
                    if waiting and worker.is_alive():
                        worker.give(waiting.popleft())
                    else:
                        workers.pop(pipe).stop()
                yield news
    finally:
        for worker in workers.values():
            worker.stop()


class _Worker:
    def __init__(self, job: Job) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(far_end,), daemon=True)
        self._process.start()
        far_end.close()
        self.give(job)

    def give(self, job: Job) -> None:
        self._job, self._silent_s = job, 0.0
        with suppress(OSError):  # a dead process shows at the next receive
            self.pipe.send(job)

    def receive(self) -> Progress | Outcome:
        self._silent_s = 0.0
        try:
            return self.pipe.recv()
        except (EOFError, OSError):
            self._process.join()
        return record_crash(self._job, f"its process crashed ({_ending(self._process.exitcode or 0)})")

    def note_silence(self, length_s: float) -> Outcome | None:
        self._silent_s += length_s
        if self._silent_s < STUCK_AFTER_S:
            return None
        self.stop()
        return record_crash(self._job, f"reading it got no further for {STUCK_AFTER_S} s")

    def is_alive(self) -> bool:
        return not self.pipe.closed and self._process.is_alive()

    def stop(self) -> None:
        self._process.kill()
        self._process.join(5)  # one that waits for a dead disk cannot be killed
        self.pipe.close()


def _ending(exit_code: int) -> str:
    return (signal.strsignal(-exit_code) or "signal").lower() if exit_code < 0 else f"exit status {exit_code}"


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Ctrl-C waits until the block ends. A process started in it never gets one, even while Python loads."""
    held = []
    handler = signal.signal(signal.SIGINT, lambda number, _: held.append(number))
    try:
        if sys.platform != "win32":
            resource_tracker.ensure_running()  # whose own start would unblock the signal
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        yield
    finally:
        if sys.platform != "win32":
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
        signal.signal(signal.SIGINT, handler)
    if held:
        signal.raise_signal(signal.SIGINT)


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group; the parent ends this process
    with suppress(EOFError, ConnectionError):
        try:
            with loading_libraries():
                threading.Thread(target=_end_with_parent, daemon=True).start()
                from .task import process  # PyAV loads here, and never in the parent
        except UserError as error:
            pipe.send(Outcome(pipe.recv().name, "fatal", [str(error)]))
            return
        while True:
            pipe.send(process(pipe.recv(), pipe.send))


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
