"""Probes a video now and then for faces that the settings hide."""

from math import inf

from ..detection.probes import SureFaces, best_turn, lower_floor, upright
from ..face import Face
from ..hints import Hints
from ..imaging.changes import ChangeDetector
from ..imaging.picture import Picture
from .search import small_face_px

# Each wait is twice the one before: soon enough for a short clip, and then at little cost.
FIRST_WAIT_S = 0.8
LONGEST_WAIT_S = 4.0
UPRIGHT_HOLDS_S = 10.0  # how long after an upright face a source is taken to be upright


class HintWatch:
    def __init__(self, min_face_px: float | None) -> None:
        self.hints = Hints()
        self._min_face_px, self._change_detector = min_face_px, ChangeDetector()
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
        rotate, floor, lowest_px = self.hints.rotate, self.hints.smaller_face_px, small_face_px(picture)
        may_be_turned = not 0 <= time_s - self._upright_s < UPRIGHT_HOLDS_S
        floor_px = 0 if floor else self._min_face_px or 0
        if (may_be_turned or floor_px > lowest_px) and (changes := self._change_detector.changes(picture, lowest_px)):
            part = Picture(changes.octaves[0])
            turn = best_turn(find, part, usual_px) if may_be_turned else None
            self.hints = Hints(turn or rotate, floor or lower_floor(find, part, floor_px, lowest_px))
