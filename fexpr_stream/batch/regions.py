"""Named rectangles, such as the tiles of a video call."""

import re
from collections.abc import Sequence
from typing import Self

import msgspec

from fexpr_core.face import Box

_LENGTH = r"\s*(\d{1,6}(?:\.\d*)?|\.\d+)(%?)\s*"
_REGION = re.compile(rf"\s*(\S.*?)\s*={_LENGTH},{_LENGTH},{_LENGTH},{_LENGTH}", re.ASCII)


class Region(msgspec.Struct, frozen=True):
    name: str
    box: tuple[float, float, float, float]
    in_percent: tuple[bool, bool, bool, bool]

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read NAME=X,Y,WIDTH,HEIGHT, each length in pixels or with a percent sign. Raises ValueError."""
        match = _REGION.fullmatch(text)
        if not match or not match[1].isprintable():
            raise ValueError(f"{text!r} is not NAME=X,Y,WIDTH,HEIGHT, as in left=0,0,640,720 or left=0,0,50%,100%")
        x, y, width, height = (float(match[group]) for group in (2, 4, 6, 8))
        percent = (bool(match[3]), bool(match[5]), bool(match[7]), bool(match[9]))
        if width <= (0 if percent[2] else 1) or height <= (0 if percent[3] else 1):
            raise ValueError(f"{text!r} is too small to hold a face; for a share of the picture, write 50%, not 0.5")
        return cls(match[1], (x, y, width, height), percent)

    def holds(self, x: float, y: float, width: int, height: int) -> bool:
        """Whether a point of a picture of this size is inside."""
        left, top, across, down = self._in_pixels(width, height)
        return left <= x < left + across and top <= y < top + down

    def is_outside(self, width: int, height: int) -> bool:
        """Whether half of it or more is off a picture of this size, as when it was drawn on a larger one."""
        left, top, across, down = self._in_pixels(width, height)
        return max(min(across, width - left), 0) * max(min(down, height - top), 0) <= across * down / 2

    def _in_pixels(self, width: int, height: int) -> list[float]:
        sides = zip(self.box, self.in_percent, (width, height, width, height))
        return [length * side / 100 if percent else length for length, percent, side in sides]


def region_of(box: Box, width: int, height: int, regions: Sequence[Region]) -> str | None:
    """The name of the first region that holds the centre of a box."""
    x, y = box[0] + box[2] / 2, box[1] + box[3] / 2
    return next((region.name for region in regions if region.holds(x, y, width, height)), None)
