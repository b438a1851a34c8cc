"""Looks for the faces that the settings hide: those of a picture on its side, and those under the smallest size."""

from collections.abc import Callable, Iterable

import cv2

from ..face import Face
from ..imaging.picture import Picture
from ..limits import SMALLEST_MIN_FACE_PX

SureFaces = Callable[[Picture, float], list[Face]]
"""The faces in a picture, down to a size, that are sure enough to start a track."""

_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


def upright(faces: Iterable[Face]) -> list[Face]:
    return [face for face in faces if face.unreliable_reason not in ("turned", "doubtful")]


def best_turn(find: SureFaces, picture: Picture, smallest_px: float) -> int | None:
    """The clockwise turn, in degrees, that shows the most upright faces, if any does."""
    scores = {
        degrees: sum(face.score for face in upright(find(Picture(cv2.rotate(picture.octaves[0], code)), smallest_px)))
        for degrees, code in _TURNS.items()
    }
    return max(scores, key=scores.__getitem__) if any(scores.values()) else None


def lower_floor(find: SureFaces, picture: Picture, floor_px: float, lowest_px: float) -> int | None:
    """A smallest size that finds the faces between these two, if there are any."""
    if lowest_px >= floor_px:
        return None
    sizes = [max(face.box.width, face.box.height) for face in upright(find(picture, lowest_px))]
    size = min(sizes, default=floor_px)
    return max(int(0.8 * size), SMALLEST_MIN_FACE_PX) if size < 0.9 * floor_px else None
