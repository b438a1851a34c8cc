"""From a caller's array to grey octaves: the picture, half its size, a quarter, and so on."""

import cv2
import numpy as np

from .errors import PictureError
from .limits import MAX_PIXELS, MAX_SIDE_PX
from .patches import Pixels

SMALLEST_OCTAVE_PX = 24

_CONVERSIONS = {3: cv2.COLOR_BGR2GRAY, 4: cv2.COLOR_BGRA2GRAY}


def to_grey(pixels: Pixels) -> Pixels:
    """A grey picture whose rows are contiguous. It is the caller's own memory where that will do."""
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
    if pixels.shape[2:] in ((3,), (4,)):
        return cv2.cvtColor(pixels, _CONVERSIONS[pixels.shape[2]])
    grey = pixels if pixels.ndim == 2 else pixels[:, :, 0]
    return grey if grey.strides[1] == 1 and grey.strides[0] >= width else grey.copy()


def to_octaves(grey: Pixels) -> list[Pixels]:
    octaves = [grey]
    height, width = grey.shape
    while min(height, width) >= 2 * SMALLEST_OCTAVE_PX:
        height, width = height // 2, width // 2
        # At exactly one half, OpenCV takes its fast path, and a position simply halves.
        octaves.append(
            cv2.resize(octaves[-1][: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
        )
    return octaves
