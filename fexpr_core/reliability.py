"""A head's pose, and whether a face is fit to read."""

from math import atan2, cos, degrees, hypot, sin

from .face import Pose
from .sighting import Sighting

# The mean head, fitted to the training landmarks. The unit is the distance from the eyes' line to the mouth,
# which is also that between the eyes.
NOSE_DROP = 0.55
NOSE_DEPTH = 0.45

MIN_HEIGHT_PX = 32
MAX_YAW = 50
MAX_PITCH = 40
MIN_SHARE_IN_PICTURE = 0.85
MIN_LANDMARK_MARGIN = 0.15  # in face heights. The face net ends a box at the edge, so the box alone cannot tell.
MIN_SHARPNESS = 0.165  # a blur that takes held-out faces under this costs about five points of accuracy


def pose(face: Sighting) -> Pose | None:
    """Yaw, pitch and roll in degrees. The nose stands out of the plane of eyes and mouth, so it moves as that turns."""
    if face.landmarks is None:
        return None
    (ax, ay), (bx, by), (nose_x, nose_y), (cx, cy), (dx, dy) = face.landmarks
    roll = face.roll
    length = hypot(cx + dx - ax - bx, cy + dy - ay - by) / 2
    x = nose_x - ((ax + bx) * (1 - NOSE_DROP) + (cx + dx) * NOSE_DROP) / 2
    y = nose_y - ((ay + by) * (1 - NOSE_DROP) + (cy + dy) * NOSE_DROP) / 2
    across, down = x * cos(roll) + y * sin(roll), y * cos(roll) - x * sin(roll)
    eyes_apart = hypot(bx - ax, by - ay)
    yaw = atan2(across / NOSE_DEPTH, eyes_apart)
    return Pose(*(round(degrees(angle), 1) for angle in (yaw, atan2(-down, NOSE_DEPTH * length), roll)))


def unreliable_reason(face: Sighting, width: int, height: int, angles: Pose | None, sharpness: float) -> str | None:
    """width and height are the picture's."""
    _, _, across, down = face.clipped(width, height)
    margin = MIN_LANDMARK_MARGIN * face.height
    if face.height < MIN_HEIGHT_PX:
        return "small"
    if across * down < MIN_SHARE_IN_PICTURE * face.width * face.height or not all(
        margin <= x <= width - margin and margin <= y <= height - margin for x, y in face.landmarks or ()
    ):
        return "cut_off"
    if angles and (abs(angles.yaw) > MAX_YAW or abs(angles.pitch) > MAX_PITCH):
        return "turned"
    return "blurred" if sharpness < MIN_SHARPNESS else None
