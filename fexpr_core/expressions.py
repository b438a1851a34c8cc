"""Reads a face's expression: from the network, from the DTC's leaf, or from both."""

from dataclasses import dataclass
from math import cos, exp, sin

import cv2
import numpy as np
from numpy.typing import NDArray

from .cascade import Cascade, locate
from .errors import require
from .network import Network
from .patches import Pixels, as_spots, cut
from .planes import FOOTPRINT_CELLS, PATCH_PX, Planes
from .sighting import Sighting

CROP_PX = 48
NEAR_TIE = 0.6  # logits between the best two labels, which about one face in twelve falls short of


@dataclass(frozen=True)
class Framing:
    """Where the square that a training crop shows lies on a face, in units of the face's height."""

    zoom: float
    """The square's side."""
    drop: float
    """How far its centre is below the face's."""

    def __post_init__(self) -> None:
        require(0.4 <= self.zoom <= 3 and abs(self.drop) <= 0.5, "the framing is far from a face")

    def crops(self, octaves: list[Pixels], faces: list[Sighting], side: int) -> Pixels:
        """The faces upright, and framed as the training crops were."""
        spots = []
        for face in faces:
            (x, y), roll, drop = centre(face), face.roll, self.drop * face.height
            spots.append((x - drop * sin(roll), y + drop * cos(roll), face.height, roll, 0, 0))
        return cut(octaves, as_spots(spots), self.zoom, side)

    def windows(self, crops: Pixels, face_px: float) -> Pixels:
        """The other way: for each crop, a patch that shows the face as the cascade's window does."""
        side = crops.shape[1]
        height = side / self.zoom
        spot = as_spots([(side / 2, side / 2 - self.drop * height, height, 0, 0, 0)])
        return np.concatenate([cut([crop], spot, PATCH_PX / face_px, PATCH_PX) for crop in crops])


def fit_crop(grey: Pixels, side: int) -> Pixels:
    """A crop of any size, at the size that a model reads."""
    return cv2.resize(grey, (side, side), interpolation=cv2.INTER_AREA if min(grey.shape) > side else cv2.INTER_LINEAR)


def centre(face: Sighting) -> tuple[float, float]:
    """Halfway between the box's centre and that of the eyes and mouth, which is steadier than either."""
    if face.landmarks is None:
        return face.x, face.y
    (ax, ay), (bx, by), _, (cx, cy), (dx, dy) = face.landmarks
    return face.x / 2 + (ax + bx + cx + dx) / 8, face.y / 2 + (ay + by + cy + dy) / 8


def route(cascade: Cascade, windows: Pixels) -> list[int]:
    """The cluster that each patch's window reaches, if no stage may reject it."""
    planes = Planes().of_patches(windows)
    offsets = locate(cascade.trees, len(windows) * FOOTPRINT_CELLS**2, FOOTPRINT_CELLS)
    return [cascade.runner.route(planes, offsets, i * FOOTPRINT_CELLS**2) for i in range(len(windows))]


class ExpressionReader:
    def __init__(self, cascade: Cascade, framing: Framing, onnx: bytes | None, leaf_weight: float) -> None:
        self._cascade, self._framing, self._leaf_weight = cascade, framing, leaf_weight
        self._net = None if onnx is None else Network("the expression net", onnx, cascade.posteriors.shape[1])
        self.side = CROP_PX if self._net is None else self._net.side

    def clusters(self, crops: Pixels) -> list[int]:
        return route(self._cascade, self._framing.windows(crops, self._cascade.face_px))

    def logits(self, crops: Pixels) -> NDArray[np.floating]:
        """(n_crops, n_labels), from crops of `side` pixels."""
        if self._net is None:
            return np.log(self._cascade.posteriors[self.clusters(crops)])
        logits = self._net(crops)
        # A second look seldom turns anything but a near tie.
        if ties := [i for i, row in enumerate(map(sorted, logits.tolist())) if row[-1] - row[-2] < NEAR_TIE]:
            logits[ties] = (logits[ties] + self._net(crops[ties, :, ::-1])) / 2
        return logits + self._leaf_weight * self.leaf_evidence(crops) if self._leaf_weight else logits

    def leaf_evidence(self, crops: Pixels) -> NDArray[np.floating]:
        """The log of each crop's leaf posterior over the mean leaf's. The network has its own share of the prior."""
        return np.log(self._cascade.posteriors[self.clusters(crops)] / self._cascade.posteriors.mean(0))

    def read(self, crops: Pixels) -> list[list[float]]:
        """Each crop's probabilities."""
        rows = []
        for logits in self.logits(crops).tolist():
            top = max(logits)
            odds = [exp(logit - top) for logit in logits]
            total = sum(odds)
            rows.append([value / total for value in odds])
        return rows
