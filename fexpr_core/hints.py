"""Advice on settings under which more faces would be found."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Hints:
    rotate: int | None = None
    """No face is upright, and turning the picture clockwise by this many degrees would stand some up."""
    smaller_face_px: int | None = None
    """There are faces under the smallest size, and this `min_face_px` would find them."""
