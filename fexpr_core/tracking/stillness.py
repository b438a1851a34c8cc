"""Tells a picture of a face from a living one, by change that no rigid motion or change of light explains."""

import cv2
import numpy as np
from numpy.typing import NDArray

from ..imaging.patches import as_spots
from ..imaging.picture import Picture
from ..limits import STILL_AFTER_S
from ..nets.sighting import Sighting

# So that a living face costs almost nothing, it is left alone after a sign of life, and then sampled seldom at first.
REST_S = 2.0
SELDOM_UNTIL_S, SELDOM_INTERVAL_S = 2.9, 0.5
SAMPLE_INTERVAL_S = 0.09  # a blink lasts longer
LONGEST_STEP_S = 1.0  # a frame that is held for longer has been seen only once

# A track that has shown life is no photo. It is still if its picture freezes, and otherwise only after a long time.
SIGNS_OF_A_PERSON = 2
FROZEN_S, FROZEN_LEVELS = 4.0, 0.2
LONGEST_STARE_S = 60.0

SIDE_PX, MARGIN_PX = 40, 6
ZOOM = 1.15  # of the part within the margin
BLOCK_PX = 5
N_ALIGNMENTS = 3

# Life is a change in one block, as a share of the face's contrast, that noise and compression do not reach.
LEAST_LIFE = 0.14
COMPRESSION_PX = 9  # this over the face's height is added, since a small face suffers more
SURE_LIFE = 0.38  # however small the face
LIFE_OVER_NOISE = 2.6  # the noise is the median block's change

Floats = NDArray[np.float32]

_Y, _X = np.indices((SIDE_PX, SIDE_PX), np.float32) - (SIDE_PX - 1) / 2
_WARP_FLAGS = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
_INNER = np.s_[MARGIN_PX:-MARGIN_PX, MARGIN_PX:-MARGIN_PX]


class Stillness:
    def __init__(self) -> None:
        self._reference: _Reference | None = None
        self._last_patch: Floats | None = None
        self._time_s: float | None = None
        self._lifeless_s, self._wait_s = 0.0, REST_S
        self._reference_s = self._stirred_s = 0.0  # these two are times since the last sign of life
        self._n_signs_of_life = self._n_stirring_samples = 0

    def update(self, picture: Picture, face: Sighting, time_s: float) -> bool:
        """Whether the track has shown no life for STILL_AFTER_S."""
        step_s = 0.0 if self._time_s is None else min(time_s - self._time_s, LONGEST_STEP_S)
        self._time_s, self._lifeless_s, self._wait_s = time_s, self._lifeless_s + step_s, self._wait_s - step_s
        if self._wait_s <= 0:
            self._wait_s = SELDOM_INTERVAL_S if self._lifeless_s < SELDOM_UNTIL_S else SAMPLE_INTERVAL_S
            self._sample(_patch(picture, face), face)
        if self._lifeless_s < STILL_AFTER_S:
            return False
        is_frozen = self._lifeless_s - self._stirred_s > FROZEN_S
        return is_frozen or self._n_signs_of_life < SIGNS_OF_A_PERSON or self._lifeless_s > LONGEST_STARE_S

    def _sample(self, patch: Floats, face: Sighting) -> None:
        last, self._last_patch = self._last_patch, patch
        stirs = last is not None and cv2.norm(patch, last, cv2.NORM_L1) > FROZEN_LEVELS * patch.size
        self._n_stirring_samples = self._n_stirring_samples + 1 if stirs else 0
        if self._n_stirring_samples > 1:  # a keyframe changes a frozen picture once
            self._stirred_s = self._lifeless_s
        if self._reference and _is_life(*self._reference.unexplained(patch), face.height):
            self._reference, self._lifeless_s, self._stirred_s, self._wait_s = None, 0.0, 0.0, REST_S
            self._n_signs_of_life += not face.covered
        elif not self._reference or self._lifeless_s - self._reference_s > STILL_AFTER_S:  # as daylight moves on
            self._reference, self._reference_s = _Reference(patch), self._lifeless_s


def _is_life(change: float, noise: float, height_px: float) -> bool:
    return change > max(min(LEAST_LIFE + COMPRESSION_PX / height_px, SURE_LIFE), LIFE_OVER_NOISE * noise)


def _patch(picture: Picture, face: Sighting) -> Floats:
    side = SIDE_PX + 2 * MARGIN_PX
    # Cut at twice the size, so that a fine texture does not alias differently as the camera moves.
    large = picture.cut(as_spots([face.spot()]), ZOOM * side / SIDE_PX, 2 * side)[0]
    return cv2.pyrDown(large.astype(np.float32))


class _Reference:
    """One patch of a face, and the ways in which a flat picture of it could come to look different."""

    def __init__(self, patch: Floats) -> None:
        self._patch = patch[_INNER]
        self._contrast = _contrast(self._patch)
        orders = (1, 0), (0, 1), (2, 0), (1, 1), (0, 2)
        across, down, *bends = (cv2.Sobel(patch, -1, *order, scale=1 / 8)[_INNER] for order in orders)
        outwards, one = across * _X + down * _Y, np.ones_like(_X)
        motions = [slope * factor for slope in (across, down) for factor in (_X, _Y, one)]
        tilts = [outwards * _X, outwards * _Y]
        lights = [level * factor for level in (self._patch - self._patch.mean(), one) for factor in (_X, _Y, one)]
        self._ways = np.array([*motions, *tilts, *lights, *bends]).reshape(-1, SIDE_PX**2)  # bends explain a blur
        products = self._ways.astype(float) @ self._ways.T.astype(float)
        products += np.diag(1e-6 * products.diagonal() + 1e-3)  # a flat patch has no slopes
        self._inverse = np.linalg.inv(products).astype(np.float32)

    def unexplained(self, patch: Floats) -> tuple[float, float]:
        """What is left of another patch's difference, in the block with the most and in the median block."""
        warp = np.array([[1, 0, MARGIN_PX], [0, 1, MARGIN_PX]], np.float32)
        for _ in range(N_ALIGNMENTS):
            aligned = cv2.warpAffine(patch, warp, (SIDE_PX, SIDE_PX), None, _WARP_FLAGS, cv2.BORDER_REPLICATE)
            difference = (aligned * (self._contrast / _contrast(aligned)) - self._patch).ravel()
            amounts = self._inverse @ (self._ways @ difference)
            motion = amounts[:6].reshape(2, 3)  # about the centre
            warp -= motion
            warp[:, 2] += (motion[:, 0] + motion[:, 1]) * ((SIDE_PX - 1) / 2)
        left = (difference - amounts @ self._ways).reshape(SIDE_PX, SIDE_PX)
        squares = np.sort(cv2.blur(left * left, (BLOCK_PX, BLOCK_PX))[3:-3, 3:-3], axis=None)
        return abs(squares[-1]) ** 0.5 / self._contrast, abs(squares[len(squares) // 2]) ** 0.5 / self._contrast


def _contrast(patch: Floats) -> float:
    return cv2.meanStdDev(patch)[1].item() + 2
