"""What every kind of source yields."""

from dataclasses import dataclass
from types import ModuleType
from typing import Protocol

import numpy as np

Size = tuple[int, int]
"""Width and height."""


class SourceError(Exception):
    """A source did not open, or stopped. The message gives the cause, and never a URL."""


class Picture(Protocol):
    """An upright picture that is converted only if it is used, and may be kept and converted from any thread."""

    @property
    def width(self) -> int: ...
    @property
    def height(self) -> int: ...
    def grey(self, size: Size | None = None) -> np.ndarray: ...
    def bgr(self, size: Size | None = None) -> np.ndarray: ...


@dataclass(slots=True)
class SourceFrame:
    picture: Picture
    time_s: float
    n_missed: int = 0
    """Frames that were lost or skipped just before this one."""
    age_s: float = 0.0
    """How long ago the frame was due, where a decoder is running late."""


def opencv() -> ModuleType:
    """OpenCV, on one thread. It is loaded late because a service that reads only streams may never need it."""
    import cv2

    cv2.setNumThreads(1)
    return cv2


def fit(picture: Picture, bounds: Size | None) -> Size:
    """The picture's size, reduced in proportion where it exceeds the bounds."""
    width, height = picture.width, picture.height
    if bounds is None or (scale := min(bounds[0] / width, bounds[1] / height)) >= 1:
        return width, height
    return max(1, round(width * scale)), max(1, round(height * scale))


class ArrayPicture:
    """A grey, BGR or BGRA array as a `Picture`."""

    def __init__(self, pixels: np.ndarray) -> None:
        self.height, self.width = pixels.shape[:2]
        self._pixels = pixels

    def grey(self, size: Size | None = None) -> np.ndarray:
        pixels = self._pixels
        if pixels.ndim == 3:
            cv2 = opencv()
            pixels = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
        return self._resized(pixels, size)

    def bgr(self, size: Size | None = None) -> np.ndarray:
        pixels = self._resized(self._pixels, size)
        return np.dstack([pixels] * 3) if pixels.ndim == 2 else pixels[..., :3]

    def _resized(self, pixels: np.ndarray, size: Size | None) -> np.ndarray:
        if size is None or size == (self.width, self.height):
            return pixels
        cv2 = opencv()
        return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)


class TurnedPicture:
    """Another `Picture`, turned clockwise by 90, 180 or 270 degrees."""

    def __init__(self, picture: Picture, degrees: int) -> None:
        self._picture, self._degrees = picture, degrees
        self.width, self.height = turned_size((picture.width, picture.height), degrees)

    def grey(self, size: Size | None = None) -> np.ndarray:
        return self._turned(self._picture.grey(size and turned_size(size, self._degrees)))

    def bgr(self, size: Size | None = None) -> np.ndarray:
        return self._turned(self._picture.bgr(size and turned_size(size, self._degrees)))

    def _turned(self, pixels: np.ndarray) -> np.ndarray:
        cv2 = opencv()
        turns = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}
        return cv2.rotate(pixels, turns[self._degrees])


def turned_size(size: Size, degrees: int) -> Size:
    return (size[1], size[0]) if degrees % 180 else size
