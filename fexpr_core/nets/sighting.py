"""A face as the detector sees it in one picture, before it is read or has a track."""

from typing import TypeAlias

from .. import kernels
from ..face import Box

WIDTH_PER_HEIGHT = 0.77  # of the training boxes, for a bundle that cannot measure it

Sighting: TypeAlias = kernels.geometry.Sighting
distinct = kernels.geometry.distinct


def of_box(box: Box, score: float = 1.0) -> Sighting:
    return Sighting(box.x + box.width / 2, box.y + box.height / 2, box.width, box.height, score, None)
