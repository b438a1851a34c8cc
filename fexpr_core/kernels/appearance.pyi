import numpy as np
from numpy.typing import NDArray

_Detail = NDArray[np.int16]

BORDER_PX: int

def detail(crop: NDArray[np.uint8], out: _Detail) -> None: ...
def likeness(a: _Detail, b: _Detail, enough: float) -> float: ...
