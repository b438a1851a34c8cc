import numpy as np
from numpy.typing import NDArray

def halve(octaves: list[NDArray[np.uint8]], left: int, top: int, right: int, bottom: int) -> None: ...
