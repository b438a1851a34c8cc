"""Slides the cascade's window over every level of a picture's pyramid."""

from collections.abc import Iterator
from math import log2
from typing import NamedTuple, TypeAlias

import cv2
import numpy as np

from .. import kernels
from ..errors import PictureError
from ..imaging.patches import N_COLUMNS, Pixels, Spots, merge
from ..limits import MAX_SCANNED_PIXELS
from .planes import FOOTPRINT_CELLS, Planes
from .tables import HIT, WINDOW_CELLS, Cascade, Integers, Records, locate

Wanted: TypeAlias = kernels.cascade.Wanted

MARGIN_CELLS = 3  # how far a window may hang over the edge, to find a face that the edge cuts
SNAP = 1.02  # a level this close to an octave is that octave, which saves scaling it
N_LAYOUTS = 24  # that are kept: a video is searched in parts of several sizes
GROUP_OVERLAP = 0.4
WINDOWS_PER_CANDIDATE = 200  # a limit for busy textures; a picture packed with faces stays under it


class Level(NamedTuple):
    octave: int
    size: tuple[int, int]
    n_rows: int
    pitch: int
    n_window_rows: int
    n_window_columns: int
    cell_width: float
    cell_height: float
    face_height: float
    offsets: Integers

    @property
    def n_windows(self) -> int:
        return self.n_window_rows * self.n_window_columns

    @property
    def geometry(self) -> tuple[int, float, float, float, float]:
        """What the kernels need to tell where a window is in the picture."""
        return self.pitch, WINDOW_CELLS / 2 - MARGIN_CELLS, self.cell_width, self.cell_height, self.face_height


def default_min_face_px(height: int, width: int) -> float:
    return min(max(min(height, width) / 8, 20), 48)


class Scanner:
    def __init__(self, cascade: Cascade) -> None:
        self._cascade = cascade
        self._floor = int(cascade.stages["threshold"][-1]) - 1
        self._planes = Planes()
        self._layouts: dict[tuple[float, ...], list[Level]] = {}
        self._hits = np.empty(0, HIT)

    def candidates(self, octaves: list[Pixels], min_face_px: float, wanted: Wanted | None = None) -> Spots:
        """Groups of accepted windows, each scored by the sum of its windows' margins."""
        n_windows = sum([level.n_windows for level in self._layout(octaves, min_face_px)])
        return merge(self.windows(octaves, min_face_px, wanted), GROUP_OVERLAP, 16 + n_windows // WINDOWS_PER_CANDIDATE)

    def windows(self, octaves: list[Pixels], min_face_px: float, wanted: Wanted | None = None) -> Spots:
        found = [self.place(level, hits) for level, _, hits in self.levels(octaves, min_face_px, wanted) if len(hits)]
        return np.concatenate(found) if found else np.empty((0, N_COLUMNS), np.float32)

    def place(self, level: Level, hits: Records) -> Spots:
        spots = np.empty((len(hits), N_COLUMNS), np.float32)
        kernels.spots.place(hits, *level.geometry, self._floor, spots)
        return spots

    def levels(
        self, octaves: list[Pixels], min_face_px: float, wanted: Wanted | None = None
    ) -> Iterator[tuple[Level, Pixels, Records]]:
        """Each level with its planes and the windows accepted there. The next level overwrites both."""
        runner = self._cascade.runner
        for level in self._layout(octaves, min_face_px):
            scaled = cv2.resize(octaves[level.octave], level.size, interpolation=cv2.INTER_LINEAR)
            planes = self._planes.compute(scaled, MARGIN_CELLS, level.n_rows, level.pitch)
            grid = level.pitch, level.n_window_rows, level.n_window_columns
            if wanted:
                wanted.enter_level(*level.geometry)
            hits = self._hits[: runner.root(planes, level.offsets, *grid, self._hits, wanted)]
            if len(hits) > (limit := 100 + int(self._cascade.busiest_share * level.n_windows)):
                hits = hits[np.sort(hits["score"].argsort(kind="stable")[-limit:])]
            yield level, planes, hits[: runner.finish(planes, level.offsets, hits)] if len(hits) else hits

    def _layout(self, octaves: list[Pixels], min_face_px: float) -> list[Level]:
        if (key := (*octaves[0].shape, len(octaves), min_face_px)) not in self._layouts:
            if len(self._layouts) == N_LAYOUTS:
                self._layouts.clear()
            self._layouts[key] = levels = list(self._lay_out(octaves, min_face_px))
            if levels and len(self._hits) < levels[0].n_windows:
                self._hits = np.empty(levels[0].n_windows, HIT)
        return self._layouts[key]

    def _lay_out(self, octaves: list[Pixels], min_face_px: float) -> Iterator[Level]:
        face_height = min_face_px * self._cascade.level_step**0.5
        while True:
            shrink = face_height / self._cascade.face_px
            octave = min(max(int(log2(shrink)), 0), len(octaves) - 1)
            if 1 < shrink / 2**octave < SNAP:
                shrink = 2**octave
            height, width = (side << octave for side in octaves[octave].shape)
            n_down, n_across = round(height / shrink / 2), round(width / shrink / 2)
            n_rows, pitch = (n + 2 * MARGIN_CELLS + kernels.planes.REACH for n in (n_down, n_across))
            if min(n_rows, pitch) < FOOTPRINT_CELLS:
                return
            if 4 * n_down * n_across > MAX_SCANNED_PIXELS:
                raise PictureError(
                    f"to find faces of {min_face_px:g} px, the picture would be scaled to more than the limit of"
                    f" {MAX_SCANNED_PIXELS // 10**6} megapixels: ask for a larger smallest face"
                )
            yield Level(
                octave=octave,
                size=(2 * n_across, 2 * n_down),
                n_rows=n_rows,
                pitch=pitch,
                n_window_rows=n_rows - FOOTPRINT_CELLS + 1,
                n_window_columns=pitch - FOOTPRINT_CELLS + 1,
                cell_width=width / n_across,
                cell_height=height / n_down,
                face_height=shrink * self._cascade.face_px,
                offsets=locate(self._cascade.trees, n_rows * pitch, pitch),
            )
            face_height *= self._cascade.level_step
