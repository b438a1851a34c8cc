"""How well probabilities, or signals, match the labels."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fexpr_core import Model

from .datasets.crops import Crops
from .datasets.labels import folded

N_BINS = 15
FEWEST_FOR_A_RECALL = 25


class Mistake(NamedTuple):
    face: int
    column: int
    """The label that was answered, or the signal that was furthest off."""
    value: float
    size: float


@dataclass(frozen=True)
class Scores:
    probabilities: NDArray[np.floating]
    """(n_faces, n_labels)."""
    classes: NDArray[np.intp]

    @classmethod
    def of(cls, model: Model, crops: Crops) -> "Scores":
        return cls(np.array([each.probabilities for each in model.reader.read(crops.pixels)]), crops.classes)

    @property
    def mistakes(self) -> list[Mistake]:
        answers = self.probabilities.argmax(1)
        wrong = np.flatnonzero(answers != self.classes).tolist()
        return [Mistake(i, answers[i], p := float(self.probabilities[i, answers[i]]), p) for i in wrong]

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
        """Over every class that has a face."""
        return float(self.recalls[self.counts > 0].mean())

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


class SignalScore(NamedTuple):
    name: str
    n_faces: int
    """With this label."""
    recall: float
    false_alarms: float
    """The share of the faces with another label that reach the threshold. NaN, like `auc`, if there is none."""
    auc: float


@dataclass(frozen=True)
class SignalScores:
    """Each signal should be above the middle of its range for the label of its name, and below for the others."""

    names: tuple[str, ...]
    values: NDArray[np.floating]
    """(n_faces, n_signals), from 0 to 1."""
    wanted: NDArray[np.bool_]

    @classmethod
    def of(cls, model: Model, crops: Crops) -> "SignalScores":
        """For the signals that are named as a label is."""
        labels = list(map(folded, crops.labels))
        named = {i: signal for i, signal in enumerate(model.signals) if folded(signal.name) in labels}
        lows, highs = np.array([(signal.low, signal.high) for signal in named.values()]).T
        values = np.array([each.signals for each in model.reader.read(crops.pixels)])[:, list(named)]
        wanted = crops.classes[:, None] == [labels.index(folded(signal.name)) for signal in named.values()]
        return cls(tuple(signal.name for signal in named.values()), (values - lows) / (highs - lows), wanted)

    @classmethod
    def of_each_label(cls, values: NDArray[np.floating], crops: Crops) -> "SignalScores":
        return cls(crops.labels, values, crops.classes[:, None] == np.arange(len(crops.labels)))

    @property
    def each(self) -> list[SignalScore]:
        """Of the signals whose label has a face."""
        scores = []
        for name, values, wanted in zip(self.names, self.values.T, self.wanted.T):
            own, others = values[wanted], np.sort(values[~wanted])
            if len(own):
                n_others = len(others) or np.nan
                below = (others.searchsorted(own, "left") + others.searchsorted(own, "right")).mean() / 2
                alarms = (others >= 0.5).sum() / n_others
                scores.append(SignalScore(name, len(own), float((own >= 0.5).mean()), alarms, below / n_others))
        return scores

    @property
    def accuracy(self) -> float:
        """With a signal's own faces and the others counting alike, so that a constant scores one half."""
        return float(np.nanmean([(each.recall, 1 - each.false_alarms) for each in self.each]))

    @property
    def mistakes(self) -> list[Mistake]:
        errors = abs(self.values - self.wanted)
        worst = errors.argmax(1)
        wrong = np.flatnonzero(((self.values >= 0.5) != self.wanted).any(1)).tolist()
        return [Mistake(i, worst[i], float(self.values[i, worst[i]]), errors[i, worst[i]]) for i in wrong]
