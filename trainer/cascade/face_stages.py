"""Boosts the stages that tell faces from the rest, each on the mistakes of those before it."""

import itertools
from dataclasses import dataclass, replace

import numpy as np
from tqdm import tqdm

from fexpr_core.toolkit import PATCH_PX, as_spots, cut, pose

from ..augment.drawn import patterns
from ..augment.views import Jitter, cut_each, mirror_half, roughen, spots_of
from ..datasets.scenes import Portrait, Scenes, portraits_of, sighting_of
from ..recipe import CascadeRecipe
from .boosting import Booster
from .draft import Draft, Role, Stage
from .mining import mine
from .samples import Samples

WINDOWS_PER_FACE = 18
FRONTAL_DEGREES = 15


@dataclass(frozen=True)
class Survival:
    """What is left after one stage."""

    role: Role
    n_trees: int
    faces: float
    windows: float


def boost_face_stages(recipe: CascadeRecipe, train: Scenes, held: Scenes, seed: int) -> tuple[Draft, list[Survival]]:
    random = np.random.default_rng(seed)
    stumps = recipe.learner == "stumps"
    backgrounds = train.backgrounds + patterns(len(train.backgrounds) // 30, random)
    faces = _face_windows(recipe, _portraits(recipe, train), random)
    near_faces = _windows_near(recipe, _portraits(recipe, held), random)
    alive = np.ones((len(near_faces) // WINDOWS_PER_FACE, WINDOWS_PER_FACE), bool)

    draft, survival = Draft(recipe.face_px, recipe.level_step), list[Survival]()
    runs: dict[Role, list[int]] = {"root": recipe.root, "selectable": recipe.selectable, "suffix": recipe.suffix}
    plan = [(role, n_trees) for role, sizes in runs.items() for n_trees in sizes]
    non_faces, _ = mine(draft, backgrounds, recipe.n_non_faces, random)
    with tqdm(desc="stages", total=sum(n_trees for _, n_trees in plan), unit="tree", mininterval=2) as progress:
        for role, n_trees in plan:
            if len(non_faces) < 10:
                progress.write(f"no non-faces are left after {len(draft.stages)} stages, so the cascade ends there")
                break
            sides = faces, non_faces
            starts = tuple(draft.carried_into(role, side) * (not stumps) for side in sides)
            booster = Booster(random, stumps, recipe.effort * (3 if role == "root" else 1))
            trees = []
            for tree in itertools.islice(booster.trees(sides, (starts[0], starts[1])), n_trees):
                trees.append(tree)
                progress.update()
            stage = Stage(role, np.concatenate(trees, dtype=tree.dtype), carries=not stumps)

            # A face has many windows and needs only one, so the threshold is set by each face's best.
            values = draft.sco(stage, near_faces).reshape(alive.shape)
            best = np.where(alive, values, values.min()).max(1)[alive.any(1)]
            stage = replace(stage, threshold=int(np.quantile(best, getattr(recipe.faces_lost, role))))
            alive &= values >= stage.threshold
            if not stumps and (kept := draft.sco(stage, faces) >= stage.threshold).any():
                faces = faces[kept]
            draft = replace(draft, stages=[*draft.stages, stage])
            non_faces, accepted = mine(draft, backgrounds, recipe.n_non_faces, random)
            survival.append(Survival(role, n_trees, float(alive.any(1).mean()), accepted))
            progress.set_postfix_str(f"faces kept {survival[-1].faces:.3f}, windows kept {accepted:.2g}")
    return draft, survival


def _portraits(recipe: CascadeRecipe, scenes: Scenes) -> list[Portrait]:
    def is_frontal(portrait: Portrait) -> bool:
        angles = pose(sighting_of(portrait))
        return angles is not None and max(map(abs, angles)) <= FRONTAL_DEGREES

    return [portrait for portrait in portraits_of(scenes.portraits) if not recipe.frontal or is_frontal(portrait)]


def _face_windows(recipe: CascadeRecipe, portraits: list[Portrait], random: np.random.Generator) -> Samples:
    zoom = PATCH_PX / recipe.face_px
    jitter = Jitter(shift=0.6 / recipe.face_px, scale=0.29 * np.log(recipe.level_step), roll=0.17 * recipe.hardship)
    order, parts = np.resize(random.permutation(len(portraits)), recipe.n_faces), []
    for part in np.array_split(order, 1 + len(order) // 1000):
        faces = [portraits[i] for i in part]
        spots = jitter.applied(spots_of(faces), random)
        patches, _ = mirror_half(cut_each([scene for scene, _ in faces], spots, zoom, PATCH_PX), random)
        parts.append(roughen(patches, patches[::-1], zoom, random, recipe.hardship) if recipe.hardship else patches)
    return Samples.of_patches(np.concatenate(parts))


def _windows_near(recipe: CascadeRecipe, portraits: list[Portrait], random: np.random.Generator) -> Samples:
    """For each face, the windows that a scan would have nearest to it: 3 by 3, on each of two levels."""
    patches = []
    for scene, i in portraits:
        x, y, _, height = scene.boxes[i]
        spots = []
        for size in height * recipe.level_step ** (random.random() - np.arange(2)):
            across, down = (np.arange(3) - 1.5 + random.random((2, 1))) * 2 * size / recipe.face_px
            spots += [(x + dx, y + dy, size, 0, 0, 0) for dx in across for dy in down]
        patches.append(cut(scene.octaves, as_spots(spots), PATCH_PX / recipe.face_px, PATCH_PX))
    return Samples.of_patches(np.concatenate(patches))
