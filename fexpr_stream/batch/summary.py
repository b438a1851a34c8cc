"""summary.csv: a row for each file and track in the output folder."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import names
from .store.receipts import Analysis, LaterFormatError, Receipt, beside, read_receipt
from .store.results import stems_in
from .tables.spreadsheet import inert, open_csv
from .tracks import TrackSummary

HEADER_START = "source,status,"

_TRACK_COLUMNS = (
    *("source", "status", "track", "region", "first_time", "last_time", "track_frames", "reliable_frames"),
    *("coverage", "box_x", "box_y", "box_width", "box_height"),
)
_FILE_COLUMNS = (
    *("frames", "frames_analysed", "frames_lost", "width", "height", "end_time", "created", "modified", "note"),
    *("model", "model_sha256", "version", "fps", "min_face", "smoothing", "input_sha256"),
)


@dataclass
class Result:
    """What the output folder knows of one input. It has an analysis or an error."""

    source: str
    receipt: Receipt | None = None
    error: str | None = None

    @property
    def analysis(self) -> Analysis | None:
        return self.receipt.analysis if self.receipt and not self.error else None

    @property
    def notes(self) -> list[str]:
        return self.analysis.warnings if self.analysis else [self.error or ""]


def collect(out: Path, failures: dict[str, str]) -> list[Result]:
    """Every result under `out`, and those of this run's failures that left no receipt."""
    results = [_result(stem, out) for stem in stems_in(out)]
    results = [result for result in results if not (result.receipt and result.receipt.withdrawn)]
    recorded = {(result.source, result.error) for result in results}
    results += [Result(source, error=cause) for source, cause in failures.items() if (source, cause) not in recorded]
    return sorted(results, key=lambda result: result.source)


def cautions(results: list[Result], out: Path) -> Iterator[str]:
    """What would mislead someone who took everything in the folder for one study."""
    ways = {(result.analysis.model_sha256, result.analysis.settings) for result in results if result.analysis}
    if len(ways) > 1:
        yield f"the results in {out} come from {len(ways)} different models or settings; {names.SUMMARY} shows which"
    by_input, outdated = defaultdict(list), []
    for result in results:
        if result.receipt:
            by_input[result.receipt.input.path].append(result.source)
            outdated += [result.source + s for s in result.receipt.outdated if beside(out / result.source, s).exists()]
    if twice := [sources for sources in by_input.values() if len(sources) > 1]:
        yield f"inputs that are in the summary under two names: {len(twice)}, such as {' and '.join(twice[0][:2])}"
    if outdated:
        yield f"outputs left from an earlier input, model or settings: {len(outdated)}, such as {outdated[0]}"


def labels_in(results: Iterable[Result]) -> list[str]:
    return list(dict.fromkeys(label for result in results if result.analysis for label in result.analysis.labels))


def write_summary(results: list[Result], path: Path) -> None:
    columns = [*_TRACK_COLUMNS, *(f"share_{label}" for label in labels_in(results)), *_FILE_COLUMNS]
    cells: list[list[Any]] = [
        columns,
        *([row.get(column) for column in columns] for result in results for row in rows_of(result)),
    ]
    file, writer = open_csv(path, (cell for row in cells for cell in row if isinstance(cell, str)))
    with file:
        writer.writerows([inert(cell) if isinstance(cell, str) else cell for cell in row] for row in cells)


def rows_of(result: Result) -> list[dict[str, Any]]:
    """A row for each track, or one for a file that failed or has no face."""
    row: dict[str, Any] = {"source": result.source, "note": "; ".join(result.notes) or None}
    if receipt := result.receipt:
        row |= {"version": receipt.version, "modified": receipt.input.modified, "input_sha256": receipt.input.sha256}
    if not (analysis := result.analysis):
        return [row | {"status": "failed", "frames": 0}]
    row |= {
        "frames": analysis.n_frames,
        "frames_analysed": analysis.n_analysed,
        "frames_lost": analysis.n_lost,
        "width": analysis.width,
        "height": analysis.height,
        "end_time": analysis.last_time,
        "created": analysis.created,
        "model": analysis.model,
        "model_sha256": analysis.model_sha256,
        "fps": analysis.settings.fps,
        "min_face": analysis.settings.min_face_px,
        "smoothing": analysis.settings.smoothing_s,
    }
    return [row | _track_cells(track, analysis) for track in analysis.tracks] or [row | {"status": "no_faces"}]


def _track_cells(track: TrackSummary, analysis: Analysis) -> dict[str, Any]:
    n_reliable = sum(track.counts.values())
    labels = analysis.labels if n_reliable else ()
    return {
        "status": "ok",
        "track": track.track,
        "region": track.region,
        "first_time": track.first_time,
        "last_time": track.last_time,
        "track_frames": track.n_frames,
        "reliable_frames": n_reliable,
        "coverage": round(track.n_frames / max(analysis.n_analysed, 1), 6),
        **dict(zip(("box_x", "box_y", "box_width", "box_height"), track.box)),
        **{f"share_{label}": round(track.counts.get(label, 0) / n_reliable, 6) for label in labels},
    }


def _result(stem: Path, out: Path) -> Result:
    source = names.as_text(stem.relative_to(out).as_posix())
    try:
        receipt = read_receipt(stem)
    except (LaterFormatError, OSError) as error:
        return Result(source, error=names.as_text(str(error)))
    if receipt is None:
        return Result(source, error="its receipt is damaged; run batch on it again")
    tables = [(beside(stem, s), o) for s, o in receipt.outputs.items() if s in names.TABLE_SUFFIXES.values()]
    if receipt.analysis and not any(path.is_file() and path.stat().st_size == table.size for path, table in tables):
        return Result(source, receipt, "its table is missing or was changed; run batch on it again")
    return Result(source, receipt, receipt.error)
