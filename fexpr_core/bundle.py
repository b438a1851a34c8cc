"""The bundle file: one zip of JSON, arrays and ONNX, with no pickle."""

import io
import json
import zipfile
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .cascade import STAGE, TREE, Cascade
from .errors import BundleError, require
from .expressions import Framing
from .face_net import FaceNetSettings
from .limits import MAX_BUNDLE_BYTES

FORMAT = 1
MAX_LABELS = 256

_ARRAYS: dict[str, Any] = {
    "trees": TREE,
    "stages": STAGE,
    "actions": "<i4",
    "cuts": "<i4",
    "children": "<i4",
    "posteriors": "<f4",
}
_NUMBERS = ("face_px", "level_step", "n_root", "n_selectable", "busiest_share")
_NETS = ("screen", "refine", "expression")


@dataclass(frozen=True, eq=False)
class Contents:
    name: str
    labels: tuple[str, ...]
    cascade: Cascade
    framing: Framing
    min_strength: float = 1.0
    """The summed margin that a group of windows needs. Without a face net, this is a score of one half."""
    leaf_weight: float = 0.0
    """With an expression net: how much the leaf's evidence adds to its logits."""
    face_net: FaceNetSettings | None = None
    screen: bytes | None = None
    refine: bytes | None = None
    expression: bytes | None = None

    def __post_init__(self) -> None:
        texts = (self.name, *self.labels)
        require(
            all(isinstance(text, str) and 0 < len(text) <= 100 and text.isprintable() for text in texts),
            "its name and labels must be printable text of 1 to 100 characters",
        )
        require(2 <= len(set(self.labels)) == len(self.labels) <= MAX_LABELS, f"it needs 2 to {MAX_LABELS} labels")
        require(self.cascade.posteriors.shape[1] == len(self.labels), "the posteriors do not match the labels")
        require(0 < self.min_strength < 1e9 and 0 <= self.leaf_weight <= 10, "a weight is out of range")
        require(len({part is None for part in (self.face_net, self.screen, self.refine)}) == 1, "half a face net")


def pack(contents: Contents) -> bytes:
    """The same contents always give the same bytes, and so the same hash."""
    cascade = contents.cascade
    manifest = {
        "format": FORMAT,
        "name": contents.name,
        "labels": contents.labels,
        "cascade": {name: getattr(cascade, name) for name in _NUMBERS},
        "shapes": {name: getattr(cascade, name).shape for name in _ARRAYS},
        "framing": asdict(contents.framing),
        "min_strength": contents.min_strength,
        "leaf_weight": contents.leaf_weight,
        "face_net": contents.face_net and asdict(contents.face_net),
        "nets": [name for name in _NETS if getattr(contents, name)],
    }
    members = {"manifest.json": json.dumps(manifest, indent=1).encode()}
    members |= {f"{name}.bin": _without_padding(getattr(cascade, name)) for name in _ARRAYS}
    members |= {f"{name}.onnx": onnx for name in _NETS if (onnx := getattr(contents, name))}
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def unpack(data: bytes) -> Contents:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            size = sum(member.file_size for member in archive.infolist())
            require(size <= MAX_BUNDLE_BYTES, f"it unpacks to more than the limit of {MAX_BUNDLE_BYTES >> 20} MB")
            return _read(archive)
    except BundleError:
        raise
    except zipfile.BadZipFile as error:
        raise BundleError(f"it is not a bundle, or is damaged or half written ({error})") from None
    except Exception as error:  # zipfile, zlib, json and NumPy each have their own ways to meet a damaged part
        raise BundleError(f"it is damaged ({type(error).__name__}: {error})") from None


def _read(archive: zipfile.ZipFile) -> Contents:
    def member(name: str) -> bytes:
        with archive.open(name) as file:
            return file.read(archive.getinfo(name).file_size)  # bounded, even if the stream says otherwise

    manifest = json.loads(member("manifest.json"))
    require(manifest["format"] == FORMAT, f"its format is {manifest['format']!r}, and this release reads {FORMAT}")
    require(isinstance(manifest["labels"], list) and set(manifest["nets"]) <= set(_NETS), "its manifest is damaged")
    arrays: dict[str, Any] = {
        name: np.frombuffer(member(f"{name}.bin"), dtype).reshape(manifest["shapes"][name])
        for name, dtype in _ARRAYS.items()
    }
    return Contents(
        name=manifest["name"],
        labels=tuple(manifest["labels"]),
        cascade=Cascade(**manifest["cascade"], **arrays),
        framing=Framing(**manifest["framing"]),
        min_strength=manifest["min_strength"],
        leaf_weight=manifest["leaf_weight"],
        face_net=None if manifest["face_net"] is None else FaceNetSettings(**manifest["face_net"]),
        **{name: member(f"{name}.onnx") for name in manifest["nets"]},
    )


def _without_padding(array: NDArray[Any]) -> bytes:
    """The array's bytes, with zeros in the gaps that alignment leaves in a record."""
    clean = np.zeros(array.shape, array.dtype)
    for name in array.dtype.names or (...,):
        clean[name] = array[name]
    return clean.tobytes()
