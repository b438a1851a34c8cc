"""Boosts one stage: Real AdaBoost over depth-2 trees, or the paper's discrete AdaBoost over stumps."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fexpr_core.toolkit import MAX_LEAF, TREE, WINDOW_CELLS, Integers, Records, kernels

from . import _splits
from .samples import Samples

LOGITS_PER_POINT = 1 / 40
STUMP_POINTS_PER_ALPHA = 12
SHRINKAGE = 0.6

Weights = NDArray[np.float64]
Pairs = NDArray[np.uint16]


@dataclass(frozen=True)
class Booster:
    random: np.random.Generator
    stumps: bool
    """The paper's learner, which reads the planes of tone alone."""
    effort: float = 1.0
    """Scales the samples and the features that are tried for each node."""
    border: int = 0
    """How many cells at each side of the window are left unread."""

    def trees(self, sides: tuple[Samples, Samples], scores: tuple[Integers, Integers]) -> Iterator[Records]:
        """One more tree at each step, for the positives and the negatives, which start from the given scores."""
        margins = [sign * LOGITS_PER_POINT * score for sign, score in zip((1, -1), scores)]
        while True:
            if self.stumps:
                weights = [np.exp(min(map(np.min, margins)) - margin) / len(margin) for margin in margins]
                tree = self._stump(sides, [weight / sum(map(np.sum, weights)) for weight in weights])
                steps = [(side.score(tree) - tree["leaves"].max() / 2) / STUMP_POINTS_PER_ALPHA for side in sides]
            else:
                weights = [np.exp(margin.min() - margin) for margin in margins]
                # The cap keeps a few hopeless or mislabelled samples from taking over.
                weights = [
                    np.minimum(weight, np.quantile(weight[:: 1 + len(weight) // 8000], 0.997)) for weight in weights
                ]
                tree = self._tree(sides, [weight / weight.sum() / 2 for weight in weights])
                steps = [side.score(tree) * LOGITS_PER_POINT for side in sides]
            margins = [margins[0] + steps[0], margins[1] - steps[1]]
            yield tree

    def _stump(self, sides: tuple[Samples, Samples], weights: list[Weights]) -> Records:
        pair, threshold, above = self._split(sides, weights)
        error = weights[0][~above[0]].sum() + weights[1][above[1]].sum()  # if above means a face
        alpha = abs(np.log((1 - error + 1e-4) / (error + 1e-4)))
        vote = min(max(round(alpha * STUMP_POINTS_PER_ALPHA), 1), MAX_LEAF)
        return np.array(
            [(np.tile(pair, 3), threshold, [0, 0, vote, vote] if error < 0.5 else [vote, vote, 0, 0])], TREE
        )

    def _tree(self, sides: tuple[Samples, Samples], weights: list[Weights]) -> Records:
        pair, threshold, top = self._split(sides, weights)
        cells, thresholds, leaves = [*pair], [threshold], []
        for branch in (False, True):
            here = [weight * (above == branch) for weight, above in zip(weights, top)]
            pair, threshold, lower = self._split(sides, here)
            cells += [*pair]
            thresholds.append(threshold)
            for leaf in (False, True):
                positive, negative = (weight @ (above == leaf) + 1e-3 for weight, above in zip(here, lower))
                leaves.append(SHRINKAGE * np.log(positive / negative) / 2 / LOGITS_PER_POINT)
        return np.array([(cells, thresholds, np.round(leaves).clip(-MAX_LEAF, MAX_LEAF))], TREE)

    def _split(
        self, sides: tuple[Samples, Samples], weights: list[Weights]
    ) -> tuple[Pairs, int, list[NDArray[np.bool_]]]:
        """The best pair of cells and threshold that a search finds, and which samples of each side are above it."""
        n_drawn, n_tried = int(4000 * self.effort**0.5), int(300 * self.effort**0.5)
        drawn = [side[self._draw(weight, n_drawn)].columns for side, weight in zip(sides, weights)]
        each = [weight.sum() / n_drawn for weight in weights]
        pairs = self._random_pairs(3 * n_tried)
        for generation in range(4):
            if generation:  # the best so far, and their neighbours
                pairs = np.vstack([pairs[:16], self._nudged(pairs[self.random.integers(0, 32 >> generation, n_tried)])])
            thresholds, losses = np.empty(len(pairs), np.int32), np.empty(len(pairs))
            _splits.rate(drawn[0], drawn[1], pairs, each[0], each[1], self.stumps, thresholds, losses)
            order = losses.argsort(kind="stable")
            pairs, threshold = pairs[order], int(thresholds[order[0]])
        a, b = pairs[0]
        return pairs[0], threshold, [(side.columns[a] - side.columns[b]).view(np.int8) > threshold for side in sides]

    def _draw(self, weights: Weights, n: int) -> NDArray[np.intp]:
        """n samples in proportion to their weights, at even steps through them."""
        totals = weights.cumsum()
        return totals.searchsorted((np.arange(n) + self.random.random()) * totals[-1] / n).clip(max=len(totals) - 1)

    def _random_pairs(self, n: int) -> Pairs:
        places = self.random.integers(self.border, WINDOW_CELLS - self.border, (n, 2, 3))
        near = self.random.random(n) < 0.6
        places[near, 1] = places[near, 0] + self.random.integers(-2, 3, (near.sum(), 3))
        places[:, :, 0] = self.random.integers(0, self._n_planes, (n, 1))
        mixed = self.random.random(n) < 0.3
        places[mixed, 1, 0] = self.random.integers(0, self._n_planes, mixed.sum())
        return self._numbered(places)

    def _nudged(self, pairs: Pairs) -> Pairs:
        places = np.stack(np.unravel_index(pairs, (self._n_planes, WINDOW_CELLS, WINDOW_CELLS)), axis=2)
        places[..., 1:] += self.random.choice([-2, -1, 0, 1, 2], (len(pairs), 2, 2), p=[0.05, 0.18, 0.54, 0.18, 0.05])
        other = self.random.random((len(pairs), 2)) < 0.15
        places[other, 0] = self.random.integers(0, self._n_planes, other.sum())
        return self._numbered(places)

    def _numbered(self, places: NDArray[np.int64]) -> Pairs:
        row, column = (places[..., i].clip(self.border, WINDOW_CELLS - 1 - self.border) for i in (1, 2))
        return ((places[..., 0] * WINDOW_CELLS + row) * WINDOW_CELLS + column).astype(np.uint16)

    @property
    def _n_planes(self) -> int:
        return kernels.planes.N_TONE_PLANES if self.stumps else kernels.planes.N_PLANES
