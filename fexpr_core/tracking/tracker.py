"""Says which face in this frame is which face of the frames before.

A followed face keeps its track unless it has changed more than a face can. The others are matched by place and look.
"""

from collections.abc import Iterator
from math import exp, hypot
from typing import NamedTuple

import numpy as np

from ..detection.detail import ALLOWED_CHANGE
from ..detection.measurer import Measurement, Proposal
from ..imaging.picture import Picture
from ..limits import TRACK_PATIENCE_S
from ..nets.sighting import Sighting
from .appearance import Thumbnails, thumbnails
from .track import Track

# The correlation of two thumbnails.
ALIKE = 0.72  # after no time at all; less will do after a gap
ALIKE_AFTER_GAP = 0.6
ALIKE_IF_CROSSING = 0.25  # while another head is in the way
SURELY_ALIKE = 0.88  # enough however far the face has jumped

RARE_IN_STRANGERS = 0.3  # a change of detail under this makes up for thumbnails that are not alike

REACH = 0.7  # how far a face may be from where it was expected, in face heights
REACH_PER_S = 2.0


class _Pair(NamedTuple):
    """A face and a track that could belong together."""

    cost: float
    measured: Measurement
    track: Track
    alike: bool
    crossing: bool
    """Another head is in the way."""


class Tracker:
    def __init__(self) -> None:
        self.tracks: dict[int, Track] = {}
        self._n_started = 0

    def expected(self, time_s: float) -> list[Proposal]:
        """End the tracks that have been hidden too long, or all of them if time has gone back. Propose the rest."""
        self.tracks = {
            number: track
            for number, track in self.tracks.items()
            if time_s >= track.motion.seen_s and (track.visible or time_s - track.motion.seen_s <= TRACK_PATIENCE_S)
        }
        proposals = [track.expected(time_s) for track in self.tracks.values()]
        visible = [each for each in proposals if not each.hidden]
        # Where another face is in front, that is all that would be found.
        return visible + [
            each for each in proposals if each.hidden and all(each.face.shares(other.face) <= 0.5 for other in visible)
        ]

    def update(self, picture: Picture, measured: list[Measurement], time_s: float) -> list[tuple[Measurement, Track]]:
        """Each face with its track. A doubtful face that no track takes is left out."""
        free, owners = self.tracks.copy(), {}
        for each in measured:
            if each.expected_by and each.change <= ALLOWED_CHANGE:
                owners[each] = free.pop(each.expected_by)

        # Thumbnails need more of the picture than a followed face does, so they wait until all of it is grey.
        heads = {}
        if measured and (picture.is_whole or len(owners) < len(measured)):
            heads = dict(zip(measured, thumbnails(picture, [each.face for each in measured])))
        if unowned := {each: head for each, head in heads.items() if each not in owners}:
            for pair in sorted(self._pairs(unowned, free, time_s), key=lambda pair: pair.cost):
                if pair.measured not in owners and pair.track.number in free and _fits(pair, picture, time_s):
                    owners[pair.measured] = free.pop(pair.track.number)

        for track in free.values():
            track.visible = False
        for each in measured:
            if each in owners:
                owners[each].move_to(each, time_s)
                if heads:
                    owners[each].appearance.keep_thumbnail(heads[each], time_s)
            elif not each.face.doubtful:
                self._n_started += 1
                track = Track(self._n_started, each, heads[each], time_s)
                owners[each] = self.tracks[track.number] = track
        return [(each, owners[each]) for each in measured if each in owners]

    def _pairs(self, unowned: dict[Measurement, Thumbnails], free: dict[int, Track], time_s: float) -> Iterator[_Pair]:
        places = {track: track.place(time_s) for track in self.tracks.values()} if free else {}
        heads = np.array(list(unowned.values()))
        for track in free.values():
            (x, y, size), gap_s = places[track], time_s - track.motion.seen_s
            # A track that started only once this one had gone may have replaced it, and is not in its way.
            crossing = any(
                other is not track and abs(other_x - x) < size > abs(other_y - y) and _overlap_in_time(track, other)
                for other, (other_x, other_y, _) in places.items()
            )
            needed = ALIKE_IF_CROSSING if crossing else ALIKE_AFTER_GAP + (ALIKE - ALIKE_AFTER_GAP) * exp(-gap_s / 0.15)
            for each, likeness in zip(unowned, track.appearance.likenesses(heads)):
                distance = hypot(each.face.x - x, each.face.y - y) / size
                near = distance <= REACH + REACH_PER_S * min(gap_s, 1) and 0.6 < each.face.height / size < 1.6
                if near or likeness >= SURELY_ALIKE:
                    cost = 0.2 * min(distance, 1) + 0.001 * distance + 0.1 * gap_s - likeness
                    yield _Pair(cost, each, track, likeness >= needed, crossing)


def _fits(pair: _Pair, picture: Picture, time_s: float) -> bool:
    """Whether the face is the track's. It leaves the change between them in the measurement."""
    _, measured, track, alike, crossing = pair
    measured.change = change = track.appearance.least_change(picture, measured)
    unclear = _is_unclear(measured.face)
    if unclear and measured.expected_by == track.number:
        return True  # it cannot be told from another, and was where the track should be
    if alike and (crossing or unclear or _is_unclear(track.motion.face)):
        return True
    return (alike or change <= RARE_IN_STRANGERS) and change <= track.appearance.allowed_change(measured, time_s)


def _is_unclear(face: Sighting) -> bool:
    return face.doubtful or face.covered


def _overlap_in_time(a: Track, b: Track) -> bool:
    return a.started_s <= b.motion.seen_s and b.started_s <= a.motion.seen_s
