"""What the analyzer says about one face."""

from dataclasses import dataclass

Box = tuple[float, float, float, float]
Point = tuple[float, float]


@dataclass(slots=True)
class Face:
    """One face in one picture. Every value is a plain Python one, so that any encoder takes it."""

    track: int | None
    """One unbroken sighting in a video, not an identity. None in a still picture."""
    box: Box
    """x, y, width and height in pixels, clipped to the picture."""
    score: float
    """How sure the detector is that this is a face, 0 to 1."""
    landmarks: tuple[Point, ...] | None
    """Left eye, right eye, nose, left and right corner of the mouth. Left is the picture's left."""
    expression: str
    probabilities: dict[str, float]
    steady_expression: str
    """The expression smoothed over the track's reliable frames."""
    cluster: int | None
    """The DTC leaf that last found the face. None if the caller gave the box."""
    pose: tuple[float, float, float] | None
    """Yaw (towards the picture's right), pitch (up) and roll (clockwise), in degrees."""
    reliable: bool
    """False where the face is too small, turned, blurred or cut off to read."""
