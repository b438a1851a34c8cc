"""The feature planes of a picture, in memory that is used again for each."""

import numpy as np

from .. import kernels
from ..imaging.patches import Pixels
from .tables import WINDOW_CELLS, WINDOW_PX

N_PLANES = kernels.planes.N_PLANES
FOOTPRINT_CELLS = WINDOW_CELLS + kernels.planes.REACH
FOOTPRINT_PX = 2 * FOOTPRINT_CELLS
"""The side of the square of pixels that a window's values depend on. The window is its top left part."""
PATCH_PX = 2 * FOOTPRINT_PX - WINDOW_PX
"""The side of a patch that has a window at its centre, and all of the footprint."""


class Planes:
    def __init__(self) -> None:
        self._scratch = self._values = np.empty(0, np.uint8)

    def compute(self, grey: Pixels, margin: int, n_rows: int, pitch: int) -> Pixels:
        """(N_PLANES, n_rows, pitch), flat, with spare bytes after it. The picture starts `margin` cells in."""
        size = n_rows * pitch
        if len(self._scratch) < 5 * size:
            self._scratch = np.empty(5 * size, np.uint8)
            self._values = np.zeros(N_PLANES * size + kernels.cascade.OVERRUN, np.uint8)
        corners = self._scratch[: 4 * size].reshape(4, n_rows, pitch)
        kernels.planes.compute(grey, margin, corners, self._scratch, self._values)
        return self._values

    def of_patches(self, patches: Pixels) -> Pixels:
        """The planes of (n, PATCH_PX, PATCH_PX) patches. Window i starts at i * FOOTPRINT_CELLS**2."""
        strip = patches[:, -FOOTPRINT_PX:, -FOOTPRINT_PX:].reshape(-1, FOOTPRINT_PX)
        return self.compute(strip, 0, len(patches) * FOOTPRINT_CELLS, FOOTPRINT_CELLS)
