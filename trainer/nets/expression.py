"""Teaches a network to read the expression in a face crop."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from fexpr_core.toolkit import Pixels, standardise

from ..augment.degrade import chosen, cover, degrade, jitter
from ..datasets.crops import Crops
from ..recipe import ExpressionRecipe
from .chain import Chain
from .eight_bit import from_onnx, to_onnx
from .learning import learn

DROPOUT = 0.2
FINE_TUNING_PACE = 0.1
STUDENT_PACE = 0.5

Start = tuple[bytes, tuple[str, ...]]
"""A network to go on from, and its labels."""


def train_expression_net(
    recipe: ExpressionRecipe,
    train: Crops,
    held: Crops,
    base: Start | None,
    lessons: Crops | None,
    hardship: float,
    seed: int,
    checkpoint: Path,
) -> bytes:
    """A network for the labels of `train`.

    lessons, which a teacher labelled, fill half of each batch.
    hardship scales how much the faces are moved, degraded and covered.
    """
    torch.manual_seed(seed)
    examples = standardise(train.pixels[:: 1 + len(train.pixels) // 500])
    if base:
        net = _with_new_head(from_onnx(base[0], examples, DROPOUT), base[1], train.labels)
    else:
        net = Chain(recipe.side, recipe.layers or [], len(train.labels), DROPOUT)
    crops, shares, held_tiled = train.pixels, train.shares, standardise(held.pixels)
    batch_size = min(max(len(crops) // 16, 16), len(crops), 64 if lessons else 128)
    n_batches = len(crops) // batch_size

    def varied(some: Pixels, random: np.random.Generator, amount: float) -> Pixels:
        return degrade(np.stack([jitter(crop, random, amount) for crop in some]), random, net.side, 0.7 * amount)

    def epoch(_: int, random: np.random.Generator) -> Iterator[torch.Tensor]:
        for batch in random.permutation(len(crops))[: n_batches * batch_size].reshape(n_batches, -1):
            patches, targets = varied(crops[batch], random, hardship), shares[batch]
            for i in chosen(batch_size, 0.3 * hardship**2, random):
                cover(patches[i], crops[batch[i - 1]], random, largest=0.45)
            if lessons:  # A teacher's label is for the very picture that it saw, so these are changed less.
                taught = lessons[random.integers(len(lessons.pixels), size=batch_size)]
                patches = np.concatenate([patches, varied(taught.pixels, random, 0.6 * hardship)])
                targets = np.concatenate([targets, taught.shares])
            yield torch.nn.functional.cross_entropy(net(standardise(patches)), torch.from_numpy(targets))

    def check() -> str:
        return f"validation accuracy {np.mean(net.predict(held_tiled).argmax(1) == held.classes):.3f}"

    pace = 1 if not base else STUDENT_PACE if lessons else FINE_TUNING_PACE
    learn(
        net,
        epoch,
        recipe.epochs,
        n_batches,
        seed=seed,
        checkpoint=checkpoint,
        title="expressions",
        check=check,
        pace=pace,
    )
    return to_onnx(net, examples)


@torch.no_grad()
def _with_new_head(net: Chain, old_labels: tuple[str, ...], labels: tuple[str, ...]) -> Chain:
    """A label that the net knows keeps its weights, and a new one starts from the mean of the old."""
    old, net.head = net.head, torch.nn.Linear(net.head.in_features, len(labels))
    known = {label.casefold(): [i] for i, label in enumerate(old_labels)}
    for i, label in enumerate(labels):
        rows = known.get(label.casefold(), slice(None))
        net.head.weight[i], net.head.bias[i] = old.weight[rows].mean(0), old.bias[rows].mean()
    return net
