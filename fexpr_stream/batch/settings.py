"""What, besides the input and the model, decides a file's results."""

import math

import msgspec

from fexpr_core.limits import DEFAULT_SMOOTHING_S

from .regions import Region


class AnalysisSettings(msgspec.Struct, frozen=True):
    fps: float | None = None
    min_face_px: int | None = None
    smoothing_s: float = DEFAULT_SMOOTHING_S
    regions: tuple[Region, ...] = ()

    def __post_init__(self) -> None:
        if self.fps is not None and not 0 < self.fps < math.inf:
            raise ValueError(f"fps must be a number above 0, not {self.fps}")
        if not 0 <= self.smoothing_s < math.inf:
            raise ValueError(f"smoothing must be 0 seconds or more, not {self.smoothing_s}")
