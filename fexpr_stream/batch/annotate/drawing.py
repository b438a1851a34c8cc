"""Boxes and labels on a picture."""

from typing import Any

import cv2

from fexpr_core.palette import UNRELIABLE, Colour
from fexpr_stream.media.orientation import Pixels
from fexpr_stream.protocol.records import Record

_FONT = cv2.FONT_HERSHEY_SIMPLEX
_INK = (24, 20, 16)


def draw(bgr: Pixels, record: Record, colours: dict[str, Colour]) -> None:
    """Draw a record on its frame, which may have been scaled."""
    scale = bgr.shape[1] / record["width"]
    faces: Any = record["faces"]
    for face in faces:
        x, y, width, height = (round(length * scale) for length in face["box"])
        label = face["steady_expression"]
        colour = (colours[label] if face["reliable"] else UNRELIABLE)[::-1]
        # Labels shrink with the face, so that a crowd stays readable, but never below what the picture can show.
        unit = max(min(min(bgr.shape[:2]) / 480, width / 90), min(bgr.shape[:2]) / 900, 0.65)
        cv2.rectangle(bgr, (x, y), (x + width, y + height), colour, max(2, round(1.6 * unit)))
        words = (f"#{face['track']}", face.get("region"), label if face["reliable"] else "unreliable")
        _tag(bgr, " ".join(filter(None, words)), (x, y), colour, unit)


def _tag(bgr: Pixels, text: str, corner: tuple[int, int], colour: Colour, unit: float) -> None:
    """A label above a box's corner, moved inside the picture if it must be."""
    size, weight, margin = 0.5 * unit, max(1, round(unit)), round(3 * unit)
    (width, height), descent = cv2.getTextSize(text, _FONT, size, weight)
    width, height = width + 2 * margin, height + descent + margin
    left, top = max(0, min(corner[0], bgr.shape[1] - width)), max(0, corner[1] - height)
    cv2.rectangle(bgr, (left, top), (left + width, top + height), colour, cv2.FILLED)
    cv2.putText(bgr, text, (left + margin, top + height - descent), _FONT, size, _INK, weight, cv2.LINE_AA)
