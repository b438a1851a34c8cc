"""The reading net as a bundle declares it: a network that gives features, and a linear head over them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..errors import require
from .face_net import REFINE_OUTPUTS

MEASURES = (*REFINE_OUTPUTS, "yaw", "pitch", "covered", "sideways")
"""What a reading net says beside labels and signals, if it is to follow a face. The angles are in degrees.

`covered` and `sideways` are logits: that the mouth or eyes are hidden, and that the face lies on its side or head.
"""
FACE, YAW, PITCH, COVERED, SIDEWAYS = map(MEASURES.index, ("face", "yaw", "pitch", "covered", "sideways"))
MAX_WEIGHT = 1e6

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class ReadingThresholds:
    follow_score: float
    """The `face` score from which a track goes on without the refining net."""
    covered_score: float
    sideways_score: float

    def __post_init__(self) -> None:
        scores = self.follow_score, self.covered_score, self.sideways_score
        require(all(0 < score < 1 for score in scores), "a threshold of the reading net is not between 0 and 1")


@dataclass(frozen=True, eq=False)
class ReadingNet:
    onnx: bytes
    head: Floats
    """(n_features + 1, n_outputs); the last row is the bias. Its columns: the labels, the signals, then `measures`."""
    measures: tuple[str, ...] = ()
    """All of MEASURES, in any order, or none."""
    thresholds: ReadingThresholds | None = None

    def __post_init__(self) -> None:
        head = np.array(self.head, np.float32, order="C")  # a copy, so that what was checked is what runs
        head.setflags(write=False)
        object.__setattr__(self, "head", head)
        require(head.ndim == 2 and len(head) > 1, "the reading net's head has the wrong form")
        require((abs(head) <= MAX_WEIGHT).all(), "the reading net's head has weights that are huge or not finite")
        require(
            sorted(self.measures) == (sorted(MEASURES) if self.thresholds else []),
            f"a reading net has thresholds and the measures {', '.join(MEASURES)}, or neither",
        )


def identity_head(n_labels: int) -> Floats:
    """The head for a network that gives the labels' logits itself."""
    return np.eye(n_labels + 1, n_labels, dtype=np.float32)
