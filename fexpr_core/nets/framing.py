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

    def windows(self, crops: Pixels, face_px: float) -> Pixels:
        """The other way: for each crop, a patch that shows the face as the cascade's window does."""
        side = crops.shape[1]
        height = side / self.zoom
        spot = as_spots([(side / 2, side / 2 - self.drop * height, height, 0, 0, 0)])
        return np.concatenate([cut([crop], spot, PATCH_PX / face_px, PATCH_PX) for crop in crops])


def fit_crop(grey: Pixels, side: int) -> Pixels:
    """A crop of any size, at the size that a model reads."""
    return cv2.resize(grey, (side, side), interpolation=cv2.INTER_AREA if min(grey.shape) > side else cv2.INTER_LINEAR)
