"""A decoded frame, whose pixels are converted only when they are asked for."""

import re
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Self, cast

import av
import numpy as np
from av.video.reformatter import ColorRange, Interpolation, VideoReformatter

from . import _luma
from .errors import MediaError
from .orientation import Orientation, Pixels

Size = tuple[int, int]


@dataclass(slots=True)
class TimedFrame:
    index: int
    """Rises. A gap is a frame that was lost or skipped."""
    time: float
    """Seconds on a player's clock. Never falls."""
    duration: float
    """For how many seconds it is meant to be shown."""


@dataclass(slots=True)
class DecodedFrame(TimedFrame):
    """One frame as a player shows it. It may be kept, and converted later from any thread."""

    width: int
    height: int
    stored: av.VideoFrame
    orientation: Orientation = Orientation()  # noqa: RUF009 - it is a tuple
    in_colour: Callable[[], av.VideoFrame] | None = None
    """For a picture file, of which only the grey has been read."""

    def turned(self, degrees: int) -> Self:
        """The frame turned clockwise by a multiple of 90 degrees, at no cost to its conversion."""
        if not degrees:
            return self
        width, height = (self.height, self.width) if degrees % 180 else (self.width, self.height)
        return replace(self, width=width, height=height, orientation=self.orientation.turned(degrees))

    def grey(self, size: Size | None = None) -> Pixels:
        """Upright grey pixels from 0 to 255, at the display size or at `size` (width, height)."""
        stored = self.stored
        depth = _luma_depth(stored.format.name)
        if depth is None or self._stored_size(size) != (stored.width, stored.height):
            return self._converted("gray", size)
        plane = stored.planes[0]
        if plane.line_size < 0:
            return self._converted("gray", size)
        luma = np.frombuffer(cast(bytes, plane), f"u{1 + (depth > 8)}").reshape(stored.height, -1)
        full_range = stored.color_range == ColorRange.JPEG or stored.format.name.startswith("yuvj")
        grey = np.empty((stored.height, stored.width), np.uint8)
        _luma.stretch(luma[:, : stored.width], grey, depth, full_range)
        return self.orientation.upright(grey)

    def bgr(self, size: Size | None = None) -> Pixels:
        """Upright colour pixels, at the display size or at `size` (width, height)."""
        return self._converted("bgr24", size)

    def _stored_size(self, size: Size | None) -> Size:
        return self.orientation.swap(size or (self.width, self.height))

    def _converted(self, pixel_format: str, size: Size | None) -> Pixels:
        stored = self.in_colour() if self.in_colour and pixel_format != "gray" else self.stored
        width, height = self._stored_size(size)
        interpolation = Interpolation.AREA if width < stored.width else Interpolation.BILINEAR
        try:
            converted = _reformatters.by_format[pixel_format].reformat(
                stored, width, height, pixel_format, interpolation=interpolation, threads=1
            )
        except av.FFmpegError:
            raise MediaError(f"its pixel format, {stored.format.name}, cannot be converted") from None
        pixels = converted.to_ndarray().astype(np.uint8, copy=converted is stored)
        return self.orientation.upright(pixels)


class _Reformatters(threading.local):
    """A reformatter is slow to set up, and not safe to share between threads."""

    def __init__(self) -> None:
        self.by_format = {"gray": VideoReformatter(), "bgr24": VideoReformatter()}


_reformatters = _Reformatters()


@cache
def _luma_depth(pixel_format: str) -> int | None:
    """The bits of a luma sample, for formats whose first plane holds luma alone."""
    match = re.fullmatch(r"nv12|nv21|yuv[ja]?4\d\dp(?:(\d+)le)?", pixel_format)
    return int(match[1] or 8) if match else None
