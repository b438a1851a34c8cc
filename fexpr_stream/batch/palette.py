"""A colour for each label, the same in videos, reports and the live preview."""

import colorsys
from collections.abc import Sequence

Colour = tuple[int, int, int]
"""Red, green and blue."""

UNRELIABLE: Colour = (190, 190, 190)
_KNOWN: dict[str, Colour] = {
    "neutral": (157, 180, 211),
    "happy": (255, 201, 77),
    "surprise": (79, 216, 208),
    "sad": (108, 149, 255),
    "angry": (255, 111, 97),
    "disgust": (143, 211, 92),
    "fear": (187, 140, 255),
    "contempt": (244, 143, 196),
}
_GOLDEN_TURN = 0.382  # keeps each new hue far from those before it


def palette(labels: Sequence[str]) -> dict[str, Colour]:
    return {label: _KNOWN.get(label) or _hue(place * _GOLDEN_TURN % 1) for place, label in enumerate(labels)}


def _hue(turn: float) -> Colour:
    red, green, blue = colorsys.hls_to_rgb(turn, 0.68, 0.75)
    return round(255 * red), round(255 * green), round(255 * blue)
