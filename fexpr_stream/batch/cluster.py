"""Running jobs on a Dask cluster whose workers see the same files."""

import logging
from collections.abc import Generator, Sequence
from concurrent.futures import CancelledError
from typing import Any

from fexpr_stream.errors import UserError, require_extra

from .jobs import Job, Outcome
from .store import record_crash

_CONNECT_TIMEOUT_S = 10

log = logging.getLogger(__name__)


def run_on_cluster(jobs: Sequence[Job], address: str) -> Generator[Outcome, None, None]:
    """Yield one outcome for each job. Dask gives the file of a dead worker to another."""
    distributed = require_extra("distributed", "cluster")
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # it logs, with tracebacks, what is reported below
    try:
        client = distributed.Client(address, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise UserError(f"no Dask scheduler at {address}: {error}") from None
    with client:
        if not client.nthreads():
            log.warning("the scheduler has no workers yet; waiting for some")
        pending = {client.submit(_process, job, pure=False, priority=-place): job for place, job in enumerate(jobs)}
        for future in distributed.as_completed(list(pending), loop=client.loop):
            yield _outcome(future, pending.pop(future), distributed)


def _outcome(future: Any, job: Job, distributed: Any) -> Outcome:
    try:
        return future.result()
    except distributed.KilledWorker:
        cause = "it crashed every worker that tried it"
        record_crash(job, cause)
        return Outcome(job.name, "failed", [cause])
    except (CancelledError, OSError):
        raise UserError("lost the scheduler. Finished files are kept: run again to go on") from None
    except Exception as error:
        raise UserError(
            f"the cluster could not run the task ({error}); its scheduler and workers need this release of fexpr-stream"
        ) from None


def _process(job: Job) -> Outcome:
    from .task import process  # the libraries load on the workers alone

    return process(job)
