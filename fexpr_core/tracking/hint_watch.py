"""Probes a video now and then for faces that the settings hide."""

from math import inf

from ..detection.probes import SureFaces, best_turn, lower_floor, upright
from ..face import Face
from ..hints import Hints
from ..imaging.picture import Picture
from .search import small_face_px

# Each wait is twice the one before: soon enough for a short clip, and then at little cost.
FIRST_WAIT_S = 0.8
LONGEST_WAIT_S = 4.0
UPRIGHT_HOLDS_S = 10.0  # how long after an upright face a source is taken to be upright


class HintWatch:
    def __init__(self, min_face_px: float | None) -> None:
        self.hints = Hints()
        self._min_face_px = min_face_px
        self._probed_s = self._upright_s = -inf
        self._wait_s = FIRST_WAIT_S / 2

    def update(self, find: SureFaces, picture: Picture, usual_px: float, faces: list[Face], time_s: float) -> None:
        if upright(faces):
            self._upright_s = time_s
            if self.hints.rotate:
                self.hints = Hints(None, self.hints.smaller_face_px)
        if 0 <= time_s - self._probed_s < self._wait_s:
            return
        self._probed_s, self._wait_s = time_s, min(2 * self._wait_s, LONGEST_WAIT_S)
        rotate, floor = self.hints.rotate, self.hints.smaller_face_px
        if self._min_face_px and not floor:
            floor = lower_floor(find, picture, self._min_face_px, small_face_px(picture))
        if not 0 <= time_s - self._upright_s < UPRIGHT_HOLDS_S:
            rotate = best_turn(find, picture, usual_px) or rotate
        self.hints = Hints(rotate, floor)
