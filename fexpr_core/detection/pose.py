"""A head's pose from its five landmarks, for bundles whose reading net does not give it."""

from math import atan2, cos, degrees, hypot, sin

from ..face import Pose
from ..nets.sighting import Sighting

# The mean head, fitted to the training landmarks. The unit is the distance from the eyes' line to the mouth,
# which is also that between the eyes.
NOSE_DROP = 0.55
NOSE_DEPTH = 0.45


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
