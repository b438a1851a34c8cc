"""Says which face in this frame is which face of the frames before.

A followed face keeps its track unless it has changed more than a face can. The others are matched by place and look.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import exp, hypot

from ..detection.measurer import Measurement, Proposal
from ..imaging.picture import Picture
from ..limits import TRACK_PATIENCE_S
from .appearance import ALLOWED_CHANGE, Appearance, Detail, Thumbnails, detail_of, thumbnails
from .track import Track

# The correlation of two thumbnails.
ALIKE = 0.72  # after no time at all; less will do after a gap
ALIKE_AFTER_GAP = 0.6
ALIKE_IF_CROSSING = 0.25  # while another head is in the way
SURELY_ALIKE = 0.88  # enough however far the face has jumped

REACH = 0.7  # how far a face may be from where it was expected, in face heights
REACH_PER_S = 2.0


@dataclass(slots=True, eq=False)
class _Arrival:
    """A face in this frame, on its way to a track."""

    measured: Measurement
    detail: Detail
    track: Track | None = None
    change: float = 0.0


class Tracker:
    def __init__(self) -> None:
        self.tracks: dict[int, Track] = {}
        self._n_started = 0

    def expected(self, time_s: float) -> list[Proposal]:
        """End the tracks that have been hidden too long, or all of them if time has gone back. Propose the rest."""
        self.tracks = {
            number: track
            for number, track in self.tracks.items()
            if time_s >= track.seen_s and (track.visible or time_s - track.seen_s <= TRACK_PATIENCE_S)
        }
        proposals = [track.expected(time_s) for track in self.tracks.values()]
        visible = [each for each in proposals if not each.hidden]
        # Where another face is in front, that is all that would be found.
        return visible + [
            each for each in proposals if each.hidden and all(each.face.shares(other.face) <= 0.5 for other in visible)
        ]

    def update(self, picture: Picture, measured: list[Measurement], time_s: float) -> list[tuple[Measurement, Track]]:
        """Each face with its track. A doubtful face that no track takes is left out."""
        arrivals, free = [_Arrival(each, detail_of(each.crop)) for each in measured], self.tracks.copy()
        for arrival in arrivals:
            if (track := free.get(arrival.measured.expected_by or 0)) and track.visible:
                arrival.change = track.appearance.change(arrival.detail)
                if arrival.change <= ALLOWED_CHANGE:
                    arrival.track = free.pop(track.number)

        # Thumbnails need more of the picture than a followed face does, so they wait until all of it is grey.
        if arrivals and (picture.is_whole or not all(arrival.track for arrival in arrivals)):
            heads = thumbnails(picture, [each.face for each in measured])
            self._match(picture, arrivals, heads, free, time_s)
            for arrival, head in zip(arrivals, heads):
                if arrival.track:
                    arrival.track.appearance.keep_thumbnail(head, time_s)
                elif not arrival.measured.face.doubtful:
                    arrival.track = self._start(arrival, head, time_s)

        for track in free.values():
            track.visible = False
        for arrival in arrivals:
            if (track := arrival.track) and track.face is not arrival.measured.face:
                track.appearance.keep_detail(arrival.measured, arrival.detail, arrival.change, time_s)
                track.move_to(arrival.measured.face, time_s)
                track.visible = True
        return [(arrival.measured, arrival.track) for arrival in arrivals if arrival.track]

    def _start(self, arrival: _Arrival, head: Thumbnails, time_s: float) -> Track:
        self._n_started += 1
        appearance = Appearance(arrival.measured, arrival.detail, head, time_s)
        track = self.tracks[self._n_started] = Track(self._n_started, arrival.measured.face, time_s, appearance)
        return track

    def _match(
        self, picture: Picture, arrivals: list[_Arrival], heads: Thumbnails, free: dict[int, Track], time_s: float
    ) -> None:
        """Give free tracks to the faces that have none, the likeliest pairs first."""
        if all(arrival.track for arrival in arrivals):
            return
        pairs = sorted(self._pairs(arrivals, heads, free, time_s), key=lambda pair: pair[0])
        for _, arrival, track, alike, crossing in pairs:
            if arrival.track or track.number not in free:
                continue
            face, appearance = arrival.measured.face, track.appearance
            change = appearance.least_change(picture, face, arrival.detail)
            unclear = face.doubtful or face.covered or track.face.doubtful or track.face.covered
            if (
                change <= ALLOWED_CHANGE
                or (alike and (crossing or unclear or change <= appearance.allowed_change(face, time_s)))
                or (arrival.measured.expected_by == track.number and (face.doubtful or face.covered))
            ):
                arrival.track, arrival.change = free.pop(track.number), change

    def _pairs(
        self, arrivals: list[_Arrival], heads: Thumbnails, free: dict[int, Track], time_s: float
    ) -> Iterator[tuple[float, _Arrival, Track, bool, bool]]:
        """Each face and track that could belong together: a cost, the two, whether they look alike, and whether
        another head is in the way."""
        places = {number: track.place(time_s) for number, track in self.tracks.items()}
        for number, track in free.items():
            (x, y, size), gap_s = places[number], time_s - track.seen_s
            # A track that was hidden while this one was seen in its place has been replaced, and is in nobody's way.
            crossing = any(
                abs(other_x - x) < size > abs(other_y - y) and _overlap_in_time(track, self.tracks[other])
                for other, (other_x, other_y, _) in places.items()
                if other != number
            )
            needed = ALIKE_IF_CROSSING if crossing else ALIKE_AFTER_GAP + (ALIKE - ALIKE_AFTER_GAP) * exp(-gap_s / 0.15)
            for arrival, likeness in zip(arrivals, track.appearance.likenesses(heads)):
                if arrival.track:
                    continue
                face = arrival.measured.face
                distance = hypot(face.x - x, face.y - y) / size
                near = distance <= REACH + REACH_PER_S * min(gap_s, 1) and 0.6 < face.height / size < 1.6
                if near or likeness >= SURELY_ALIKE:
                    cost = 0.2 * min(distance, 1) + 0.001 * distance + 0.1 * gap_s - likeness
                    yield cost, arrival, track, likeness >= needed, crossing


def _overlap_in_time(a: Track, b: Track) -> bool:
    return a.started_s <= b.seen_s and b.started_s <= a.seen_s
