"""Learns the DTC for a draft cascade, and writes it as the core's tables."""

import itertools
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fexpr_core.toolkit import Cascade, Pixels, route

from ..datasets.scenes import Scene
from ..errors import TrainingError
from ..recipe import PolicyRecipe
from .draft import Draft, Stage
from .mdp import Indices, Problem, State, Windows, trees_spent
from .mining import mine
from .samples import Samples

N_NON_FACES = 20_000


@dataclass(frozen=True)
class Economy:
    """What the selectable stages cost for each held-out non-face that survives the root."""

    dynamic_trees: float
    best_static_trees: float
    orders: list[tuple[list[int], float]]
    """Each order in which the DTC has the stages applied, with the share of windows that it is chosen for."""


def class_weights(classes: Indices, n_labels: int, prior: float) -> NDArray[np.float64]:
    """With a prior of 0 the classes count as often as they occur, and with 1 they count alike."""
    weights = np.maximum(np.bincount(classes, minlength=n_labels), 1.0) ** -prior
    return weights / weights[classes].mean()


def learn_policy(
    recipe: PolicyRecipe,
    draft: Draft,
    windows: Pixels,
    classes: Indices,
    n_labels: int,
    backgrounds: tuple[list[Scene], list[Scene]],
    seed: int,
) -> tuple[Cascade, Economy | None]:
    """windows are patches of faces, whose expressions are classes. backgrounds: those to learn from, and held out."""
    random = np.random.default_rng(seed)
    root, suffix = draft.having("root"), draft.having("suffix")
    stages = draft.having("selectable", "steering")
    faces = Samples.of_patches(windows)
    others = held = faces[np.arange(0)]
    if recipe.cost and root:
        others, held = (mine(draft.only("root"), scenes, N_NON_FACES, random)[0] for scenes in backgrounds)
        order, _ = _best_order(_answers(draft, stages, others), *_terms(stages, bool(root)))
        stages = [stages[action - 1] for action in order] + draft.having("steering")

    costs, must_pass = _terms(stages, bool(root))
    answers = _answers(draft, stages, faces)
    if not recipe.alpha:  # then a face that is rejected is no loss, and has an expression all the same
        answers.passes[:] = True
    weights = class_weights(classes, n_labels, recipe.prior)
    problem = Problem(recipe, answers, classes, weights, _answers(draft, stages, others), costs, must_pass)
    first = problem.solve()
    if first.action is None:
        raise TrainingError("there are too few labelled faces for the DTC to split them even once")
    states = problem.merge(first)

    if root:
        numbers = [len(root) - 1 + action for action in range(len(costs))]
    else:  # the first action becomes the stage that sees every window
        order = [first.action, *(action for action in range(len(stages)) if action != first.action)]
        stages, numbers = [stages[action] for action in order], [order.index(action) for action in range(len(order))]
    inner, leaves = [state for state in states if state.children], [state for state in states if not state.children]
    place = {state: i for i, state in enumerate(inner)} | {state: ~i for i, state in enumerate(leaves)}
    policy = (
        np.array([numbers[state.action] for state in inner if state.action is not None], np.int32),
        np.array([state.cut for state in inner], np.int32),
        np.array([[place[child] for child in state.children] for state in inner], np.int32),
    )
    posteriors = np.array([problem.posterior(state) for state in leaves], np.float32).clip(1e-6)
    cascade = replace(draft, stages=root + stages + suffix).cascade(policy, posteriors)
    return cascade, _economy(first, _answers(draft, stages, held), costs, must_pass, numbers) if len(held) else None


def relabel(cascade: Cascade, windows: Pixels, shares: NDArray[np.float32]) -> Cascade:
    """The same DTC, with each cluster's posterior counted from other labelled faces."""
    counts = np.tile(shares.mean(0) + 1e-3, (len(cascade.posteriors), 1))
    np.add.at(counts, route(cascade, windows), shares)
    return replace(cascade, posteriors=(counts / counts.sum(1, keepdims=True)).astype(np.float32))


def _terms(stages: list[Stage], has_root: bool) -> tuple[list[int], list[int]]:
    """Each action's cost, and the actions that can reject. If there is a root, action 0 reads its score."""
    costs = [0] * has_root + [len(stage.trees) for stage in stages]
    return costs, [has_root + i for i, stage in enumerate(stages) if stage.role != "steering"]


def _answers(draft: Draft, stages: list[Stage], samples: Samples) -> Windows:
    values = [draft.sco(stage, samples) for stage in stages]
    passes = [(row >= stage.threshold) | (stage.role == "steering") for stage, row in zip(stages, values)]
    if draft.having("root"):
        values, passes = [draft.carried_into("root", samples), *values], [np.ones(len(samples), bool), *passes]
    return Windows(np.array(values), np.array(passes))


def _best_order(windows: Windows, costs: list[int], must_pass: list[int]) -> tuple[list[int], int]:
    """The cheapest static order and its cost. Who is left depends only on the set applied, so sets are the states."""
    best: dict[frozenset[int], tuple[int, list[int]]] = {frozenset(): (0, [])}
    for size in range(1, len(must_pass) + 1):
        for applied in map(frozenset, itertools.combinations(must_pass, size)):
            best[applied] = min(
                (spent + costs[last] * int(windows.passes[order].all(0).sum()), [*order, last])
                for last in applied
                for spent, order in [best[applied - {last}]]
            )
    spent, order = best[frozenset(must_pass)]
    return order, spent


def _economy(first: State, windows: Windows, costs: list[int], must_pass: list[int], numbers: list[int]) -> Economy:
    n_windows = windows.values.shape[1]
    spent, orders = 0, Counter[tuple[int, ...]]()
    waiting: list[tuple[State, Indices, list[int]]] = [(first, np.arange(n_windows), [])]
    while waiting:
        state, here, order = waiting.pop()
        if state.action is None:
            order = order + [action for action in must_pass if action not in order]
            spent += trees_spent(windows, here, order, costs)
            orders[tuple(numbers[action] for action in order)] += len(here)
            continue
        order = order if state.action in order or not costs[state.action] else [*order, state.action]
        high = windows.values[state.action, here] >= state.cut
        waiting += [(child, here[high == side], order) for child, side in zip(state.children, (False, True))]
    shares = [(list(order), count / n_windows) for order, count in orders.most_common() if count]
    return Economy(spent / n_windows, _best_order(windows, costs, must_pass)[1] / n_windows, shares)
