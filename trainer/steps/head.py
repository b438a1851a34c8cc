"""Fits new columns of a bundle's head to the features of its reading net, in closed form.

Labels get a linear discriminant, and signals a ridge regression. Both need only the sums and the Gram matrix of the
features, so a fold is held out by taking its share away.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fexpr_core import Model

from ..augment.degrade import degrade, jitter
from ..datasets.crops import Crops
from ..datasets.folds import Indices
from .calibration import softmax

Floats = NDArray[np.floating]

FEWEST_VIEWS = 4000
BATCH = 1000
# Each is a shrinkage, in units of the features' mean variance, and whether the fit leans on the base's own outputs.
# The first carried best from one person in the validation clips to FERPlus's validation faces.
PENALTIES = (100, True), (30, True), (10, True), (100, False), (30, False), (10, False), (3, False), (0.5, False)
LEANING = 10  # how much less a direction is shrunk if one of the base's labels or signals reads it
GAINS = np.geomspace(1 / 8, 2, 13)
LOSS_TO_LEAVE_FIRST = 0.005  # so that a few held-out faces do not decide by chance
MARGIN = 6  # logits between the mean faces of a signal's label and of the nearest other: from 0.05 to 0.95
PRIOR_SHARE = 0.5  # between the best accuracy (1) and the best mean recall (0)
ONE_SIDED = 1.5


@dataclass(frozen=True)
class Fit:
    columns: Floats
    """(n_features + 1, n_labels), from all the faces. The last row is the bias."""
    held_out: Floats
    """(n_faces, n_labels): each face's probabilities or signals, from a fit without its fold."""
    one_sided: bool
    """Whether a face's mirror image may have another label."""


@dataclass(frozen=True)
class _Sums:
    """Over views of faces."""

    gram: Floats
    features: Floats
    """(n_labels, n_features)."""
    counts: Floats

    def __add__(self, other: "_Sums") -> "_Sums":
        return _Sums(self.gram + other.gram, self.features + other.features, self.counts + other.counts)

    def __sub__(self, other: "_Sums") -> "_Sums":
        return _Sums(self.gram - other.gram, self.features - other.features, self.counts - other.counts)


