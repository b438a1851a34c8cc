"""Turning stored pixels upright, as a player does."""

import struct
from typing import NamedTuple, Self

import av
import numpy as np
from av.sidedata.sidedata import SideDataContainer, Type
from numpy.typing import NDArray

from . import _luma

Pixels = NDArray[np.uint8]


class Orientation(NamedTuple):
    """One of the eight ways to store a picture: swap its axes, then flip the result."""

    transposed: bool = False
    flip_x: bool = False
    flip_y: bool = False

    @classmethod
    def of(cls, frame: av.VideoFrame) -> Self:
        """Read the display matrix, in which FFmpeg also puts EXIF's tag. `frame.rotation` reads a mirror as 180."""
        # `frame.side_data` makes a reference cycle, which would keep the pixels until the next garbage collection.
        matrix = SideDataContainer(frame).get(Type.DISPLAYMATRIX)  # type: ignore[call-arg]
        if matrix is None:
            return cls()
        # A stored (x, y) is shown at (a x + c y, b x + d y).
        a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
        return cls(True, c < 0, b < 0) if abs(b) > abs(a) else cls(False, a < 0, d < 0)

    def turned(self, degrees: int) -> Self:
        """This, and then a clockwise turn by a multiple of 90 degrees."""
        transposed, flip_x, flip_y = self
        for _ in range(degrees // 90):
            transposed, flip_x, flip_y = not transposed, not flip_y, flip_x
        return type(self)(transposed, flip_x, flip_y)

    def swap(self, size: tuple[int, int]) -> tuple[int, int]:
        """The upright size of a stored one, or the stored size of an upright one."""
        return (size[1], size[0]) if self.transposed else size

    def upright(self, pixels: Pixels) -> Pixels:
        if not any(self):
            return pixels
        x_step, y_step = -1 if self.flip_x else 1, -1 if self.flip_y else 1
        if pixels.ndim == 2 and (self.transposed or self.flip_x):
            # Rows reverse for free, so a transposition also flips. Two are faster than NumPy's reversed copy.
            turned = pixels if self.transposed else _transposed(pixels, 1, 1)
            return _transposed(turned, x_step, y_step)
        turned = pixels.swapaxes(0, 1) if self.transposed else pixels
        return np.ascontiguousarray(turned[::y_step, ::x_step])


def _transposed(grey: Pixels, x_step: int, y_step: int) -> Pixels:
    out = np.empty(grey.shape[::-1], np.uint8)
    _luma.transpose(grey[::x_step], out[::y_step])
    return out
