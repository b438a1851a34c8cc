"""Turns a network's logits into probabilities that mean what they say, on held-out faces."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..scores import Scores

Logits = NDArray[np.floating]

RARE = 0.02  # a rarer class is not lifted further: it has too few faces to show that this would be right


@dataclass(frozen=True)
class AtRest:
    """Held-out faces that are doing nothing, and how many of them must be read so."""

    logits: Logits
    neutral: int
    least_share: float

    def share(self, offsets: Logits) -> float:
        return float(np.mean((self.logits + offsets).argmax(1) == self.neutral))


def softmax(logits: Logits) -> Logits:
    odds = np.exp(logits - logits.max(1, keepdims=True))
    return odds / odds.sum(1, keepdims=True)


def calibrate(
    logits: Logits, classes: NDArray[np.intp], prior: Logits, at_rest: AtRest | None = None
) -> tuple[float, Logits]:
    """The gain and the offsets for (logits + offsets) * gain.

    The offsets take away the part of the training prior that is best for accuracy and mean recall together. They also
    move neutral by itself, if there are faces at rest to keep it in bounds. The gain gives the best likelihood.
    """

    def merit(offsets: Logits) -> float:
        scores = Scores(softmax(logits + offsets), classes)
        short = max(at_rest.least_share - at_rest.share(offsets), 0) if at_rest else 0
        return scores.accuracy + scores.mean_recall_of_common - 10 * short

    def likelihood(gain: float) -> float:
        return float(np.log(softmax((logits + offsets) * gain)[np.arange(len(classes)), classes] + 1e-3).sum())

    lifts = np.outer(np.linspace(-0.6, 0.6, 7), np.arange(len(prior)) == at_rest.neutral) if at_rest else [0]
    offsets = max(
        (lift - share * np.log(prior.clip(RARE)) for share in np.linspace(0, 0.8, 9) for lift in lifts), key=merit
    )
    return max(np.geomspace(0.3, 3, 47).tolist(), key=likelihood), offsets


def leaf_weight(logits: Logits, leaves: Logits, classes: NDArray[np.intp]) -> tuple[float, float, float]:
    """The weight for the leaf's evidence, and the accuracy without the leaf and with its best weight.

    The weight is 0 unless the gain is more than twice its standard error, for using the leaf costs time.
    """
    without = logits.argmax(1) == classes
    trials = {weight: (logits + weight * leaves).argmax(1) == classes for weight in (0.1, 0.25, 0.5, 1.0)}
    weight, right = max(trials.items(), key=lambda trial: trial[1].sum())
    helps = right.sum() - without.sum() > 2 * np.sqrt((right != without).sum())
    return weight if helps else 0.0, float(without.mean()), float(right.mean())
