"""Pixels in, faces out."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import BundleError, PictureError, TimeUnitWarning
from .face import Box, Face, Pose, Signal
from .hints import Hints

if TYPE_CHECKING:
    from .analyzer import Analyzer
    from .model import Model

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, when ONNX Runtime loads

__all__ = [
    "Analyzer",
    "Box",
    "BundleError",
    "Face",
    "Hints",
    "Model",
    "PictureError",
    "Pose",
    "Signal",
    "TimeUnitWarning",
]


def __getattr__(name: str) -> Any:
    """Load OpenCV and ONNX Runtime only for programs that analyse; subscribers need just the types."""
    if name in ("Analyzer", "Model"):
        return getattr(import_module(f".{name.lower()}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
