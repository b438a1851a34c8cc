"""Decides which frames of a video are searched for new faces. In the others, the known faces are only followed."""

import cv2
import numpy as np

from ..imaging.patches import Pixels

SEARCH_INTERVAL_S = 0.15
THUMBNAIL_SIZE = 40, 30
CUT_CORRELATION = 0.6

# A new face changes some pixels, so a picture that stays as it was at the last search is searched less often.
STILL_INTERVAL_S = 1.0
STILL_LEVELS = 5  # the most that a cell's mean may change by
CELLS_PER_FACE = 3


class Schedule:
    def __init__(self) -> None:
        self._shape: tuple[int, ...] = ()
        self._thumbnail = self._searched_cells = np.empty((0, 0), np.uint8)
        self._time_s = self._looked_s = self._searched_s = -np.inf

    def next_frame(self, pixels: Pixels, time_s: float) -> tuple[bool, bool]:
        """Whether this frame follows a cut, and whether it is time to look for new faces."""
        before, self._thumbnail = self._thumbnail, cv2.resize(pixels, THUMBNAIL_SIZE, interpolation=cv2.INTER_NEAREST)
        step_s, self._time_s = time_s - self._time_s, time_s
        after_cut = self._shape != pixels.shape or _differ(before, self._thumbnail)
        self._shape = pixels.shape
        # Due now if the next frame, one more step away, would be too late. A clock that stands still tells nothing.
        return after_cut, after_cut or step_s <= 0 or time_s + step_s - self._looked_s > SEARCH_INTERVAL_S

    def must_search(self, octaves: list[Pixels], min_face_px: float, forced: bool) -> bool:
        """When it is time to look: whether there may be anything new. If so, this frame counts as searched."""
        cells = octaves[min(int(min_face_px / CELLS_PER_FACE).bit_length(), len(octaves)) - 1]
        self._looked_s, before = self._time_s, self._searched_cells
        recent = 0 <= self._time_s - self._searched_s < STILL_INTERVAL_S and before.shape == cells.shape
        if recent and not forced and cv2.norm(before, cells, cv2.NORM_INF) <= STILL_LEVELS:
            return False
        self._searched_s, self._searched_cells = self._time_s, cells.copy()
        return True


def _differ(before: Pixels, after: Pixels) -> bool:
    if cv2.norm(before, after, cv2.NORM_L1) < 10 * before.size:
        return False
    # A change of light alone keeps the correlation high. A flat picture has none.
    a, b = (thumbnail.ravel() - thumbnail.mean() for thumbnail in (before, after))
    return bool(a @ b <= CUT_CORRELATION * np.sqrt((a @ a) * (b @ b)))
