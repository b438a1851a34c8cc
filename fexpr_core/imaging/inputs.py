"""Checks what a caller passes as a picture or as boxes."""

import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from ..errors import PictureError
from ..face import Box
from ..limits import MAX_FACES, MAX_SIDE_PX
from .patches import Pixels
from .size import check_size

if TYPE_CHECKING:
    from PIL.Image import Image

AnyPicture: TypeAlias = "Pixels | Image"
Boxes = Iterable[Sequence[float]]


def as_pixels(picture: AnyPicture) -> Pixels:
    """A uint8 array of one, three or four channels. A Pillow image comes back grey."""
    if not isinstance(picture, np.ndarray):
        return _from_pillow(picture)
    if picture.dtype != np.uint8:
        raise PictureError(f"a picture must be uint8, not {picture.dtype}: scale it to 0-255 and use .astype('uint8')")
    if picture.shape[2:] not in ((), (1,), (3,), (4,)) or picture.ndim < 2:
        raise PictureError(
            f"a picture's shape must be (height, width) or (height, width, 1, 3 or 4), not {picture.shape}"
        )
    if not picture.size:
        raise PictureError(f"the picture is empty: {picture.shape[1]}x{picture.shape[0]}")
    check_size(picture.shape[1], picture.shape[0])
    return picture


def as_boxes(boxes: Boxes, width: int, height: int) -> list[Box]:
    """width and height are the picture's."""
    try:
        table = np.array(list(boxes), float)
        table = table.reshape(len(table), 4)
    except (TypeError, ValueError):
        raise PictureError("boxes must be a list of (x, y, width, height)") from None
    if len(table) > MAX_FACES:
        raise PictureError(f"there are {len(table)} boxes; the limit is {MAX_FACES}")
    for x, y, across, down in table.tolist():
        sized = 1 <= across <= 2 * MAX_SIDE_PX and 1 <= down <= 2 * MAX_SIDE_PX
        if not (sized and -across < x < width and -down < y < height):
            raise PictureError(f"the box {x, y, across, down} covers no part of the {width}x{height} picture")
    return list(map(Box._make, table.tolist()))


def _from_pillow(picture: "Image") -> Pixels:
    pillow = sys.modules.get("PIL.Image")  # a caller who has such an image has loaded it
    if not (pillow and isinstance(picture, pillow.Image)):
        hint = " (cv2.imread gives None for a file that it cannot read)" if picture is None else ""
        raise PictureError(f"a picture must be a NumPy array or a Pillow image, not {type(picture).__name__}{hint}")
    from .stills import pixels_of  # which loads the picture formats

    return as_pixels(pixels_of(picture))
