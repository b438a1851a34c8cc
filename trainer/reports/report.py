"""The report of a run: one HTML page that needs nothing else."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import jinja2
import numpy as np

from fexpr_core import Model
from fexpr_core.palette import css, palette
from fexpr_core.toolkit import Pixels

from ..scores import SignalScores
from ..steps.outcome import Outcome
from .text import describe_model, stage_name
from .tree import draw_tree, png_uri

MOST_MONTAGES = 24
MOST_MISTAKES, MOST_OF_ONE_FILE = 48, 4


class Figure(NamedTuple):
    pixels: Pixels
    label: str
    value: float
    caption: str
    true_label: str = ""


def report(outcome: Outcome) -> str:
    model, scored, scores = outcome.model, outcome.scored, outcome.scores
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    templates.filters |= {
        "png": png_uri,
        "percent": "{:.1%}".format,
        "stage": lambda stage: stage_name(model.contents.cascade, stage),
    }
    of_signals = isinstance(scores, SignalScores)
    # New signals leave the DTC as it was, so the page does not show it.
    clusters = [] if of_signals else model.reader.clusters(scored.pixels)
    colours = palette([signal.name for signal in model.signals] if of_signals else model.labels)
    return templates.get_template("report.html").render(
        **vars(outcome),
        of_signals=of_signals,
        colours={name: css(colour) for name, colour in colours.items()},
        mistakes=list(_worst_mistakes(outcome)),
        description="\n".join(describe_model(model)),
        tree=clusters and draw_tree(model, scored.pixels, clusters),
        montages=list(_montages(model, scored.pixels, clusters)),
    )


def _worst_mistakes(outcome: Outcome) -> Iterator[Figure]:
    crops, shown = outcome.scored, Counter[Path]()
    for mistake in sorted(outcome.scores.mistakes, key=lambda mistake: -mistake.size):
        item, time_s, _ = crops.origins[mistake.face]
        if shown[item.file] < MOST_OF_ONE_FILE and shown.total() < MOST_MISTAKES:
            shown[item.file] += 1
            place = "/".join(item.file.parts[-2:]) + ("" if time_s is None else f" at {time_s:.1f} s")
            true_label = crops.labels[crops.votes[mistake.face].argmax()]
            names = outcome.scores.names if isinstance(outcome.scores, SignalScores) else crops.labels
            yield Figure(crops.pixels[mistake.face], names[mistake.column], mistake.value, place, true_label)


def _montages(model: Model, pixels: Pixels, clusters: list[int]) -> Iterator[Figure]:
    for number, count in Counter(clusters).most_common(MOST_MONTAGES):
        faces, posterior = pixels[np.equal(clusters, number)], model.contents.cascade.posteriors[number]
        label = model.labels[posterior.argmax()]
        yield Figure(np.hstack(list(faces[:16])), label, posterior.max(), f"cluster {number}, {count} faces")
