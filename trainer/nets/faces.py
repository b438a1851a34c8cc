"""Teaches the face nets to tell faces from the cascade's mistakes, and to say where the face and its landmarks are."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional
from tqdm import tqdm

from fexpr_core.cascade import Cascade
from fexpr_core.face_net import N_REFINE_OUTPUTS
from fexpr_core.network import Network
from fexpr_core.patches import ROLL, SIZE, Pixels, Spots, as_spots, cut, merge, standardise
from fexpr_core.scanner import GROUP_OVERLAP, Scanner

from ..data.scenes import Scene, Scenes
from ..degrade import mount
from ..drawn import FIGURE_PX, FIGURE_SCENE_PX, figure, patterns
from ..recipe import NetRecipe
from ..views import Jitter, portraits_of, roughen, view
from .chain import Chain
from .eight_bit import to_onnx
from .learning import learn

N_FACES, N_NON_FACES = 56, 72  # in a batch
ROUNDS = (0.06, 0.2, 0.4, 0.6, 0.8)  # the shares of the run after which every non-face is scored again

# The screening net sees the cascade's boxes. The refining net sees better ones, or where a track last was.
ROUGH = Jitter(shift=0.09, scale=0.16, roll=0.2)
NEAR = Jitter(shift=0.04, scale=0.07, roll=0.17)
ASTRAY = Jitter(shift=0.14, scale=0.17, roll=0.36)


class NonFaces:
    """The spots that a cascade takes for faces wrongly, each with how much it fooled the net when last seen."""

    def __init__(self, cascade: Cascade, scenes: Scenes, random: np.random.Generator) -> None:
        scanner = Scanner(cascade)
        self._scenes: list[Scene] = []
        found: list[Spots] = []
        everything = scenes.backgrounds + patterns(len(scenes.backgrounds) // 15, random) + scenes.portraits
        for scene in tqdm(everything, desc="non-faces", unit="picture", mininterval=2):
            spots = merge(scanner.windows(scene.octaves, random.uniform(20, 26)), GROUP_OVERLAP, limit=300)
            # A track can also be left on any part of a picture, when its face goes.
            anywhere = as_spots([[*random.uniform(0, scene.grey.shape[::-1]), random.uniform(24, 90), 0, 1, 0]])
            spots = np.vstack([spots, anywhere])
            found.append(spots[scene.misses_faces(spots)])
            self._scenes.append(scene)
        portraits = portraits_of(scenes.portraits)
        for _ in range(len(portraits) // 3):
            found.append(as_spots([(FIGURE_SCENE_PX / 2, FIGURE_SCENE_PX / 2, FIGURE_PX, 0, 1, 0)]))
            self._scenes.append(figure(scenes.backgrounds, portraits, random))
        self._spots = np.concatenate(found)
        self._owners = np.repeat(np.arange(len(found)), [len(spots) for spots in found])
        self.fooled = np.full(len(self._spots), 0.1)

    def rescore(self, net: Network, zoom: float) -> None:
        edges = self._owners.searchsorted(np.arange(len(self._scenes) + 1))
        for scene, first, end in zip(self._scenes, edges, edges[1:]):
            if end > first:
                self.note(slice(first, end), net(cut(scene.octaves, self._spots[first:end], zoom, net.side))[:, 0])

    def note(self, chosen: slice | NDArray[np.intp], logits: NDArray[np.float32]) -> None:
        self.fooled[chosen] = 1 / (1 + np.exp(-logits.clip(-30, 30)))

    def draw(self, n: int, random: np.random.Generator) -> NDArray[np.intp]:
        """Mostly the hard ones. The cap is for faces that nobody marked, which would be the hardest of all."""
        weights = np.minimum(self.fooled, 0.3) ** 0.7 + 0.004
        return random.choice(len(weights), n, p=weights / weights.sum())

    def patch(self, i: int, zoom: float, side: int, random: np.random.Generator) -> Pixels:
        spot = self._spots[i : i + 1].copy()
        across, down, scale, spot[0, ROLL] = random.normal(0, (0.05, 0.05, 0.08, 0.15))
        spot[0, : SIZE + 1] += spot[0, SIZE] * np.array([across, down, scale], np.float32)
        patch = cut(self._scenes[self._owners[i]].octaves, spot, zoom, side)[0]
        return patch[:, ::-1] if random.random() < 0.5 else patch


def train_face_net(
    recipe: NetRecipe, n_outputs: int, zoom: float, cascade: Cascade, scenes: Scenes, seed: int, checkpoint: Path
) -> bytes:
    torch.manual_seed(seed)
    net = Chain(recipe.side, recipe.layers, n_outputs)
    portraits, non_faces = portraits_of(scenes.portraits), NonFaces(cascade, scenes, np.random.default_rng(seed))
    n_batches = max(len(portraits) // N_FACES, 1)
    jitters = (NEAR, NEAR, ROUGH, ASTRAY) if n_outputs == N_REFINE_OUTPUTS else (ROUGH, ROUGH, NEAR, ASTRAY)
    is_face = torch.tensor([1.0] * N_FACES + [0.0] * N_NON_FACES)
    rounds = {round(share * recipe.epochs) for share in ROUNDS}
    losses: list[tuple[float, float]] = []

    def batch(faces: NDArray[np.intp], others: NDArray[np.intp], random: np.random.Generator) -> tuple[Pixels, Spots]:
        views = [view(portraits[i], jitters[k % 4], zoom, net.side, random) for k, i in enumerate(faces)]
        patches = [patch for patch, _ in views] + [non_faces.patch(i, zoom, net.side, random) for i in others]
        rough = [roughen(patch, patches[-1 - k % len(others)], zoom, random) for k, patch in enumerate(patches)]
        # Without this, a plain surround would give the drawn figures away, and real faces with one would be lost.
        rough = [mount(patch, random, net.side / zoom) if random.random() < 0.12 else patch for patch in rough]
        return standardise(np.stack(rough)), np.stack([target[: n_outputs - 1] for _, target in views])

    def export() -> bytes:
        random = np.random.default_rng(seed)
        return to_onnx(net, batch(random.integers(len(portraits), size=256), non_faces.draw(256, random), random)[0])

    def epoch(number: int, random: np.random.Generator) -> Iterator[torch.Tensor]:
        if number and (number in rounds or not losses):  # no losses yet means that the run has just resumed
            non_faces.rescore(Network("the face net", export(), n_outputs), zoom)
            net.train()
        losses.clear()
        order = np.resize(random.permutation(len(portraits)), (n_batches, N_FACES))
        for faces, others in zip(order, non_faces.draw(n_batches * N_NON_FACES, random).reshape(n_batches, -1)):
            patches, targets = batch(faces, others, random)
            answers = net(patches)
            non_faces.note(others, answers[N_FACES:, 0].detach().numpy())
            telling = functional.binary_cross_entropy_with_logits(answers[:, 0], is_face)
            placing = functional.smooth_l1_loss(answers[:N_FACES, 1:], torch.from_numpy(targets), beta=0.02)
            losses.append((telling.item(), placing.item()))
            yield telling + 4 * placing

    def check() -> str:
        return "loss: face or not {:.3f}, place {:.4f}".format(*np.mean(losses, 0))

    learn(net, epoch, recipe.epochs, n_batches, seed=seed, checkpoint=checkpoint, title="face net", check=check)
    return export()
