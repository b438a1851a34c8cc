"""The dynamic program against trying every policy."""

import itertools

import numpy as np
import pytest
from fexpr_trainer.cascade.mdp import Problem, Windows, trees_spent
from fexpr_trainer.cascade.policy import _best_order
from fexpr_trainer.recipe import PolicyRecipe

N_ACTIONS, COSTS = 3, [3, 10, 30]


def problem(seed, **settings):
    random = np.random.default_rng(seed)
    classes = random.integers(0, 3, 120)
    values = random.normal(random.normal(0, 40, (N_ACTIONS, 3))[:, classes], 30).astype(np.int32)
    faces = Windows(values, random.random(values.shape) > 0.03)
    values = random.integers(-100, 100, (N_ACTIONS, 200), np.int32)
    others = Windows(values, values > random.integers(-80, 40, (N_ACTIONS, 1)))
    recipe = PolicyRecipe(**{"depth": 3, "horizon": 3, "cuts": "median", "posterior": "counts"} | settings)
    return Problem(recipe, faces, classes, np.ones(3), others, COSTS, list(range(N_ACTIONS)))


def every_policy(actions, depth):
    if not depth:
        return [None]
    return [
        (action, *children)
        for action in actions
        for children in itertools.product(every_policy([a for a in actions if a != action], depth - 1), repeat=2)
    ]


def worth(task, policy, faces, others, left):
    """The expected purity, less the penalty for faces rejected; and apart from that, the trees spent."""
    if policy is None:
        counts = np.bincount(task.classes[faces], minlength=3) + 0.5
        spent = sum(
            COSTS[action]
            for window in others
            for i, action in enumerate(left)
            if task.others.passes[left[:i], window].all()
        )
        return ((counts / counts.sum()) ** 2).sum(), spent
    action, *children = policy
    passing = [face for face in faces if task.faces.passes[action, face]]
    reward, spent = -task.recipe.alpha * (len(faces) - len(passing)), COSTS[action] * len(others)
    cut = sorted(task.faces.values[action, passing])[len(passing) // 2]
    for high, child in enumerate(children):
        some = [face for face in passing if (task.faces.values[action, face] >= cut) == high]
        rest = [w for w in others if task.others.passes[action, w] and (task.others.values[action, w] >= cut) == high]
        purity, trees = worth(task, child, some, rest, [a for a in left if a != action])
        reward, spent = reward + purity * len(some) / len(passing), spent + trees
    return reward, spent


def as_tuple(state):
    return None if state.action is None else (state.action, *map(as_tuple, state.children))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("depth", [1, 2, 3])
@pytest.mark.parametrize("settings", [{}, {"alpha": 0.01}, {"alpha": 0.01, "cost": 0.02}])
def test_no_policy_beats_the_one_found(seed, depth, settings):
    task = problem(seed, depth=depth, **settings)

    def utility(policy):
        reward, spent = worth(task, policy, range(120), range(200), list(range(N_ACTIONS)))
        return reward - task.recipe.cost * spent / 200

    first = task.solve()
    best = max(map(utility, every_policy(range(N_ACTIONS), depth)))
    assert first.utility == pytest.approx(best) and utility(as_tuple(first)) == pytest.approx(best)


def test_naive_bayes_multiplies_each_stages_evidence():
    task = problem(0, posterior="naive_bayes", depth=2)
    state = task.solve().children[0].children[1]
    expected = np.bincount(task.classes) + 0.5
    for action, (low, high) in state.ranges.items():
        values = task.faces.values[action]
        edges = np.linspace(values.min(), values.max() + 1, 11)
        covered = (np.minimum(edges[1:], high + 1) - np.maximum(edges[:-1], low)).clip(0) / np.diff(edges)
        counts = np.array([np.histogram(values[task.classes == i], edges)[0] + 1 for i in range(3)])
        expected = expected * (counts @ covered) / counts.sum(1)
    assert len(state.ranges) == 2 and task.posterior(state) == pytest.approx(expected / expected.sum())


def test_equivalent_states_merge_into_the_most_useful():
    exact, loose = problem(1, depth=2), problem(1, depth=2, delta=1000)
    assert len(exact.merge(exact.solve())) == 7
    first = loose.solve()
    best = max(first.children, key=lambda state: state.utility / state.mass)
    assert len(loose.merge(first)) == 3 and first.children == [best, best]


def test_a_short_horizon_still_reaches_the_depth():
    task = problem(2, cuts="free", depth=5, horizon=2, smallest_cluster=3)
    leaves = [state for state in task.merge(task.solve()) if not state.children]
    assert max(state.depth for state in leaves) == 5 and min(len(state.faces) for state in leaves) >= 3


@pytest.mark.parametrize("seed", range(5))
def test_the_best_static_order(seed):
    others, everyone = problem(seed).others, np.arange(200)
    order, spent = _best_order(others, COSTS, [0, 1, 2])
    assert spent == min(trees_spent(others, everyone, list(each), COSTS) for each in itertools.permutations(range(3)))
    assert spent == trees_spent(others, everyone, order, COSTS)
