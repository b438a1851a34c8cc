"""Deals labelled faces into folds, so that a fold that is held out is as new as the data allows."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from fexpr_core.toolkit import Pixels, fit_crop

from .crops import Crops
from .pictures import lot, some

N_FOLDS = 5
FEWEST_FOR_A_LABEL = 3
# Correlations of detail. In FERPlus and FairFace, 99% of faces are under 0.72 with every other person's, and
# unrelated scenes are under 0.5. Frames half a second apart mostly have scenes over 0.8, unless the camera is carried.
SAME_FACE, SAME_SCENE = 0.85, 0.8
MOSTLY = 2 / 3

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class HeldOut:
    """What the faces that were scored have in common with those that were learnt from."""

    unit: str | None
    """What was held out whole. None if nothing could be, so that a score would only flatter."""
    caution: str = ""


def deal(crops: Crops) -> tuple[Indices, HeldOut]:
    """Each face's fold, from 0. Every label is in two folds or more. The pixels decide, not their order or a seed."""
    crops.require_each_label(FEWEST_FOR_A_LABEL, "to train on and hold one out")
    lots = np.array([lot(crop) for crop in crops.pixels])
    for groups, held_out in _groupings(crops, lots):
        folds = _folds(groups, crops.classes, lots)
        if not _in_one(folds, crops):
            return folds, held_out
    raise AssertionError("single faces can always be dealt")


def _groupings(crops: Crops, lots: NDArray[np.float64]) -> Iterator[tuple[Indices, HeldOut]]:
    """Ways to keep faces together, from the best to the worst."""
    items = [origin.item for origin in crops.origins]
    n_unnamed = sum(not item.person for item in items)
    if n_unnamed == 0:
        people = _numbered(item.person for item in items)
        yield people, HeldOut(f"people ({some(sorted({item.person for item in items}))})")
        advice = f"People could not be held out: too few show {some(_in_one(people, crops) or crops.labels)}."
    elif n_unnamed < len(items):
        advice = f"People could not be held out: {n_unnamed} of {len(items)} faces name none."
    else:
        advice = "To hold out people, give each a folder inside the label's, or add a `person` column."

    caution = (
        f"If anyone was both learnt from and scored, the figures are better than they will be for others. {advice}"
    )
    files, is_frame = _numbered(item.file for item in items), np.array([o.time_s is not None for o in crops.origins])
    alike = _with_near_copies(files, crops, np.ones(len(files), bool))
    if not (lone := _in_one(alike, crops, MOSTLY, files)):
        yield alike, HeldOut(f"{'clips' if is_frame.any() else 'pictures'}, with those that look alike", caution)
    if is_frame.any():
        clips = _with_near_copies(files, crops, ~is_frame)
        if not (lone := _in_one(clips, crops, MOSTLY, files)):
            yield clips, HeldOut("clips", f"The clips look alike, as those of one person or place do. {caution}")

    cause = f"the faces of {some(lone or crops.labels)} are from one clip, or look like frames of one"
    nothing = HeldOut(None, f"Nothing could be held out: {cause}. Add another person, or use `evaluate`. {advice}")
    yield _numbered(lots.tolist()), nothing
    yield _numbered(range(len(lots))), nothing


def _numbered(keys: Iterable[Hashable]) -> Indices:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])


def _in_one(groups: Indices, crops: Crops, share: float | None = None, files: Indices | None = None) -> list[str]:
    """The labels of which one group has all the faces, or more than a share of the files."""
    classes, lone = crops.classes, []
    for i, label in enumerate(crops.labels):
        own = np.flatnonzero(classes == i)
        sizes = np.bincount(groups[own if files is None else own[np.unique(files[own], return_index=True)[1]]])
        if sizes.max() == sizes.sum() or (share and sizes.max() > share * sizes.sum()):
            lone.append(label)
    return lone


def _folds(groups: Indices, classes: Indices, lots: NDArray[np.float64]) -> Indices:
    """Each group in turn, the largest first, goes to the fold that has least of its labels."""
    _, groups = np.unique(groups, return_inverse=True)
    shares, first_lots = np.zeros((groups.max() + 1, classes.max() + 1), np.float32), np.ones(groups.max() + 1)
    np.add.at(shares, (groups, classes), 1 / np.bincount(classes)[classes])
    np.minimum.at(first_lots, groups, lots)
    filled, folds = np.zeros((N_FOLDS, shares.shape[1])), np.empty(len(shares), np.intp)
    for group in np.lexsort((first_lots, -np.bincount(groups))):
        folds[group] = (filled @ shares[group]).argmin()
        filled[folds[group]] += shares[group]
    return folds[groups]


def _with_near_copies(groups: Indices, crops: Crops, among: NDArray[np.bool_]) -> Indices:
    """The groups, joined wherever two faces or their scenes are nearly the same."""
    groups, rows = groups.copy(), np.flatnonzero(among)
    _join(groups, rows, [_detail(crops.pixels[i], 48, 3, 16) for i in rows], SAME_FACE)
    scenes = {i: scene for i in rows if (scene := crops.origins[i].scene) is not None}
    _join(groups, np.array(list(scenes)), [_detail(scene, 48, 2, 24) for scene in scenes.values()], SAME_SCENE)
    return groups


def _detail(grey: Pixels, side: int, widest: float, kept_side: int) -> NDArray[np.float32]:
    """A unit vector of the picture's band-passed pixels."""
    values = fit_crop(grey, side).astype(np.float32)
    band = cv2.GaussianBlur(values, (0, 0), widest / 3) - cv2.GaussianBlur(values, (0, 0), widest)
    band = cv2.resize(band, (kept_side, kept_side), interpolation=cv2.INTER_AREA).ravel()
    return band / max(np.linalg.norm(band), 1e-3)


def _join(groups: Indices, rows: Indices, details: list[NDArray[np.float32]], least: float) -> None:
    vectors = np.array(details)
    for start in range(0, len(rows), 256):
        for row, near in zip(rows[start:], vectors[start : start + 256] @ vectors[start:].T >= least):
            others = groups[rows[start:][near]]
            if (others != groups[row]).any():
                groups[np.isin(groups, others)] = groups[row]
