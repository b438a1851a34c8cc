"""What cameras, codecs and life do to a face, applied at random so that the models learn to see through it."""

import cv2
import numpy as np
from numpy.typing import NDArray

from fexpr_core.toolkit import Pixels


def degrade(patches: Pixels, random: np.random.Generator, face_px: float, severity: float = 1.0) -> Pixels:
    """Changed copies of grey patches that show faces about face_px tall. severity scales each harm's chance."""
    n, height, width = patches.shape
    values = patches * np.float32(1 / 255)
    for i in chosen(n, 0.2 * severity, random):
        values[i] = cv2.GaussianBlur(values[i], (0, 0), random.uniform(0.3, 0.4 + face_px / 45))
    for i in chosen(n, 0.05 * severity, random):
        length = 1 + 2 * int(random.integers(1, 2 + int(face_px / 24)))
        values[i] = cv2.blur(values[i], (length, 1) if random.random() < 0.7 else (1, length))
    values = np.exp(np.log(values.clip(1e-4)) * _each(np.exp(0.25 * severity * random.standard_normal(n)))) * 255

    side_lit = chosen(n, 0.3 * severity, random)
    across, down = random.normal(0, (1.0, 0.5), (len(side_lit), 2)).T / face_px
    rows, columns = (np.arange(side, dtype=np.float32) - side / 2 for side in (height, width))
    values[side_lit] *= 0.8 + 0.5 * np.tanh(1.5 * (_each(down) * rows[:, None] + _each(across) * columns))
    dim = chosen(n, 0.35 * severity, random)
    log_gain, veil = random.uniform((-1.7, 0), (0, 25), (len(dim), 2)).T
    values[dim] = values[dim] * _each(np.exp(log_gain)) + _each(veil)
    noisy = chosen(n, 0.25 * severity, random)
    grain = random.uniform(0, 0.12 * values[noisy].std((1, 2)) + 1)
    values[noisy] += random.standard_normal((len(noisy), height, width), np.float32) * _each(grain)

    patches = (values + 0.5).clip(0, 255).astype(np.uint8)
    for i in chosen(n, 0.12 * severity, random):
        # A face is usually larger than its patch, and the codec's blocks smaller in proportion.
        large = cv2.resize(patches[i], None, fx=(scale := random.uniform(1, 2.5)), fy=scale)
        _, jpeg = cv2.imencode(".jpg", large, [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(10, 50))])
        patches[i] = cv2.resize(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE), (width, height), interpolation=cv2.INTER_AREA)
    return patches


def chosen(n: int, chance: float, random: np.random.Generator) -> NDArray[np.intp]:
    return np.flatnonzero(random.random(n) < chance)


def _each(values: NDArray[np.float64]) -> NDArray[np.float32]:
    """One value for every pixel of each patch."""
    return values.astype(np.float32)[:, None, None]


def cover(patch: Pixels, other: Pixels, random: np.random.Generator, largest: float) -> None:
    """Hide a rectangle of the patch, at most `largest` of each side, behind a piece of another patch."""
    side = len(patch)
    height, width = (random.uniform(0.15, largest, 2) * side).astype(int)
    top, source_top = random.integers(0, side - height + 1, 2)
    left, source_left = random.integers(0, side - width + 1, 2)
    piece = other[source_top : source_top + height, source_left : source_left + width]
    patch[top : top + height, left : left + width] = piece if random.random() < 0.6 else random.integers(256)


def cut_off(patch: Pixels, random: np.random.Generator, deepest: float) -> None:
    """Put the picture's edge through the patch, at most `deepest` of the way in, with a bar beyond it or nothing."""
    turned = np.rot90(patch, int(random.integers(4)))
    depth = 1 + int(random.random() * deepest * len(turned))
    turned[:depth] = turned[depth] if random.random() < 0.65 else random.choice((0, 0, 16, 128, 255))


def mount(patch: Pixels, random: np.random.Generator, face_px: float) -> Pixels:
    """Only a tight rectangle of the patch, on a plain ground: an avatar, a passport photo, a tile of a call."""
    reaches = random.uniform((0.25, 0.38, 0.3, 0.3), (0.6, 0.6, 0.55, 0.55)) * face_px
    top, bottom, left, right = (len(patch) / 2 - reaches).clip(1).astype(int)
    mounted = np.full_like(patch, random.choice((0, 128, 255, int(random.integers(256)))))
    mounted[top:-bottom, left:-right] = patch[top:-bottom, left:-right]
    return mounted


def jitter(crop: Pixels, random: np.random.Generator, amount: float = 1.0, may_mirror: bool = True) -> Pixels:
    """The crop mirrored or not, and a little turned, stretched and moved."""
    side = len(crop)
    angle, scale, stretch, shear = random.normal(0, (0.13, 0.07, 0.04, 0.04)) * amount
    cos, sin = np.cos(angle), np.sin(angle)
    mirror = random.choice((-1, 1)) if may_mirror else 1
    linear = np.array([[cos, -sin], [sin, cos]]) @ [[mirror * np.exp(scale + stretch), shear], [0, np.exp(scale)]]
    centre = np.full(2, (side - 1) / 2)
    matrix = np.column_stack([linear, centre - linear @ centre + random.normal(0, 0.04 * side * amount, 2)])
    return cv2.warpAffine(crop, matrix, (side, side), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
