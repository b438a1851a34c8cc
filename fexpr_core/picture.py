"""From a caller's array to grey octaves: the picture, half its size, a quarter, and so on."""

import cv2
import numpy as np

from . import kernels
from .errors import PictureError
from .limits import MAX_PIXELS, MAX_SIDE_PX
from .patches import Pixels

SMALLEST_OCTAVE_PX = 24

Region = tuple[float, float, float, float]
"""Left, top, right and bottom."""

_CONVERSIONS = {3: cv2.COLOR_BGR2GRAY, 4: cv2.COLOR_BGRA2GRAY}


def check(pixels: Pixels) -> None:
    if not isinstance(pixels, np.ndarray):
        hint = " (cv2.imread gives None for a file that it cannot read)" if pixels is None else ""
        raise PictureError(f"a picture must be a NumPy array, not {type(pixels).__name__}{hint}")
    if pixels.dtype != np.uint8:
        raise PictureError(f"a picture must be uint8, not {pixels.dtype}: scale it to 0-255 and use .astype('uint8')")
    if pixels.shape[2:] not in ((), (1,), (3,), (4,)) or pixels.ndim < 2:
        raise PictureError(
            f"a picture's shape must be (height, width) or (height, width, 1, 3 or 4), not {pixels.shape}"
        )
    height, width = pixels.shape[:2]
    if not pixels.size:
        raise PictureError(f"the picture is empty: {width}x{height}")
    if height * width > MAX_PIXELS or max(height, width) > MAX_SIDE_PX:
        raise PictureError(
            f"the picture is {width}x{height}; the limits are {MAX_SIDE_PX} a side and {MAX_PIXELS // 10**6} megapixels"
        )


def to_octaves(pixels: Pixels) -> list[Pixels]:
    check(pixels)
    return Canvas().draw(pixels)


class Canvas:
    """Octaves in memory that is used again for each picture. Each has contiguous rows."""

    def __init__(self) -> None:
        self._octaves: list[Pixels] = [np.empty((0, 0), np.uint8)]

    def draw(self, pixels: Pixels, region: Region | None = None) -> list[Pixels]:
        """The octaves of a checked picture. Given a region, what is outside it may be left from the picture before."""
        height, width = pixels.shape[:2]
        if self._octaves[0].shape != (height, width):
            region = None
            n_octaves = max((min(height, width) // SMALLEST_OCTAVE_PX).bit_length(), 1)
            self._octaves = [np.empty((height >> i, width >> i), np.uint8) for i in range(n_octaves)]
        octaves, grid = self._octaves.copy(), 1 << len(self._octaves) - 1
        left, top, right, bottom = region or (0, 0, width, height)
        left, top = max(int(left // grid) * grid, 0), max(int(top // grid) * grid, 0)
        right, bottom = min(-int(-right // grid) * grid, width), min(-int(-bottom // grid) * grid, height)
        if left >= right or top >= bottom:
            return octaves

        part = np.s_[top:bottom, left:right]
        if pixels.shape[2:] in ((3,), (4,)):
            cv2.cvtColor(pixels[part], _CONVERSIONS[pixels.shape[2]], octaves[0][part])
        elif (grey := pixels.reshape(height, width)).strides[1] == 1 and grey.strides[0] >= width:
            octaves[0] = grey  # the caller's own memory will do
        else:
            octaves[0][part] = grey[part]
        kernels.octaves.halve(octaves, left, top, right, bottom)
        return octaves
