"""What the report says, and in what detail."""

import os
import re
from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2
from markupsafe import Markup

from fexpr_core.palette import UNRELIABLE, css, palette

from .. import names
from ..design import WHOLE_FILE, Design
from ..store.receipts import beside
from ..study.episodes import GESTURE_KINDS, kind_of
from ..study.measures import CURVE_STEPS, NO_VALUE, Episode, Person, value_names
from ..study.results import Failed, Measured, Result, measured
from ..study.tables import changes, labels_in, values_in
from ..study.tally import N_SLICES
from . import charts, text
from .figure_files import FigureFiles
from .thumbnails import read_thumbnails

# The page's detail is shared out among its people, so that it opens fast however many there are.
_SLICES_IN_PAGE, _FEWEST_SLICES = 60_000, 120
_TIMES_IN_PAGE, _FEWEST_TIMES, _MOST_TIMES = 10_000, 20, 200
_MOST_PEOPLE_IN_A_FILE = 50

_LEAST_CHANGE_DRAWN = 0.05
_LEAST_PROBABILITY_DRAWN = 0.3
_LINKS = {
    **{suffix: f"table ({kind})" for kind, suffix in names.TABLE_SUFFIXES.items()},
    **dict.fromkeys((names.ANNOTATED_VIDEO_SUFFIX, names.ANNOTATED_STILL_SUFFIX), "annotated copy"),
}
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


@dataclass
class Figure:
    title: str
    svg: Markup
    link: str


@dataclass
class PersonEntry:
    person: Person
    title: str
    thumbnail: str | None
    shares: list[tuple[str, float]]
    figure: Figure | None = None
    times: dict[str, list[Episode]] = field(default_factory=dict)


@dataclass
class FileEntry:
    file: Measured
    links: dict[str, str]
    people: list[PersonEntry]


def write_report(
    results: list[Result], cautions: list[str], design: Design, thumbnails: bool, out: Path, path: Path
) -> None:
    """Writes the page to `path`, a draft, and its figures under `out`."""
    files = measured(results)
    report = _Report(files, FigureFiles(out, path.parent), out)
    page = report.templates.get_template("report.html").stream(
        n_files=len(results),
        failures=[result for result in results if isinstance(result, Failed)],
        cautions=cautions,
        design=design,
        study=list(report.study_figures(design.baseline)),
        entries=[report.entry(file, thumbnails) for file in files],
    )
    with path.open("wb") as file:
        page.dump(file, "utf-8")
    report.figure_files.remove_others()