def fit_head(base: Model, crops: Crops, folds: Indices, *, as_signals: bool, tune: bool, seed: int) -> Fit:
    """With `tune`, the folds choose the penalty and the gain; a fold's own scores use the other folds' choice."""
    features, shares, random = base.reader.features(crops.pixels), crops.shares, np.random.default_rng(seed)
    one_sided = _is_one_sided(features, base.reader.features(crops.pixels[:, :, ::-1]), shares)
    members = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
    n_views = -(-FEWEST_VIEWS // len(folds))
    parts = [_sums(base, crops[np.tile(rows, n_views)], one_sided, random) for rows in members]
    whole = sum(parts[1:], parts[0])

    penalties, gains = (PENALTIES, GAINS) if tune else (PENALTIES[:1], np.ones(1))
    shapes = _penalty_shapes(base)
    offsets = np.zeros(shares.shape[1]) if as_signals else PRIOR_SHARE * np.log(shares.mean(0))
    weights = shares @ (shares.mean(0) ** (-1.0 if as_signals else PRIOR_SHARE - 1))
    weights /= weights.sum()
    activate = _sigmoid if as_signals else softmax
    logits = np.empty((len(penalties), *shares.shape), np.float32)
    losses = np.empty((len(members), len(penalties), len(gains)))
    for fold, (rows, part) in enumerate(zip(members, parts)):
        for i, columns in enumerate(_solve(whole - part, penalties, shapes, as_signals)):
            logits[i, rows] = own = features[rows] @ columns[:-1] + columns[-1]
            for j, gain in enumerate(gains):
                losses[fold, i, j] = weights[rows] @ _loss(activate(gain * own + offsets), shares[rows], as_signals)

    def best(loss: Floats) -> tuple[int, float]:
        loss = loss + LOSS_TO_LEAVE_FIRST * (np.arange(len(loss)) > 0)[:, None]
        i, j = np.unravel_index(loss.argmin(), loss.shape)
        return int(i), float(gains[j])

    held_out = np.empty(shares.shape, np.float32)
    for rows, loss in zip(members, losses):
        i, gain = best(losses.sum(0) - loss)
        held_out[rows] = activate(gain * logits[i, rows] + offsets)
    i, gain = best(losses.sum(0))
    columns = gain * next(_solve(whole, penalties[i : i + 1], shapes, as_signals))
    columns[-1] += offsets
    return Fit(columns, held_out, one_sided)


def _is_one_sided(features: Floats, mirrored: Floats, shares: Floats) -> bool:
    """Whether two labels differ more in what a mirror turns round than in what it keeps, as left and right do."""
    weights = (shares / shares.sum(0)).T
    kept, turned = weights @ (features + mirrored), weights @ (features - mirrored)
    return any(
        (np.square(turned - a).sum(1) > ONE_SIDED * np.square(kept - b).sum(1)).any() for a, b in zip(turned, kept)
    )


def _sums(base: Model, crops: Crops, one_sided: bool, random: np.random.Generator) -> _Sums:
    """Of one view of each face, moved and degraded, so that the fit does not lean on this camera and light."""
    shares, n_features = crops.shares, base.reader.features(crops.pixels[:1]).shape[1]
    gram, sums = np.zeros((n_features, n_features)), np.zeros((shares.shape[1], n_features))
    for start in range(0, len(shares), BATCH):
        views = np.array(
            [jitter(crop, random, may_mirror=not one_sided) for crop in crops.pixels[start : start + BATCH]]
        )
        features = base.reader.features(degrade(views, random, base.reader.side))
        gram += features.T @ features
        sums += shares[start : start + BATCH].T @ features
    return _Sums(gram, sums, shares.sum(0, np.float64))


def _penalty_shapes(base: Model) -> tuple[Floats, Floats]:
    """The matrix of a plain penalty, and of one that leans on the base's labels and signals."""
    assert base.contents.reading
    n_labels = len(base.labels)
    known = base.contents.reading.head[:-1, : n_labels + len(base.signals)].astype(float)
    known[:, :n_labels] -= known[:, :n_labels].mean(1, keepdims=True)  # what all labels share says nothing
    known /= np.linalg.norm(known, axis=0).clip(1e-9)
    plain = np.eye(len(known))
    return plain, plain - known @ np.linalg.solve(np.eye(known.shape[1]) / LEANING + known.T @ known, known.T)


def _solve(
    sums: _Sums, penalties: Sequence[tuple[float, bool]], shapes: tuple[Floats, Floats], as_signals: bool
) -> Iterator[Floats]:
    """For each penalty, columns in which every label counts alike, scaled to the margin."""
    means, n_labels = sums.features / sums.counts[:, None], len(sums.counts)
    centre = means.mean(0)
    apart, others = means - centre, ~np.eye(n_labels, dtype=bool)
    within, between = (sums.gram - means.T @ sums.features) / sums.counts.sum(), apart.T @ apart / n_labels
    variance = max(np.trace(within + between) / len(within), 1e-9)
    scatter = within + between if as_signals else within
    for shrinkage, leans in penalties:
        weights = np.linalg.solve(scatter + shrinkage * variance * shapes[leans], apart.T)
        at_means = apart @ weights  # a row for each label's mean face
        own = at_means.diagonal()
        if as_signals:
            nearest = at_means.max(0, initial=-np.inf, where=others)
            nearest = np.minimum(nearest, own / 2)  # a label between two others cannot be above both
            bias, scale = -(own + nearest) / 2, MARGIN / (own - nearest).clip(1e-9)
        else:
            bias, at_means = -own / 2, at_means - own / 2
            leads = at_means.diagonal() - at_means.max(1, initial=-np.inf, where=others)
            scale = MARGIN / 2 / max(leads.mean(), 1e-9)
        yield np.vstack([weights, bias - centre @ weights]) * scale


def _sigmoid(logits: Floats) -> Floats:
    return (1 + np.tanh(logits / 2)) / 2


def _loss(said: Floats, shares: Floats, as_signals: bool) -> Floats:
    """The cross-entropy of each face, bounded so that a few wrong labels do not decide."""
    loss = -(shares * np.log(said + 0.01)).sum(1)
    return (loss - ((1 - shares) * np.log(1.01 - said)).sum(1) / (shares.shape[1] - 1)) / 2 if as_signals else loss
