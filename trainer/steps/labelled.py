"""The labelled faces that a recipe names, and which of them are held out."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from fexpr_core import Model

from ..datasets.crops import Crops, load_crops
from ..datasets.folds import HeldOut, deal
from ..datasets.labels import evenly, read_votes
from ..datasets.pictures import LeftOut
from ..recipe import Recipe
from .cache import fingerprint

GIVEN = HeldOut("the recipe's validation set")
MOST_FOR_A_HEAD = 20_000  # pictures or clips: its fit holds the features of all


@dataclass(frozen=True)
class Labelled:
    train: Crops
    held: Crops | None
    """Only faces that the votes agree on."""
    held_out: HeldOut = GIVEN

    @classmethod
    def load(cls, recipe: Recipe, data: Path, side: int, base: Model | None, *, for_head: bool = False) -> Self:
        """`held` is the recipe's validation set; or else one fold of the faces, unless they are `for_head`."""
        names, held, held_out = recipe.data, None, GIVEN

        def crops(name: str, labels: list[str] | None) -> Crops:
            votes = read_votes(data / name, labels, names.map)
            votes = votes.at_most(MOST_FOR_A_HEAD, recipe.seed) if for_head else votes
            return load_crops(votes, side, names.pictures, base)

        train = crops(names.expressions, names.labels)
        if names.validation is not None:
            held = crops(names.validation, list(train.labels)).clear()
        elif not for_head:
            folds, held_out = deal(train)
            train, held = train[folds > 0], replace(train[folds == 0], left_out=()).clear()
        if names.n_labelled:
            clear = train.clear()
            train = clear[evenly(clear.classes, names.n_labelled, recipe.seed)]
        train.require_each_label(1, "to train on")
        return cls(train, held, held_out)

    @property
    def left_out(self) -> tuple[LeftOut, ...]:
        return self.train.left_out + (self.held.left_out if self.held else ())

    @property
    def hashes(self) -> dict[str, str]:
        parts = {"expressions": self.train, "validation": self.held}
        return {name: fingerprint([crops.pixels, crops.votes]) for name, crops in parts.items() if crops}
