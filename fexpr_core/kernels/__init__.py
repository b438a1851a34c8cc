"""The Cython kernels, in the fastest build that this CPU runs. FEXPR_KERNELS=baseline chooses the plain one."""

import os
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

import cv2

_CV_CPU_AVX2 = 11  # OpenCV's Python binding has no name for it
_NAMES = ("appearance", "cascade", "faces", "geometry", "octaves", "patches", "planes", "spots")

_AVX2_RUNS = cv2.checkHardwareSupport(_CV_CPU_AVX2) and all(find_spec(f".avx2.{name}", __name__) for name in _NAMES)
BUILD = "avx2" if _AVX2_RUNS and os.environ.get("FEXPR_KERNELS") != "baseline" else "baseline"

if TYPE_CHECKING:
    from . import appearance, cascade, faces, geometry, octaves, patches, planes, spots
else:
    appearance, cascade, faces, geometry, octaves, patches, planes, spots = (
        import_module(f".{BUILD}.{name}", __name__) for name in _NAMES
    )

__all__ = ["BUILD", "appearance", "cascade", "faces", "geometry", "octaves", "patches", "planes", "spots"]
