"""A colour for each label and signal, the same in videos, reports and the live preview. Loads no library."""

import colorsys
from collections.abc import Iterable

Colour = tuple[int, int, int]
"""Red, green and blue."""

UNRELIABLE: Colour = (128, 133, 143)
LABEL_COLOURS: dict[str, Colour] = {
    "neutral": (205, 202, 194),
    "happy": (255, 201, 77),
    "surprise": (79, 216, 208),
    "sad": (92, 140, 255),
    "angry": (255, 111, 97),
    "disgust": (143, 211, 92),
    "fear": (197, 140, 255),
    "contempt": (244, 143, 196),
}
_FIRST_TURN = 0.08
_GOLDEN_TURN = 0.382  # keeps each new hue far from those before it


def palette(names: Iterable[str]) -> dict[str, Colour]:
    """The colours of a bundle's labels, or of its signals, given in the bundle's order."""
    return {name: LABEL_COLOURS.get(name) or colour_at(place) for place, name in enumerate(names)}


def colour_at(place: int) -> Colour:
    """The colour of a name that has none of its own, by its place in the list."""
    red, green, blue = colorsys.hls_to_rgb((_FIRST_TURN + place * _GOLDEN_TURN) % 1, 0.62, 0.7)
    return round(255 * red), round(255 * green), round(255 * blue)


def css(colour: Colour) -> str:
    return "#" + bytes(colour).hex()
