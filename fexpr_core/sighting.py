"""A face as the detector sees it in one picture, before it has an expression or a track."""

from dataclasses import dataclass
from math import atan2

from .face import Box, Point

WIDTH_PER_HEIGHT = 0.77  # of the training boxes, for a bundle that cannot measure it
MAX_ROLL = 1.0  # of a spot, so that a track cannot turn itself upside down


@dataclass(slots=True)
class Sighting:
    x: float
    y: float
    """The centre of the box, which is not clipped to the picture."""
    width: float
    height: float
    score: float
    cluster: int | None
    landmarks: tuple[Point, ...] | None = None
    roll: float = 0.0
    """Radians, clockwise. The eyes' line and the eyes-to-mouth line both count, so it holds in profile too."""
    doubtful: bool = False
    """It would not have counted if no track had expected it."""

    @classmethod
    def of_box(cls, box: Box) -> "Sighting":
        left, top, width, height = box
        return cls(left + width / 2, top + height / 2, width, height, score=1.0, cluster=None)

    def __post_init__(self) -> None:
        if self.landmarks:
            (ax, ay), (bx, by), _, (cx, cy), (dx, dy) = self.landmarks
            across_x, across_y = bx - ax + dx - cx, by - ay + dy - cy
            down_x, down_y = cx + dx - ax - bx, cy + dy - ay - by
            self.roll = atan2(across_y - down_x, across_x + down_y)

    def spot(self) -> tuple[float, ...]:
        roll = min(max(self.roll, -MAX_ROLL), MAX_ROLL)
        return self.x, self.y, self.height, roll, self.score, -1 if self.cluster is None else self.cluster

    def clipped(self, picture_width: int, picture_height: int) -> Box:
        left, right = (min(max(self.x + side * self.width, 0), picture_width) for side in (-0.5, 0.5))
        top, bottom = (min(max(self.y + side * self.height, 0), picture_height) for side in (-0.5, 0.5))
        return Box(left, top, right - left, bottom - top)

    def shares(self, other: "Sighting") -> float:
        """How much of the smaller of the two boxes lies in the other."""
        across = (self.width + other.width) / 2 - abs(self.x - other.x)
        down = (self.height + other.height) / 2 - abs(self.y - other.y)
        if across <= 0 or down <= 0:
            return 0.0
        common = min(across, self.width, other.width) * min(down, self.height, other.height)
        return common / min(self.width * self.height, other.width * other.height)


def distinct(sightings: list[Sighting]) -> list[Sighting]:
    """One sighting a face, the surest first."""
    kept: list[Sighting] = []
    for sighting in sorted(sightings, key=lambda sighting: -sighting.score):
        x, width = sighting.x, sighting.width
        if not any(2 * abs(other.x - x) < other.width + width and sighting.shares(other) > 0.5 for other in kept):
            kept.append(sighting)
    return kept
