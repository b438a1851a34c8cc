"""Finds the faces in a video's next frame with the least work: follows the known ones, and searches only when due."""

from collections.abc import Iterable

from .detector import Detector
from .patches import Pixels
from .picture import Canvas, Region
from .schedule import Schedule
from .sighting import Sighting, distinct
from .tracker import Track

# From a face's centre, in face heights: how far the patches reach, and how much is drawn, which leaves it room to move.
NEEDED, DRAWN = 0.75, 0.95


class Follower:
    def __init__(self) -> None:
        self._canvas, self._schedule = Canvas(), Schedule()

    def next_frame(
        self, detector: Detector, pixels: Pixels, time_s: float, tracks: list[Track], given: list[Sighting] | None
    ) -> tuple[list[Pixels], list[Sighting], bool]:
        """The frame's octaves, which are current at least round the faces; the faces; and whether there was a cut."""
        after_cut, due = self._schedule.next_frame(pixels, time_s)
        if given is not None:
            octaves = self._canvas.draw(pixels)
            return octaves, detector.describe(octaves, given), after_cut

        expected = [track.expected(time_s) for track in tracks]
        if detector.can_follow and not due:
            left, top, right, bottom = region = _around(expected, DRAWN)
            octaves = self._canvas.draw(pixels, region)
            faces, lost = _follow(detector, octaves, tracks, expected)
            x0, y0, x1, y1 = _around([face.spot() for face in faces], NEEDED) if faces else region
            if not lost and left <= x0 and top <= y0 and x1 <= right and y1 <= bottom:
                return octaves, faces, after_cut

        octaves = self._canvas.draw(pixels)
        faces, lost = _follow(detector, octaves, tracks, expected)
        forced = lost or after_cut or not detector.can_follow
        if (due or forced) and self._schedule.must_search(octaves, detector.smallest(octaves), forced):
            faces = detector.search(octaves, faces)
        return octaves, faces, after_cut


def _follow(
    detector: Detector, octaves: list[Pixels], tracks: list[Track], expected: list[tuple[float, ...]]
) -> tuple[list[Sighting], bool]:
    """The faces that are where they were expected, and whether one that was in the last frame is not."""
    faces, lost = [], False
    for track, face in zip(tracks, detector.follow(octaves, expected)):
        if face and (track.trust_s or not face.doubtful):
            faces.append(face)
        elif track.visible:
            lost = True
    return distinct(faces), lost


def _around(spots: Iterable[tuple[float, ...]], reach: float) -> Region:
    edges = [(x - reach * size, y - reach * size, x + reach * size, y + reach * size) for x, y, size, *_ in spots]
    lefts, tops, rights, bottoms = zip(*edges or [(0, 0, 0, 0)])
    return min(lefts), min(tops), max(rights), max(bottoms)
