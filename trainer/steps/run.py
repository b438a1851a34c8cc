"""One training run: the steps in their order, each through the cache."""

from dataclasses import dataclass, replace
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import msgspec
import numpy as np

from fexpr_core import Model
from fexpr_core.toolkit import CROP_PX, Contents, FaceNetSettings, Provenance, pack

from ..cascade.face_stages import Survival
from ..cascade.policy import Economy, relabel
from ..datasets.crops import Crops, load_crops
from ..datasets.faces import FRAMING
from ..datasets.labels import read_votes
from ..datasets.landmarker import SHA256
from ..datasets.pictures import pictures_under
from ..datasets.scenes import arrays_of, load_scenes
from ..errors import TrainingError
from ..recipe import Recipe
from . import calibration, thresholds
from .cache import Cache, fingerprint
from .detector import DetectorSteps
from .head import with_labels
from .labelling import Labelling, Taught
from .reading import SIGNALS, ReadingSteps


@dataclass
class Findings:
    """What a run measured on its held-out data."""

    survival: list[Survival] | None = None
    economy: Economy | None = None
    detection: tuple[float, float] | None = None
    """The share of faces found, and the false boxes in a 640x480 picture."""
    leaf_prior: tuple[float, float] | None = None
    """The network's accuracy without the leaf's posterior as its prior, and with it."""


class Run:
    def __init__(self, recipe: Recipe, data: Path, cache: Cache) -> None:
        """Reads and checks the data, so that a fault in it is named before any training."""
        self.recipe, self.cache, self.findings = recipe, cache, Findings()
        self.base = None if recipe.base is None else Model.load(recipe.base)
        self._trains_reading_net = bool(recipe.expression_net and recipe.expression_net.layers)
        needed = ["torch", "onnx", *(["ai_edge_litert"] if recipe.teacher else [])]
        if (recipe.face_net or self._trains_reading_net) and not all(map(find_spec, needed)):
            raise TrainingError("this recipe trains a network, which needs the train extra: pip install '.[train]'")
        if recipe.teacher:
            self._labelling = Labelling(cache, data / recipe.teacher.file)
            self._unlabelled = pictures_under(data / recipe.teacher.unlabelled)
            if not self._unlabelled:
                raise TrainingError(f"there are no pictures in {data / recipe.teacher.unlabelled}")
        self.train, self.held = self._load_crops(data)
        self._hashes = {
            name: fingerprint([crops.pixels, crops.votes])
            for name, crops in (("expressions", self.train), ("validation", self.held))
        }
        if self.base is None:
            self.scenes, self.held_scenes = load_scenes(data / recipe.data.faces, data / recipe.data.backgrounds)
            self._hashes["faces"] = fingerprint(arrays_of(self.scenes.portraits + self.held_scenes.portraits))
            self._hashes["backgrounds"] = fingerprint(arrays_of(self.scenes.backgrounds + self.held_scenes.backgrounds))

    def model(self) -> Model:
        taught = self._label()
        reading = ReadingSteps(self.recipe, self.cache, self.train, self.held, taught)
        contents = self._from_base(self.base, reading) if self.base else self._anew(taught, reading)
        if contents.reading:
            contents = self._with_leaf_weight(reading.calibrated(contents))
        teachers = {"face_landmarker": SHA256} if taught else {"base": self.base.id} if self.base else {}
        recipe = msgspec.json.encode(self.recipe).decode()
        provenance = Provenance(recipe, version("fexpr-stream"), self._hashes, teachers)
        return Model.from_bytes(pack(replace(contents, provenance=provenance)))

    def _load_crops(self, data: Path) -> tuple[Crops, Crops]:
        names, net = self.recipe.data, self.recipe.expression_net
        side = net.side if net and net.layers else self.base.reader.side if self.base else CROP_PX
        train = load_crops(read_votes(data / names.expressions, names.labels), side, names.pictures, self.base)
        if names.validation is None:
            train, held = train.split()
        else:
            held = load_crops(read_votes(data / names.validation, list(train.labels)), side, names.pictures, self.base)
        if names.n_labelled:
            clear = train.clear()
            turns = np.random.default_rng(self.recipe.seed).random(len(clear.pixels))
            for i in range(len(clear.labels)):  # as many of each class as there can be
                turns[clear.classes == i] = turns[clear.classes == i].argsort()
            train = clear[turns.argsort(kind="stable")[: names.n_labelled]]
        train.require_each_label(1, "to train on")
        return train, held.clear()

    def _label(self) -> Taught | None:
        if not self.recipe.teacher:
            return None
        taught = self._labelling.label(self.train, self.scenes.portraits, self._unlabelled)
        self._hashes["unlabelled"] = fingerprint(scene.grey for scene, _ in (taught.unlabelled + taught.held).portraits)
        return taught

    def _from_base(self, base: Model, reading: ReadingSteps) -> Contents:
        kept = base.contents
        windows = kept.framing.windows(self.train.pixels, kept.cascade.face_px)
        cascade = relabel(kept.cascade, windows, self.train.shares)
        net, signals = None, () if self._trains_reading_net else kept.signals
        if self._trains_reading_net:
            net = reading.net(None)
        elif kept.reading:
            net = with_labels(base, self.train, self.recipe.seed)
        return replace(
            kept, name=self.recipe.name, labels=self.train.labels, cascade=cascade, reading=net, signals=signals
        )

    def _anew(self, taught: Taught | None, reading: ReadingSteps) -> Contents:
        recipe, scenes = self.recipe, self.scenes
        if taught and recipe.teacher:
            more = taught.for_detector(recipe.teacher.n_for_detector, recipe.seed)
            scenes = replace(scenes, portraits=scenes.portraits + more)
        detector = DetectorSteps(recipe, self.cache, scenes, self.held_scenes)
        _, self.findings.survival = detector.stages
        cascade, self.findings.economy = detector.dtc(self.train)
        contents = Contents(recipe.name, self.train.labels, cascade, FRAMING)
        if self._trains_reading_net:
            contents = replace(contents, reading=reading.net(detector), signals=SIGNALS if taught else ())
        if recipe.face_net:
            settings = FaceNetSettings(recipe.face_net.zoom, 0.5, 0.5, 0.5, 0.5)
            contents = replace(contents, face_net=settings, screen=detector.screen, refine=detector.refine)
        contents = thresholds.set_thresholds(contents, recipe.thresholds, self.held_scenes)
        self.findings.detection = thresholds.detection_figures(Model.from_bytes(pack(contents)), self.held_scenes)
        return contents

    def _with_leaf_weight(self, contents: Contents) -> Contents:
        reader = Model.from_bytes(pack(contents)).reader
        logits, leaves = reader.logits(self.held.pixels), reader.leaf_evidence(self.held.pixels)
        weight, without, with_leaf = calibration.leaf_weight(logits, leaves, self.held.classes)
        self.findings.leaf_prior = without, with_leaf
        return replace(contents, leaf_weight=weight)
