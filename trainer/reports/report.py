"""The report of a run: one HTML page that needs nothing else."""

from collections.abc import Iterable, Iterator
from html import escape

import numpy as np

from fexpr_core import Model

from ..datasets.crops import Crops
from ..steps.run import Findings
from .scores import Scores
from .text import describe_model, stage_name
from .tree import draw_tree, png_uri

MOST_MONTAGES = 24

STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 1000px; margin: 2em auto; padding: 0 1em; color: #1d2433 }
table { border-collapse: collapse; margin: 1em 0; font-variant-numeric: tabular-nums }
td, th { padding: .25em .8em; text-align: right; border-bottom: 1px solid #dde2ea }
td:first-child, th:first-child { text-align: left }
pre { background: #f4f6fa; padding: 1em; overflow-x: auto }
h2 { margin-top: 1.8em }
"""


def report(model: Model, held: Crops, scores: Scores, findings: Findings) -> str:
    clusters = model.reader.clusters(held.pixels)
    parts = [
        f"<h1>{escape(model.id)}</h1><pre>{escape(chr(10).join(describe_model(model)))}</pre>",
        *_expressions(scores, model.labels, findings),
        *_detector(model, findings),
        f"<h2>The tree</h2><p>Each branch ends in the mean of its faces.</p>{draw_tree(model, held.pixels, clusters)}",
        *_montages(model, held, clusters),
    ]
    return (
        f'<!doctype html><meta charset="utf-8"><title>{escape(model.id)}</title><style>{STYLE}</style>{"".join(parts)}'
    )


def _table(header: Iterable[object], rows: Iterable[Iterable[object]]) -> str:
    def line(cells: Iterable[object], tag: str) -> str:
        texts = (f"{cell:.3f}" if isinstance(cell, float) else escape(str(cell)) for cell in cells)
        return "<tr>" + "".join(f"<{tag}>{text}</{tag}>" for text in texts) + "</tr>"

    return f"<table>{line(header, 'th')}{''.join(line(row, 'td') for row in rows)}</table>"


def _expressions(scores: Scores, labels: tuple[str, ...], findings: Findings) -> Iterator[str]:
    yield f"<h2>Expressions</h2><p>On {len(scores.classes)} held-out faces, which also set the calibration.</p>"
    yield _table(
        ["accuracy", "always the commonest", "top 2", "mean recall", "calibration error"],
        [[scores.accuracy, scores.commonest, scores.top_2, scores.mean_recall, scores.calibration_error]],
    )
    if findings.leaf_prior:
        yield "<p>Accuracy is {:.3f} without the leaf's posterior as a prior, and {:.3f} with it.</p>".format(
            *findings.leaf_prior
        )
    yield "<h3>Confusion matrix and recall by class</h3><p>A row for each true label, a column for each answer.</p>"
    rows = zip(labels, scores.confusion, scores.counts, scores.recalls)
    yield _table(["", *labels, "faces", "recall"], [[label, *row, n, recall] for label, row, n, recall in rows])
    yield "<h3>Calibration</h3><p>Accuracy (up) against confidence (across). On the line, they agree.</p>"
    dots = "".join(
        f'<circle cx="{30 + 240 * sure:.1f}" cy="{250 - 240 * right:.1f}" r="{2 + 10 * share**0.5:.1f}"/>'
        for sure, right, share in scores.reliability
    )
    yield (
        '<svg width="290" height="275" font-size="12" fill="#4670b8">'
        '<path d="M30 10V250H270M30 250 270 10" fill="none" stroke="#8a94a6"/>'
        f'<text x="16" y="266">0</text><text x="266" y="266">1</text><text x="16" y="14">1</text>{dots}</svg>'
    )


def _detector(model: Model, findings: Findings) -> Iterator[str]:
    cascade = model.contents.cascade
    yield "<h2>Survivors by stage</h2>"
    if findings.survival is None or findings.detection is None:
        yield "<p>The detector is the base bundle's, unchanged, so this run did not measure it.</p>"
        return
    yield "<p>In the order of boosting: the held-out faces that keep a window, and the background windows left.</p>"
    rows = [[step.role, step.n_trees, step.faces, f"{step.windows:.2e}"] for step in findings.survival]
    yield _table(["stage", "trees", "faces", "windows"], rows)
    yield "<p>The whole detector finds {:.1%} of the held-out faces, with {:.3f} false boxes in 640x480.</p>".format(
        *findings.detection
    )
    if economy := findings.economy:
        yield (
            f"<p>For each non-face that survives the root, the DTC evaluates {economy.dynamic_trees:.1f} selectable"
            f" trees, and the best static order {economy.best_static_trees:.1f}.</p>"
        )
        orders = [[", ".join(stage_name(cascade, stage) for stage in order), share] for order, share in economy.orders]
        yield _table(["order", "share of windows"], orders)


def _montages(model: Model, held: Crops, clusters: list[int]) -> Iterator[str]:
    yield "<h2>The largest clusters</h2><p>These are your own pictures: mind that before you share this page.</p>"
    numbers, counts = np.unique(clusters, return_counts=True)
    for number in numbers[np.argsort(-counts, kind="stable")[:MOST_MONTAGES]]:
        faces, posterior = held.pixels[np.equal(clusters, number)], model.contents.cascade.posteriors[number]
        caption = f"cluster {number}, {len(faces)} faces: {model.labels[posterior.argmax()]} {posterior.max():.2f}"
        yield f'<p>{escape(caption)}<br><img alt="" src="{png_uri(np.hstack(list(faces[:16])))}"></p>'
