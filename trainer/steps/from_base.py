"""A run that keeps a bundle's detector, and teaches it the user's labels."""

import sys
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from fexpr_core import Model
from fexpr_core.face import Signal
from fexpr_core.limits import MAX_SIGNALS
from fexpr_core.toolkit import Contents

from ..cascade.policy import relabel
from ..datasets.crops import Crops
from ..datasets.folds import deal
from ..datasets.labels import folded, read_votes
from ..datasets.pictures import some
from ..errors import TrainingError
from ..recipe import Recipe
from ..scores import Scores, SignalScores
from .cache import Cache
from .head import Fit, fit_head
from .labelled import Labelled
from .outcome import Findings, Outcome, finished
from .reading import ReadingSteps
from .run import require_train_extra, with_leaf_weight


def train_from_base(recipe: Recipe, data: Path, cache: Cache) -> Outcome:
    assert recipe.base
    base = Model.load(recipe.base)
    recipe = msgspec.structs.replace(recipe, base=Path(recipe.base).name)  # the bundle records it, and may be shared
    net = recipe.expression_net
    if recipe.beside:
        _check_signals(base, read_votes(data / recipe.data.expressions, recipe.data.labels, recipe.data.map).labels)
    if net and net.layers:
        require_train_extra("torch", "onnx")
        return _with_new_net(base, recipe, Labelled.load(recipe, data, net.side, base), cache)
    labelled = Labelled.load(recipe, data, base.reader.side, base, for_head=bool(base.contents.reading))
    if base.contents.reading:
        return _with_new_head(base, recipe, labelled)
    return _scored(_relabelled(base, labelled.train), base, recipe, labelled, Findings())


def _check_signals(base: Model, names: tuple[str, ...]) -> None:
    if base.contents.reading is None:
        raise TrainingError(f"--beside needs a base with a reading net, such as default; {base.id} has none")
    own = {folded(signal.name) for signal in base.signals}
    if taken := [name for name in names if folded(name) in own]:
        raise TrainingError(
            f"{base.id} already has a signal named {some(taken)}. Rename yours: --map {taken[0]}=my_{taken[0]}"
        )
    if len(own) + len(names) > MAX_SIGNALS:
        raise TrainingError(f"{base.id} has room for {MAX_SIGNALS - len(own)} more signals, not {len(names)}")


def _relabelled(base: Model, train: Crops) -> Contents:
    """The base with the new labels in its clusters, and no reading net."""
    kept = base.contents
    cascade = relabel(kept.cascade, kept.framing.windows(train.pixels, kept.cascade.face_px), train.shares)
    return replace(kept, labels=train.labels, cascade=cascade, reading=None, signals=(), leaf_weight=0.0)


def _with_new_net(base: Model, recipe: Recipe, labelled: Labelled, cache: Cache) -> Outcome:
    assert labelled.held
    steps, findings = ReadingSteps(recipe, cache, labelled.train, labelled.held, None), Findings()
    contents = steps.calibrated(replace(_relabelled(base, labelled.train), reading=steps.net(None)))
    return _scored(with_leaf_weight(contents, labelled.held, findings), base, recipe, labelled, findings)


def _scored(contents: Contents, base: Model, recipe: Recipe, labelled: Labelled, findings: Findings) -> Outcome:
    model, held = finished(contents, recipe, labelled.hashes, {"base": base.id}), labelled.held
    assert held
    scores = SignalScores.of(model, held) if recipe.beside else Scores.of(model, held)
    return Outcome(model, held, scores, labelled.held_out, labelled.left_out, findings)


def _with_new_head(base: Model, recipe: Recipe, labelled: Labelled) -> Outcome:
    """Every face is learnt from. Without a validation set, each is scored by a fit that was not shown its fold."""
    crops, net = labelled.train, base.contents.reading
    assert net
    if len(net.head) - 1 == len(base.labels):
        print(
            f"{base.id} is from an earlier release, and its network gives only its {len(base.labels)} labels: "
            "yours can only be blends of those. `--base default` has features to learn from.",
            file=sys.stderr,
        )
    folds, held_out = deal(crops)
    fit = fit_head(base, crops, folds, as_signals=recipe.beside, tune=held_out.unit is not None, seed=recipe.seed)
    contents = _with_signals(base, crops, fit) if recipe.beside else _with_labels(base, crops, fit)
    if labelled.held:
        return _scored(contents, base, recipe, labelled, Findings())
    scored, said = crops.clear(), fit.held_out[crops.agreed]
    scores = SignalScores.of_each_label(said, scored) if recipe.beside else Scores(said, scored.classes)
    model = finished(contents, recipe, labelled.hashes, {"base": base.id})
    return Outcome(model, scored, scores, held_out, scored.left_out)


def _with_labels(base: Model, crops: Crops, fit: Fit) -> Contents:
    net = base.contents.reading
    assert net
    head = np.hstack([fit.columns, net.head[:, len(base.labels) :]])
    return replace(_relabelled(base, crops), reading=replace(net, head=head), signals=base.signals)


def _with_signals(base: Model, crops: Crops, fit: Fit) -> Contents:
    net = base.contents.reading
    assert net
    place = len(base.labels) + len(base.signals)
    head = np.hstack([net.head[:, :place], fit.columns, net.head[:, place:]])
    new = tuple(Signal(label, flips_in_mirror=None if fit.one_sided else False) for label in crops.labels)
    return replace(base.contents, reading=replace(net, head=head), signals=base.signals + new)
