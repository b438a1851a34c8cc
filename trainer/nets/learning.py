"""The training loop that the networks share. It saves itself after each epoch, so that a stopped run resumes."""

import io
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from tqdm import tqdm

from fexpr_core.files import write_atomically

from .chain import FAST_FLOAT

Epoch = Callable[[int, np.random.Generator], Iterable[torch.Tensor]]
"""Given the epoch's number and its random numbers, yields the loss of each batch."""

FILTER_RATE = 0.035  # for a run of 1,000 steps; a longer run takes smaller ones
OTHER_RATE = 0.003
WARM_UP = 0.03


class Orthogonal:
    """Momentum whose step is made orthogonal (Muon, Jordan et al. 2024), on filters that are kept at length one.

    torch's own Muon takes only matrices, and works in bfloat16 even where the CPU must emulate it.
    """

    def __init__(self, filters: list[torch.Tensor]) -> None:
        self.filters = filters
        self.momenta = [torch.zeros_like(weight) for weight in filters]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for weight, momentum in zip(self.filters, self.momenta):
            assert weight.grad is not None
            momentum.lerp_(weight.grad, 0.1)
            step = weight.grad.lerp(momentum, 0.9).flatten(1)
            step = (step / (step.norm() + 1e-12)).to(FAST_FLOAT)
            for _ in range(4):
                gram = step @ step.T
                step = torch.addmm(step, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), step, beta=3.4445)
            # Batch normalisation ignores a filter's length, so fixing it makes the rate an angle.
            weight.mul_(len(weight) ** 0.5 / weight.norm()).sub_(step.view(weight.shape), alpha=rate)


def learn(
    net: torch.nn.Module,
    epoch: Epoch,
    n_epochs: int,
    n_batches: int,
    *,
    seed: int,
    checkpoint: Path,
    title: str,
    check: Callable[[], str],
    state: Sequence[NDArray[np.float64]] = (),
) -> None:
    """Train for n_epochs of n_batches each.

    `check` describes the net so far. `state` is whatever else one epoch leaves for the next; it is restored in place.
    """
    free = [weight for weight in net.parameters() if weight.requires_grad]
    filters = Orthogonal([weight for weight in free if weight.ndim == 4])
    others = torch.optim.AdamW([weight for weight in free if weight.ndim != 4], weight_decay=0.02)
    first = 0
    if checkpoint.exists():
        first, weights, filters.momenta, moments, arrays = torch.load(checkpoint)
        for array, saved_array in zip(state, arrays, strict=True):
            array[:] = saved_array.numpy()
        net.load_state_dict(weights)
        others.load_state_dict(moments)
    net.train()
    n_steps = n_epochs * n_batches
    filter_rate = FILTER_RATE * min(1000 / n_steps, 1) ** 0.3
    with tqdm(desc=title, total=n_steps, initial=first * n_batches, unit="batch", mininterval=2) as progress:
        for number in range(first, n_epochs):
            torch.manual_seed(seed + number)
            for batch, loss in enumerate(epoch(number, np.random.default_rng([seed, number]))):
                done = (number * n_batches + batch + 1) / n_steps
                rate = min(done / WARM_UP, (1 - done) / (1 - WARM_UP) + 0.005)
                net.zero_grad()
                loss.backward()
                filters.step(rate * filter_rate)
                others.param_groups[0]["lr"] = rate * OTHER_RATE
                others.step()
                progress.update()
            progress.set_postfix_str(check())
            arrays = [torch.from_numpy(array) for array in state]
            everything = number + 1, net.state_dict(), filters.momenta, others.state_dict(), arrays
            torch.save(everything, saved := io.BytesIO())
            write_atomically(checkpoint, saved.getvalue())
    net.eval()
