"""Whether a face is fit to read, and if not, why."""

from .. import kernels
from ..bundle import Contents
from ..face import Pose
from ..imaging.picture import Picture
from ..nets.face_net import logit_of
from ..nets.reading_net import FACE, SIDEWAYS
from .measurer import Measurement

MIN_HEIGHT_PX = 32
MAX_YAW = 50
MAX_PITCH = 40
MAX_ROLL = 55
MIN_SHARE_IN_PICTURE = 0.85
MIN_LANDMARK_MARGIN = 0.15  # in face heights. The face net ends a box at the edge, so the box alone cannot tell.
MIN_SHARPNESS = 0.165  # a blur that takes held-out faces under this costs about five points of accuracy


class Reliability:
    def __init__(self, contents: Contents) -> None:
        self._keep_score = contents.face_net.keep_score if contents.face_net else 0.5
        thresholds = contents.reading and contents.reading.thresholds
        self._sideways_logit = logit_of(thresholds.sideways_score) if thresholds else 0.0

    def fault(self, measured: Measurement, picture: Picture, pose: Pose | None) -> str | None:
        """One of UNRELIABLE_REASONS, or None."""
        face, measures = measured.face, measured.reading.measures
        if face.score < self._keep_score:
            return "doubtful"
        if measures and measures[SIDEWAYS] > self._sideways_logit:
            return "turned"
        if face.height < MIN_HEIGHT_PX:
            return "small"
        if not face.is_inside(picture.width, picture.height, MIN_SHARE_IN_PICTURE, MIN_LANDMARK_MARGIN):
            return "cut_off"
        if pose and (abs(pose.yaw) > MAX_YAW or abs(pose.pitch) > MAX_PITCH or abs(pose.roll) > MAX_ROLL):
            return "turned"
        if face.covered:
            return "covered"
        if kernels.patches.sharpness(measured.crop) < MIN_SHARPNESS:
            return "blurred"
        return "doubtful" if face.doubtful or (measures and measures[FACE] < 0) else None
