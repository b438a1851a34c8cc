import numpy as np
from numpy.typing import NDArray

def rate(
    positives: NDArray[np.uint8],
    negatives: NDArray[np.uint8],
    pairs: NDArray[np.uint16],
    positive_weight: float,
    negative_weight: float,
    discrete: bool,
    thresholds: NDArray[np.int32],
    losses: NDArray[np.float64],
) -> None: ...
