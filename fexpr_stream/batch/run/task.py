"""The work for one file, the same in a local process and on a cluster."""

import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import lru_cache
from pathlib import Path

from fexpr_core import BundleError, Model, PictureError
from fexpr_stream.errors import UserError
from fexpr_stream.media import MediaError

from .. import names
from ..analysis import FileAnalysis
from ..annotate.copies import open_annotated
from ..annotate.lettering import font_warnings
from ..jobs import Job, Outcome, Progress
from ..report.thumbnails import Thumbnails
from ..store.receipts import Analysis, stamp_of
from ..store.results import RefusedError, StoredResult, draft_in, explain
from ..study.results import measure_ahead
from ..tables.writers import open_table
from ..tracks import Tracks

_PROGRESS_EVERY_S = 0.25


def process(job: Job, report: Callable[[Progress], None] = lambda _: None) -> Outcome:
    """Bring one file's outputs up to date. Every failure comes back as an outcome."""
    stored, progress = None, _Progress(job.name, report)
    drafts: dict[str, Path] = {}
    try:
        model = _load_model(job.config.bundle)
        stored = StoredResult(job)
        stored.identify(progress.note)
        stored.check_names()
        if stored.is_up_to_date():
            stored.follow_input()
            measure_ahead(job.stem, job.config.out, job.config.design)
            return Outcome(job.name, "skipped")
        analysis = _analyse(job, model, drafts, progress)
        if stamp_of(job.files) != stored.input.stamp:
            raise MediaError("it changed while it was being read; run again when it is complete")
        stored.publish(analysis, drafts)
        measure_ahead(job.stem, job.config.out, job.config.design)
        return Outcome(job.name, "done", analysis.warnings, analysis.n_frames)
    except (BundleError, UserError) as error:
        return Outcome(job.name, "fatal", [str(error)])
    except OSError as error:
        cause, disk_is_full = explain(error, job.config.out)
        if disk_is_full:
            return Outcome(job.name, "fatal", [cause])
    except (MediaError, PictureError, RefusedError) as error:
        cause = str(error)
    except MemoryError:
        cause = "out of memory"
    except Exception as error:  # a fault that one file brings out must not cost the others
        cause = f"unexpected {type(error).__name__}: {error}"
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
    cause = names.as_text(cause)
    if stored is not None:
        with suppress(OSError):
            stored.record_failure(cause)
    return Outcome(job.name, "failed", [cause])


class _Progress:
    """Reports a few times a second, which also shows that the process is not stuck."""

    def __init__(self, name: str, report: Callable[[Progress], None]) -> None:
        self._name, self._report = name, report
        self._due_s = time.monotonic() + _PROGRESS_EVERY_S

    def note(self, share: float = 0.0, n_frames: int = 0) -> None:
        if time.monotonic() >= self._due_s:
            self._report(Progress(self._name, share, n_frames))
            self._due_s = time.monotonic() + _PROGRESS_EVERY_S


@lru_cache(maxsize=1)
def _load_model(bundle: Path) -> Model:
    if not bundle.exists():
        raise UserError(f"a worker cannot see {bundle.parents[2]}; inputs and --out must be on shared storage")
    return Model.load(bundle)


def _analyse(job: Job, model: Model, drafts: dict[str, Path], progress: _Progress) -> Analysis:
    """Write the outputs into the work folder, and list them in `drafts` by suffix."""
    config, source, tracks, thumbnails = job.config, names.as_text(job.name), Tracks(), Thumbnails()
    regions, size = [region.name for region in config.settings.regions], None

    def draft(suffix: str) -> Path:
        return drafts.setdefault(suffix, draft_in(config.work))

    with ExitStack() as stack:
        analysis = FileAnalysis(
            job.path,
            source,
            model,
            config.settings,
            sequence=job.sequence,
            every_frame=config.annotate,
            n_cores=config.n_cores_a_file,
        )
        stack.callback(analysis.close)
        file = analysis.file
        table = open_table(config.table, draft(names.TABLE_SUFFIXES[config.table]), source, model, regions)
        stack.callback(table.close)
        copy = (
            stack.enter_context(open_annotated(file.media, job.path, model.labels, draft)) if config.annotate else None
        )
        for frame, record in analysis:
            size = size or (frame.width, frame.height)
            if record is not None:
                table.write(record)
                tracks.add(record)
                if copy is not None:
                    thumbnails.add(frame, record)
            if copy is not None:
                copy.write(frame, record)
            progress.note(file.media.progress, file.n_frames)
    assert size is not None  # a file with no frame has raised
    if config.annotate:
        thumbnails.write(draft(names.THUMBNAILS_SUFFIX))
    return Analysis(
        model=model.id,
        model_sha256=config.model_sha256,
        labels=model.labels,
        signals=model.signals,
        settings=config.settings,
        created=file.media.created,
        is_still=file.media.is_still,
        width=size[0],
        height=size[1],
        last_time=round(file.last.time, 6),
        duration=None if file.media.is_still else round(file.last.time + file.last.duration, 6),
        n_frames=file.n_frames,
        n_analysed=tracks.n_records,
        n_lost=file.media.n_lost,
        warnings=analysis.warnings + (font_warnings([*regions, *model.labels]) if config.annotate else []),
        tracks=tracks.summaries(),
    )
