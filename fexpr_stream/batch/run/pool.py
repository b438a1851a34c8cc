"""Running jobs in local processes. A crash costs one file, where it would break a whole ProcessPoolExecutor."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Generator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait

from ..jobs import Job, Outcome, Progress
from ..store.results import record_crash


def run_locally(jobs: Sequence[Job], n_workers: int) -> Generator[Progress | Outcome, None, None]:
    """Yield progress, and one outcome for each job."""
    waiting = deque(jobs)
    workers: dict[object, _Worker] = {}
    try:
        while waiting or workers:
            while waiting and len(workers) < n_workers:
                worker = _Worker(waiting.popleft())
                workers[worker.pipe] = worker
            for pipe in wait([worker.pipe for worker in workers.values()]):
                worker = workers[pipe]
                news = worker.receive()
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
        self._job = job
        with suppress(OSError):  # a dead process shows at the next receive
            self.pipe.send(job)

    def receive(self) -> Progress | Outcome:
        try:
            return self.pipe.recv()
        except (EOFError, OSError):
            self._process.join()
        return record_crash(self._job, f"its process crashed ({_ending(self._process.exitcode or 0)})")

    def is_alive(self) -> bool:
        return self._process.is_alive()

    def stop(self) -> None:
        self._process.kill()
        self._process.join()
        self.pipe.close()


def _ending(exit_code: int) -> str:
    return (signal.strsignal(-exit_code) or "signal").lower() if exit_code < 0 else f"exit status {exit_code}"


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group; the parent ends this process
    threading.Thread(target=_end_with_parent, daemon=True).start()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # or NumPy starts a thread for each core in every process
    from .task import process  # PyAV loads here, and never in the parent

    with suppress(EOFError, ConnectionError):
        while True:
            pipe.send(process(pipe.recv(), pipe.send))


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
