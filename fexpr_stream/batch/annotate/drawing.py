"""Boxes and labels on a picture."""

from functools import lru_cache

import cv2
import numpy as np

from fexpr_core.palette import UNRELIABLE, Colour
from fexpr_stream.media.orientation import Pixels
from fexpr_stream.protocol.records import FaceRecord, Record

from .lettering import lettering

_INK = (24, 20, 16)
_SMALLEST_TEXT_PX = 9


def draw(bgr: Pixels, record: Record, colours: dict[str, Colour], white: float = 1.0) -> None:
    """Draw a record on its frame, which may have been scaled. `white` is the level of white paper in it."""
    scale, side = bgr.shape[1] / record["width"], min(bgr.shape[:2])
    for face in record["faces"]:
        x, y, width, height = (round(length * scale) for length in face["box"])
        red, green, blue = colours.get(face["steady_expression"], UNRELIABLE) if face["reliable"] else UNRELIABLE
        colour = (round(white * blue), round(white * green), round(white * red))
        # Labels shrink with the face, so that a crowd stays readable, but never below what the picture can show.
        unit = max(min(side / 480, width / 90), side / 900, 0.75)
        cv2.rectangle(bgr, (x, y), (x + width, y + height), colour, max(2, round(1.6 * unit)))
        tag = _tag(caption(face), round(15 * unit), colour, bgr.shape[1])[: bgr.shape[0]]
        left, top = max(0, min(x, bgr.shape[1] - tag.shape[1])), max(0, y - tag.shape[0])
        bgr[top : top + tag.shape[0], left : left + tag.shape[1]] = tag


def caption(face: FaceRecord) -> tuple[str, ...]:
    """A label is shown only while it is a reading; otherwise, why there is none."""
    reading = face["steady_expression"] if face["reliable"] else f"({face['unreliable_reason'] or 'unreliable'})"
    words = (f"#{face['track']}", face.get("region"), reading, face["still"] and "(still)")
    return tuple(word for word in words if word)


@lru_cache(maxsize=256)
def _tag(words: tuple[str, ...], size_px: int, colour: Colour, max_width: int) -> Pixels:
    """Dark words on a colour. Those that are too wide for the picture are made smaller."""
    ink = lettering(words, size_px)
    if ink.shape[1] > max_width:
        height = max(_SMALLEST_TEXT_PX, ink.shape[0] * max_width // ink.shape[1])
        ink = cv2.resize(ink, (max_width, height), interpolation=cv2.INTER_AREA)
    return (colour + ink[..., None] / 255 * np.subtract(_INK, colour)).astype(np.uint8)
