"""Finds the faces in a video's next frame with the least work: follows the known ones, and searches only when due."""

from math import cos, sin

from .detector import Detector
from .patches import Pixels
from .picture import Canvas, Region
from .schedule import Schedule
from .sighting import Sighting, distinct
from .tracker import LOOK_ZOOM, Track

ROOM = 0.15  # in face heights: how much more is drawn than the patches need, so that a face may move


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
        zoom = max(detector.widest_zoom, LOOK_ZOOM)
        region = _around(expected, zoom, ROOM) if detector.can_follow and not due else None
        octaves = self._canvas.draw(pixels, region)
        found = _follow(detector, octaves, tracks, expected)
        if region:
            astray = [i for i, face in enumerate(found) if (_leaves(face, zoom, region) if face else tracks[i].visible)]
            if not astray:
                return octaves, distinct([face for face in found if face]), after_cut
            # Their patches may have reached what is left from the frame before.
            octaves = self._canvas.draw(pixels)
            again = _follow(detector, octaves, [tracks[i] for i in astray], [expected[i] for i in astray])
            for i, face in zip(astray, again):
                found[i] = face

        faces = distinct([face for face in found if face])
        lost = any(track.visible and not face for track, face in zip(tracks, found))
        forced = lost or after_cut or not detector.can_follow
        if (due or forced) and self._schedule.must_search(octaves, detector.smallest(octaves), forced):
            faces = detector.search(octaves, faces)
        return octaves, faces, after_cut


def _follow(
    detector: Detector, octaves: list[Pixels], tracks: list[Track], expected: list[tuple[float, ...]]
) -> list[Sighting | None]:
    """Each track's face, if it is where it was expected."""
    faces = zip(tracks, detector.follow(octaves, expected, [not track.visible for track in tracks]))
    return [face if face and (track.trust_s or not face.doubtful) else None for track, face in faces]


def _leaves(face: Sighting, zoom: float, region: Region) -> bool:
    left, top, right, bottom = _around([face.spot()], zoom, room=0)
    return left < region[0] or top < region[1] or right > region[2] or bottom > region[3]


def _around(spots: list[tuple[float, ...]], zoom: float, room: float) -> Region:
    """What the turned patches of these spots reach."""
    reaches = [(x, y, size * (room + zoom / 2 * (abs(cos(roll)) + abs(sin(roll))))) for x, y, size, roll, *_ in spots]
    edges = [(x - reach, y - reach, x + reach, y + reach) for x, y, reach in reaches]
    lefts, tops, rights, bottoms = zip(*edges or [(0, 0, 0, 0)])
    return min(lefts), min(tops), max(rights), max(bottoms)
