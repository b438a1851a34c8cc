"""Labelled faces, cropped as the expression models see them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from fexpr_core import Analyzer, Face, Model
from fexpr_core.toolkit import Detector, Picture, Pixels, Sighting, fit_crop

from ..errors import TrainingError
from .clips import Span, is_clip, read_frames
from .labels import Item, Votes
from .pictures import LeftOut, read_pictures, some

MOST_FRAMES = 150  # of one item, so that a long clip does not outweigh the others
MOST_FRAMES_IN_ALL = 20_000
SCENE_PX = 48
SEVERAL, NONE = "several faces", "no face"

Kind = Literal["auto", "crops", "photos"]


class Origin(NamedTuple):
    """Where a face comes from."""

    item: Item
    time_s: float | None = None
    """None in a picture."""
    scene: Pixels | None = None
    """The whole photo or frame, very small."""


@dataclass(frozen=True)
class Crops:
    pixels: Pixels
    labels: tuple[str, ...]
    votes: NDArray[np.float32]
    origins: tuple[Origin, ...] = ()
    left_out: tuple[LeftOut, ...] = ()

    def __getitem__(self, chosen: NDArray[np.bool_] | NDArray[np.intp]) -> "Crops":
        origins = self.origins and tuple(self.origins[i] for i in np.arange(len(self.origins))[chosen])
        return replace(self, pixels=self.pixels[chosen], votes=self.votes[chosen], origins=origins)

    @property
    def shares(self) -> NDArray[np.float32]:
        return self.votes / self.votes.sum(1, keepdims=True)

    @property
    def classes(self) -> NDArray[np.intp]:
        return self.votes.argmax(1)

    @property
    def agreed(self) -> NDArray[np.bool_]:
        """Whether more than half of the votes agree."""
        return self.votes.max(1) > 0.5 + 1e-6

    def clear(self) -> "Crops":
        """Those that are `agreed` on, and so can be scored."""
        if not (agreed := self.agreed).any():
            raise TrainingError("there is no face on which more than half of the votes agree")
        unclear = LeftOut(f"of the score {(~agreed).sum()} of {len(agreed)} faces, on which the votes do not agree")
        return self if agreed.all() else replace(self[agreed], left_out=(*self.left_out, unclear))

    def require_each_label(self, fewest: int, purpose: str) -> None:
        counts = np.bincount(self.classes, minlength=len(self.labels))
        if short := [f"{label} has {count}" for label, count in zip(self.labels, counts) if count < fewest]:
            causes = "".join(f"; {each}" for each in self.left_out)
            raise TrainingError(f"each label needs at least {fewest} faces {purpose}, but {some(short)}{causes}")


class _Found(NamedTuple):
    row: int
    """Of the votes."""
    crop: Pixels
    origin: Origin


def load_crops(votes: Votes, side: int, kind: Kind, model: Model | None) -> Crops:
    """Without a model, every picture is taken as a crop. With one, faces are cut as it cuts them live."""
    pictures, clips = dict[int, Item](), defaultdict[Path, dict[int, Item]](dict)
    for index, item in enumerate(votes.items):
        (clips[item.file] if item.span or is_clip(item.file) else pictures)[index] = item
    if clips and model is None:
        raise TrainingError(f"this recipe has no bundle with which to find the faces in {some(list(map(str, clips)))}")
    found, left_out = _from_pictures(pictures, side, kind, model)
    if model:
        missed = list[str]()
        most = min(-(-MOST_FRAMES_IN_ALL // max(sum(map(len, clips.values())), 1)), MOST_FRAMES)
        for file, items in tqdm(clips.items(), desc="clips", unit="clip", delay=1, mininterval=2):
            found += _from_clip(file, items, side, model, most, missed)
        left_out += [LeftOut("frames of clips", missed)] if missed else []
    if not found:
        raise TrainingError("there is no face to use" + "".join(f"; {each}" for each in left_out))
    rows, crops, origins = zip(*found)
    return Crops(np.array(crops), votes.labels, votes.shares[list(rows)], origins, (*votes.left_out, *left_out))


def _from_pictures(
    items: dict[int, Item], side: int, kind: Kind, model: Model | None
) -> tuple[list[_Found], list[LeftOut]]:
    pictures = read_pictures([item.file for item in items.values()], "faces")
    if model is None or kind == "crops" or not items:
        return [_Found(i, fit_crop(grey, side), Origin(items[i])) for grey, i in zip(pictures, items, strict=True)], []
    crops, scenes, verdicts = zip(*_cut_faces(pictures, side, model))
    photos = kind == "photos" or np.isin(verdicts, ("photo", SEVERAL)).mean() > 0.5
    found, names = [], []
    for (i, item), crop, scene, verdict in zip(items.items(), crops, scenes, verdicts):
        if verdict == SEVERAL or (photos and verdict == NONE):
            names.append(f"{item.file} ({verdict})")
        else:
            found.append(_Found(i, crop, Origin(item, scene=scene)))
    return found, [LeftOut(f"{len(names)} of {len(items)} pictures", names)] if names else []


def _cut_faces(pictures: Iterator[Pixels], side: int, model: Model) -> Iterator[tuple[Pixels, Pixels | None, str]]:
    detector, framing = Detector(model, None), model.contents.framing
    for grey in pictures:
        picture = Picture(grey)
        faces = sorted(detector.search(picture), key=lambda face: -face.height)
        if not faces or faces[0].height * framing.zoom > 0.8 * max(grey.shape):
            yield fit_crop(grey, side), None, "crop" if faces else NONE
        else:
            yield framing.crops(picture, faces[:1], side)[0], fit_crop(grey, SCENE_PX), _fault(faces) or "photo"


def _from_clip(
    file: Path, items: dict[int, Item], side: int, model: Model, most: int, missed: list[str]
) -> list[_Found]:
    """At most so many faces for each item, evenly spaced. What gave no face is added to `missed`."""
    analyzer, rows = Analyzer(model), list(items)
    found, faults = {row: list[_Found]() for row in rows}, Counter[str]()
    n_seen, strides = Counter[int](), dict.fromkeys(rows, 1)
    for time_s, grey, within in read_frames(file, [item.span or Span() for item in items.values()], missed):
        faces = [_sighting(face) for face in analyzer.frame(grey, time_s) if face.unreliable_reason != "doubtful"]
        faces.sort(key=lambda face: -face.height)
        faults[fault := _fault(faces)] += 1
        if not fault:
            crop, scene = model.contents.framing.crops(Picture(grey), faces[:1], side)[0], fit_crop(grey, SCENE_PX)
            for row in (rows[i] for i in within):
                if n_seen[row] % strides[row] == 0:
                    found[row].append(_Found(row, crop, Origin(items[row], time_s, scene)))
                if len(found[row]) > most:
                    found[row], strides[row] = found[row][::2], 2 * strides[row]
                n_seen[row] += 1
    missed += [f"{file} ({fault} in {n} of {faults.total()})" for fault, n in faults.items() if fault]
    missed += [f"{file} (all from {span.start_s:g} s)" for row in rows if (span := items[row].span) and not found[row]]
    return [each for frames in found.values() for each in frames]


def _sighting(face: Face) -> Sighting:
    x, y, width, height = face.box
    return Sighting(x + width / 2, y + height / 2, width, height, face.score, None, face.landmarks)


def _fault(faces: Sequence[Sighting]) -> str:
    """Why the label cannot be taken for the first face's, which is the largest; empty if it can."""
    return NONE if not faces else SEVERAL if len(faces) > 1 and faces[1].height > 0.75 * faces[0].height else ""
