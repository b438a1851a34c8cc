"""The detail of a face's crop, which shows whether it is the face of the frame before."""

import numpy as np
from numpy.typing import NDArray

from .. import kernels
from ..imaging.patches import Pixels
from ..nets.framing import CROP_PX, fit_crop

# A change is one less the correlation of two details.
SLIGHT_CHANGE = 0.02  # not worth measuring more closely
ALLOWED_CHANGE = 0.11  # from one frame to the next at 30 a second, however quiet the face has been

_SHAPE = (CROP_PX - 2 * kernels.appearance.BORDER_PX,) * 2

Detail = NDArray[np.int16]


def detail_of(crop: Pixels) -> Detail:
    detail = np.empty(_SHAPE, np.int16)
    kernels.appearance.detail(crop if len(crop) == CROP_PX else fit_crop(crop, CROP_PX), detail)
    return detail


def change_between(before: Detail, after: Detail) -> float:
    return 1 - kernels.appearance.likeness(before, after, 1 - SLIGHT_CHANGE)
