"""A ResNet-18 that has seen ImageNet, fitted to the expressions. Too slow to ship, it labels faces for others."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import nn
from torch.nn import functional

from fexpr_core.toolkit import Pixels

from ..augment.degrade import degrade, jitter
from ..datasets.crops import Crops
from ..errors import TrainingError
from .chain import Net
from .learning import learn

SIDE_PX = 80  # crops are enlarged, because the first two steps each halve them
BATCH_SIZE = 64
PACE = 0.35


class Block(nn.Module):
    def __init__(self, width_in: int, width: int) -> None:
        super().__init__()
        stride = width // width_in
        self.conv1, self.bn1 = nn.Conv2d(width_in, width, 3, stride, 1, bias=False), nn.BatchNorm2d(width)
        self.conv2, self.bn2 = nn.Conv2d(width, width, 3, 1, 1, bias=False), nn.BatchNorm2d(width)
        shortcut = [nn.Conv2d(width_in, width, 1, stride, bias=False), nn.BatchNorm2d(width)] if stride > 1 else []
        self.downsample = nn.Sequential(*shortcut)

    def forward(self, flow: torch.Tensor) -> torch.Tensor:
        return (self.bn2(self.conv2(self.bn1(self.conv1(flow)).relu_())) + self.downsample(flow)).relu_()


class Teacher(Net):
    """The first three of the four stages, on grey. The parts have the names that the published weights use."""

    def __init__(self, n_labels: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(1, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
        self.layer1, self.layer2, self.layer3 = (
            nn.Sequential(Block(width_in, width), Block(width, width))
            for width_in, width in ((64, 64), (64, 128), (128, 256))
        )
        self.norm, self.head = nn.BatchNorm2d(256), nn.Linear(256 * (SIDE_PX // 16) ** 2, n_labels)
        nn.init.zeros_(self.head.weight)
        for part in (self.conv1, self.bn1, self.layer1):  # edges are the same everywhere, and cost the most to learn
            part.requires_grad_(False)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, crops: Pixels) -> torch.Tensor:
        large = np.array([cv2.resize(crop, (SIDE_PX,) * 2, interpolation=cv2.INTER_CUBIC) for crop in crops], "f4")
        large = (large - large.mean((1, 2), keepdims=True)) / (large.std((1, 2), keepdims=True) + 2)
        flow = torch.from_numpy(large[..., None]).permute(0, 3, 1, 2)
        flow = functional.max_pool2d(self.bn1(self.conv1(flow)).relu_(), 3, 2, 1)
        flow = self.norm(self.layer3(self.layer2(self.layer1(flow)))).flatten(1)
        return self.head(0.15 * functional.dropout(flow, 0.2, self.training))  # the head has 6,400 inputs


def pretrained(weights: str, n_labels: int) -> Teacher:
    """weights is a model on the Hugging Face hub, or a folder, that has a ResNet-18's model.safetensors."""
    from huggingface_hub import snapshot_download
    from safetensors.torch import load_file

    net = Teacher(n_labels)
    try:
        folder = weights if Path(weights).is_dir() else snapshot_download(weights, allow_patterns="model.safetensors")
        published = load_file(Path(folder) / "model.safetensors")
        published["conv1.weight"] = published["conv1.weight"].sum(1, keepdim=True)
        own = net.state_dict()
        net.load_state_dict({key: (own if key.startswith(("norm", "head")) else published)[key] for key in own})
    except Exception as error:  # the hub, safetensors and torch share no narrower class
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:300]
        raise TrainingError(f"cannot get a ResNet-18 for the teacher from {weights} ({cause})") from None
    return net


def train_teacher(net: Teacher, n_epochs: int, train: Crops, held: Crops, seed: int, checkpoint: Path) -> None:
    crops, shares, batch_size = train.pixels, train.shares, min(BATCH_SIZE, len(train.pixels))
    n_batches = len(crops) // batch_size

    def epoch(_: int, random: np.random.Generator) -> Iterator[torch.Tensor]:
        for batch in random.permutation(len(crops))[: n_batches * batch_size].reshape(n_batches, -1):
            moved = np.stack([jitter(crop, random, 0.7) for crop in crops[batch]])
            logits = net(degrade(moved, random, len(moved[0]), severity=0.3))
            yield functional.cross_entropy(logits, torch.from_numpy(shares[batch]))

    def check() -> str:
        return f"validation accuracy {np.mean(net.predict(held.pixels).argmax(1) == held.classes):.3f}"

    learn(net, epoch, n_epochs, n_batches, seed=seed, checkpoint=checkpoint, title="teacher", check=check, pace=PACE)
