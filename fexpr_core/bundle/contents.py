"""What a bundle holds, checked."""

from dataclasses import dataclass, field

from ..cascade.tables import Cascade
from ..errors import require
from ..face import Signal
from ..limits import MAX_LABELS, MAX_NAME_CHARS, MAX_SIGNALS
from ..nets.face_net import FaceNetSettings
from ..nets.framing import READS, Framing
from ..nets.reading_net import ReadingNet

MAX_SIGNAL_VALUE = 1e6


@dataclass(frozen=True)
class Provenance:
    """How a bundle was made."""

    recipe: str
    """The recipe's text."""
    version: str
    """The release that ran it."""
    data: dict[str, str] = field(default_factory=dict)
    """A hash of each set that it learnt from, by name."""
    teachers: dict[str, str] = field(default_factory=dict)
    """A hash of each model that it learnt from, by name."""

    def __post_init__(self) -> None:
        texts = self.recipe, self.version, *self.data.values(), *self.teachers.values()
        require(all(isinstance(text, str) for text in texts), "its provenance is not text")


@dataclass(frozen=True, eq=False)
class Contents:
    name: str
    labels: tuple[str, ...]
    cascade: Cascade
    framing: Framing
    min_strength: float = 1.0
    """The summed margin that a group of windows needs. Without a face net, this is a score of one half."""
    leaf_weight: float = 0.0
    """With a reading net: how much the leaf's evidence adds to the labels' logits."""
    face_net: FaceNetSettings | None = None
    screen: bytes | None = None
    refine: bytes | None = None
    reading: ReadingNet | None = None
    signals: tuple[Signal, ...] = ()
    provenance: Provenance | None = None
    n_reads: int = 1
    """Without a reading net: over how many windows of a crop the leaves' log posteriors are averaged."""

    def __post_init__(self) -> None:
        names = [signal.name for signal in self.signals]
        require(
            all(
                isinstance(text, str) and 0 < len(text) <= MAX_NAME_CHARS and text.isprintable()
                for text in (self.name, *self.labels, *names)
            ),
            f"its name, labels and signals must be printable text of 1 to {MAX_NAME_CHARS} characters",
        )
        require(2 <= len(set(self.labels)) == len(self.labels) <= MAX_LABELS, f"it needs 2 to {MAX_LABELS} labels")
        require(len(set(names)) == len(names) <= MAX_SIGNALS, f"it may have up to {MAX_SIGNALS} different signals")
        for signal in self.signals:
            require(signal.flips_in_mirror in (True, False, None), f"the signal {signal.name} has no rule for a mirror")
            require(
                -MAX_SIGNAL_VALUE <= signal.low < signal.high <= MAX_SIGNAL_VALUE,
                f"the range of the signal {signal.name} does not rise, or passes {MAX_SIGNAL_VALUE:g}",
            )
        require(self.cascade.posteriors.shape[1] == len(self.labels), "the posteriors do not match the labels")
        require(0 < self.min_strength < 1e9 and 0 <= self.leaf_weight <= 10, "a weight is out of range")
        require(isinstance(self.n_reads, int) and 1 <= self.n_reads <= len(READS), f"n_reads is not 1 to {len(READS)}")
        require(len({part is None for part in (self.face_net, self.screen, self.refine)}) == 1, "half a face net")
        if self.reading is None:
            require(not self.signals, "it has signals, and no reading net to give them")
        else:
            require(
                self.reading.head.shape[1] == len(self.labels) + len(self.signals) + len(self.reading.measures),
                "the reading net's head does not have one column for each label, signal and measure",
            )
