from collections.abc import Sequence

_Points = tuple[tuple[float, float], ...]
_Spot = tuple[float, ...]

class Sighting:
    x: float
    y: float
    """The centre of the box, which is not clipped to the picture."""
    width: float
    height: float
    score: float
    cluster: int | None
    landmarks: _Points | None
    roll: float
    """Radians, clockwise, from the landmarks."""
    doubtful: bool
    """It counts only because a track expected it, or is one of the mistakes that a large picture may bring."""
    covered: bool
    """The reading net says that its mouth or eyes are hidden."""

    def __init__(
        self,
        x: float,
        y: float,
        width: float,
        height: float,
        score: float,
        cluster: int | None,
        landmarks: _Points | None = None,
    ) -> None: ...
    @staticmethod
    def seen_at(spot: Sequence[float], answer: list[float], mirrored: bool = False) -> Sighting:
        """The face that a network places in a spot's patch, with outputs that start as the refining net's."""

    def moved(self, across: float, down: float) -> Sighting: ...
    def spot(self) -> _Spot: ...
    def crop_spot(self, drop: float) -> _Spot:
        """Where its crop is cut: `drop` heights below the middle of the face."""

    def crop_offset(self, spot: _Spot, drop: float) -> float:
        """How far a spot is from that: in place or size as a share of the size, or in roll at 0.4 a radian."""

    def clipped(self, picture_width: int, picture_height: int) -> tuple[float, float, float, float]:
        """The box in quarter pixels, which add up exactly, so that the right edge never lands outside the picture."""

    def is_inside(self, picture_width: int, picture_height: int, least_share: float, margin: float) -> bool:
        """Whether that share of the box is in the picture, and each landmark `margin` heights from its edge."""

    def shares(self, other: Sighting) -> float:
        """How much of the smaller of the two boxes lies in the other."""

def distinct(sightings: list[Sighting]) -> list[Sighting]:
    """One sighting a face, the surest first."""

class Motion:
    face: Sighting
    seen_s: float
    usual_height: float
    """The mean of the last half second's. A box shrinks as its face goes behind something, and the face does not."""

    def __init__(self, face: Sighting, time_s: float) -> None: ...
    def expected(self, time_s: float) -> Sighting: ...
    def move_to(self, face: Sighting, time_s: float) -> None: ...
