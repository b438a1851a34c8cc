"""How well probabilities match the labels."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fexpr_core import Model

from ..datasets.crops import Crops

N_BINS = 15
FEWEST_FOR_A_RECALL = 25


@dataclass(frozen=True)
class Scores:
    probabilities: NDArray[np.floating]
    """(n_faces, n_labels)."""
    classes: NDArray[np.intp]

    @classmethod
    def of(cls, model: Model, crops: Crops) -> "Scores":
        return cls(np.array([each.probabilities for each in model.reader.read(crops.pixels)]), crops.classes)

    @property
    def confusion(self) -> NDArray[np.intp]:
        """A row for each true class, and a column for each answer."""
        n = self.probabilities.shape[1]
        return np.bincount(self.classes * n + self.probabilities.argmax(1), minlength=n * n).reshape(n, n)

    @property
    def counts(self) -> NDArray[np.intp]:
        return self.confusion.sum(1)

    @property
    def recalls(self) -> NDArray[np.float64]:
        return self.confusion.diagonal() / np.maximum(self.counts, 1)

    @property
    def accuracy(self) -> float:
        return float(self.confusion.trace() / len(self.classes))

    @property
    def top_2(self) -> float:
        return float((self.probabilities.argsort(1)[:, -2:] == self.classes[:, None]).any(1).mean())

    @property
    def commonest(self) -> float:
        """The accuracy of always giving the commonest label."""
        return float(self.counts.max() / len(self.classes))

    @property
    def mean_recall(self) -> float:
        return self.mean_recall_of_common

    @property
    def mean_recall_of_common(self) -> float:
        """Over the classes with enough faces for a recall; in a small set, a twentieth of the largest class's."""
        return float(self.recalls[self.counts >= min(FEWEST_FOR_A_RECALL, self.counts.max() / 20)].mean())

    @property
    def reliability(self) -> NDArray[np.float64]:
        """For each bin of confidence that has faces: their mean confidence, their accuracy and their share."""
        confidence, right = self.probabilities.max(1), self.probabilities.argmax(1) == self.classes
        bins = np.minimum(confidence * N_BINS, N_BINS - 1).astype(int)
        groups = [bins == i for i in np.unique(bins)]
        return np.array([(confidence[group].mean(), right[group].mean(), group.mean()) for group in groups])

    @property
    def calibration_error(self) -> float:
        confidence, accuracy, share = self.reliability.T
        return float(abs(confidence - accuracy) @ share)
