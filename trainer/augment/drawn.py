"""Drawn non-faces, for what the background photographs lack."""

from collections.abc import Sequence

import cv2
import numpy as np

from fexpr_core.toolkit import Pixels, as_spots, cut

from ..datasets.scenes import Scene

FIGURE_PX, FIGURE_SCENE_PX = 64, 128


def patterns(n: int, random: np.random.Generator) -> list[Scene]:
    """Noise, grids, shapes and writing."""
    scenes = []
    for i in range(n):
        blocks = random.integers(0, 256, (int(random.integers(2, 120)),) * 2, np.uint8)
        if i % 4 == 0:
            blocks = random.integers(0, 256, 2).astype(np.uint8)[np.indices(blocks.shape).sum(0) % 2]
        elif i % 4 > 1:
            blocks = blocks[:2, :2].copy()
        grey = cv2.resize(blocks, (240, 240), interpolation=int(random.choice([cv2.INTER_NEAREST, cv2.INTER_CUBIC])))
        for _ in range(30 if i % 4 > 1 else 0):
            x, y, across, down, shade = random.integers(0, 240, 5).tolist()
            if i % 4 == 2:
                cv2.ellipse(grey, (x, y), (across // 6, down // 6), shade, 0, 360, (shade,), -1 if x % 2 else 2)
            else:
                cv2.putText(
                    grey, _words(random), (x - 60, y), cv2.FONT_HERSHEY_SIMPLEX, 0.3 + across / 150, (shade,), 2
                )
        scenes.append(_faceless(grey))
    return scenes


def figure(backgrounds: list[Scene], random: np.random.Generator) -> Scene:
    """Something with eyes and a mouth that is no face, as on a shirt, a sign or a toy: FIGURE_PX tall, centred."""
    scene = backgrounds[random.integers(len(backgrounds))]
    where = as_spots([(*random.uniform(0, scene.grey.shape[::-1]), random.uniform(40, 250), 0, 0, 0)])
    photo = cut(scene.octaves, where, 1, FIGURE_SCENE_PX)[0]
    paper, ink = random.integers((140, 0), (256, 90))[:: 1 if random.random() < 0.85 else -1].tolist()
    grey = photo.copy()
    if random.random() < 0.6:
        margins = random.integers(0, 30, 4)
        grey[margins[0] : -1 - margins[1], margins[2] : -1 - margins[3]] = random.choice([ink, random.integers(256)])
    outline = np.zeros_like(grey)
    _shape(outline, (0, 0), (random.uniform(0.35, 0.55), random.uniform(0.45, 0.58)), 1, random)
    np.copyto(grey, np.where(_features(random), paper, ink).astype(np.uint8), where=outline > 0)
    if random.random() < 0.3:
        corner = int(random.integers(20, 45)), int(random.choice([random.integers(25, 45), random.integers(100, 120)]))
        cv2.putText(grey, _words(random)[:6], corner, cv2.FONT_HERSHEY_SIMPLEX, random.uniform(0.4, 0.8), (paper,), 2)
    # Folds, shade and dirt, so that being flat is not all that gives it away.
    worn = grey + random.uniform(0, 0.45) * (np.rot90(photo) - photo.mean())
    return _faceless(cv2.GaussianBlur(worn.clip(0, 255).astype(np.uint8), (0, 0), random.uniform(0.4, 1.2)))


def _features(random: np.random.Generator) -> Pixels:
    light = np.ones((FIGURE_SCENE_PX,) * 2, np.uint8)
    apart, high, wide, tall = random.uniform((0.13, 0.04, 0.04, 0.03), (0.24, 0.2, 0.16, 0.14))
    pupils = random.random() < 0.4
    brows = random.uniform(0.06, 0.14) * (random.random() < 0.4)
    for side in (-1, 1):
        _shape(light, (side * apart, -high), (wide, tall), 0, random)
        if brows:
            _shape(light, (side * apart, -high - tall - brows / 3), (brows, 0.02), 0, random)
        if random.random() < 0.3:  # a hollow cheek
            _shape(light, (side * random.uniform(0.3, 0.45), 0.15), random.uniform(0.05, 0.15, 2).tolist(), 0, random)
        if pupils:
            _shape(light, (side * apart, -high), (wide / 2, tall / 2.5), 1, random)
    if random.random() < 0.6:
        _shape(light, (0, random.uniform(0.04, 0.14)), random.uniform(0.02, 0.08, 2).tolist(), 0, random)
    low, wide, tall = random.uniform((0.22, 0.08, 0.015), (0.34, 0.28, 0.1))
    _shape(light, (0, low), (wide, tall), 0, random)
    if random.random() < 0.3:
        _shape(light, (0, low - tall * 0.8), (wide, tall), 1, random)
    if random.random() < 0.4:  # teeth
        for across in np.linspace(-wide, wide, random.integers(4, 10)) * 0.8:
            _shape(light, (across, low + random.normal(0, 0.015)), (0.025, tall * 0.6), 1, random)
    for _ in range(random.integers(8)):
        _shape(light, random.uniform(-0.45, 0.45, 2).tolist(), random.uniform(0.01, 0.06, 2).tolist(), 0, random)
    return light


def _shape(
    canvas: Pixels, centre: Sequence[float], radii: Sequence[float], shade: int, random: np.random.Generator
) -> None:
    """A rough ellipse, in units of the figure's height from the canvas's centre."""
    angles = np.linspace(0, 2 * np.pi, 16, endpoint=False) + random.random()
    ring = np.column_stack([np.cos(angles), np.sin(angles)]) * random.normal(1, random.uniform(0, 0.15), (16, 1))
    cv2.fillPoly(canvas, [((ring * radii + centre) * FIGURE_PX + FIGURE_SCENE_PX / 2).astype(np.int32)], (shade,))


def _words(random: np.random.Generator) -> str:
    return bytes(random.integers(33, 127, 10).tolist()).decode()


def _faceless(grey: Pixels) -> Scene:
    return Scene(grey, np.empty((0, 4), np.float32), np.empty((0, 5, 2), np.float32))
