"""The labelled faces that a recipe names, and which of them are held out."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from fexpr_core import Model

from ..datasets.crops import Crops, load_crops
from ..datasets.folds import HeldOut, deal
from ..datasets.labels import read_votes
from ..datasets.pictures import LeftOut
from ..recipe import Recipe
from .cache import fingerprint

GIVEN = HeldOut("the recipe's validation set")


@dataclass(frozen=True)
class Labelled:
    train: Crops
    held: Crops | None
    """Only faces that the votes agree on."""
    held_out: HeldOut = GIVEN

    @classmethod
    def load(cls, recipe: Recipe, data: Path, side: int, base: Model | None, *, hold_out: bool) -> Self:
        """`held` is the recipe's validation set; or else, with `hold_out`, one fold of the faces."""
        names, held, held_out = recipe.data, None, GIVEN

        def crops(name: str, labels: list[str] | None, renames: dict[str, str]) -> Crops:
            return load_crops(read_votes(data / name, labels, renames), side, names.pictures, base)

        train = crops(names.expressions, names.labels, names.map)
        if names.validation is not None:
            held = crops(names.validation, list(train.labels), names.map).clear()
        elif hold_out:
            folds, held_out = deal(train)
            train, held = train[folds > 0], replace(train[folds == 0], left_out=()).clear()
        if names.n_labelled:
            train = train.clear().evenly(names.n_labelled, recipe.seed)
        train.require_each_label(1, "to train on")
        return cls(train, held, held_out)

    @property
    def left_out(self) -> tuple[LeftOut, ...]:
        return self.train.left_out + (self.held.left_out if self.held else ())

    @property
    def hashes(self) -> dict[str, str]:
        parts = {"expressions": self.train, "validation": self.held}
        return {name: fingerprint([crops.pixels, crops.votes]) for name, crops in parts.items() if crops}
