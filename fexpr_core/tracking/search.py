"""Decides when, and where, a video's frames are searched for new faces. Known faces are only followed."""

from math import inf

import cv2
import numpy as np

from ..detection.detector import Detector
from ..imaging.patches import Pixels
from ..imaging.picture import Picture
from ..nets.sighting import Sighting

SEARCH_INTERVAL_S = 0.15
SMALL_FACE_INTERVAL_S = 1.9  # halving the smallest face makes a search four times as slow

# A new face changes some pixels, so a part that stays as it was at the last search is searched less often.
UNCHANGED_INTERVALS = 6.7
UNCHANGED_LEVELS = 5  # the most that a cell's mean may change by
CELLS_PER_FACE = 3


def small_face_px(picture: Picture) -> float:
    """The smallest face that a video is searched for by default."""
    return max(24, min(picture.height, picture.width) / 45)


class Schedule:
    """For the faces of one smallest size."""

    def __init__(self, interval_s: float) -> None:
        self._interval_s = interval_s
        self._checked_s = self._searched_all_s = -inf
        self._cells = np.empty((0, 0), np.uint8)

    def is_due(self, time_s: float, step_s: float) -> bool:
        """Due now if the next frame, one more step away, would be too late."""
        return not 0 <= time_s - self._checked_s <= self._interval_s - step_s

    def changes(self, picture: Picture, time_s: float, smallest_px: float, everywhere: bool) -> Pixels | None:
        """A coarse map of where there may be a new face, or None for anywhere. Those parts now count as searched."""
        octaves, self._checked_s = picture.octaves, time_s
        cells = octaves[min(int(smallest_px / CELLS_PER_FACE).bit_length(), len(octaves)) - 1]
        recent = 0 <= time_s - self._searched_all_s < UNCHANGED_INTERVALS * self._interval_s
        if everywhere or not recent or cells.shape != self._cells.shape:
            self._searched_all_s, self._cells = time_s, cells.copy()
            return None
        changed = cv2.threshold(cv2.absdiff(cells, self._cells), UNCHANGED_LEVELS, 1, cv2.THRESH_BINARY)[1]
        cv2.copyTo(cells, changed, self._cells)
        return changed


class Search:
    def __init__(self, detector: Detector, min_face_px: float | None, can_follow: bool) -> None:
        self._detector, self._min_face_px, self._can_follow = detector, min_face_px, can_follow
        self._usual, self._small = Schedule(SEARCH_INTERVAL_S), Schedule(SMALL_FACE_INTERVAL_S)
        self._size, self._time_s = (0, 0), -inf

    def smallest(self, picture: Picture) -> float:
        return self._min_face_px or min(small_face_px(picture), self._detector.smallest(picture))

    def if_due(self, picture: Picture, time_s: float, known: list[Sighting], missing: list[Sighting]) -> list[Sighting]:
        """The known faces, and any new ones. `missing` were there in the frame before, and could not be followed."""
        step_s, self._time_s = time_s - self._time_s, time_s
        resized, self._size = self._size != (picture.width, picture.height), (picture.width, picture.height)
        usual_px, small_px = self._detector.smallest(picture), self.smallest(picture)
        if small_px < usual_px and (resized or self._small.is_due(time_s, step_s)):
            schedule, smallest_px, everywhere = self._small, small_px, resized or bool(missing)
            self._usual.changes(picture, time_s, usual_px, everywhere=False)
        elif not self._can_follow:
            schedule, everywhere = self._usual, True
            smallest_px = max(min([usual_px, *(0.9 * face.height for face in missing)]), small_px)
        else:
            schedule, smallest_px = self._usual, usual_px
            everywhere = resized or any(face.height >= 0.8 * usual_px for face in missing)
            if not (everywhere or step_s <= 0 or schedule.is_due(time_s, step_s)):  # a stopped clock tells nothing
                return known
        changed = schedule.changes(picture, time_s, smallest_px, everywhere or not self._can_follow)
        if changed is not None and not cv2.hasNonZero(changed):
            return known
        return self._detector.search(picture, known, smallest_px, changed)
