"""Decides which frames of a video are searched for new faces. In the others, the known faces are only followed."""

import cv2
import numpy as np

from .patches import Pixels

SEARCH_INTERVAL_S = 0.15
CUT_CORRELATION = 0.6


class Schedule:
    def __init__(self) -> None:
        self._thumbnail: Pixels = np.empty((0, 0), np.uint8)
        self._time_s = self._searched_s = -np.inf

    def next_frame(self, octaves: list[Pixels], time_s: float) -> tuple[bool, bool]:
        """Whether this frame follows a cut, and whether a search is due."""
        before, self._thumbnail = self._thumbnail, octaves[-1].copy()
        step_s, self._time_s = time_s - self._time_s, time_s
        after_cut = before.shape != self._thumbnail.shape or _differ(before, self._thumbnail)
        # Due now if the next frame, one more step away, would be too late. A clock that stands still tells nothing.
        return after_cut, after_cut or step_s <= 0 or time_s + step_s - self._searched_s > SEARCH_INTERVAL_S

    def searched(self) -> None:
        self._searched_s = self._time_s


def _differ(before: Pixels, after: Pixels) -> bool:
    if cv2.norm(before, after, cv2.NORM_L1) < 6 * before.size:
        return False
    # A change of light alone keeps the correlation high. A flat picture has none.
    a, b = (thumbnail.ravel() - thumbnail.mean() for thumbnail in (before, after))
    return bool(a @ b <= CUT_CORRELATION * np.sqrt((a @ a) * (b @ b)))
