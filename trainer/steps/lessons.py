"""Faces that no rater has seen, for a teacher to label: those that the detector learns from, and blends of two."""

from collections.abc import Callable

import numpy as np
from tqdm import tqdm

from fexpr_core.toolkit import Pixels

from ..augment.degrade import jitter
from ..augment.views import portraits_of, sighting_of
from ..datasets.crops import Crops
from ..datasets.scenes import Scene
from .calibration import Logits, softmax
from .thresholds import FER2013_FRAMING


def make_lessons(
    train: Crops, scenes: list[Scene], n_blends: int, teachers: list[Callable[[Pixels], Logits]], seed: int
) -> Crops:
    """Model-labelled crops. Their votes are the probabilities from the teachers' mean logits."""
    crops = np.concatenate(
        [framed(scenes, train.pixels.shape[1]), blends(train, n_blends, np.random.default_rng(seed))]
    )
    parts = tqdm(np.array_split(crops, 1 + len(crops) // 512), desc="lessons", unit="batch", mininterval=2)
    logits = np.concatenate([np.mean([teacher(part) for teacher in teachers], 0) for part in parts])
    return Crops(crops, train.labels, softmax(logits).astype(np.float32))


def framed(scenes: list[Scene], side: int) -> Pixels:
    crops = [FER2013_FRAMING.crops(face[0].octaves, [sighting_of(face)], side) for face in portraits_of(scenes)]
    return np.concatenate(crops)


def blends(train: Crops, n: int, random: np.random.Generator) -> Pixels:
    """Two faces mixed, in one proportion at the eyes and another at the mouth. Rare classes are drawn more often."""
    side, classes = train.pixels.shape[1], train.classes
    weights = np.bincount(classes)[classes] ** -0.4
    lower = 1 / (1 + np.exp(-20 * np.linspace(-0.55, 0.45, side)))[:, None]
    crops = np.empty((n, side, side), np.uint8)
    for crop, pair in zip(crops, random.choice(len(classes), (n, 2), p=weights / weights.sum())):
        first, second = (jitter(face, random, 0.4).astype(np.float32) for face in train.pixels[pair])
        second = (second - second.mean()) * (first.std() + 2) / (second.std() + 2) + first.mean()
        at_eyes, at_mouth = random.beta(0.7, 0.7, 2)
        crop[:] = (first + (second - first) * (at_eyes + (at_mouth - at_eyes) * lower) + 0.5).clip(0, 255)
    return crops
