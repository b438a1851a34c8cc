"""One run of batch, from the arguments to the summary."""

import hashlib
import time
from collections import Counter
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from fexpr_stream.errors import BAD_USAGE, FAILED, UserError
from fexpr_stream.media import VIDEO_EXTENSIONS

from .. import names
from ..design import Design
from ..jobs import Job, Outcome, Progress, RunConfig
from ..overviews import refuse_foreign, write_overviews
from ..settings import AnalysisSettings
from ..store.results import clear_deleted_failures, explain, work_folder
from .cluster import run_on_cluster
from .inputs import Inputs, absolute, find_inputs
from .pool import run_locally
from .progress import ProgressBars, say, show_path


@dataclass(frozen=True)
class Request:
    paths: Sequence[Path]
    out: Path
    bundle: bytes
    settings: AnalysisSettings
    table: str
    annotate: bool
    report: bool
    n_workers: int
    scheduler: str | None
    design: Design


def run_batch(request: Request) -> int:
    """Returns the exit status."""
    started_at = time.monotonic()
    inputs = find_inputs(request.paths, request.out, as_sequences=request.settings.sequence_fps is not None)
    failures = dict(inputs.unreadable)
    for folder, cause in failures.items():
        say(f"failed: {folder}: {cause}")
    if not inputs.files:
        raise UserError(f"found no video or picture{_passed_over(inputs)}", FAILED if failures else BAD_USAGE)
    try:
        refuse_foreign(request.out, request.report)
        with work_folder(absolute(request.out)) as work:
            outcomes = _run_jobs(request, inputs, work)
            failures |= {names.as_text(o.name): o.messages[0] for o in outcomes if o.status == "failed"}
            clear_deleted_failures(request.out, [absolute(path) for path in request.paths])
            _write_overviews(request, failures, work)
    except OSError as error:
        raise UserError(explain(error, request.out)[0]) from None
    except MemoryError:
        raise UserError("out of memory. Finished files are kept: run again to go on") from None
    except KeyboardInterrupt:
        say("stopped. Finished files are kept: run again to go on")
        raise
    counts = Counter(outcome.status for outcome in outcomes)
    say(
        f"{counts['done']} done, {counts['skipped']} up to date, {len(failures)} failed{_passed_over(inputs)}; "
        f"{sum(outcome.n_frames for outcome in outcomes)} frames in {time.monotonic() - started_at:.1f} s"
    )
    return FAILED if failures else 0


def _run_jobs(request: Request, inputs: Inputs, work: Path) -> list[Outcome]:
    n_videos = sum(path.suffix.lower() in VIDEO_EXTENSIONS for path in inputs.files.values())
    n_videos += len(inputs.sequences)
    config = RunConfig(
        out=absolute(request.out),
        work=work,
        model_sha256=hashlib.sha256(request.bundle).hexdigest(),
        version=version("fexpr-stream"),
        settings=request.settings,
        table=request.table,
        annotate=request.annotate,
        n_cores_a_file=1 if request.scheduler else -(-request.n_workers // max(n_videos, 1)),
        design=request.design,
    )
    config.bundle.write_bytes(request.bundle)  # one bundle serves the run, even if the trainer replaces its file
    jobs = [Job(name, path, config, inputs.sequences.get(name, ())) for name, path in inputs.files.items()]
    sizes = {job.name: sum(map(_size, job.files)) for job in jobs}
    # The largest go first, so that the run does not end with one core on one long file.
    jobs.sort(key=lambda job: -sizes[job.name])
    feed: Generator[Progress | Outcome, None, None]
    feed = run_on_cluster(jobs, request.scheduler) if request.scheduler else run_locally(jobs, request.n_workers)

    outcomes = []
    with closing(feed), closing(ProgressBars(sizes)) as bars:
        for news in feed:
            bars.update(news)
            if isinstance(news, Progress):
                continue
            if news.status == "fatal":
                raise UserError(news.messages[0])
            outcomes.append(news)
            for message in news.messages:
                say(f"{'failed' if news.status == 'failed' else 'warning'}: {names.as_text(news.name)}: {message}")
    return outcomes


def _write_overviews(request: Request, failures: dict[str, str], work: Path) -> None:
    paths, cautions = write_overviews(
        request.out, work, request.design, failures, report=request.report, thumbnails=request.annotate
    )
    for path in paths:
        show_path(path)
    for caution in cautions:
        say(f"warning: {caution}")


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:  # its job will say why
        return 0


def _passed_over(inputs: Inputs) -> str:
    said = f", {inputs.n_repeats} passed over as links to other inputs" if inputs.n_repeats else ""
    if counts := inputs.passed_over:
        kinds = ", ".join(f"{n} {names.as_text(extension)}" for extension, n in counts.most_common(4))
        said += f", {counts.total()} passed over as not media ({kinds}{', ...' * (len(counts) > 4)})"
    return said
