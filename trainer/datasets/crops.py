"""Labelled faces, cropped as the expression models see them."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from fexpr_core import Model
from fexpr_core.toolkit import Detector, Picture, Pixels, fit_crop

from ..errors import TrainingError
from .labels import Votes
from .pictures import lot, read_pictures, some

HELD_OUT = 0.2
FEWEST_FOR_A_LABEL = 3

Kind = Literal["auto", "crops", "photos"]


@dataclass(frozen=True)
class Crops:
    pixels: Pixels
    labels: tuple[str, ...]
    votes: NDArray[np.float32]

    def __getitem__(self, chosen: NDArray[np.bool_] | NDArray[np.intp]) -> "Crops":
        return replace(self, pixels=self.pixels[chosen], votes=self.votes[chosen])

    @property
    def shares(self) -> NDArray[np.float32]:
        return self.votes / self.votes.sum(1, keepdims=True)

    @property
    def classes(self) -> NDArray[np.intp]:
        return self.votes.argmax(1)

    def clear(self) -> "Crops":
        """Those on which more than half of the votes agree."""
        if not (agreed := self.votes.max(1) > 0.5 + 1e-6).any():
            raise TrainingError("there is no face on which more than half of the votes agree")
        return self[agreed]

    def require_each_label(self, fewest: int, purpose: str) -> None:
        counts = np.bincount(self.classes, minlength=len(self.labels))
        if short := [f"{label} has {count}" for label, count in zip(self.labels, counts) if count < fewest]:
            raise TrainingError(f"each label needs at least {fewest} faces {purpose}, but {some(short)}")

    def split(self) -> tuple["Crops", "Crops"]:
        """Those to train on, and a fifth of each class held out. The pixels decide, so copies stay together."""
        self.require_each_label(FEWEST_FOR_A_LABEL, "to train on and hold one out")
        lots, held = np.array([lot(crop) for crop in self.pixels]), np.zeros(len(self.pixels), bool)
        for i in range(len(self.labels)):
            held |= (self.classes == i) & (lots <= np.quantile(lots[self.classes == i], HELD_OUT))
        held = np.isin(lots, lots[held])
        return self[~held], self[held]


def load_crops(votes: Votes, side: int, kind: Kind, model: Model | None) -> Crops:
    """Without a model, every picture is taken as a crop. With one, faces are cut from photos as it cuts them live."""
    pictures = read_pictures(votes.files, "faces")
    if model is None or kind == "crops":
        return Crops(np.array([fit_crop(grey, side) for grey in pictures]), votes.labels, votes.shares)
    crops, verdicts = map(np.array, zip(*_cut_faces(pictures, side, model)))
    photos = kind == "photos" or np.isin(verdicts, ("photo", "several faces")).mean() > 0.5
    left_out = np.isin(verdicts, ("several faces", "no face") if photos else ("several faces",))
    if names := [f"{votes.files[i]} ({verdicts[i]})" for i in np.flatnonzero(left_out)]:
        print(f"leaving out {len(names)} of {len(crops)} pictures: {some(names)}", file=sys.stderr)
    return Crops(crops, votes.labels, votes.shares)[~left_out]


def _cut_faces(pictures: Iterator[Pixels], side: int, model: Model) -> Iterator[tuple[Pixels, str]]:
    detector = Detector(model, None)
    for grey in pictures:
        picture = Picture(grey)
        faces = sorted(detector.search(picture), key=lambda face: -face.height)
        if not faces or faces[0].height * model.contents.framing.zoom > 0.8 * max(grey.shape):
            yield fit_crop(grey, side), "crop" if faces else "no face"
        elif len(faces) > 1 and faces[1].height > 0.75 * faces[0].height:
            yield fit_crop(grey, side), "several faces"
        else:
            yield model.contents.framing.crops(picture, faces[:1], side)[0], "photo"
