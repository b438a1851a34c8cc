"""Keeps each step's result on disk, under a hash of what it was made from."""

import hashlib
import pickle
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from fexpr_core.files import write_atomically

T = TypeVar("T")


def fingerprint(arrays: Iterable[NDArray[Any]]) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


@dataclass(frozen=True)
class Cache:
    folder: Path
    redo: tuple[str, ...] = ()

    def step(self, name: str, inputs: tuple[object, ...], make: Callable[[Path], T]) -> T:
        """make's result, from an earlier run if it had the same inputs. make is given a path for a checkpoint."""
        path = self.folder / f"{name}-{hashlib.sha256(repr(inputs).encode()).hexdigest()[:12]}.step"
        if path.exists() and name not in self.redo:
            print(f"{name}: kept from an earlier run", file=sys.stderr)
            return pickle.loads(path.read_bytes())
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        result = make(checkpoint := path.with_suffix(".checkpoint"))
        write_atomically(path, pickle.dumps(result))
        checkpoint.unlink(missing_ok=True)
        return result
