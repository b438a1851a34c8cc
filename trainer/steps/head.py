"""Fits new labels to the features of a bundle's reading net. All else that the net says stays as it was."""

from dataclasses import replace

import numpy as np

from fexpr_core import Model
from fexpr_core.toolkit import ReadingNet

from ..augment.degrade import degrade, jitter
from ..datasets.crops import Crops
from .calibration import softmax

N_VIEWS = 8000
N_STEPS = 200
DECAY = 0.02


def with_labels(base: Model, train: Crops, seed: int) -> ReadingNet:
    net, random = base.contents.reading, np.random.default_rng(seed)
    assert net
    order = np.resize(np.arange(len(train.pixels)), max(N_VIEWS, len(train.pixels)))
    views = np.array([jitter(crop, random, 0.6) for crop in train.pixels[order]])
    features, shares = base.reader.features(degrade(views, random, base.reader.side, 0.4)), train.shares[order]
    mean, deviation = features.mean(0), features.std()
    inputs = np.column_stack([(features - mean) / deviation, np.ones(len(features), np.float32)])
    rate = 2 / np.linalg.eigvalsh(inputs.T @ inputs / len(inputs))[-1]
    weights, momentum = np.zeros((2, inputs.shape[1], len(train.labels)), np.float32)
    for _ in range(N_STEPS):
        momentum = 0.9 * momentum + inputs.T @ (softmax(inputs @ weights) - shares) / len(inputs) + DECAY * weights
        weights = weights - rate * momentum
    columns = np.vstack([weights[:-1] / deviation, weights[-1] - mean @ weights[:-1] / deviation])
    return replace(net, head=np.hstack([columns, net.head[:, len(base.labels) :]]))
