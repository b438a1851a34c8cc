"""The Cython kernels, in the fastest build that this CPU runs. FEXPR_KERNELS=baseline chooses the plain one."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

import cv2

_CV_CPU_AVX2 = 11  # OpenCV's Python binding has no name for it

_HAS_AVX2 = cv2.checkHardwareSupport(_CV_CPU_AVX2)
BUILD = "avx2" if _HAS_AVX2 and os.environ.get("FEXPR_KERNELS") != "baseline" else "baseline"

if TYPE_CHECKING:
    from . import cascade, octaves, patches, planes, spots
else:
    cascade, octaves, patches, planes, spots = (
        import_module(f".{BUILD}.{name}", __name__) for name in ("cascade", "octaves", "patches", "planes", "spots")
    )

__all__ = ["BUILD", "cascade", "octaves", "patches", "planes", "spots"]
