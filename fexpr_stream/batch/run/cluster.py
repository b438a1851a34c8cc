"""Running jobs on a Dask cluster whose workers see the same files."""

import logging
from collections.abc import Generator, Sequence
from concurrent.futures import CancelledError
from typing import Any

from fexpr_stream.errors import UserError, require_extra

from ..jobs import Job, Outcome
from ..store.results import record_crash
from .progress import say

_CONNECT_TIMEOUT_S = 5


def run_on_cluster(jobs: Sequence[Job], address: str) -> Generator[Outcome, None, None]:
    """Yield one outcome for each job. Dask gives the file of a dead worker to another."""
    distributed = require_extra("distributed", "cluster")
    logging.disable()  # Dask logs, with tracebacks, what is reported below
    try:
        client = distributed.Client(address, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise UserError(f"no Dask scheduler at {address}: {error}") from None
    with client:
        if not client.nthreads():
            say("the scheduler has no workers yet; waiting for some")
        suspects: list[Job] = []
        yield from _run(client, jobs, suspects)
        if len(suspects) > 1:
            # Dask blames a crash on every task that the worker held, so each is tried again alone.
            accused, suspects = suspects, []
            for job in accused:
                yield from _run(client, [job], suspects)
        for job in suspects:
            yield record_crash(job, "it crashed every worker that tried it")


def _run(client: Any, jobs: Sequence[Job], suspects: list[Job]) -> Generator[Outcome, None, None]:
    """Jobs that Dask gave up on, because workers kept dying, are added to `suspects`."""
    distributed = require_extra("distributed", "cluster")
    pending = {client.submit(_process, job, pure=False, priority=-place): job for place, job in enumerate(jobs)}
    for future in distributed.as_completed(list(pending), loop=client.loop):
        job = pending.pop(future)
        if future.status == "error" and isinstance(future.exception(), distributed.KilledWorker):
            suspects.append(job)
        else:
            yield _outcome(future)


def _outcome(future: Any) -> Outcome:
    try:
        return future.result()
    except (CancelledError, OSError):
        raise UserError("lost the scheduler. Finished files are kept: run again to go on") from None
    except Exception as error:
        raise UserError(
            f"the cluster could not run the task ({error}); its scheduler and workers need this release of fexpr-stream"
        ) from None


def _process(job: Job) -> Outcome:
    from .task import process  # the libraries load on the workers alone

    return process(job)
