"""The parts of the core that the trainer builds on, so that it learns from what the analyzer will see.

This is not for users: it changes with the trainer.
"""

from . import kernels
from .bundle import Contents, pack
from .cascade import MAX_LEAF, MAX_ROOT_TREES, N_CELLS, STAGE, TREE, WINDOW_CELLS, Cascade, Integers, Records, locate
from .detector import Detector
from .expressions import CROP_PX, Framing, centre, fit_crop, route
from .face_net import N_REFINE_OUTPUTS, N_SCREEN_OUTPUTS, FaceNet, FaceNetSettings
from .network import Network
from .patches import ROLL, SCORE, SIZE, Pixels, Spots, X, Y, as_spots, cut, merge, standardise
from .picture import to_octaves
from .planes import FOOTPRINT_CELLS, N_PLANES, PATCH_PX, Planes
from .reliability import pose
from .scanner import GROUP_OVERLAP, Scanner, default_min_face_px
from .schedule import SEARCH_INTERVAL_S
from .sighting import Sighting

__all__ = [
    "CROP_PX",
    "FOOTPRINT_CELLS",
    "GROUP_OVERLAP",
    "MAX_LEAF",
    "MAX_ROOT_TREES",
    "N_CELLS",
    "N_PLANES",
    "N_REFINE_OUTPUTS",
    "N_SCREEN_OUTPUTS",
    "PATCH_PX",
    "ROLL",
    "SCORE",
    "SEARCH_INTERVAL_S",
    "SIZE",
    "STAGE",
    "TREE",
    "WINDOW_CELLS",
    "Cascade",
    "Contents",
    "Detector",
    "FaceNet",
    "FaceNetSettings",
    "Framing",
    "Integers",
    "Network",
    "Pixels",
    "Planes",
    "Records",
    "Scanner",
    "Sighting",
    "Spots",
    "X",
    "Y",
    "as_spots",
    "centre",
    "cut",
    "default_min_face_px",
    "fit_crop",
    "kernels",
    "locate",
    "merge",
    "pack",
    "pose",
    "route",
    "standardise",
    "to_octaves",
]
