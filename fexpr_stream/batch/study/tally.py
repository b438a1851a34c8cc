"""From a file's records to its measures, in one pass. Every share and mean is over usable time."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from operator import attrgetter
from typing import Any

import numpy as np

from fexpr_core.face import Signal
from fexpr_stream.protocol import gesture_rules as rules
from fexpr_stream.protocol.gestures import GestureFinder

from ..design import WHOLE_FILE, Segments
from ..intervals import Interval, Times
from ..store.receipts import Analysis
from .episodes import episodes_by_person
from .measures import Episode, Measures, Person, Totals, Track, duration_of, value_names
from .persons import Persons
from .spans import Span, Spans
from .sums import Curves, SegmentSums

MAX_CURVED_PEOPLE = 12
N_SLICES = 720

_START = attrgetter("start")
_BLOCK_ROWS = 2048
_LONGEST_FRAME_FOR_BLINKS_S = 1.12 / rules.Blink.LEAST_FPS  # a camera at that rate jitters
_MOST_IN_LONG_FRAMES = 0.2  # of the usable time


def measure(records: Iterable[Any], analysis: Analysis, segments: Segments, main_face: bool) -> Measures:
    """`records` are as `stored.read_records` gives them."""
    if analysis.is_still:
        return _measure_picture([face for record in records for face in record["faces"]], analysis, main_face)
    tally = _Tally(analysis, segments, main_face)
    record = None
    for record, end_s in _with_ends(records, analysis):
        tally.add(record, end_s)
    return tally.finish(record)


def _measure_picture(faces: list[Any], analysis: Analysis, main_face: bool) -> Measures:
    tracks = {}
    for face in faces:
        shares = [float(label == face["expression"]) for label in analysis.labels]
        totals = Totals(1.0, 1.0, shares, face["values"]) if face["reliable"] else Totals(1.0, 0.0, [], [])
        tracks[face["track"]] = Track(int(face["reliable"]), False, totals)
    persons = Persons(analysis, main_face)
    people = {name: Person(name, None, {WHOLE_FILE: Totals(0.0, 0.0, [], [])}) for name in persons.expected}
    people |= {name: Person(name, n, {WHOLE_FILE: tracks[n].totals}) for n, name in persons.of(faces).items()}
    return Measures(1.0, {WHOLE_FILE: [(0.0, 1.0)]}, list(people.values()), tracks)


def _with_ends(records: Iterable[Any], analysis: Analysis) -> Iterator[tuple[Any, float]]:
    """A frame stands for the time until the next, but not for frames that were lost to damage."""
    sampling_s = 1 / analysis.settings.fps if analysis.settings.fps else 0.0
    record: Any
    for record, following in pairwise(chain(records, [None])):
        if following is None:
            yield record, duration_of(analysis)
        elif analysis.n_lost and (n_frames := following["frame"] - record["frame"]) > 1:
            shown_s = (following["time"] - record["time"]) / n_frames + sampling_s
            yield record, min(record["time"] + shown_s, following["time"])
        else:
            yield record, following["time"]


class _Tally:
    def __init__(self, analysis: Analysis, segments: Segments, main_face: bool) -> None:
        self._analysis, self._duration_s = analysis, duration_of(analysis)
        whole = Times([(0.0, self._duration_s)])
        self._segments = {WHOLE_FILE: whole.intervals} | {
            name: [piece for part in parts for piece in whole.clip(*part)] for name, parts in segments.items()
        }
        self._persons = Persons(analysis, main_face)
        photos = self._persons.photos
        self._frozen = {n: times for n, times in self._persons.frozen.items() if times.intervals and n not in photos}
        self._places = {label: place for place, label in enumerate(analysis.labels)}
        self._spans = {track.track: Spans(analysis.settings.smoothing_s) for track in analysis.tracks}
        self._n_reliable = dict.fromkeys(self._spans, 0)
        self._gestures: dict[int, list[rules.Episode]] = defaultdict(list)
        self._finder = GestureFinder(lambda track, episode: self._gestures[track].append(episode))

        self._rows: dict[tuple[int, str | None], list[list[float]]] = defaultdict(list)
        self._n_rows = 0
        self._sum = SegmentSums(self._segments)
        self._track_sums: dict[int, Any] = defaultdict(float)
        self._person_sums: dict[str, Any] = defaultdict(float)
        self._curves: dict[str, Curves] = {}
        if self._duration_s:
            drawn = analysis.signals or [Signal(name) for name in value_names(analysis)]
            first = len(analysis.labels) if analysis.signals else 0
            for name in self._persons.by_prominence[: len(analysis.settings.regions) + MAX_CURVED_PEOPLE]:
                self._curves[name] = Curves(drawn, first, self._duration_s, min(N_SLICES, analysis.n_analysed))

    def add(self, record: Any, end_s: float) -> None:
        start_s, faces, places = record["time"], record["faces"], self._places
        persons = self._persons.of(faces)
        # The last value, once summed, is the time in which blinks would be missed.
        is_too_long = end_s - start_s > _LONGEST_FRAME_FOR_BLINKS_S
        for face in faces:
            track = face["track"]
            person = persons.get(track)
            face["still"] = is_frozen = track in self._frozen and start_s in self._frozen[track]
            self._n_reliable[track] += face["reliable"]
            if is_frozen or not face["reliable"]:
                self._spans[track].add(Span(start_s, end_s, person, None, 0.0), None, 0.0)
                continue
            values, steady, expression = face["values"], face["steady_expression"], face["expression"]
            frame = Span(start_s, end_s, person, steady, values[places[steady]])
            self._spans[track].add(frame, expression, values[places[expression]])
            self._rows[track, person].append([start_s, end_s, *values, is_too_long])
        self._finder.feed(record)
        self._n_rows += len(faces)
        if self._n_rows >= _BLOCK_ROWS:
            self._sum_rows()

    def _sum_rows(self) -> None:
        for (track, person), rows in self._rows.items():
            block = np.fromiter(chain.from_iterable(rows), float, len(rows) * len(rows[0])).reshape(len(rows), -1)
            sums = self._sum.of(block)
            self._track_sums[track] += sums[0]
            if person is not None:
                self._person_sums[person] += sums
            if person in self._curves:
                self._curves[person].add(block)
        self._rows.clear()
        self._n_rows = 0

    def finish(self, last_record: Any) -> Measures:
        self._sum_rows()
        spans = {track: each.finish() for track, each in self._spans.items()}
        if last_record:
            self._finder.feed(last_record | {"time": self._duration_s})  # it is shown until then
        episodes = episodes_by_person(spans, self._gestures)

        whole, tracks = self._segments[WHOLE_FILE], {}
        by_person: dict[str, list[tuple[int, Span]]] = {name: [] for name in self._persons.expected}
        for track, own in spans.items():
            totals = _Time(own, self._analysis.labels).totals(whole, self._track_sums.get(track))
            tracks[track] = Track(self._n_reliable[track], track in self._persons.photos, totals)
            for span in own:
                if span.person is not None:
                    by_person.setdefault(span.person, []).append((track, span))
        people = [self._person(name, own, episodes.get(name, [])) for name, own in by_person.items()]
        return Measures(self._duration_s, self._segments, people, tracks)

    def _person(self, name: str, spans: list[tuple[int, Span]], episodes: list[Episode]) -> Person:
        time = _Time([span for _, span in spans], self._analysis.labels)
        sums = self._person_sums.get(name, [None] * len(self._segments))
        signals = [signal.name for signal in self._analysis.signals]
        smiles, blinks = ([one for one in episodes if one.kind == kind] for kind in ("smile", "blink"))
        smiling = Times(piece for smile in smiles for piece in time.usable.clip(smile.start, smile.end))
        by_segment = {}
        for (segment, parts), segment_sums in zip(self._segments.items(), sums):
            totals = by_segment[segment] = time.totals(parts, segment_sums)
            if totals.means and "smile" in signals:
                totals.n_smiles, totals.smile_s = _n_starting(smiles, parts), smiling.seconds_in(parts)
            if totals.means and "eyes_closed" in signals and segment_sums[-1] <= _MOST_IN_LONG_FRAMES * totals.usable_s:
                totals.n_blinks = _n_starting(blinks, parts)
        if all(totals.n_blinks is None for totals in by_segment.values()):
            episodes = [episode for episode in episodes if episode.kind != "blink"]

        seconds: dict[int, float] = defaultdict(float)
        for track, span in spans:
            seconds[track] += span.end - span.start
        unusable = Times((span.start, span.end) for _, span in spans if span.label is None).intervals
        edges = [0.0, *chain.from_iterable(time.present.intervals), self._duration_s]
        absent = [(start_s, end_s) for start_s, end_s in zip(edges[::2], edges[1::2]) if start_s < end_s]
        curves = self._curves[name].finish() if name in self._curves and spans else []
        return Person(
            name, max(seconds, key=seconds.__getitem__, default=None), by_segment, episodes, unusable, absent, curves
        )


class _Time:
    """When a track or a person was present, was usable, and had each steady expression."""

    def __init__(self, spans: list[Span], labels: Iterable[str]) -> None:
        self.present = Times((span.start, span.end) for span in spans)
        self.usable = Times((span.start, span.end) for span in spans if span.label)
        self._labels = labels
        by_label = defaultdict(list)
        for span in spans:
            by_label[span.label].append((span.start, span.end))
        self._by_label = {label: Times(intervals) for label, intervals in by_label.items() if label}

    def totals(self, parts: list[Interval], sums: Any) -> Totals:
        present_s, usable_s = self.present.seconds_in(parts), self.usable.seconds_in(parts)
        if usable_s < 1e-6:
            return Totals(present_s, 0.0, [], [])
        shares = {label: times.seconds_in(parts) / usable_s for label, times in self._by_label.items()}
        means = (sums[:-1] / usable_s).tolist()
        return Totals(present_s, usable_s, [shares.get(label, 0.0) for label in self._labels], means)


def _n_starting(episodes: list[Episode], parts: list[Interval]) -> int:
    return sum(
        bisect_left(episodes, end_s, key=_START) - bisect_left(episodes, start_s, key=_START)
        for start_s, end_s in parts
    )
