"""What a track remembers of how its face looked in the last moments. None of it is stored or sent.

The thumbnail shows the whole head, too coarsely to tell who it is, and finds a face again after a gap. The detail
is that of the frame before, and shows a cut to another person, even in the same place and light.
"""

from math import exp, hypot, inf

import cv2
import numpy as np
from numpy.typing import NDArray

from .. import kernels
from ..detection.detail import ALLOWED_CHANGE, SLIGHT_CHANGE, change_between, detail_of
from ..detection.measurer import Measurement
from ..imaging.patches import as_spots
from ..imaging.picture import Picture
from ..nets.framing import CROP_PX
from ..nets.sighting import Sighting

THUMBNAIL_PX = 8
THUMBNAIL_ZOOM = 1.5

NO_CHANGE = 0.0002  # a repeated frame
CHANGES_OF_A_VIDEO = 3  # a photo changes once or twice too, as its crop settles
ALLOWED_CHANGE_PER_S = 2.0  # what each second of a gap adds to ALLOWED_CHANGE
ALLOWED_CHANGE_PER_DEGREE = 0.02  # that the head has turned in that gap
SLIGHT_TURN = 3  # degrees, which ALLOWED_CHANGE covers
TURN_ACCELERATION = 4000  # degrees a second a second; a larger turn than this allows is another head
ALLOWED_OVER_RECENT = 3.0  # or this many times the largest recent change
RECENT_S = 0.25

Thumbnails = NDArray[np.float32]


def thumbnails(picture: Picture, faces: list[Sighting]) -> Thumbnails:
    """(n_faces, n), of length one, so that a dot product is a correlation."""
    # Cut larger and then averaged, so that a box which is a little off hardly changes the thumbnail.
    spots, side = as_spots([(face.x, face.y, face.height, 0, 0, 0) for face in faces]), 3 * THUMBNAIL_PX
    strip = picture.cut(spots, THUMBNAIL_ZOOM, side).reshape(-1, side)
    small = cv2.resize(strip, (THUMBNAIL_PX, len(faces) * THUMBNAIL_PX), interpolation=cv2.INTER_AREA)
    vectors = np.empty((len(faces), THUMBNAIL_PX**2), np.float32)
    kernels.patches.to_unit_vectors(small.reshape(vectors.shape), vectors)
    return vectors


class Appearance:
    def __init__(self, measured: Measurement, thumbnail: Thumbnails, time_s: float) -> None:
        self.last, self._last_s = measured, time_s
        self._thumbnails, self._thumbnail_s = np.array([thumbnail, thumbnail]), time_s
        """The last, and the mean of the last second's."""
        self._recent_change, self._n_changes, self._turn_rate = ALLOWED_CHANGE, 0, 0.0

    def likenesses(self, others: Thumbnails) -> list[float]:
        return list(map(max, others.dot(self._thumbnails.T).tolist()))

    def least_change(self, picture: Picture, measured: Measurement) -> float:
        """The face is also cut as it was before, since a cover or a stray box moves a crop and not the face."""
        last, (x, y, *rest) = self.last, self.last.spot
        across, down = measured.face.x - last.face.x, measured.face.y - last.face.y
        spots = [(x + across, y + down, *rest)]
        if abs(across) + abs(down) < last.face.height / 2:
            spots.append(last.spot)
        details = [measured.detail, *map(detail_of, picture.cut(as_spots(spots), last.zoom, CROP_PX))]
        return min(change_between(last.detail, detail) for detail in details)

    def allowed_change(self, measured: Measurement, time_s: float) -> float:
        """The most that the same face would have changed by."""
        gap_s = time_s - self._last_s
        turn = min(self._turn_to(measured), (self._turn_rate + TURN_ACCELERATION * gap_s / 2) * gap_s)
        allowed = ALLOWED_CHANGE + ALLOWED_CHANGE_PER_S * max(gap_s - 1 / 30, 0)
        allowed += ALLOWED_CHANGE_PER_DEGREE * max(turn - SLIGHT_TURN, 0)
        return max(allowed, ALLOWED_OVER_RECENT * self._recent_change)

    def keep(self, measured: Measurement, time_s: float) -> None:
        self._n_changes += measured.change > SLIGHT_CHANGE
        if self._n_changes >= CHANGES_OF_A_VIDEO and measured.change < NO_CHANGE:
            return  # the video has stalled, and the next new frame will come after a gap
        self._recent_change = max(measured.change, self._recent_change * exp((self._last_s - time_s) / RECENT_S))
        if measured.angles and self.last.angles and time_s > self._last_s:
            self._turn_rate = self._turn_to(measured) / (time_s - self._last_s)
        self.last, self._last_s = measured, time_s

    def keep_thumbnail(self, thumbnail: Thumbnails, time_s: float) -> None:
        self._thumbnails[0] = thumbnail
        cv2.accumulateWeighted(thumbnail[None], self._thumbnails[1:], 1 - exp(self._thumbnail_s - time_s))
        self._thumbnail_s = time_s

    def _turn_to(self, measured: Measurement) -> float:
        before, now = self.last.angles, measured.angles
        return hypot(now[0] - before[0], now[1] - before[1]) if before and now else inf
