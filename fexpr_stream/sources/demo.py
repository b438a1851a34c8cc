"""A source that needs no camera: two public-domain portraits that drift, tilt and zoom."""

import functools
import math
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from .frames import ArrayPicture, Size, SourceFrame, opencv

FPS = 30
SIZE = (640, 480)
_FILES = ("eileen_collins.jpg", "grace_hopper.jpg")


@functools.cache
def portraits() -> list[np.ndarray]:
    """The portraits, as BGR arrays with one face each. portraits/CREDITS.md says whose they are."""
    cv2 = opencv()
    folder = Path(__file__).parent / "portraits"
    return [cv2.imdecode(np.fromfile(folder / name, np.uint8), cv2.IMREAD_COLOR) for name in _FILES]


def demo_frame(time_s: float, size: Size = SIZE) -> np.ndarray:
    """The demo at one moment, in BGR: the portraits side by side."""
    cv2 = opencv()
    width, height = size
    panels = []
    for index, (portrait, panel_width) in enumerate(zip(portraits(), (width // 2, width - width // 2))):
        sway, bob, tilt, zoom = (math.sin(math.tau * time_s / period_s + 2.1 * index) for period_s in (6, 4, 12, 8))
        rows, columns = portrait.shape[:2]
        scale = min(height / rows, 1.25 * panel_width / columns) * (1.16 + 0.06 * zoom)
        matrix = cv2.getRotationMatrix2D((columns / 2, rows / 2), 4 * tilt, scale)
        matrix[:, 2] += (panel_width - columns) / 2 + 25 * scale * sway, (height - rows) / 2 + 8 * scale * (1 + bob)
        panels.append(cv2.warpAffine(portrait, matrix, (panel_width, height), borderMode=cv2.BORDER_REPLICATE))
    return np.hstack(panels)


def demo_frames() -> Iterator[SourceFrame]:
    portraits()
    start_s, last = time.monotonic(), -1
    while True:
        index = max(last + 1, int((time.monotonic() - start_s) * FPS))
        picture = ArrayPicture(demo_frame(index / FPS))
        time.sleep(max(0.0, start_s + index / FPS - time.monotonic()))
        yield SourceFrame(picture, index / FPS, n_missed=index - last - 1)
        last = index
