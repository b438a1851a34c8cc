import numpy as np
from numpy.typing import NDArray

_Bytes = NDArray[np.uint8]
_Integers = NDArray[np.int32]
_Records = NDArray[np.void]

WINDOW_CELLS: int
OVERRUN: int
MAX_PREFIX: int
MAX_LEAF: int

def locate(trees: _Records, plane_step: int, row_step: int, step: int, out: _Integers) -> None: ...
def total(planes: _Bytes, trees: _Records, offsets: _Integers, out: NDArray[np.int16]) -> None: ...

class Wanted:
    def __init__(self, cells: _Bytes, cell_px: float, known: NDArray[np.float32]) -> None: ...
    def enter_level(self, pitch: int, origin: float, step_x: float, step_y: float, size: float) -> None: ...

class Runner:
    def __init__(
        self,
        trees: _Records,
        stages: _Records,
        n_root: int,
        n_selectable: int,
        actions: _Integers,
        cuts: _Integers,
        children: _Integers,
    ) -> None: ...
    def root(
        self,
        planes: _Bytes,
        offsets: _Integers,
        pitch: int,
        n_rows: int,
        n_columns: int,
        out: _Records,
        wanted: Wanted | None = None,
    ) -> int: ...
    def finish(self, planes: _Bytes, offsets: _Integers, hits: _Records) -> int: ...
    def route(self, planes: _Bytes, offsets: _Integers, window: int) -> int: ...
