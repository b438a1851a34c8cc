"""Faces and expressions from live and recorded video. Each name loads its libraries when it is first used."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .batch.analysis import read_records
    from .batch.tables.dataframe import to_dataframe
    from .client.face_events import FaceEvents
    from .client.sender import FrameSender
    from .client.subscription import subscribe

__all__ = ["FaceEvents", "FrameSender", "read_records", "subscribe", "to_dataframe"]

_MODULES = {
    "FaceEvents": ".client.face_events",
    "FrameSender": ".client.sender",
    "read_records": ".batch.analysis",
    "subscribe": ".client.subscription",
    "to_dataframe": ".batch.tables.dataframe",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULES[name], __name__), name)
