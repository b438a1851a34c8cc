"""people.csv, episodes.csv and summary.csv."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from ..tables.spreadsheet import inert, open_csv
from ..tracks import TrackSummary
from .measures import Person, Totals, value_names
from .results import Failed, Measured, Result, measured

PEOPLE_COLUMNS = ("source", "person", "segment", "seconds", "present_seconds", "usable_seconds")
EPISODE_COLUMNS = ("source", "person", "track", "kind", "start", "end", "duration", "peak")
TRACK_COLUMNS = (
    *("source", "status", "track", "region", "first_time", "last_time", "track_frames", "reliable_frames"),
    *("coverage", "box_x", "box_y", "box_width", "box_height"),
)
_COUNT_COLUMNS = ("n_smiles", "smile_seconds", "n_blinks")
_FILE_COLUMNS = (
    *("frames", "frames_analysed", "frames_lost", "width", "height", "end_time", "created", "modified", "note"),
    *("model", "model_sha256", "version", "fps", "min_face", "smoothing", "input_sha256"),
    *("rotate", "sequence", "stream"),
)

Cells = dict[str, Any]


def labels_in(results: Iterable[Measured]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(label for result in results for label in result.analysis.labels))


def values_in(results: Iterable[Measured]) -> tuple[str, ...]:
    """The signals, then the probabilities."""
    analyses = {result.analysis.model_sha256: result.analysis for result in results}.values()
    signals = [name for analysis in analyses for name in value_names(analysis)[len(analysis.labels) :]]
    return tuple(dict.fromkeys([*signals, *(name for analysis in analyses for name in value_names(analysis))]))


def changes(person: Person, segment: str, baseline: str | None) -> list[float]:
    """Each mean less that in the baseline; empty unless both have usable time."""
    rest = person.totals[baseline].means if baseline in person.totals else []
    return [mean - resting for mean, resting in zip(person.totals[segment].means, rest)]


def write_people(results: list[Result], baseline: str | None, path: Path) -> None:
    files = measured(results)
    values = values_in(files)
    columns = [*PEOPLE_COLUMNS, *_named("share", labels_in(files)), *_named("mean", values), *_named("change", values)]
    texts = [text for file in files for text in (*_names_in(file), *file.measures.segments)]
    _write(path, [*columns, *_COUNT_COLUMNS], (row for file in files for row in _people(file, baseline)), texts)


def write_episodes(results: list[Result], path: Path) -> None:
    files = measured(results)
    rows = (
        dict(zip(EPISODE_COLUMNS, (file.source, person.name, one.track, one.kind, *times, one.peak)))
        for file in files
        for person in file.measures.people
        for one in person.episodes
        for times in [(one.start, one.end, one.end - one.start)]
    )
    _write(path, EPISODE_COLUMNS, rows, [*labels_in(files), *(text for file in files for text in _names_in(file))])


def write_summary(results: list[Result], path: Path) -> None:
    files = measured(results)
    # New columns come last, so that the earlier ones keep their places.
    columns = [*TRACK_COLUMNS, *_named("share", labels_in(files)), *_FILE_COLUMNS, "still", "usable_seconds"]
    rows = [row for result in results for row in _summary(result)]
    texts = [text for row in rows for column in ("source", "region", "note", "model") if (text := row.get(column))]
    _write(path, [*columns, *_named("mean", values_in(files))], rows, texts)


def _people(file: Measured, baseline: str | None) -> Iterator[Cells]:
    change_columns = _named("change", value_names(file.analysis))
    for person in file.measures.people:
        for segment, totals in person.totals.items():
            row = {"source": file.source, "person": person.name, "segment": segment} | _readings(file, totals)
            if not file.analysis.is_still:
                row["seconds"] = sum((end_s - start_s for start_s, end_s in file.measures.segments[segment]), 0.0)
                row["present_seconds"] = totals.present_s
            row.update(zip(change_columns, changes(person, segment, baseline)))
            row.update(zip(_COUNT_COLUMNS, (totals.n_smiles, totals.smile_s, totals.n_blinks)))
            yield row


def _readings(file: Measured, totals: Totals) -> Cells:
    cells: Cells = {"usable_seconds": None if file.analysis.is_still else totals.usable_s}
    cells.update(zip(_named("share", file.analysis.labels), totals.shares))
    cells.update(zip(_named("mean", value_names(file.analysis)), totals.means))
    return cells


def _summary(result: Result) -> list[Cells]:
    """A row for each track, or one for a file that failed or has no face."""
    row: Cells = {"source": result.source}
    if receipt := result.receipt:
        row |= {"version": receipt.version, "modified": receipt.input.modified, "input_sha256": receipt.input.sha256}
    if isinstance(result, Failed):
        return [row | {"status": "failed", "frames": 0, "note": result.error}]
    analysis, settings = result.analysis, result.analysis.settings
    row |= {
        "frames": analysis.n_frames,
        "frames_analysed": analysis.n_analysed,
        "frames_lost": analysis.n_lost,
        "width": analysis.width,
        "height": analysis.height,
        "end_time": analysis.last_time,
        "created": analysis.created,
        "note": "; ".join(analysis.warnings),
        "model": analysis.model,
        "model_sha256": analysis.model_sha256,
        "fps": settings.fps,
        "min_face": settings.min_face_px,
        "smoothing": settings.smoothing_s,
        "rotate": settings.rotate,
        "sequence": settings.sequence_fps,
        "stream": settings.stream,
    }
    return [row | _track(result, track) for track in analysis.tracks] or [row | {"status": "no_faces"}]


def _track(file: Measured, track: TrackSummary) -> Cells:
    measures = file.measures.tracks[track.track]
    return {
        "status": "ok",
        "track": track.track,
        "region": track.region,
        "first_time": track.first_time,
        "last_time": track.last_time,
        "track_frames": track.n_frames,
        "reliable_frames": measures.n_reliable,
        "coverage": track.n_frames / file.analysis.n_analysed,
        **dict(zip(("box_x", "box_y", "box_width", "box_height"), track.box)),
        "still": int(measures.is_photo),
        **_readings(file, measures.totals),
    }


def _names_in(file: Measured) -> list[str]:
    return [file.source, *(person.name for person in file.measures.people)]


@lru_cache
def _named(prefix: str, names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(f"{prefix}_{name}" for name in names)


def _write(path: Path, columns: Sequence[str], rows: Iterable[Cells], texts: Iterable[str]) -> None:
    """`texts` are those in the rows that users chose."""
    file, writer = open_csv(path, [*columns, *texts])
    with file:
        writer.writerow(map(inert, columns))
        writer.writerows(map(_cell, map(row.get, columns)) for row in rows)


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return round(value, 6) + 0.0  # never -0.0
    return inert(value) if isinstance(value, str) else value
