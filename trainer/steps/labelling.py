"""The steps in which the teacher labels faces."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from tqdm import tqdm

from fexpr_core.toolkit import Pixels

from ..datasets.crops import Crops
from ..datasets.faces import Faces, Geometry, unrated
from ..datasets.landmarker import SHA256, Landmarker, read_task
from ..datasets.meshes import Meshes, label_crops, label_portraits
from ..datasets.pictures import lot, read_pictures
from ..datasets.scenes import HELD_OUT, Scene, arrays_of, portraits_of
from ..errors import TrainingError
from .cache import Cache, fingerprint

CLOSED = 0.45
FEWEST = 50


@dataclass(frozen=True)
class Taught:
    """The training faces, as the teacher labelled them."""

    rated: Faces
    portraits: Faces
    unlabelled: Faces
    held: Faces
    """The tenth of the unlabelled faces that is held out."""

    def for_detector(self, n: int, seed: int) -> list[Scene]:
        """Tight crops, half of them with closed eyes. The detector's own faces have few of either."""
        faces = self.unlabelled[np.random.default_rng(seed).permutation(len(self.unlabelled))]
        closed = faces.signal("eyes_closed") > CLOSED
        return [scene for part in (closed, ~closed) for scene, _ in faces[part].portraits[: n // 2]]

    @cached_property
    def key(self) -> str:
        return fingerprint(
            array
            for faces in (self.rated, self.portraits, self.unlabelled)
            for array in (
                faces.shares,
                faces.signals,
                faces.pose,
                faces.lip_gap,
                *arrays_of(s for s, _ in faces.portraits),
            )
        )


class Labelling:
    def __init__(self, cache: Cache, teacher: Path) -> None:
        self._cache, self._task = cache, read_task(teacher)

    def label(self, rated: Crops, scenes: list[Scene], unlabelled: Sequence[Path]) -> Taught:
        n_labels, portraits, on_portraits = len(rated.labels), portraits_of(scenes), self.of_scenes(scenes)
        crops, meshes = self.of_files(unlabelled)
        if min(on_portraits.found.sum(), meshes.found.sum()) < FEWEST:
            raise TrainingError(f"the teacher finds fewer than {FEWEST} of the faces, or of the unlabelled crops")
        geometry = Geometry(portraits, on_portraits)
        faces = geometry.of_crops(crops, meshes, unrated(len(crops), n_labels))
        held = np.array([lot(crop) < HELD_OUT for crop in crops])
        return Taught(
            geometry.of_crops(rated.pixels, self.of_crops(rated.pixels), rated.shares),
            geometry.of_portraits(portraits, on_portraits, n_labels),
            faces[meshes.found & ~held],
            faces[meshes.found & held],
        )

    def of_crops(self, crops: Pixels) -> Meshes:
        def label(_: Path) -> Meshes:
            return label_crops(self._teacher, tqdm(crops, "labels", unit="face", mininterval=2))[1]

        return self._cache.step("labels", (SHA256, "crops", fingerprint([crops])), label)

    def of_files(self, files: Sequence[Path]) -> tuple[list[Pixels], Meshes]:
        """The teacher sees these in colour and at their full size."""
        key = SHA256, "files", fingerprint(np.fromfile(file, np.uint8) for file in files)
        return self._cache.step(
            "labels", key, lambda _: label_crops(self._teacher, read_pictures(files, "labels", True))
        )

    def of_scenes(self, scenes: list[Scene]) -> Meshes:
        def label(_: Path) -> Meshes:
            return label_portraits(self._teacher, tqdm(portraits_of(scenes), "labels", unit="face", mininterval=2))

        key = SHA256, "scenes", fingerprint(arrays_of(scenes))
        return self._cache.step("labels", key, label)

    @cached_property
    def _teacher(self) -> Landmarker:
        return Landmarker(self._task)
