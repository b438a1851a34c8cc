"""What a track remembers of how its face looked in the last moments. None of it is stored or sent.

The thumbnail shows the whole head, too coarsely to tell who it is, and finds a face again after a gap. The detail
is that of the frame before, and shows a cut to another person, even in the same place and light.
"""

from math import dist, exp, inf

import cv2
import numpy as np
from numpy.typing import NDArray

from .. import kernels
from ..detection.measurer import Measurement
from ..detection.pose import pose
from ..imaging.patches import Pixels, as_spots
from ..imaging.picture import Picture
from ..nets.framing import CROP_PX, fit_crop
from ..nets.sighting import Sighting

THUMBNAIL_PX = 8
THUMBNAIL_ZOOM = 1.5

# A change is one less the correlation of two details.
SLIGHT_CHANGE = 0.02  # not worth measuring more closely
NO_CHANGE = 0.0002  # a repeated frame
CHANGES_OF_A_VIDEO = 3  # a photo changes once or twice too, as its crop settles
ALLOWED_CHANGE = 0.11  # from one frame to the next at 30 a second, however quiet the face has been
ALLOWED_CHANGE_PER_S = 2.0  # after a longer gap
ALLOWED_CHANGE_PER_DEGREE = 0.02  # that the head has turned in that gap
FASTEST_TURN = 400  # degrees a second
ALLOWED_OVER_RECENT = 3.0  # or this many times the largest recent change
RECENT_S = 0.25

Thumbnails = NDArray[np.float32]
Detail = NDArray[np.int16]


def thumbnails(picture: Picture, faces: list[Sighting]) -> Thumbnails:
    """(n_faces, n), of length one, so that a dot product is a correlation."""
    # Cut larger and then averaged, so that a box which is a little off hardly changes the thumbnail.
    spots, side = as_spots([(face.x, face.y, face.height, 0, 0, 0) for face in faces]), 3 * THUMBNAIL_PX
    strip = picture.cut(spots, THUMBNAIL_ZOOM, side).reshape(-1, side)
    small = cv2.resize(strip, (THUMBNAIL_PX, len(faces) * THUMBNAIL_PX), interpolation=cv2.INTER_AREA)
    vectors = np.empty((len(faces), THUMBNAIL_PX**2), np.float32)
    kernels.patches.to_unit_vectors(small.reshape(vectors.shape), vectors)
    return vectors


def detail_of(crop: Pixels) -> Detail:
    side = CROP_PX - 2 * kernels.appearance.BORDER_PX
    detail = np.empty((side, side), np.int16)
    kernels.appearance.detail(crop if len(crop) == CROP_PX else fit_crop(crop, CROP_PX), detail)
    return detail


class Appearance:
    def __init__(self, measured: Measurement, detail: Detail, thumbnail: Thumbnails, time_s: float) -> None:
        self._thumbnails, self._thumbnail_s = np.array([thumbnail, thumbnail]), time_s
        """The last, and the mean of the last second's."""
        self._detail, self._face, self._spot, self._detail_s = detail, measured.face, measured.spot, time_s
        self._zoom, self._recent_change, self._n_changes = measured.zoom, ALLOWED_CHANGE, 0

    def likenesses(self, others: Thumbnails) -> list[float]:
        return list(map(max, others.dot(self._thumbnails.T).tolist()))

    def change(self, detail: Detail) -> float:
        return 1 - kernels.appearance.likeness(self._detail, detail, 1 - SLIGHT_CHANGE)

    def least_change(self, picture: Picture, face: Sighting, detail: Detail) -> float:
        """The same, also with the face cut as it was before: a cover or a stray box moves a crop, and not the face."""
        x, y, *rest = self._spot
        spots = as_spots([self._spot, (x + face.x - self._face.x, y + face.y - self._face.y, *rest)])
        in_place = abs(face.x - self._face.x) + abs(face.y - self._face.y) < face.height / 2
        crops = picture.cut(spots if in_place else spots[1:], self._zoom, CROP_PX)
        return min(map(self.change, [detail, *map(detail_of, crops)]))

    def allowed_change(self, face: Sighting, time_s: float) -> float:
        """The most that the same face would have changed by."""
        gap_s, before, now = max(time_s - self._detail_s - 1 / 30, 0), pose(self._face), pose(face)
        turn = min(dist(before[:2], now[:2]) if before and now else inf, FASTEST_TURN * gap_s)
        allowed = ALLOWED_CHANGE + ALLOWED_CHANGE_PER_S * gap_s + ALLOWED_CHANGE_PER_DEGREE * turn
        return max(allowed, ALLOWED_OVER_RECENT * self._recent_change)

    def keep_detail(self, measured: Measurement, detail: Detail, change: float, time_s: float) -> None:
        self._n_changes += change > SLIGHT_CHANGE
        if self._n_changes >= CHANGES_OF_A_VIDEO and change < NO_CHANGE:
            return  # the video has stalled, and the next new frame will come after a gap
        self._recent_change = max(change, self._recent_change * exp((self._detail_s - time_s) / RECENT_S))
        self._detail, self._face, self._spot, self._detail_s = detail, measured.face, measured.spot, time_s

    def keep_thumbnail(self, thumbnail: Thumbnails, time_s: float) -> None:
        self._thumbnails[0] = thumbnail
        cv2.accumulateWeighted(thumbnail[None], self._thumbnails[1:], 1 - exp(self._thumbnail_s - time_s))
        self._thumbnail_s = time_s
