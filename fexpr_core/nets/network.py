"""One small network on ONNX Runtime: standardised patches in, a row of numbers for each out."""

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from .. import kernels
from ..errors import BundleError, require
from ..imaging.patches import Pixels, standardise

MAX_SIDE_PX = kernels.patches.MAX_SIDE_PX
MAX_OUTPUT = 1000
BATCH = 32  # larger batches leave the cache, and their memory is never given back


class Network:
    def __init__(self, name: str, onnx: bytes, n_outputs: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(onnx, options, ["CPUExecutionProvider"], enable_fallback=0)
            (self._input, shape), *_ = [(entry.name, entry.shape) for entry in self._session.get_inputs()]
            self._outputs = [self._session.get_outputs()[0].name]
            self.side: int = 2 * int(shape[1])
            require(8 <= self.side <= MAX_SIDE_PX, f"its patches are not 8 to {MAX_SIDE_PX} px wide")
            trial = self._run(np.random.default_rng(0).integers(0, 256, (2, self.side, self.side), np.uint8))
        except Exception as error:  # ONNX Runtime's errors share no narrower class
            raise BundleError(f"{name} does not run: {' '.join(str(error).split())[:200]}") from None
        require(
            trial.shape == (2, n_outputs) and trial.dtype == np.float32, f"{name} does not give {n_outputs} numbers"
        )
        require(np.isfinite(trial).all(), f"{name} gives numbers that are not finite")

    def __call__(self, patches: Pixels) -> NDArray[np.float32]:
        if len(patches) > BATCH:
            return np.concatenate([self(patches[start : start + BATCH]) for start in range(0, len(patches), BATCH)])
        outputs = self._run(patches)
        kernels.patches.bound(outputs, MAX_OUTPUT)  # the trial cannot show that no patch overflows
        return outputs

    def _run(self, patches: Pixels) -> NDArray[np.float32]:
        return self._session.run(self._outputs, {self._input: standardise(patches)})[0]
