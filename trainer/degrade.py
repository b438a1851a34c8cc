"""What cameras, codecs and life do to a face, applied at random so that the models learn to see through it."""

import cv2
import numpy as np

from fexpr_core.patches import Pixels


def degrade(patch: Pixels, random: np.random.Generator, face_px: float, severity: float = 1.0) -> Pixels:
    """A changed copy of a grey patch that shows a face about face_px tall. severity scales each harm's chance."""
    height, width = patch.shape
    blur, smear, side_light, dim, noise, codec = random.random(6) / severity
    values = patch.astype(np.float32)
    if blur < 0.2:
        values = cv2.GaussianBlur(values, (0, 0), random.uniform(0.3, 0.4 + face_px / 45))
    if smear < 0.05:
        length = 1 + 2 * int(random.integers(1, 2 + int(face_px / 24)))
        values = cv2.blur(values, (length, 1) if smear < 0.035 else (1, length))
    values = (values.clip(0) / 255) ** float(np.exp(random.normal(0, 0.25 * severity))) * 255
    if side_light < 0.3:
        across, down = random.normal(0, (1.0, 0.5)) / face_px
        light = np.add.outer((np.arange(height) - height / 2) * down, (np.arange(width) - width / 2) * across)
        values *= (0.8 + 0.5 * np.tanh(1.5 * light)).astype(np.float32)
    if dim < 0.35:
        values = values * np.exp(random.uniform(-1.7, 0)) + random.uniform(0, 25)
    if noise < 0.25:
        values += random.standard_normal(values.shape, np.float32) * random.uniform(0, 0.12 * values.std() + 1)
    patch = (values + 0.5).clip(0, 255).astype(np.uint8)
    if codec < 0.12:
        # A face is usually larger than its patch, and the codec's blocks smaller in proportion.
        large = cv2.resize(patch, None, fx=(scale := random.uniform(1, 2.5)), fy=scale)
        _, jpeg = cv2.imencode(".jpg", large, [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(10, 50))])
        patch = cv2.resize(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE), (width, height), interpolation=cv2.INTER_AREA)
    return patch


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


def jitter(crop: Pixels, random: np.random.Generator, amount: float = 1.0) -> Pixels:
    """The crop mirrored or not, and a little turned, stretched and moved."""
    side = len(crop)
    angle, scale, stretch, shear = random.normal(0, (0.13, 0.07, 0.04, 0.04)) * amount
    cos, sin = np.cos(angle), np.sin(angle)
    mirror = random.choice((-1, 1))
    linear = np.array([[cos, -sin], [sin, cos]]) @ [[mirror * np.exp(scale + stretch), shear], [0, np.exp(scale)]]
    centre = np.full(2, (side - 1) / 2)
    matrix = np.column_stack([linear, centre - linear @ centre + random.normal(0, 0.04 * side * amount, 2)])
    return cv2.warpAffine(crop, matrix, (side, side), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
