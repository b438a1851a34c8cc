"""What the analyzer says about one face. Importing this loads no library."""

from dataclasses import dataclass, field
from typing import NamedTuple

LANDMARKS = ("left_eye", "right_eye", "nose", "mouth_left", "mouth_right")
"""The order of `Face.landmarks`. Left is the picture's left."""

UNRELIABLE_REASONS = ("small", "turned", "blurred", "cut_off", "covered", "doubtful")
"""What `Face.unreliable_reason` may be."""

NO_READING = ""
"""The `steady_expression` of a face that has not yet been reliable. No label is empty."""

Point = tuple[float, float]


class Box(NamedTuple):
    """In pixels, from the picture's top left."""

    x: float
    y: float
    width: float
    height: float


class Pose(NamedTuple):
    """In degrees: towards the picture's right, up, and clockwise."""

    yaw: float
    pitch: float
    roll: float


@dataclass(frozen=True, slots=True)
class Signal:
    """A number that a bundle gives for every face."""

    name: str
    low: float = 0.0
    high: float = 1.0
    flips_in_mirror: bool | None = False
    """Whether the face's mirror image has the opposite value, as it does for a direction across the picture.

    None if the mirror image says nothing about it, as for a wink of one eye.
    """


@dataclass(slots=True)
class Face:
    """One face in one picture. Every value is a plain Python one, so that any encoder takes it."""

    track: int | None
    """One unbroken sighting in a video, not an identity. None in a still picture."""
    box: Box
    """Clipped to the picture."""
    score: float
    """How sure the detector is that this is a face, 0 to 1."""
    landmarks: tuple[Point, ...] | None
    """x and y of each of LANDMARKS."""
    expression: str
    probabilities: dict[str, float]
    steady_expression: str
    """The expression smoothed over the track's reliable frames. NO_READING until there has been one."""
    cluster: int | None
    """The DTC leaf that last found the face. None if the caller gave the box, or another bundle found the face."""
    pose: Pose | None
    reliable: bool
    """Whether the expression and the signals can be trusted."""
    unreliable_reason: str | None = None
    """One of UNRELIABLE_REASONS, or None if the face is reliable."""
    still: bool = False
    """Whether the track has shown no life for some seconds: a photo, a poster or a frozen tile."""
    signals: dict[str, float] = field(default_factory=dict)
    """A value for each of the model's signals."""