class _Report:
    def __init__(self, files: list[Measured], figure_files: FigureFiles, out: Path) -> None:
        self.figure_files, self._files, self._out = figure_files, files, out
        n_drawn = max(sum(bool(person.curves) for file in files for person in file.measures.people), 1)
        self._n_slices = max(_SLICES_IN_PAGE // n_drawn, _FEWEST_SLICES)
        labels = palette(labels_in(files))
        values = palette(values_in(files))
        values |= {
            name: labels[label]
            for file in files
            for label, name in zip(file.analysis.labels, value_names(file.analysis))
        }
        self.templates = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            finalize=_printable,
        )
        self.templates.filters |= {
            "clock": text.clock,
            "counted": text.counted,
            "wrapped": text.wrapped,
            "recorded": text.recorded,
        }
        self.templates.globals |= {
            "charts": charts,
            "names": names,
            "width_px": text.width_px,
            "GESTURE_KINDS": GESTURE_KINDS,
            "WHOLE_FILE": WHOLE_FILE,
            "UNRELIABLE": css(UNRELIABLE),
            "label_colours": {label: css(colour) for label, colour in labels.items()},
            "kind_colours": {kind_of(label): css(colour) for label, colour in labels.items()},
            "value_colours": {name: css(colour) for name, colour in values.items()},
            "line_colours": {name: css((r * 3 // 4, g * 3 // 4, b * 3 // 4)) for name, (r, g, b) in values.items()},
            "most_times": min(max(_TIMES_IN_PAGE // n_drawn, _FEWEST_TIMES), _MOST_TIMES),
        }
        self._draw: Any = self.templates.get_template("figures.svg").module

    def study_figures(self, baseline: str | None) -> Iterator[Figure]:
        """Each segment's change from the baseline, or else its mean, for each signal and each label that varies."""
        by_value: dict[str, dict[str, list[float]]] = {name: defaultdict(list) for name in values_in(self._files)}
        for file in self._files:
            value_lists = [by_value[name] for name in value_names(file.analysis)]
            for person in file.measures.people:
                for segment, totals in person.totals.items():
                    if segment not in (WHOLE_FILE, baseline):
                        values = changes(person, segment, baseline) if baseline else totals.means
                        for by_segment, value in zip(value_lists, values):
                            by_segment[segment].append(value)
        signals = {name for file in self._files for name in value_names(file.analysis)[len(file.analysis.labels) :]}
        for name, by_segment in by_value.items():
            largest = max((abs(value) for values in by_segment.values() for value in values), default=None)
            if largest is not None and (name in signals or not signals or largest >= _LEAST_CHANGE_DRAWN):
                plot = charts.dot_plot(by_segment, signed=bool(baseline))
                title = f"{name}: change from {baseline}" if baseline else f"{name}: mean"
                svg = self._draw.dot_plot_file(plot, name, title)
                link = self.figure_files.write(f"{'change' if baseline else 'mean'}_{name}", svg)
                yield Figure(name, self._draw.dot_plot(plot, name, title), quote(link))

    def entry(self, file: Measured, with_thumbnails: bool) -> FileEntry:
        outputs = file.receipt.outputs
        jpegs = {}
        if with_thumbnails and names.THUMBNAILS_SUFFIX in outputs:
            jpegs = read_thumbnails(beside(file.stem, names.THUMBNAILS_SUFFIX))
        stem = quote(os.fsencode(file.stem.relative_to(self._out).as_posix()))
        links = {title: stem + suffix for suffix, title in _LINKS.items() if suffix in outputs}
        people = file.measures.people
        longest = sorted(people, key=lambda one: (not one.curves, -one.totals[WHOLE_FILE].present_s))
        shown = {person.name for person in longest[:_MOST_PEOPLE_IN_A_FILE]}
        return FileEntry(file, links, [self._person(file, one, jpegs) for one in people if one.name in shown])

    def _person(self, file: Measured, person: Person, jpegs: dict[Any, bytes]) -> PersonEntry:
        is_named = any(person.name == region.name for region in file.analysis.settings.regions)
        title = f"track {person.name}" if person.name.isdecimal() and not is_named else person.name
        jpeg = jpegs.get(person.longest_track)
        shares = [pair for pair in zip(file.analysis.labels, person.totals[WHOLE_FILE].shares) if pair[1]]
        entry = PersonEntry(person, title, b64encode(jpeg).decode() if jpeg else None, shares)
        if not person.curves:
            return entry

        curves = person.curves
        if not file.analysis.signals:
            least = _LEAST_PROBABILITY_DRAWN * CURVE_STEPS
            curves = [curve for curve in curves if any(least <= step < NO_VALUE for step in set(curve.most))]
        segments, heading = file.measures.segments, f"{file.source}: {title}"
        timeline = charts.timeline(person, segments, file.measures.duration_s)
        lanes = [charts.lane(curve, N_SLICES) for curve in curves]
        svg = self._draw.timeline_file(timeline, lanes, heading, segments)
        link = self.figure_files.write(f"{file.source}.{person.name}", svg)
        if self._n_slices < N_SLICES:
            lanes = [charts.lane(curve, self._n_slices) for curve in curves]
        entry.figure = Figure(heading, self._draw.timeline(timeline, lanes, heading), quote(link))

        commonest = kind_of(max(shares, key=lambda pair: pair[1])[0]) if shares else None
        for kind in dict.fromkeys([*GESTURE_KINDS, *timeline.episodes]):
            if kind in timeline.episodes and kind not in ("blink", commonest):
                entry.times[kind] = [episode for episode in person.episodes if episode.kind == kind]
        return entry


def _printable(value: Any) -> Any:
    """A float is a position. A file's name may hold control characters, with which no SVG opens."""
    if isinstance(value, float):
        return f"{round(value, 2):zg}"
    return _NOT_IN_XML.sub("\ufffd", value) if type(value) is str else value
