"""Teaches the face nets to tell faces from the cascade's mistakes, and to say where the face and its landmarks are."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from fexpr_core.toolkit import N_REFINE_OUTPUTS, Network, Pixels, standardise

from ..augment.degrade import chosen, mount
from ..augment.views import Jitter, answers, cut_each, mirror_half, roughen, spots_of
from ..cascade.mdp import Indices
from ..recipe import NetRecipe
from .chain import Chain
from .eight_bit import to_onnx
from .examples import Candidates
from .learning import learn

N_FACES, N_NON_FACES = 56, 72  # in a batch
ROUNDS = (0.05, 0.2, 0.45, 0.7)  # the shares of the run after which every non-face is scored again
SEVERITY = 0.7

NEAR = Jitter(shift=0.04, scale=0.07, roll=0.17)
ROUGH = Jitter(shift=0.09, scale=0.16, roll=0.2)
ASTRAY = Jitter(shift=0.14, scale=0.17, roll=0.36)

# Equal parts of a batch's faces, each seen from its own box with this jitter, or for None from near its candidate.
# The screening net meets candidates. The refining net meets better boxes, or where a track last was.
SCREEN_VIEWS = (None, None, None, None, None, None, ROUGH, ROUGH)
REFINE_VIEWS = (None, None, NEAR, NEAR, NEAR, NEAR, ROUGH, ASTRAY)


def train_face_net(
    recipe: NetRecipe, n_outputs: int, zoom: float, candidates: Candidates, seed: int, checkpoint: Path
) -> bytes:
    torch.manual_seed(seed)
    net = Chain(recipe.side, recipe.layers, n_outputs)
    portraits, faces, non_faces = candidates.portraits, replace(candidates.faces), replace(candidates.non_faces)
    boxes, n_batches = spots_of(portraits), max(len(portraits) // N_FACES, 1)
    views = REFINE_VIEWS if n_outputs == N_REFINE_OUTPUTS else SCREEN_VIEWS
    is_face = torch.tensor([1.0] * N_FACES + [0.0] * N_NON_FACES)
    rounds = {round(share * recipe.epochs) for share in ROUNDS}
    losses: list[tuple[float, float]] = []

    def batch(some: Indices, others: Indices, random: np.random.Generator) -> tuple[Pixels, NDArray[np.float32]]:
        starts = [
            jitter.applied(boxes[part], random) if jitter else NEAR.applied(faces.spots[part], random)
            for jitter, part in zip(views, np.split(some, len(views)))
        ]
        spots = np.concatenate([*starts, NEAR.applied(non_faces.spots[others], random)])
        owners = [faces.scenes[i] for i in some] + [non_faces.scenes[i] for i in others]
        patches, mirrored = mirror_half(cut_each(owners, spots, zoom, net.side), random)
        patches = roughen(patches, patches[len(some) :], zoom, random, SEVERITY)
        # Without this, a plain surround would give the drawn figures away, and real faces with one would be lost.
        for i in chosen(len(patches), 0.12, random):
            patches[i] = mount(patches[i], random, net.side / zoom)
        targets = answers([portraits[i] for i in some], spots[: len(some)], mirrored[: len(some)])
        return standardise(patches), targets[:, : n_outputs - 1]

    def export() -> bytes:
        random = np.random.default_rng(seed)
        return to_onnx(net, batch(faces.draw((1, 256), random)[0], non_faces.draw((1, 256), random)[0], random)[0])

    def epoch(number: int, random: np.random.Generator) -> Iterator[torch.Tensor]:
        if number and number in rounds:
            non_faces.rescore(Network("the face net", export(), n_outputs), zoom)
            net.train()
        losses.clear()
        draws = faces.draw((n_batches, N_FACES), random), non_faces.draw((n_batches, N_NON_FACES), random)
        for some, others in zip(*draws):
            patches, targets = batch(some, others, random)
            said = net(patches)
            faces.note(some, said[:N_FACES, 0].detach().numpy())
            non_faces.note(others, said[N_FACES:, 0].detach().numpy())
            telling = functional.binary_cross_entropy_with_logits(said[:, 0], is_face)
            placing = functional.smooth_l1_loss(said[:N_FACES, 1:], torch.from_numpy(targets), beta=0.02)
            losses.append((telling.item(), placing.item()))
            yield telling + 4 * placing

    def check() -> str:
        return "loss: face or not {:.3f}, place {:.4f}".format(*np.mean(losses, 0))

    state = faces.errors, non_faces.errors
    learn(
        net,
        epoch,
        recipe.epochs,
        n_batches,
        seed=seed,
        checkpoint=checkpoint,
        title="face net",
        check=check,
        state=state,
    )
    return export()
