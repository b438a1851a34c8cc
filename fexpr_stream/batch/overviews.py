"""The outputs that cover the whole folder: the three tables and the report."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from fexpr_core.files import move_into_place
from fexpr_stream.errors import BAD_USAGE, UserError

from . import names
from .design import Design
from .store.results import draft_in
from .study import tables
from .study.cautions import cautions
from .study.results import collect

_MARKS = {
    names.SUMMARY: ",".join(tables.TRACK_COLUMNS[:2]) + ",",
    names.PEOPLE: ",".join(tables.PEOPLE_COLUMNS) + ",",
    names.EPISODES: ",".join(tables.EPISODE_COLUMNS),
    names.REPORT: '<meta name="generator" content="fexpr-stream batch">',
}
"""What each has in its first bytes if batch wrote it."""


def refuse_foreign(out: Path, report: bool) -> None:
    for name in _MARKS:
        if (report or name != names.REPORT) and (out / name).exists() and not _is_ours(out, name):
            raise UserError(f"{out / name} is in the way, and batch did not write it; choose another --out", BAD_USAGE)


def write_overviews(
    out: Path, work: Path, design: Design, failures: dict[str, str], *, report: bool, thumbnails: bool
) -> tuple[list[Path], list[str]]:
    """Returns what was written, and the cautions."""
    results = collect(out, design, failures)
    warnings = cautions(results, out, design)
    writers: dict[str, Callable[[Path], None]] = {
        names.SUMMARY: partial(tables.write_summary, results),
        names.PEOPLE: partial(tables.write_people, results, design.baseline),
        names.EPISODES: partial(tables.write_episodes, results),
    }
    if report or _is_ours(out, names.REPORT):  # an old one would go stale
        from .report.page import write_report  # only a report should wait for Jinja

        writers[names.REPORT] = partial(write_report, results, warnings, design, thumbnails, out)
    for name, write in writers.items():
        write(draft := draft_in(work))
        move_into_place(draft, out / name)
    return [out / name for name in writers], warnings


def _is_ours(out: Path, name: str) -> bool:
    if not (out / name).is_file():
        return False
    with (out / name).open("rb") as file:
        return _MARKS[name].encode() in file.read(256)
