"""Finds the faces in one picture, with the cascade and, if the bundle has one, the face net."""

from dataclasses import replace

import numpy as np

from . import kernels
from .face_net import DOUBTS, DOUBTS_TO_START, FaceNet
from .limits import MAX_FACES
from .model import Model
from .patches import CLUSTER, SCORE, SIZE, Pixels, Spots, as_spots
from .scanner import Scanner, default_min_face_px
from .sighting import WIDTH_PER_HEIGHT, Sighting, distinct

SIZE_TOLERANCE = 0.8  # a box is an estimate, so a face of the smallest size may measure this much of it


class Detector:
    def __init__(self, model: Model, min_face_px: float | None) -> None:
        self._face_net: FaceNet | None = model.face_net
        self._min_strength = model.contents.min_strength
        self._scanner = Scanner(model.contents.cascade)
        self._min_face_px = min_face_px
        framing, settings = model.contents.framing, model.contents.face_net
        self.widest_zoom = max(framing.zoom + 2 * abs(framing.drop), settings.zoom if settings else 0)
        """The side of the largest patch that is cut at a face, over the face's height."""

    @property
    def can_follow(self) -> bool:
        return self._face_net is not None

    def follow(
        self, octaves: list[Pixels], expected: list[tuple[float, ...]], hidden: list[bool]
    ) -> list[Sighting | None]:
        """For each spot where a track expects its face, that face, if it may be there."""
        found: list[Sighting | None] = [None] * len(expected)
        if self._face_net is None or not expected:
            return found
        settings, smallest = self._face_net.settings, self.smallest(octaves) * SIZE_TOLERANCE**2
        spots, hopeful = as_spots(expected), list(range(len(expected)))
        if any(hidden):  # Most of these are still hidden, which the screening net can tell for far less.
            passed = iter(self._face_net.may_be_faces(octaves, spots[hidden]))
            hopeful = [i for i in hopeful if not hidden[i] or next(passed)]
            spots = spots[hopeful]
        for i, face in zip(hopeful, self._face_net.refine(octaves, spots)):
            face.doubtful = face.score < settings.find_score
            found[i] = face if _counts(face, settings.keep_score, smallest, octaves[0]) else None
        return found

    def search(self, octaves: list[Pixels], followed: list[Sighting] | None = None) -> list[Sighting]:
        """Every face in the picture. In a video, `followed` are known to be there, and learn their cluster anew."""
        known, smallest = followed or [], self.smallest(octaves)
        candidates = self._scanner.candidates(octaves, smallest)
        candidates = candidates[candidates[:, SCORE] >= self._min_strength]
        if self._face_net is None:
            found, lowest = [self._unrefined(*spot) for spot in candidates.tolist()], 0.0
        else:
            settings = self._face_net.settings
            lowest, doubts = (
                (settings.find_score, DOUBTS) if followed is None else (settings.start_score, DOUBTS_TO_START)
            )
            spots = self._face_net.screen(octaves, _apart(candidates, known), lowest)
            spots = _apart(spots[spots[:, SIZE] >= smallest * SIZE_TOLERANCE], known)
            found = self._face_net.refine(octaves, spots, doubts)
        found = [face for face in found if _counts(face, lowest, smallest * SIZE_TOLERANCE, octaves[0])]
        return distinct(known + found)[:MAX_FACES]

    def describe(self, octaves: list[Pixels], given: list[Sighting]) -> list[Sighting]:
        """The caller's own boxes as the face net sees them, whatever convention they follow, or else as they are."""
        if self._face_net is None:
            return given
        refined = self._face_net.refine(octaves, as_spots([face.spot() for face in given]))
        lowest = self._face_net.settings.keep_score
        return [
            seen if seen.score >= lowest and seen.shares(face) > 0.5 else replace(face, score=seen.score)
            for face, seen in zip(given, refined)
        ]

    def smallest(self, octaves: list[Pixels]) -> float:
        return self._min_face_px or default_min_face_px(*octaves[0].shape)

    def _unrefined(self, x: float, y: float, size: float, _: float, strength: float, cluster: float) -> Sighting:
        return Sighting(x, y, size * WIDTH_PER_HEIGHT, size, strength / (strength + self._min_strength), int(cluster))


def _counts(face: Sighting, lowest_score: float, smallest_px: float, grey: Pixels) -> bool:
    height, width = grey.shape
    return face.score >= lowest_score and face.height >= smallest_px and 0 < face.x < width and 0 < face.y < height


def _apart(candidates: Spots, known: list[Sighting]) -> Spots:
    """The candidates that are not on a known face. Each known face takes the cluster of the best that is on it."""
    if not known or not len(candidates):
        return candidates
    faces, apart = as_spots([face.spot() for face in known]), np.empty(len(candidates), bool)
    kernels.spots.find_apart(candidates, faces, apart)
    for face, cluster in zip(known, faces[:, CLUSTER].tolist()):
        face.cluster = None if cluster < 0 else int(cluster)
    return candidates[apart]
