"""Teaches a network to read the expression in a face crop."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from fexpr_core.patches import Pixels, standardise

from ..calibration import calibrate
from ..data.crops import Crops
from ..degrade import cover, degrade, jitter
from ..recipe import ExpressionRecipe
from .chain import Chain
from .eight_bit import from_onnx, to_onnx
from .learning import learn

DROPOUT = 0.2
FINE_TUNING_PACE = 0.1


def train_expression_net(
    recipe: ExpressionRecipe,
    train: Crops,
    held: Crops,
    base: tuple[bytes, tuple[str, ...]] | None,
    seed: int,
    checkpoint: Path,
) -> bytes:
    """A calibrated network for the labels of `train`. base is one to start from, with its own labels."""
    torch.manual_seed(seed)
    examples = standardise(train.pixels[:: 1 + len(train.pixels) // 500])
    if base:
        net = _with_new_head(from_onnx(base[0], examples, DROPOUT), base[1], train.labels)
    else:
        net = Chain(recipe.side, recipe.layers or [], len(train.labels), DROPOUT)
    crops, shares, held_tiled = train.pixels, train.shares, standardise(held.pixels)
    batch_size = min(max(len(crops) // 16, 16), len(crops), 128)
    n_batches = len(crops) // batch_size

    def varied(crop: Pixels, random: np.random.Generator) -> Pixels:
        patch = degrade(jitter(crop, random), random, net.side, severity=0.7)
        if random.random() < 0.3:
            cover(patch, crops[random.integers(len(crops))], random, largest=0.45)
        return patch

    def epoch(_: int, random: np.random.Generator) -> Iterator[torch.Tensor]:
        for batch in random.permutation(len(crops))[: n_batches * batch_size].reshape(n_batches, -1):
            logits = net(standardise(np.stack([varied(crops[i], random) for i in batch])))
            yield torch.nn.functional.cross_entropy(logits, torch.from_numpy(shares[batch]))

    def check() -> str:
        return f"validation accuracy {np.mean(net.predict(held_tiled).argmax(1) == held.classes):.3f}"

    pace = FINE_TUNING_PACE if base else 1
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
    gain, offsets = calibrate(net.predict(held_tiled), held.classes, shares.mean(0))
    with torch.no_grad():
        net.head.bias.add_(torch.from_numpy(offsets)).mul_(gain)
        net.head.weight.mul_(gain)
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
