"""Windows as the boosting sees them: the values of every cell, computed and scored by the core's kernels."""

from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from fexpr_core.toolkit import (
    FOOTPRINT_CELLS,
    MAX_ROOT_TREES,
    N_CELLS,
    N_PLANES,
    WINDOW_CELLS,
    Integers,
    Pixels,
    Planes,
    Records,
    kernels,
    locate,
)


def rows_at(planes: Pixels, n_rows: int, pitch: int, windows: NDArray[np.integer]) -> Pixels:
    """(n_windows, N_CELLS), from flat planes."""
    grid = planes[: N_PLANES * n_rows * pitch].reshape(N_PLANES, n_rows, pitch)
    views = np.lib.stride_tricks.sliding_window_view(grid, (WINDOW_CELLS, WINDOW_CELLS), (1, 2))
    return views.transpose(1, 2, 0, 3, 4)[np.divmod(windows, pitch)].reshape(-1, N_CELLS)


class Samples:
    def __init__(self, rows: Pixels) -> None:
        self.rows = rows
        """(n, N_CELLS)."""

    @classmethod
    def of_patches(cls, patches: Pixels) -> "Samples":
        planes, parts = Planes(), []
        for part in np.split(patches, range(4096, len(patches), 4096)):
            windows = np.arange(len(part)) * FOOTPRINT_CELLS**2
            parts.append(rows_at(planes.of_patches(part), len(part) * FOOTPRINT_CELLS, FOOTPRINT_CELLS, windows))
        return cls(np.concatenate(parts))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: NDArray[np.bool_] | NDArray[np.integer]) -> "Samples":
        return Samples(self.rows[chosen])

    @cached_property
    def _flat(self) -> Pixels:
        flat = np.zeros(self.rows.size + kernels.cascade.OVERRUN, np.uint8)
        if len(self):
            cv2.transpose(self.rows, flat[: self.rows.size].reshape(N_CELLS, -1))
        return flat

    @property
    def columns(self) -> Pixels:
        """(N_CELLS, n). To the kernels, this is one row of n windows."""
        return self._flat[: self.rows.size].reshape(N_CELLS, len(self))

    def score(self, trees: Records) -> Integers:
        n = len(self)
        scores, part = np.zeros(n, np.int32), np.empty(n, np.int16)
        for start in range(0, len(trees), MAX_ROOT_TREES):
            some = trees[start : start + MAX_ROOT_TREES]
            kernels.cascade.total(self._flat, some, locate(some, WINDOW_CELLS**2 * n, WINDOW_CELLS * n, n), part)
            scores += part
        return scores
