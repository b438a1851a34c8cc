"""The shape that a bundle's networks share: 3x3 convolutions, one after another, then a linear head."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from fexpr_core.toolkit import Pixels, kernels

Layers = Sequence[tuple[int, int]]
"""The width and the stride of each convolution."""


FAST_FLOAT = torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else torch.float32
"""What the convolutions learn in. Where a CPU has bfloat16, that is twice as fast."""


class Chain(nn.Module):
    def __init__(self, side: int, layers: Layers, n_outputs: int) -> None:
        super().__init__()
        self.side = side
        self.blocks = nn.ModuleList()
        width_in, cells = 4, side // 2
        for width, stride in layers:
            convolution = nn.Conv2d(width_in, width, 3, stride, padding=1, bias=False)
            self.blocks.append(nn.Sequential(convolution, nn.BatchNorm2d(width), nn.ReLU(inplace=True)))
            width_in, cells = width, -(-cells // stride)
        self.head = nn.Linear(width_in * cells * cells, n_outputs)
        nn.init.zeros_(self.head.weight)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    @staticmethod
    def entry(tiled: Pixels) -> torch.Tensor:
        levels = torch.from_numpy(tiled).permute(0, 3, 1, 2).float()
        return (levels - kernels.patches.INPUT_ZERO) * kernels.patches.INPUT_SCALE

    def activations(self, tiled: Pixels) -> list[torch.Tensor]:
        """What each block gives for standardised patches."""
        outputs = [self.entry(tiled)]
        for block in self.blocks:
            outputs.append(block(outputs[-1]))
        return outputs[1:]

    def features(self, tiled: Pixels) -> torch.Tensor:
        with torch.autocast("cpu", enabled=self.training and FAST_FLOAT is torch.bfloat16):
            return self.activations(tiled)[-1].permute(0, 2, 3, 1).flatten(1).float()

    def forward(self, tiled: Pixels) -> torch.Tensor:
        return self.head(self.features(tiled))

    @torch.no_grad()
    def predict(self, inputs: Pixels) -> NDArray[np.float32]:
        was_training = self.training
        self.eval()
        outputs = [self(inputs[start : start + 32]) for start in range(0, len(inputs), 32)]
        self.train(was_training)
        return torch.cat(outputs).numpy()
