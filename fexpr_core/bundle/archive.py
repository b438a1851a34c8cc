"""The bundle's file: one zip of JSON, arrays and ONNX, with no pickle."""

import io
import json
import zipfile
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..cascade.tables import STAGE, TREE, Cascade
from ..errors import BundleError, require
from ..face import Signal
from ..limits import MAX_BUNDLE_BYTES
from ..nets.face_net import REFINE_OUTPUTS, SCREEN_OUTPUTS, FaceNetSettings
from ..nets.framing import Framing
from ..nets.reading_net import ReadingNet, ReadingThresholds
from .contents import Contents, Provenance
from .migration import from_format_1

FORMAT = 2

_CASCADE_ARRAYS: dict[str, Any] = {
    "trees": TREE,
    "stages": STAGE,
    "actions": "<i4",
    "cuts": "<i4",
    "children": "<i4",
    "posteriors": "<f4",
}
_CASCADE_NUMBERS = ("face_px", "level_step", "n_root", "n_selectable", "busiest_share")
_FACE_NETS = {"screen": SCREEN_OUTPUTS, "refine": REFINE_OUTPUTS}


def pack(contents: Contents) -> bytes:
    """The same contents always give the same bytes, and so the same hash."""
    arrays = {name: getattr(contents.cascade, name) for name in _CASCADE_ARRAYS}
    graphs = {name: onnx for name in _FACE_NETS if (onnx := getattr(contents, name))}
    networks: dict[str, Any] = {name: {"outputs": _FACE_NETS[name]} for name in graphs}
    if reading := contents.reading:
        graphs["reading"], arrays["head"] = reading.onnx, reading.head
        thresholds = reading.thresholds and asdict(reading.thresholds)
        networks["reading"] = {"measures": reading.measures, "thresholds": thresholds}
    manifest = {
        "format": FORMAT,
        "name": contents.name,
        "labels": contents.labels,
        "signals": [asdict(signal) for signal in contents.signals],
        "networks": networks,
        "cascade": {name: getattr(contents.cascade, name) for name in _CASCADE_NUMBERS},
        "shapes": {name: array.shape for name, array in arrays.items()},
        "framing": asdict(contents.framing),
        "min_strength": contents.min_strength,
        "leaf_weight": contents.leaf_weight,
        "n_reads": contents.n_reads,
        "face_net": contents.face_net and asdict(contents.face_net),
        "provenance": contents.provenance and asdict(contents.provenance),
    }
    members = {"manifest.json": json.dumps(manifest, indent=1).encode()}
    members |= {f"{name}.bin": _without_padding(array) for name, array in arrays.items()}
    members |= {f"{name}.onnx": onnx for name, onnx in graphs.items()}
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in members.items():
            entry = zipfile.ZipInfo(name)
            entry.create_system = 3  # or else Windows would write other bytes
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def unpack(data: bytes) -> Contents:
    try:
        members = _members(data)
        manifest = json.loads(members["manifest.json"])
        if manifest["format"] == 1:
            from_format_1(manifest, members)
        require(
            manifest["format"] == FORMAT, f"its format is {manifest['format']!r}, and this release reads 1 to {FORMAT}"
        )
        return _contents(manifest, members)
    except BundleError:
        raise
    except zipfile.BadZipFile as error:
        raise BundleError(f"it is not a bundle, or is damaged or half written ({error})") from None
    except Exception as error:  # zipfile, zlib, json and NumPy each have their own ways to meet a damaged part
        raise BundleError(f"it is damaged ({type(error).__name__}: {error})") from None


def _members(data: bytes) -> dict[str, bytes]:
    members = {}
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        size = sum(entry.file_size for entry in archive.infolist())
        require(size <= MAX_BUNDLE_BYTES, f"it unpacks to more than the limit of {MAX_BUNDLE_BYTES >> 20} MB")
        for entry in archive.infolist():
            with archive.open(entry) as file:
                members[entry.filename] = file.read(entry.file_size)  # bounded, even if the stream says otherwise
    return members


def _contents(manifest: dict[str, Any], members: dict[str, bytes]) -> Contents:
    def array(name: str, dtype: Any) -> Any:
        return np.frombuffer(members[f"{name}.bin"], dtype).reshape(manifest["shapes"][name])

    def optional(kind: type, fields: dict[str, Any] | None) -> Any:
        return None if fields is None else kind(**fields)

    networks, reading = dict(manifest["networks"]), None
    if "reading" in networks:
        declared = networks.pop("reading")
        thresholds = optional(ReadingThresholds, declared["thresholds"])
        reading = ReadingNet(members["reading.onnx"], array("head", "<f4"), tuple(declared["measures"]), thresholds)
    for name, declared in networks.items():
        require(tuple(declared["outputs"]) == _FACE_NETS[name], f"its {name} net's outputs are not the known ones")
    require(isinstance(manifest["labels"], list), "its labels are not a list")
    return Contents(
        name=manifest["name"],
        labels=tuple(manifest["labels"]),
        cascade=Cascade(**manifest["cascade"], **{name: array(name, dtype) for name, dtype in _CASCADE_ARRAYS.items()}),
        framing=Framing(**manifest["framing"]),
        min_strength=manifest["min_strength"],
        leaf_weight=manifest["leaf_weight"],
        n_reads=manifest.get("n_reads", 1),
        face_net=optional(FaceNetSettings, manifest["face_net"]),
        screen=members["screen.onnx"] if "screen" in networks else None,
        refine=members["refine.onnx"] if "refine" in networks else None,
        reading=reading,
        signals=tuple(Signal(**fields) for fields in manifest["signals"]),
        provenance=optional(Provenance, manifest["provenance"]),
    )


def _without_padding(array: NDArray[Any]) -> bytes:
    """The array's bytes, with zeros in the gaps that alignment leaves in a record."""
    clean = np.zeros(array.shape, array.dtype)
    for name in array.dtype.names or (...,):
        clean[name] = array[name]
    return clean.tobytes()
