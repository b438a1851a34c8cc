"""A face as named numbers: the columns of a table, the curves of a page, the values of OSC and MQTT."""

from collections.abc import Iterable

from fexpr_core.face import LANDMARKS, Box, Pose

from .records import FaceRecord

PROBABILITY, SIGNAL = "p_", "s_"
"""Before a label and before a signal's name."""

_BOX = tuple(f"box_{name}" for name in Box._fields)
_POINTS = tuple((f"{point}_x", f"{point}_y") for point in LANDMARKS)


def number_names(labels: Iterable[str], signals: Iterable[str]) -> list[str]:
    """Every key that `flatten` can give for a bundle with these labels and signals, in order."""
    return [
        *(PROBABILITY + label for label in labels),
        *(SIGNAL + name for name in signals),
        *_BOX,
        "score",
        *Pose._fields,
        *(name for names in _POINTS for name in names),
    ]


def readings(face: FaceRecord) -> dict[str, float]:
    """The numbers that the bundle declares: `p_LABEL` and `s_NAME`."""
    numbers = {PROBABILITY + label: value for label, value in face["probabilities"].items()}
    for name, value in face["signals"].items():
        numbers[SIGNAL + name] = value
    return numbers


def flatten(face: FaceRecord) -> dict[str, float]:
    """The readings, then the geometry. A pose or landmarks that the face lacks are left out."""
    numbers = readings(face)
    numbers.update(zip(_BOX, face["box"]))
    numbers["score"] = face["score"]
    numbers.update(zip(Pose._fields, face["pose"] or ()))
    for (x_name, y_name), (x, y) in zip(_POINTS, face["landmarks"] or ()):
        numbers[x_name], numbers[y_name] = x, y
    return numbers
