"""What the kernels should compute, written plainly in NumPy, and random models to try it on."""

import numpy as np

from fexpr_core.cascade.tables import MAX_LEAF, N_CELLS, STAGE, TREE, Cascade


def planes_of(grey, margin, n_rows, pitch):
    """(8, n_rows - 2, pitch - 2): every value that has a meaning."""
    even = grey[:, : grey.shape[1] // 2 * 2].astype(int)
    padded = np.pad(even, ((2 * margin, 2 * n_rows), (2 * margin, 2 * pitch)), "edge")[: 2 * n_rows, : 2 * pitch]
    tone = np.min([3 * padded, padded + 16, padded // 2 + 33, padded // 4 + 64], axis=0)

    def mean(a, b):
        return (a + b + 1) // 2

    def corners(values, step):
        height, width = (side // step * step for side in values.shape)
        if step == 2:
            return [values[y:height:2, x:width:2] for y in (0, 1) for x in (0, 1)]
        return [values[y : height - 1 + y, x : width - 1 + x] for y in (0, 1) for x in (0, 1)]

    def averaged(values, step):
        a, b, c, d = corners(values, step)
        return mean(mean(a, b), mean(c, d))

    def pooled(values, step):
        return np.minimum((sum(corners(values, step)) + 1) // 2, 127)

    here, right, below, diagonal = corners(tone, 1)
    gradients = [pooled(abs(a - b), 2) for a, b in ((here, right), (here, below), (here, diagonal), (right, below))]
    fine = averaged(tone, 2)
    planes = [fine, averaged(fine, 1), *gradients[:2], *(pooled(gradient, 1) for gradient in gradients)]
    return np.array([plane[: n_rows - 2, : pitch - 2] for plane in planes])


def windows_of(planes):
    """(n_window_rows, n_window_columns, N_CELLS)."""
    views = np.lib.stride_tricks.sliding_window_view(planes, (12, 12), (1, 2)).transpose(1, 2, 0, 3, 4)
    return views.reshape(*views.shape[:2], N_CELLS)


def sum_of_trees(trees, windows):
    total = np.zeros(windows.shape[:-1], int)
    for cells, thresholds, leaves in trees:
        values = windows[..., cells].astype(int)
        top, if_no, if_yes = (values[..., 2 * i] - values[..., 2 * i + 1] > thresholds[i] for i in range(3))
        total += leaves[np.where(top, 2 + if_yes, 0 + if_no)]
    return total


def static_cascade(cascade, windows):
    """For each window: whether every stage in its fixed order accepts it, its score, and each stage's SCO value."""
    accepted, carried, values = np.ones(windows.shape[:-1], bool), 0, []
    for i, (first, end, threshold, carries, rejects) in enumerate(cascade.stages):
        own = sum_of_trees(cascade.trees[first:end], windows)
        if i < cascade.n_root:
            value = root = carried = carried + own
        elif i < cascade.n_root + cascade.n_selectable:
            value, carried = own + root * int(carries), carried + own * int(rejects)
        else:
            value = carried = carried * int(carries) + own
        accepted &= (value >= threshold) | (not rejects)
        values.append(value)
    values[: cascade.n_root] = [root] * cascade.n_root
    return accepted, carried, np.stack(values, -1)


def cluster_of(cascade, values):
    state = 0
    while state >= 0:
        state = cascade.children[state, int(values[cascade.actions[state]] >= cascade.cuts[state])]
    return ~state


def random_cascade(random, n_labels=3):
    n_root, n_selectable, n_suffix = (int(n) for n in random.integers((1, 0, 0), (4, 6, 3)))
    edges = np.cumsum([0, *random.integers(1, 12, n_root + n_selectable + n_suffix)])
    trees = np.zeros(edges[-1], TREE)
    trees["cells"] = random.integers(0, N_CELLS, (len(trees), 6))
    trees["thresholds"] = random.choice([-128, 127, *range(-30, 30)], (len(trees), 3))
    trees["leaves"] = random.integers(-MAX_LEAF, MAX_LEAF + 1, (len(trees), 4))
    stages = np.zeros(len(edges) - 1, STAGE)
    stages["first_tree"], stages["end_tree"], stages["rejects"] = edges[:-1], edges[1:], 1
    stages["threshold"] = random.integers(-130, -20, len(stages))
    stages["carries"] = random.integers(0, 2, len(stages))
    stages["rejects"][n_root : n_root + n_selectable] = random.random(n_selectable) < 0.7
    n_states, n_clusters = 9, 6
    children = [
        [random.choice([*range(i + 1, n_states), ~random.integers(n_clusters)]) for _ in "ab"] for i in range(9)
    ]
    return Cascade(
        20.0,
        1.25,
        trees,
        stages,
        n_root,
        n_selectable,
        random.integers(0, n_root + n_selectable, n_states, np.int32),
        random.integers(-30, 30, n_states, np.int32),
        np.array(children, np.int32),
        random.dirichlet(np.full(n_labels, 5), n_clusters).astype(np.float32),
    )
