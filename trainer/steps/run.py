"""One training run: the steps in their order, each through the cache."""

from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from fexpr_core import Model
from fexpr_core.toolkit import (
    CROP_PX,
    N_REFINE_OUTPUTS,
    N_SCREEN_OUTPUTS,
    Cascade,
    Contents,
    FaceNet,
    FaceNetSettings,
    Framing,
    Pixels,
    pack,
)

from ..augment.degrade import jitter
from ..cascade.draft import Draft
from ..cascade.face_stages import Survival, boost_face_stages
from ..cascade.mdp import Indices
from ..cascade.policy import Economy, learn_policy, relabel
from ..cascade.steering import add_steering
from ..datasets.crops import Crops, load_crops
from ..datasets.labels import read_votes
from ..datasets.scenes import Scenes, load_scenes
from ..errors import TrainingError
from ..recipe import NetRecipe, Recipe
from . import calibration, thresholds
from .cache import Cache, fingerprint

BUSIEST = 6  # how many times the usual share of windows may survive the root before the weakest are dropped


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
        """Reads and checks all the data, so that a fault in it is named before any training."""
        self.recipe, self.cache, self.findings = recipe, cache, Findings()
        self.base = None if recipe.base is None else Model.load(recipe.base)
        net = recipe.expression_net
        # A base without a network has only its clusters to fit, unless the recipe gives layers for a new one.
        self._has_expression_net = net and (net.layers or (self.base and self.base.contents.expression))
        needed = ["torch", "onnx", *(["huggingface_hub", "safetensors"] if recipe.teacher else [])]
        if (recipe.face_net or self._has_expression_net) and not all(map(find_spec, needed)):
            raise TrainingError("this recipe trains a network, which needs the train extra: pip install '.[train]'")
        if recipe.teacher:  # now, so that a failed download does not end the run two hours in
            from ..nets.teacher import pretrained

            pretrained(recipe.teacher.weights, n_labels=2)
        self.train, self.held = self._load_crops(data)
        self._crops_key = (
            recipe.seed,
            self.train.labels,
            fingerprint([self.train.pixels, self.train.votes, self.held.pixels, self.held.votes]),
        )
        if self.base is None:
            self.scenes, self.held_scenes = load_scenes(data / recipe.data.faces, data / recipe.data.backgrounds)
            self._scenes_key = recipe.seed, _fingerprint(self.scenes), _fingerprint(self.held_scenes)

    def model(self) -> Model:
        if self.base is None:
            contents = self._detector()
        else:
            kept = self.base.contents
            cascade = relabel(
                kept.cascade, kept.framing.windows(self.train.pixels, kept.cascade.face_px), self.train.shares
            )
            contents = replace(kept, name=self.recipe.name, labels=self.train.labels, cascade=cascade, expression=None)
        if self._has_expression_net:
            contents = self._with_expression_net(contents)
        return Model.from_bytes(pack(contents))

    def _load_crops(self, data: Path) -> tuple[Crops, Crops]:
        names, net = self.recipe.data, self.recipe.expression_net
        side = net.side if net and net.layers else self.base.expressions.side if self.base else CROP_PX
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

    def _detector(self) -> Contents:
        recipe, seed = self.recipe, self.recipe.seed
        assert recipe.cascade and recipe.policy
        stages_key = recipe.cascade, self._scenes_key
        draft, self.findings.survival = self.cache.step(
            "stages",
            stages_key,
            lambda _: boost_face_stages(recipe.cascade, self.scenes, self.held_scenes, seed),  # type: ignore[arg-type]
        )
        settings, screen, refine, framing = None, None, None, thresholds.FER2013_FRAMING
        if recipe.face_net:
            settings = FaceNetSettings(recipe.face_net.zoom, 0.5, 0.5, 0.5, 0.5)
            screen = self._face_net("screen", recipe.face_net.screen, N_SCREEN_OUTPUTS, settings.zoom, draft)
            refine = self._face_net("refine", recipe.face_net.refine, N_REFINE_OUTPUTS, settings.zoom, draft)
            framing = thresholds.fit_framing(FaceNet(settings, screen, refine), self.train.pixels)
        cascade = self._dtc(draft, framing, (fingerprint([draft.cascade().trees["cells"]]), stages_key))
        if past_root := [step.windows for step in self.findings.survival if step.role == "root"]:
            cascade = replace(cascade, busiest_share=min(round(0.02 + BUSIEST * past_root[-1], 3), 1))
        contents = Contents(
            recipe.name, self.train.labels, cascade, framing, face_net=settings, screen=screen, refine=refine
        )
        contents = thresholds.set_thresholds(contents, recipe.thresholds, self.held_scenes)
        self.findings.detection = thresholds.detection_figures(Model.from_bytes(pack(contents)), self.held_scenes)
        return contents

    def _face_net(self, step: str, recipe: NetRecipe, n_outputs: int, zoom: float, draft: Draft) -> bytes:
        def train(checkpoint: Path) -> bytes:
            from ..nets.faces import train_face_net

            return train_face_net(recipe, n_outputs, zoom, draft.cascade(), self.scenes, self.recipe.seed, checkpoint)

        # The stages are left out of the key: a face net stays right when they change, and takes far longer to train.
        return self.cache.step(step, (recipe, zoom, self._scenes_key), train)

    def _dtc(self, draft: Draft, framing: Framing, draft_key: object) -> Cascade:
        steering, policy, seed = self.recipe.steering, self.recipe.policy, self.recipe.seed
        assert policy
        n_labels, key = len(self.train.labels), (draft_key, framing, steering, self._crops_key)

        def views(n_views: int, salt: int) -> tuple[Pixels, Indices]:
            """The labelled faces as windows: once as they are, and then jittered."""
            random, crops = np.random.default_rng([seed, salt]), self.train.pixels
            varied = [*crops, *(jitter(crop, random, 0.5) for _ in range(n_views - 1) for crop in crops)]
            return framing.windows(np.array(varied), draft.face_px), np.tile(self.train.classes, n_views)

        def steer(_: Path) -> Draft:
            assert steering
            return add_steering(draft, steering.n_trees, *views(steering.n_views, 0), n_labels, seed)

        steered = self.cache.step("steering", key, steer) if steering else draft

        def solve(_: Path) -> tuple[bytes, Economy | None]:
            backgrounds = self.scenes.backgrounds, self.held_scenes.backgrounds
            cascade, economy = learn_policy(policy, steered, *views(policy.n_views, 1), n_labels, backgrounds, seed)
            return pack(Contents("policy", self.train.labels, cascade, framing)), economy

        bundle, self.findings.economy = self.cache.step("policy", (key, policy), solve)
        return Model.from_bytes(bundle).contents.cascade

    def _with_expression_net(self, contents: Contents) -> Contents:
        from .expression_steps import ExpressionSteps

        recipe = self.recipe
        assert recipe.expression_net
        steps = ExpressionSteps(self.cache, self.train, self.held, recipe.seed, self._crops_key)
        net = steps.alone(recipe.expression_net, self.base)
        if recipe.teacher:
            net = steps.taught(net, recipe.teacher, self.scenes.portraits, self._scenes_key)
        contents = replace(contents, expression=steps.calibrated(net), leaf_weight=0.0)
        reader = Model.from_bytes(pack(contents)).expressions
        logits, leaves = reader.logits(self.held.pixels), reader.leaf_evidence(self.held.pixels)
        weight, without, with_leaf = calibration.leaf_weight(logits, leaves, self.held.classes)
        self.findings.leaf_prior = without, with_leaf
        return replace(contents, leaf_weight=weight)


def _fingerprint(scenes: Scenes) -> str:
    everything = scenes.portraits + scenes.backgrounds
    return fingerprint(array for scene in everything for array in (scene.grey, scene.boxes, scene.points))
