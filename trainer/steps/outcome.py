"""What a run ends with: a bundle, and what was measured on the way."""

from dataclasses import dataclass, field, replace
from importlib.metadata import version

import msgspec

from fexpr_core import Model
from fexpr_core.toolkit import Contents, Provenance, pack

from ..cascade.face_stages import Survival
from ..cascade.policy import Economy
from ..datasets.crops import Crops
from ..datasets.folds import HeldOut
from ..datasets.pictures import LeftOut
from ..recipe import Recipe
from ..scores import Scores, SignalScores


@dataclass
class Findings:
    """What the steps measured on their held-out data."""

    survival: list[Survival] | None = None
    economy: Economy | None = None
    detection: tuple[float, float] | None = None
    """The share of faces found, and the false boxes in a 640x480 picture."""
    leaf_prior: tuple[float, float] | None = None
    """The network's accuracy without the leaf's posterior as its prior, and with it."""


@dataclass(frozen=True)
class Outcome:
    model: Model
    scored: Crops
    scores: Scores | SignalScores
    held_out: HeldOut
    left_out: tuple[LeftOut, ...]
    findings: Findings = field(default_factory=Findings)


def finished(contents: Contents, recipe: Recipe, data: dict[str, str], teachers: dict[str, str]) -> Model:
    """The bundle, with its name and how it was made."""
    provenance = Provenance(msgspec.json.encode(recipe).decode(), version("fexpr-stream"), data, teachers)
    return Model.from_bytes(pack(replace(contents, name=recipe.name, provenance=provenance)))
