import numpy as np
from numpy.typing import NDArray

_Bytes = NDArray[np.uint8]

INPUT_ZERO: int
INPUT_SCALE: float

def cut(octaves: list[_Bytes], spots: NDArray[np.float32], zoom: float, out: _Bytes) -> None: ...
def standardise(patches: _Bytes, out: _Bytes) -> None: ...
def sharpness(patch: _Bytes) -> float: ...
