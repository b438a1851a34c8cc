"""Scores a finished bundle on labelled pictures and clips."""

from collections.abc import Mapping
from pathlib import Path

from fexpr_core import Model

from ..datasets.crops import Crops, Kind, load_crops
from ..datasets.labels import NO_EXPRESSION, folded, read_every_label
from ..datasets.pictures import some
from ..errors import TrainingError
from ..scores import Scores, SignalScores


def evaluate(model: Model, data: Path, kind: Kind, renames: Mapping[str, str]) -> tuple[Crops, Scores | SignalScores]:
    """Of the bundle's signals if they have as many of the data's names as its labels do, or else of its labels."""
    signals = [signal.name for signal in model.signals]
    known = [*model.labels, *signals]
    votes = read_every_label(data, renames)
    n_labels, n_signals = (sum(votes.column(name) is not None for name in names) for names in (model.labels, signals))
    of_signals = n_signals >= max(n_labels, 1)
    if not of_signals and (unknown := [new for new in renames.values() if folded(new) not in map(folded, known)]):
        raise TrainingError(f"cannot map to {some(unknown)}: {model.id} has {', '.join(known)}")
    wanted = [label for label in votes.labels if label.lower() not in NO_EXPRESSION] if of_signals else model.labels
    crops = load_crops(votes.only(wanted), model.reader.side, kind, model).clear()
    if not of_signals:
        return crops, Scores.of(model, crops)
    if not (scores := SignalScores.of(model, crops)).each:
        raise TrainingError(
            f"there is no face of {some(scores.names)}" + "".join(f"; {each}" for each in crops.left_out)
        )
    return crops, scores
