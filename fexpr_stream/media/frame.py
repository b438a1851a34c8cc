"""A decoded frame, whose pixels are converted only when they are asked for."""

import re
import threading
from dataclasses import dataclass
from functools import cache
from typing import cast

import av
import numpy as np
from av.video.reformatter import ColorRange, Interpolation, VideoReformatter

from . import _luma
from .errors import MediaError
from .orientation import Orientation, Pixels

Size = tuple[int, int]


@dataclass(slots=True)
class DecodedFrame:
    """One frame as a player shows it. It may be kept, and converted later from any thread."""

    index: int
    """Rises. A gap is a frame that was lost or skipped."""
    time: float
    """Seconds on a player's clock. Never falls."""
    width: int
    height: int
    stored: av.VideoFrame
    orientation: Orientation

    @property
    def duration(self) -> float:
        """For how many seconds the file says to show it."""
        return float(self.stored.duration * (self.stored.time_base or 0))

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
        width, height = self._stored_size(size)
        interpolation = Interpolation.AREA if width < self.stored.width else Interpolation.BILINEAR
        try:
            converted = _reformatters.by_format[pixel_format].reformat(
                self.stored, width, height, pixel_format, interpolation=interpolation, threads=1
            )
        except av.FFmpegError:
            raise MediaError(f"its pixel format, {self.stored.format.name}, cannot be converted") from None
        pixels = converted.to_ndarray().astype(np.uint8, copy=converted is self.stored)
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
