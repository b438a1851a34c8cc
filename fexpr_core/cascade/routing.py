"""Takes patches down the DTC, to the leaves that say their expressions."""

from ..imaging.patches import Pixels
from .planes import FOOTPRINT_CELLS, Planes
from .tables import Cascade, locate


def route(cascade: Cascade, windows: Pixels) -> list[int]:
    """The cluster that each patch's window reaches, if no stage may reject it."""
    planes = Planes().of_patches(windows)
    offsets = locate(cascade.trees, len(windows) * FOOTPRINT_CELLS**2, FOOTPRINT_CELLS)
    return [cascade.runner.route(planes, offsets, i * FOOTPRINT_CELLS**2) for i in range(len(windows))]
