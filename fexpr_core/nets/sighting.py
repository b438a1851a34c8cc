"""A face as the detector sees it in one picture, before it has an expression or a track."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import atan2

from .. import kernels
from ..face import Box, Point
from ..imaging.patches import CLUSTER, Spot

WIDTH_PER_HEIGHT = 0.77  # of the training boxes, for a bundle that cannot measure it
MAX_ROLL = 1.0  # of a spot, so that a track cannot turn itself upside down


@dataclass(slots=True, eq=False)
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
    covered: bool = False
    """The reading net says that its mouth or eyes are hidden."""

    @classmethod
    def of_box(cls, box: Box) -> "Sighting":
        left, top, width, height = box
        return cls(left + width / 2, top + height / 2, width, height, score=1.0, cluster=None)

    @classmethod
    def seen_at(cls, spot: Sequence[float], answer: list[float], mirrored: bool = False) -> "Sighting":
        """The face that a network places in a spot's patch, with outputs that start as the refining net's."""
        x, y, width, height, landmarks = kernels.faces.place(spot, answer, mirrored)
        cluster = None if spot[CLUSTER] < 0 else int(spot[CLUSTER])
        return cls(x, y, width, height, kernels.faces.sigmoid(answer[0]), cluster, landmarks)

    def __post_init__(self) -> None:
        if self.landmarks:
            (ax, ay), (bx, by), _, (cx, cy), (dx, dy) = self.landmarks
            across_x, across_y = bx - ax + dx - cx, by - ay + dy - cy
            down_x, down_y = cx + dx - ax - bx, cy + dy - ay - by
            self.roll = atan2(across_y - down_x, across_x + down_y)

    def spot(self) -> Spot:
        roll = min(max(self.roll, -MAX_ROLL), MAX_ROLL)
        return self.x, self.y, self.height, roll, self.score, -1 if self.cluster is None else self.cluster

    def moved(self, across: float, down: float) -> "Sighting":
        landmarks = self.landmarks and tuple([(x + across, y + down) for x, y in self.landmarks])
        return Sighting(self.x + across, self.y + down, self.width, self.height, self.score, self.cluster, landmarks)

    def clipped(self, picture_width: int, picture_height: int) -> Box:
        """In quarter pixels, which add up exactly, so that the right edge never lands outside the picture."""
        left, across = kernels.faces.clip(self.x, self.width, picture_width)
        top, down = kernels.faces.clip(self.y, self.height, picture_height)
        return Box(left, top, across, down)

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
