"""Chooses which stage to apply next, as a Markov decision process solved by backward induction.

A state is the set of windows that gave the same answers so far. An action applies one stage and splits them by its
SCO value. The reward is how pure the clusters at the end are, less the faces rejected and the trees spent on the way.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fexpr_core.toolkit import Integers

from ..recipe import PolicyRecipe

# The paper's delta and bucket width presume a scale that it does not give. Here the faces' SCO values span this.
SCALE = 1000
BUCKET = 100

Indices = NDArray[np.intp]
Ranges = dict[int, tuple[int, int]]


@dataclass(frozen=True)
class Windows:
    values: Integers
    """(n_actions, n_windows): SCO values."""
    passes: NDArray[np.bool_]
    """The same shape: whether the stage lets the window through."""


@dataclass(eq=False)
class State:
    faces: Indices
    others: Indices
    """The non-faces that reach it."""
    mass: float
    """The chance that a face does."""
    ranges: Ranges
    """For each stage applied, the lowest and highest SCO value."""
    depth: int
    utility: float = 0.0
    """Times the mass, so that the expectation over the children is their sum."""
    action: int | None = None
    cut: int = 0
    children: list["State"] = field(default_factory=list)


@dataclass(frozen=True)
class Problem:
    recipe: PolicyRecipe
    faces: Windows
    classes: Indices
    weights: NDArray[np.float64]
    """Of each class's faces, to move from the data's prior to the one that is wanted."""
    others: Windows
    costs: list[int]
    """Trees in each stage. Reading the root's score again costs none."""
    must_pass: list[int]
    """The stages that a window meets in the end, in this order, if the policy has not chosen them."""

    def solve(self) -> State:
        everyone = np.arange(len(self.classes)), np.arange(self.others.values.shape[1])
        return self._settle(State(*everyone, mass=1.0, ranges={}, depth=0))

    def _settle(self, state: State) -> State:
        """If the horizon is short of the depth, take only the first step of each plan, and plan again from there."""
        n_steps = self.recipe.depth - state.depth
        self._plan(state, min(n_steps, self.recipe.horizon))
        if n_steps > self.recipe.horizon:
            for child in state.children:
                self._settle(child)
        return state

    def _plan(self, state: State, n_steps: int) -> float:
        """Give the state its best action for n_steps ahead, and return its utility."""
        best: tuple[float, int | None, int, list[State]] | None = None
        for action in range(len(self.costs)) if n_steps else ():
            if action in state.ranges and self.recipe.cuts == "median":
                continue
            faces = state.faces[self.faces.passes[action, state.faces]]
            others = state.others[self.others.passes[action, state.others]]
            reward = -self.recipe.alpha * (len(state.faces) - len(faces)) * state.mass
            reward -= 0 if action in state.ranges else self._price(self.costs[action] * len(state.others))
            for cut in self._cuts(action, faces, others):
                children = self._split(state, action, cut, faces, others)
                utility = reward + sum(self._plan(child, n_steps - 1) for child in children)
                if best is None or utility > best[0] + 1e-12:
                    best = utility, action, cut, children
        state.utility, state.action, state.cut, state.children = best or (self._final_reward(state), None, 0, [])
        return state.utility

    def _cuts(self, action: int, faces: Indices, others: Indices) -> list[int]:
        values = self.faces.values[action, faces]
        if self.recipe.cuts == "median":
            middle = int(np.sort(values)[len(values) // 2]) if len(values) else 0
            return [middle] if (values < middle).any() else []
        cuts = self._purest_cut(values, self.classes[faces])
        if self.recipe.cost and len(others) >= 20:
            ranked = np.sort(self.others.values[action, others])
            cuts += [int(cut) for cut in ranked[[len(ranked) // 2, len(ranked) * 4 // 5]] if cut > ranked[0]]
        return cuts

    def _purest_cut(self, values: Integers, classes: Indices) -> list[int]:
        fewest, n_classes = self.recipe.smallest_cluster, len(self.weights)
        if len(values) < 2 * fewest:
            return []
        lowest, span = int(values.min()), int(np.ptp(values)) + 1
        counts = np.bincount((values - lowest) * n_classes + classes, minlength=span * n_classes)
        below = counts.reshape(span, n_classes).cumsum(0)
        allowed = np.flatnonzero((below.sum(1) >= fewest) & (below.sum(1) <= len(values) - fewest))
        sides = below[allowed] * self.weights, (below[-1] - below[allowed]) * self.weights
        purity = sum((side**2).sum(1) / side.sum(1) for side in sides)
        return [lowest + int(allowed[np.argmax(purity)]) + 1] if len(allowed) else []

    def _split(self, state: State, action: int, cut: int, faces: Indices, others: Indices) -> list[State]:
        values, weights = self.faces.values[action, faces], self.weights[self.classes[faces]]
        high_faces, high_others = values >= cut, self.others.values[action, others] >= cut
        children = []
        for high in (False, True):
            here = high_faces == high
            seen = (int(values[here].min()), int(values[here].max())) if here.any() else (cut, cut)
            mass = state.mass * weights[here].sum() / max(weights.sum(), 1e-12)
            ranges = state.ranges | {action: seen}
            children.append(State(faces[here], others[high_others == high], mass, ranges, state.depth + 1))
        return children

    def _final_reward(self, state: State) -> float:
        posterior = self.posterior(state)
        # The largest posterior, the paper's reward, does not move until a split changes the winner, so it cannot guide
        # a plan that looks only part of the way ahead. The sum of squares does.
        purity = posterior.max() if self.recipe.posterior == "naive_bayes" else posterior @ posterior
        rest = [action for action in self.must_pass if action not in state.ranges] if self.recipe.cost else []
        return float(state.mass * purity - self._price(trees_spent(self.others, state.others, rest, self.costs)))

    def _price(self, n_trees: int) -> float:
        return self.recipe.cost * n_trees / max(self.others.values.shape[1], 1)

    def posterior(self, state: State) -> NDArray[np.float64]:
        if self.recipe.posterior == "counts":
            odds = (np.bincount(self.classes[state.faces], minlength=len(self.weights)) + 0.5) * self.weights
        else:
            odds = (np.bincount(self.classes, minlength=len(self.weights)) + 0.5) * self.weights
            for action, (low, high) in state.ranges.items():
                lowest, shares_below = self._buckets[action]
                odds = odds * (shares_below[high + 1 - lowest] - shares_below[low - lowest])
        return odds / odds.sum()

    @cached_property
    def _buckets(self) -> list[tuple[int, NDArray[np.float64]]]:
        """For each stage, its lowest value, and each class's share below each value, even within a bucket."""
        tables = []
        for values in self.faces.values:
            edges = np.linspace(values.min(), values.max() + 1, SCALE // BUCKET + 1)
            points = np.arange(values.min(), values.max() + 2)
            counts = [np.histogram(values[self.classes == i], edges)[0] + 1 for i in range(len(self.weights))]
            shares = [np.interp(points, edges, np.append(0, row.cumsum()) / row.sum()) for row in counts]
            tables.append((int(values.min()), np.transpose(shares)))
        return tables

    def merge(self, first: State) -> list[State]:
        """The policy's states, parents first. Of states that are delta-equivalent, only the most useful is kept."""
        slack = self.recipe.delta / SCALE * np.ptp(self.faces.values, axis=1)

        def equivalent(a: State, b: State) -> bool:
            return a.ranges.keys() == b.ranges.keys() and all(
                np.abs(np.subtract(a.ranges[action], b.ranges[action])).max() <= slack[action] for action in a.ranges
            )

        states, level = [first], [first]
        while level:
            kept: list[State] = []
            slots = [(parent.children, i) for parent in level for i in range(len(parent.children))]
            for children, i in sorted(slots, key=lambda slot: -slot[0][slot[1]].utility / (slot[0][slot[1]].mass or 1)):
                twins = (state for state in kept if equivalent(state, children[i])) if self.recipe.delta else iter(())
                if twin := next(twins, None):
                    children[i] = twin
                else:
                    kept.append(children[i])
            states, level = states + kept, kept
        return states


def trees_spent(windows: Windows, chosen: Indices, order: list[int], costs: list[int]) -> int:
    """On the chosen windows, if they meet these stages in this order."""
    total = 0
    for action in order:
        total += costs[action] * len(chosen)
        chosen = chosen[windows.passes[action, chosen]]
    return total
