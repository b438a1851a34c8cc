"""Bundles with outputs that no release has."""

from dataclasses import replace

import numpy as np

from fexpr_core import Model, Signal
from fexpr_core.bundle import pack


def with_signal(name="made_up", value=0.75, low=0.0, high=1.0, model="default"):
    """A Model with one more signal, which has this value for every face. Its `.data` is the bundle's file."""
    contents = (model if isinstance(model, Model) else Model.load(model)).contents
    column = np.zeros(len(contents.reading.head))
    column[-1] = np.log((value - low) / (high - value))
    head = np.insert(contents.reading.head, len(contents.labels) + len(contents.signals), column, axis=1)
    signals = (*contents.signals, Signal(name, low, high))
    return Model.from_bytes(pack(replace(contents, signals=signals, reading=replace(contents.reading, head=head))))
