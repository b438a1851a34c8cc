"""Boosts one stage for each expression. Such a stage steers the DTC, and never rejects."""

import itertools
from dataclasses import replace

import numpy as np
from tqdm import tqdm

from fexpr_core.toolkit import Pixels

from .boosting import Booster
from .draft import Draft, Stage
from .mdp import Indices
from .samples import Samples


def add_steering(draft: Draft, n_trees: int, windows: Pixels, classes: Indices, n_labels: int, seed: int) -> Draft:
    # The labelled crops show nothing round the face, so the window's outer cells would teach nothing true.
    booster = Booster(np.random.default_rng(seed), stumps=False, effort=0.5, border=1)
    faces, stages = Samples.of_patches(windows), []
    for label in range(n_labels):
        sides = faces[classes == label], faces[classes != label]
        trees = booster.trees(sides, (np.zeros(len(sides[0]), np.int32), np.zeros(len(sides[1]), np.int32)))
        title = f"expression stage {label + 1} of {n_labels}"
        boosted = list(tqdm(itertools.islice(trees, n_trees), title, n_trees, unit="tree", mininterval=2))
        stages.append(Stage("steering", np.concatenate(boosted, dtype=boosted[0].dtype)))
    return replace(draft, stages=draft.having("root", "selectable") + stages + draft.having("suffix"))
