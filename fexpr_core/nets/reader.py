"""Reads crops of faces: with the reading net, with the DTC's leaf, or with both."""

from typing import NamedTuple

import numpy as np

from .. import kernels
from ..cascade.routing import route
from ..cascade.tables import Cascade
from ..face import Signal
from ..imaging.patches import Pixels
from .framing import CROP_PX, Framing
from .network import Network
from .reading_net import MEASURES, Floats, ReadingNet

NEAR_TIE = 0.6  # logits between the best two labels, which about one face in twelve falls short of
_MIRROR_SHARES = {False: (0.5, 0.5), True: (0.5, -0.5), None: (1.0, 0.0)}


class Reading(NamedTuple):
    """What one crop shows."""

    probabilities: list[float]
    signals: list[float]
    measures: list[float]
    """In the order of MEASURES. Empty if the bundle has none."""


class Reader:
    def __init__(
        self,
        cascade: Cascade,
        framing: Framing,
        net: ReadingNet | None,
        signals: tuple[Signal, ...],
        leaf_weight: float,
        n_reads: int,
    ) -> None:
        self._cascade, self._framing, self._leaf_weight = cascade, framing, leaf_weight
        self._n_labels, self._n_reads = cascade.posteriors.shape[1], n_reads
        self._ranges = np.array([(signal.low, signal.high) for signal in signals], float).reshape(-1, 2)
        # What a crop's own outputs and its mirror image's each count for, where both are read.
        shares = [_MIRROR_SHARES[flips] for flips in [False] * self._n_labels + [s.flips_in_mirror for s in signals]]
        self._own_shares, self._mirror_shares = np.array(shares, np.float32).T
        self._network, self.side, self.has_measures = None, CROP_PX, bool(net and net.measures)
        if net:
            self._network = Network("the reading net", net.onnx, len(net.head) - 1)
            self.side, first = self._network.side, len(self._own_shares)
            columns = [*range(first), *(first + net.measures.index(name) for name in MEASURES if net.measures)]
            self._head = np.ascontiguousarray(net.head[:, columns])

    def read(self, crops: Pixels, mirror_ties: bool = True) -> list[Reading]:
        rows = kernels.faces.activate(self.outputs(crops, mirror_ties), self._n_labels, self._ranges)
        return list(map(Reading._make, rows))

    def outputs(self, crops: Pixels, mirror_ties: bool = True) -> Floats:
        """(n_crops, n_outputs), from crops of `side` pixels: the labels' logits, the signals' logits, then MEASURES.

        With mirror_ties, a crop whose best two labels nearly tie is also read in a mirror. That seldom turns others.
        """
        if self._network is None:
            leaves = route(self._cascade, self._framing.windows(crops, self._cascade.face_px, self._n_reads))
            return np.log(self._cascade.posteriors[leaves]).reshape(len(crops), self._n_reads, -1).mean(1)
        outputs, n_labels, n_averaged = self._through_head(crops), self._n_labels, len(self._own_shares)
        if mirror_ties:
            ranked = map(sorted, outputs[:, :n_labels].tolist())
            if ties := [i for i, row in enumerate(ranked) if row[-1] - row[-2] < NEAR_TIE]:
                mirrored = self._through_head(crops[ties, :, ::-1])[:, :n_averaged] * self._mirror_shares
                outputs[ties, :n_averaged] = outputs[ties, :n_averaged] * self._own_shares + mirrored
        if self._leaf_weight:
            outputs[:, :n_labels] += self._leaf_weight * self.leaf_evidence(crops)
        return outputs

    def logits(self, crops: Pixels) -> Floats:
        """(n_crops, n_labels)."""
        return self.outputs(crops)[:, : self._n_labels]

    def features(self, crops: Pixels) -> Floats:
        """(n_crops, n_features): what the head is fitted to."""
        assert self._network, "the bundle has no reading net"
        return self._network(crops)

    def clusters(self, crops: Pixels) -> list[int]:
        return route(self._cascade, self._framing.windows(crops, self._cascade.face_px))

    def leaf_evidence(self, crops: Pixels) -> Floats:
        """The log of each crop's leaf posterior over the mean leaf's. The network has its own share of the prior."""
        return np.log(self._cascade.posteriors[self.clusters(crops)] / self._cascade.posteriors.mean(0))

    def _through_head(self, crops: Pixels) -> Floats:
        outputs = np.empty((len(crops), self._head.shape[1]), np.float32)
        kernels.faces.apply_head(self.features(crops), self._head, outputs)
        return outputs
