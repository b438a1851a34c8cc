"""Which person each face of a frame counts for. This goes by place and size alone: no identity is computed."""

from collections.abc import Sequence
from math import hypot
from typing import Any

from fexpr_core.limits import STILL_AFTER_S

from ..intervals import Times
from ..store.receipts import Analysis
from ..tracks import TrackSummary

MAIN = "main"

_NEVER_S = 1e12
_PHOTO_KNOWN_BY_S = 10.0
_SMALLEST_MAIN = 0.6  # of the main face's usual height
_SHORTEST_VISIT_S = 3.0
_N_SEATS_TRIED = 50


class Persons:
    """Judges whole tracks, since neither a photo nor a passer-by shows as one in its first frame."""

    def __init__(self, analysis: Analysis, main_face: bool) -> None:
        tracks, regions = analysis.tracks, [region.name for region in analysis.settings.regions]
        self.frozen = {track.track: _frozen(track) for track in tracks}
        """The times at which each track showed no life."""
        self.photos = _photos(tracks, self.frozen)
        living = [track for track in tracks if track.track not in self.photos]
        self._heights = {track.track: track.box[3] for track in living}
        self._main = _main_candidates(living, analysis.is_still) if main_face and living else {}
        self._names = {} if main_face else {t.track: _name(t.track, regions) for t in living}
        self.expected = list(dict.fromkeys([*regions, *[MAIN] * (main_face and not regions)]))
        """Those who have a row even if they never appear."""
        longest = sorted(living, key=lambda track: -track.n_frames)
        self.by_prominence = [*regions, MAIN] if main_face else [*regions, *(self._names[t.track] for t in longest)]

    def of(self, faces: list[Any]) -> dict[int, str]:
        """By track, for the faces that count. A person has at most one face in a frame."""
        persons: dict[int, str] = {}
        largest: dict[str, int] = {}
        main = None
        for face in faces:
            if (track := face["track"]) not in self._heights:
                continue
            if track in self._names:
                persons[track] = self._names[track]
            elif track in self._main and (main is None or self._main[track] > self._main[main["track"]]):
                main = face
            region = face["region"]
            if region and (region not in largest or self._heights[track] > self._heights[largest[region]]):
                largest[region] = track
        if main:
            largest[main["region"] or MAIN] = main["track"]
        for name, track in largest.items():
            persons[track] = name
        return persons


def _name(track: int, regions: Sequence[str]) -> str:
    return f"track {track}" if str(track) in regions else str(track)


def _frozen(track: TrackSummary) -> Times:
    """`still` comes on some seconds late."""
    spans = []
    for start_s, end_s in track.still:
        if start_s == track.last_time:  # a screen recording's closing frame, after one that was held
            continue
        from_first = start_s - track.first_time <= max(_PHOTO_KNOWN_BY_S, STILL_AFTER_S)
        spans.append((track.first_time if from_first else start_s - STILL_AFTER_S, end_s or _NEVER_S))
    return Times(spans)


def _photos(tracks: Sequence[TrackSummary], frozen: dict[int, Times]) -> set[int]:
    """Tracks that are still from the start, and those in the very same place that are too short to be judged."""
    sure = [
        track
        for track in tracks
        if track.first_time in frozen[track.track]
        and frozen[track.track].seconds_in([(track.first_time, track.last_time)]) >= _length_s(track) / 2
    ]
    short = [track for track in tracks if _length_s(track) < _PHOTO_KNOWN_BY_S]
    return {track.track for track in sure + [t for t in short if any(_is_near(t, photo, 0.1) for photo in sure)]}


def _main_candidates(tracks: Sequence[TrackSummary], is_still: bool) -> dict[int, float]:
    """The tracks that are no passers-by, each with its claim: its area, summed over its frames.

    The main person's seat is the place and size with the greatest claim. A track elsewhere is theirs too, unless it
    is brief, much smaller, or seen while the seat is taken.
    """
    claims = {track.track: track.n_frames * track.box[3] ** 2 for track in tracks}
    if is_still:
        return claims
    seats = sorted(tracks, key=lambda track: -claims[track.track])[:_N_SEATS_TRIED]
    seat = max(seats, key=lambda seat: sum(claims[track.track] for track in tracks if _is_near(track, seat, 1)))
    taken = Times((track.first_time, track.last_time) for track in tracks if _is_near(track, seat, 1))

    def passes_by(track: TrackSummary) -> bool:
        return not _is_near(track, seat, 1) and (
            _length_s(track) < _SHORTEST_VISIT_S
            or track.box[3] < _SMALLEST_MAIN * seat.box[3]
            or taken.seconds_in([(track.first_time, track.last_time)]) > 0
        )

    return {track.track: claims[track.track] for track in tracks if not passes_by(track)}


def _length_s(track: TrackSummary) -> float:
    return track.last_time - track.first_time


def _is_near(one: TrackSummary, other: TrackSummary, reach: float) -> bool:
    """Whether the usual centres are within `reach` face heights, and the heights within a third of that."""
    (x, y, width, height), (other_x, other_y, other_width, other_height) = one.box, other.box
    apart = hypot(x + width / 2 - other_x - other_width / 2, y + height / 2 - other_y - other_height / 2)
    return max(apart, 3 * abs(height - other_height)) <= reach * max(height, other_height)
