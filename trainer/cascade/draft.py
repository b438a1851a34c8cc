"""A cascade while it is being learnt: a list of stages, and how to make the core's tables of it."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from fexpr_core.toolkit import STAGE, Cascade, Integers, Records

from .samples import Samples

Role = Literal["root", "selectable", "steering", "suffix"]


@dataclass(frozen=True)
class Stage:
    role: Role
    trees: Records
    threshold: int = 0
    carries: bool = False


@dataclass(frozen=True)
class Draft:
    face_px: float
    level_step: float
    stages: list[Stage] = field(default_factory=list)
    """The root's, then the selectable and steering ones, then the suffix."""

    def having(self, *roles: Role) -> list[Stage]:
        return [stage for stage in self.stages if stage.role in roles]

    def only(self, *roles: Role) -> "Draft":
        return replace(self, stages=self.having(*roles))

    def carried_into(self, role: Role, samples: Samples) -> Integers:
        """The score that a further stage of this role would start from."""
        before = self.having("root", "selectable", "suffix") if role == "suffix" else self.having("root")
        return (
            samples.score(np.concatenate([stage.trees for stage in before])) if before else np.zeros(len(samples), "i4")
        )

    def sco(self, stage: Stage, samples: Samples) -> Integers:
        """The SCO values of a selectable stage, or of one that is about to be added."""
        return samples.score(stage.trees) + (self.carried_into(stage.role, samples) if stage.carries else 0)

    def cascade(
        self, policy: tuple[Integers, Integers, Integers] | None = None, posteriors: NDArray[np.float32] | None = None
    ) -> Cascade:
        """Without a policy, the static cascade: one cluster, and the stages in their order."""
        edges = np.cumsum([0] + [len(stage.trees) for stage in self.stages])
        table = [
            (first, end, stage.threshold, stage.carries, stage.role != "steering")
            for stage, first, end in zip(self.stages, edges, edges[1:])
        ]
        n_root = max(len(self.having("root")), 1)  # the paper has no root of its own: its first stage serves
        return Cascade(
            self.face_px,
            self.level_step,
            np.concatenate([stage.trees for stage in self.stages], dtype=self.stages[0].trees.dtype),
            np.array(table, STAGE),
            n_root,
            len(self.having("root", "selectable", "steering")) - n_root,
            *(policy or (np.zeros(1, np.int32), np.zeros(1, np.int32), np.full((1, 2), ~0, np.int32))),
            np.ones((1, 1), np.float32) if posteriors is None else posteriors,
        )
