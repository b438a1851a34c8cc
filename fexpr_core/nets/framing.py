"""Where on a face its crop is cut."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..cascade.planes import PATCH_PX
from ..errors import require
from ..imaging.patches import Pixels, Spot, as_spots, cut
from ..imaging.picture import Picture
from .sighting import Sighting

CROP_PX = 48
READS = (0, 0, 0.0), (0, 0, 0.0), (1, 1, 0.08), (-1, -1, 0.08), (1, -1, -0.08), (-1, 1, -0.08)
"""How far across, down and round each of a crop's windows is moved. Every second one is cut from its mirror image."""


@dataclass(frozen=True)
class Framing:
    """Where the square that a training crop shows lies on a face, in units of the face's height."""

    zoom: float
    """The square's side."""
    drop: float
    """How far its centre is below the face's."""

    def __post_init__(self) -> None:
        require(0.4 <= self.zoom <= 3 and abs(self.drop) <= 0.5, "the framing is far from a face")

    def spot(self, face: Sighting) -> Spot:
        return face.crop_spot(self.drop)

    def crops(self, picture: Picture, faces: list[Sighting], side: int) -> Pixels:
        """The faces upright, and framed as the training crops were."""
        return picture.cut(as_spots([self.spot(face) for face in faces]), self.zoom, side)

    def windows(self, crops: Pixels, face_px: float, n_reads: int = 1) -> Pixels:
        """The other way: for each crop, n_reads patches in a row that show the face as the cascade's window does."""
        side = crops.shape[1]
        height, reads = side / self.zoom, READS[:n_reads]
        x, y, unit = side / 2, side / 2 - self.drop * height, side / CROP_PX
        spots = as_spots([(x + unit * across, y + unit * down, height, roll, 0, 0) for across, down, roll in reads])
        patches = np.empty((len(crops), n_reads, PATCH_PX, PATCH_PX), np.uint8)
        for crop, row in zip(crops, patches):
            for mirrored, view in enumerate((crop, crop[:, ::-1])[:n_reads]):
                row[mirrored::2] = cut([view.copy()], spots[mirrored::2].copy(), PATCH_PX / face_px, PATCH_PX)
        return patches.reshape(-1, PATCH_PX, PATCH_PX)


def fit_crop(grey: Pixels, side: int) -> Pixels:
    """A crop of any size, at the size that a model reads."""
    return cv2.resize(grey, (side, side), interpolation=cv2.INTER_AREA if min(grey.shape) > side else cv2.INTER_LINEAR)
