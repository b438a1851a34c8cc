"""Draws the DTC as SVG."""

import base64
from html import escape

import cv2
import numpy as np

from fexpr_core import Model
from fexpr_core.toolkit import Pixels

from .text import stage_name

DEEPEST = 4
COLUMN_PX, ROW_PX = 170, 52


def png_uri(grey: Pixels) -> str:
    return "data:image/png;base64," + base64.b64encode(cv2.imencode(".png", grey)[1].tobytes()).decode()


def draw_tree(model: Model, crops: Pixels | None = None, clusters: list[int] | None = None) -> str:
    """The first levels of the tree. Given crops and the cluster of each, every branch ends in its mean face."""
    cascade, shapes, n_rows = model.contents.cascade, list[str](), 0

    def clusters_under(state: int) -> set[int]:
        seen, waiting = set(), [state]
        while waiting:
            if (state := waiting.pop()) not in seen:
                seen.add(state)
                waiting += cascade.children[state].tolist() if state >= 0 else []
        return {~state for state in seen if state < 0}

    def draw_end(state: int, x: float, y: float) -> None:
        under = clusters_under(state)
        here = np.isin(clusters or [], list(under))
        if crops is not None and here.any():
            mean = cv2.normalize(crops[here].mean(0), np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
            shapes.append(f'<image x="{x}" y="{y - 24}" width="48" height="48" href="{png_uri(mean)}"/>')
        words = f"{len(under)} clusters further on"
        if state < 0:
            posterior = cascade.posteriors[~state]
            words = f"cluster {~state}: {model.labels[posterior.argmax()]} {posterior.max():.2f}"
        words += f" ({here.sum()} faces)" if crops is not None else ""
        shapes.append(f'<text x="{x + (6 if crops is None else 56)}" y="{y + 4}">{escape(words)}</text>')

    def draw(state: int, depth: int) -> float:
        nonlocal n_rows
        x = 10 + depth * COLUMN_PX
        if state < 0 or depth == DEEPEST:
            n_rows += 1
            draw_end(state, x, (n_rows - 0.5) * ROW_PX)
            return (n_rows - 0.5) * ROW_PX
        ends = [draw(int(child), depth + 1) for child in cascade.children[state]]
        y = sum(ends) / 2
        for end, sign in zip(ends, ("&lt;", "≥")):
            shapes.append(f'<path d="M{x + 60} {y}V{end}H{x + COLUMN_PX}" fill="none" stroke="#8a94a6"/>')
            shapes.append(f'<text x="{x + 66}" y="{end - 4}" fill="#556">{sign} {cascade.cuts[state]}</text>')
        name = stage_name(cascade, int(cascade.actions[state]))
        shapes.append(f'<rect x="{x}" y="{y - 11}" width="124" height="22" rx="6" fill="#e3ecfb" stroke="#4670b8"/>')
        shapes.append(f'<text x="{x + 62}" y="{y + 4}" text-anchor="middle">{name}</text>')
        return y

    draw(0, 0)
    size = f'width="{DEEPEST * COLUMN_PX + 300}" height="{n_rows * ROW_PX}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
        f'<rect {size} fill="white"/>{"".join(shapes)}</svg>\n'
    )
