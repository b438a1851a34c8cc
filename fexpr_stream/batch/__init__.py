"""Recorded files in, tables out. docs/batch.md is the manual.

cli/batch ─▶ run/ ─▶ a task for each file ─▶ analysis ─▶ tables/ and annotate/ ─▶ store/
              └────▶ the summaries and the report, from everything in the store
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .analysis import read_records
    from .tables.dataframe import to_dataframe

__all__ = ["read_records", "to_dataframe"]

_MODULES = {"read_records": ".analysis", "to_dataframe": ".tables.dataframe"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)
