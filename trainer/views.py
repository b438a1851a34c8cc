"""Patches of the training faces, each seen from a little off: moved, turned, mirrored and degraded."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fexpr_core.patches import Pixels, as_spots, cut

from .data.scenes import Scene
from .degrade import cover, cut_off, degrade

Portrait = tuple[Scene, int]
"""A scene and the index of one of its faces."""


@dataclass(frozen=True)
class Jitter:
    """Standard deviations: of the shift over the face's height, of the log scale, and of the roll in radians."""

    shift: float
    scale: float
    roll: float


def portraits_of(scenes: list[Scene]) -> list[Portrait]:
    return [(scene, int(i)) for scene in scenes for i in np.flatnonzero(np.isfinite(scene.points[:, 0, 0]))]


def view(
    portrait: Portrait, jitter: Jitter, zoom: float, side: int, random: np.random.Generator
) -> tuple[Pixels, NDArray[np.float32]]:
    """A patch, and what the face net should answer for it: x, y, log height, log width, and the five points."""
    scene, i = portrait
    x, y, width, height = scene.boxes[i].tolist()
    across, down, scale, roll = random.standard_normal(4).clip(-2, 2).tolist()
    size, roll = height * np.exp(scale * jitter.scale), roll * jitter.roll
    centre = x + across * jitter.shift * height, y + down * jitter.shift * height
    patch = cut(scene.octaves, as_spots([(*centre, size, roll, 0, 0)]), zoom, side)[0]
    cos, sin = np.cos(roll) / size, np.sin(roll) / size
    places = (np.vstack([(x, y), scene.points[i]]) - centre) @ np.array([[cos, -sin], [sin, cos]])
    if random.random() < 0.5:
        patch, places = patch[:, ::-1], places[[0, 2, 1, 3, 5, 4]] * (-1, 1)
    return patch, np.array([*places[0], np.log(height / size), np.log(width / size), *places[1:].flat], np.float32)


def roughen(patch: Pixels, other: Pixels, zoom: float, random: np.random.Generator, severity: float = 1.0) -> Pixels:
    """Degrade a patch, and sometimes cover or cut off a part. Faces and non-faces must both go through this."""
    side = len(patch)
    patch = degrade(patch, random, side / zoom, severity)
    if random.random() < 0.15 * severity:
        cover(patch, other, random, largest=0.5)
    if random.random() < 0.15 * severity:
        cut_off(patch, random, deepest=0.5 - 0.15 / zoom)
    return patch
