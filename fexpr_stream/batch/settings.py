"""What, besides the input and the model, decides a file's results."""

import hashlib
import math
from functools import cache
from pathlib import Path

import msgspec

from fexpr_core.limits import DEFAULT_SMOOTHING_S

from .regions import Region

_DECIDING_CODE = (
    "fexpr_core/**/*.py",
    "fexpr_stream/media/*.py",
    "fexpr_stream/protocol/flatten.py",
    "fexpr_stream/batch/analysis.py",
    "fexpr_stream/batch/tables/*.py",
    "fexpr_stream/batch/annotate/*.py",
)


class AnalysisSettings(msgspec.Struct, frozen=True):
    fps: float | None = None
    min_face_px: int | None = None
    smoothing_s: float = DEFAULT_SMOOTHING_S
    regions: tuple[Region, ...] = ()
    rotate: int = 0
    sequence_fps: float | None = None
    stream: int | None = None
    """Which of a file's video streams to read, from 1."""

    def __post_init__(self) -> None:
        if self.fps is not None and not 0 < self.fps < math.inf:
            raise ValueError(f"fps must be a number above 0, not {self.fps}")
        if self.sequence_fps is not None and not 0.001 <= self.sequence_fps <= 10_000:
            raise ValueError(f"a sequence has from 0.001 to 10000 frames a second, not {self.sequence_fps}")
        if self.stream is not None and self.stream < 1:
            raise ValueError(f"video streams are counted from 1, not {self.stream}")
        if self.rotate not in (0, 90, 180, 270):
            raise ValueError(f"rotate must be 0, 90, 180 or 270, not {self.rotate!r}")
        if not 0 <= self.smoothing_s < math.inf:
            raise ValueError(f"smoothing must be 0 seconds or more, not {self.smoothing_s}")


@cache
def code_sha256(patterns: tuple[str, ...] = _DECIDING_CODE) -> str:
    """A hash of the code that decides the results, which can change while the version's number does not."""
    root = Path(__file__).parents[2]
    sources = (path for pattern in patterns for path in sorted(root.glob(pattern), key=Path.as_posix))
    return hashlib.sha256("".join(path.read_text("utf-8") for path in sources).encode()).hexdigest()
