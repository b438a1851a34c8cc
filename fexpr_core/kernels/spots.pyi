import numpy as np
from numpy.typing import NDArray

_Spots = NDArray[np.float32]
_Order = NDArray[np.intp]

def place(
    hits: NDArray[np.void],
    pitch: int,
    origin: float,
    step_x: float,
    step_y: float,
    size: float,
    floor: float,
    out: _Spots,
) -> None: ...
def merge(
    spots: _Spots, by_score: _Order, by_y: _Order, overlap: float, taken: NDArray[np.uint8], out: _Spots
) -> int: ...
def find_apart(spots: NDArray[np.float32], faces: NDArray[np.float32], out: NDArray[np.bool_]) -> None: ...
def move_passed(spots: _Spots, answers: NDArray[np.float32], lowest_logit: float) -> int: ...
