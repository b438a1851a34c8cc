import itertools

import numpy as np
import pytest
import slow_reference as reference
from fexpr_trainer.cascade import _splits
from fexpr_trainer.cascade.boosting import Booster
from fexpr_trainer.cascade.samples import Samples

from fexpr_core.toolkit import PATCH_PX


@pytest.mark.parametrize("discrete", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_the_kernel_finds_each_pairs_best_threshold(seed, discrete):
    random = np.random.default_rng(seed)
    sides = [random.integers(0, 128, (6, n), np.uint8) for n in (51, 80)]
    pairs, thresholds, losses = random.integers(0, 6, (9, 2), np.uint16), np.empty(9, np.int32), np.empty(9)
    _splits.rate(*sides, pairs, 0.3, 0.1, discrete, thresholds, losses)

    def loss(a, b, threshold):
        (p_high, p_low), (n_high, n_low) = (
            (weight * above.sum(), weight * (~above).sum())
            for side, weight in zip(sides, (0.3, 0.1))
            for above in [side[a].astype(int) - side[b] > threshold]
        )
        if discrete:
            return min(p_low + n_high, p_high + n_low)
        return np.sqrt((p_high + 0.3) * (n_high + 0.1)) + np.sqrt((p_low + 0.3) * (n_low + 0.1))

    for pair, threshold, found in zip(pairs, thresholds, losses):
        assert found == pytest.approx(loss(*pair, threshold))
        assert found == pytest.approx(min(loss(*pair, other) for other in range(-128, 128)))


def test_samples_score_as_the_scanner_would():
    random = np.random.default_rng(0)
    patches = random.integers(0, 256, (131, PATCH_PX, PATCH_PX), np.uint8)
    windows = np.array([reference.windows_of(reference.planes_of(patch, 0, 16, 16))[2, 2] for patch in patches])
    trees = reference.random_cascade(random).trees
    assert np.array_equal(Samples.of_patches(patches).score(trees), reference.sum_of_trees(trees, windows))


@pytest.mark.parametrize("stumps", [False, True])
def test_boosting_learns_a_faint_pattern(stumps):
    random = np.random.default_rng(0)

    def sides():
        patches = random.integers(60, 180, (2, 1500, PATCH_PX, PATCH_PX), np.uint8)
        patches[0, :, 10:14, 8:24] -= 14
        return tuple(Samples.of_patches(side) for side in patches)

    start = np.zeros(1500, np.int32)
    trees = list(itertools.islice(Booster(random, stumps, effort=0.2).trees(sides(), (start, start)), 25))
    fresh = sides()

    def ranked_right(n_trees):
        faces, others = (side.score(np.concatenate(trees[:n_trees], dtype=trees[0].dtype)) for side in fresh)
        return np.mean(faces[:, None] > others)

    assert np.median([np.ptp(tree["leaves"]) for tree in trees]) > 3  # later trees still find something
    assert ranked_right(25) > max(0.9, ranked_right(3) + 0.05)
