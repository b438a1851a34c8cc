import numpy as np
from numpy.typing import NDArray

_Bytes = NDArray[np.uint8]

N_PLANES: int
N_TONE_PLANES: int
REACH: int

def compute(grey: _Bytes, margin: int, corners: _Bytes, scratch: _Bytes, out: _Bytes) -> None: ...
