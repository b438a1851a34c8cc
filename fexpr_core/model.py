"""A bundle, checked and ready to run."""

import hashlib
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .bundle import Contents, unpack
from .errors import BundleError, require
from .face import Signal
from .limits import MAX_BUNDLE_BYTES
from .nets.face_net import FaceNet
from .nets.reader import Reader

SHIPPED = Path(__file__).with_name("bundles")


@dataclass(frozen=True, eq=False)
class Model:
    """Immutable, so any number of analyzers and threads may share one."""

    id: str
    """The bundle's name and content hash, such as default@3f9c1a2e."""
    labels: tuple[str, ...]
    signals: tuple[Signal, ...]
    data: bytes = field(repr=False)
    """The bundle's file."""
    contents: Contents = field(repr=False)
    face_net: FaceNet | None = field(repr=False)
    reader: Reader = field(repr=False)

    @staticmethod
    def locate(name_or_path: str | os.PathLike[str]) -> Path:
        """The file of a shipped bundle, given its name; anything else is a path."""
        path = Path(name_or_path)
        return _shipped().get(name_or_path, path) if isinstance(name_or_path, str) else path

    @classmethod
    def load(cls, name_or_path: str | os.PathLike[str]) -> "Model":
        try:
            with cls.locate(name_or_path).open("rb") as file:
                return cls.from_bytes(file.read(MAX_BUNDLE_BYTES + 1))
        except OSError as error:
            cause = f"{error.strerror}. Give a bundle's path, or one of: {', '.join(_shipped())}"
        except BundleError as error:
            cause = str(error)
        raise BundleError(f"cannot load the model {os.fspath(name_or_path)}: {cause}")

    @classmethod
    def from_bytes(cls, data: bytes) -> "Model":
        require(len(data) <= MAX_BUNDLE_BYTES, f"it is larger than the limit of {MAX_BUNDLE_BYTES >> 20} MB")
        contents = unpack(data)
        face_net = None
        if contents.face_net and contents.screen is not None and contents.refine is not None:
            face_net = FaceNet(contents.face_net, contents.screen, contents.refine)
        return cls(
            id=f"{contents.name}@{hashlib.sha256(data).hexdigest()[:8]}",
            labels=contents.labels,
            signals=contents.signals,
            data=data,
            contents=contents,
            face_net=face_net,
            reader=Reader(
                contents.cascade,
                contents.framing,
                contents.reading,
                contents.signals,
                contents.leaf_weight,
                contents.n_reads,
            ),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Model.from_bytes, (self.data,)


def _shipped() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SHIPPED.glob("*.fexpr"))}
