"""A bundle is refused, in one line, before a kernel could be harmed by it."""

import dataclasses
import io
import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest
from made_up import with_signal
from staging import staged

from fexpr_core import Analyzer, BundleError, Model, Signal
from fexpr_core.bundle import Provenance, pack
from fexpr_core.cascade.tables import STAGE, TREE

DEFAULT = Model.load("default")
FORMAT_1 = Path(__file__).with_name("format_1.fexpr")


def members_of(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(members, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", compression) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()


def test_a_bundle_comes_back_as_it_was(tmp_path):
    made = Provenance('name = "é"\n', "1.2", data={"faces": "ab12"}, teachers={"mesh": "cd34"})
    data = pack(dataclasses.replace(with_signal("été", 3, low=-5, high=5).contents, provenance=made))
    model = Model.from_bytes(data)
    assert pack(model.contents) == data and json.loads(members_of(data)["manifest.json"])["format"] == 2
    assert model.contents.provenance == made and model.signals[-1] == Signal("été", -5, 5)
    (tmp_path / "copy").write_bytes(DEFAULT.data)
    assert Model.load(tmp_path / "copy").id == pickle.loads(pickle.dumps(DEFAULT)).id == DEFAULT.id


def test_a_model_cannot_be_changed():
    with pytest.raises(dataclasses.FrozenInstanceError):
        DEFAULT.labels = ()
    with pytest.raises(ValueError, match="read-only"):
        DEFAULT.contents.cascade.trees["cells"] = 60_000


@pytest.mark.parametrize("name", ["default", "dtc"])
def test_shipped_bundles_are_small(name):
    assert len(Model.load(name).data) < 2_000_000


def test_format_1_still_opens_and_gives_what_it_gave():
    expected = json.loads(FORMAT_1.with_suffix(".json").read_text())
    analyzer = Analyzer(FORMAT_1)
    ramp = (np.arange(48 * 48).reshape(48, 48) * 7 % 256).astype(np.uint8)
    assert analyzer.model.id == expected["id"]
    assert analyzer.classify(ramp) == pytest.approx(expected["probabilities"], abs=0.02)
    face = analyzer.image(staged((0, 110, 90, 70), size=(240, 200)))[0]
    assert face.box == pytest.approx(expected["box"], abs=4)


def test_a_missing_file_lists_the_shipped_names():
    with pytest.raises(BundleError, match=r"defualt: No such file.*default, dtc"):
        Model.load("defualt")


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.9999])
def test_half_written(share):
    with pytest.raises(BundleError, match="half written"):
        Model.from_bytes(DEFAULT.data[: int(share * len(DEFAULT.data))])


def test_a_small_file_that_unpacks_to_a_large_one():
    with pytest.raises(BundleError, match="limit of 64 MB"):
        Model.from_bytes(zipped({"manifest.json": bytes(70 * 2**20)}, zipfile.ZIP_DEFLATED))


@pytest.mark.parametrize(
    ("member", "dtype", "field", "value", "cause"),
    [
        ("trees", TREE, "cells", 1152, "outside its window"),
        ("trees", TREE, "leaves", -128, "leaf"),
        ("stages", STAGE, "end_tree", 10**6, "divide the trees"),
        ("stages", STAGE, "first_tree", -1, "divide the trees"),
        ("stages", STAGE, "threshold", -(2**31), "threshold"),
        ("actions", "<i4", ..., 40, "action"),
        ("children", "<i4", ..., 0, "child"),
        ("children", "<i4", ..., -9999, "child"),
        ("posteriors", "<f4", ..., np.nan, "posterior"),
    ],
)
def test_an_index_out_of_range(member, dtype, field, value, cause):
    members = members_of(DEFAULT.data)
    table = np.frombuffer(members[f"{member}.bin"], dtype).copy()
    table[field][0] = value
    with pytest.raises(BundleError, match=cause):
        Model.from_bytes(zipped(members | {f"{member}.bin": table.tobytes()}))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 3}, "format is 3"),
        ({"labels": ["a", "b"]}, "do not match the labels"),
        ({"labels": list("aabcdefg")}, "labels"),
        ({"name": "two\nlines"}, "printable"),
        ({"framing": {"zoom": float("nan"), "drop": 0}}, "framing"),
        ({"networks": {}}, "half a face net"),
        ({"networks": {"screen": {"outputs": ["face"]}}}, "screen net's outputs"),
        ({"signals": [{"name": "one"}]}, "one column for each"),
        ({"signals": [{"name": "twin"}] * 2}, "different signals"),
        ({"signals": [{"name": "odd", "low": 1, "high": float("nan")}]}, "signal odd"),
    ],
)
def test_a_wrong_manifest(change, cause):
    members = members_of(pack(DEFAULT.contents))
    with pytest.raises(BundleError, match=cause):
        Model.from_bytes(zipped(members | {"manifest.json": json.dumps(json.loads(members["manifest.json"]) | change)}))


def test_a_network_that_gives_nan_or_the_wrong_shape():
    contents = Model.load(FORMAT_1).contents
    network = onnx.load_from_string(contents.reading.onnx)
    bias = next(entry for entry in network.graph.initializer if entry.name == "head_bias")
    bias.raw_data = np.full(2, np.nan, np.float32).tobytes()
    cases = {network.SerializeToString(): "not finite", contents.refine: "2 numbers", b"text": "does not run"}
    for data, cause in cases.items():
        with pytest.raises(BundleError, match=cause):
            reading = dataclasses.replace(contents.reading, onnx=data)
            Model.from_bytes(pack(dataclasses.replace(contents, reading=reading)))
    with pytest.raises(BundleError, match="not finite"):
        dataclasses.replace(contents.reading, head=contents.reading.head * np.nan)


def test_a_made_up_signal_reaches_each_face_and_changes_nothing_else():
    picture, model = staged((0, 110, 90, 70), size=(240, 200)), with_signal("tongue out", 30, low=-10, high=90)
    (before,), (after,) = Analyzer().image(picture), Analyzer(model).image(picture)
    assert after == dataclasses.replace(before, signals=before.signals | {"tongue out": 30})


def mutated(members, random):
    name = random.choice(sorted(members))
    if name == "manifest.json":
        node = manifest = json.loads(members[name])
        while True:
            key = random.choice(list(node)) if isinstance(node, dict) else random.integers(len(node))
            if not (isinstance(node[key], dict | list) and node[key]) or random.random() < 0.2:
                break
            node = node[key]
        odd = [None, True, -1, 0, 1, 2, 0.5, 2**40, 10**400, 1e308, float("nan"), "", "x", [], [-1], {}]
        node[key] = odd[random.integers(len(odd))]
        return members | {name: json.dumps(manifest)}
    data = np.frombuffer(members[name], np.uint8).copy()
    reach = min(len(data), 1500) if random.random() < 0.5 else len(data)  # a network's structure is at its start
    data[random.integers(reach, size=2)] = random.choice([0, 1, 127, 255, random.integers(256)], 2)
    return members | {name: data[: len(data) - (random.random() < 0.1)].tobytes()}


@pytest.mark.parametrize("format_", [1, 2])
def test_fuzz(n_fuzz_cases, format_):
    """Whatever is changed, the bundle is refused in one line, or runs and gives numbers."""
    members = members_of(FORMAT_1.read_bytes() if format_ == 1 else with_signal(model=FORMAT_1).data)
    random, n_loaded = np.random.default_rng(0), 0
    picture = staged((0, 60, 50, 50), size=(131, 99))
    for _ in range(n_fuzz_cases):
        data = bytearray(zipped(mutated(members, random)))
        if random.random() < 0.15:
            data[-int(random.integers(1, 700))] = random.integers(256)
        try:
            analyzer = Analyzer(Model.from_bytes(bytes(data)))
        except BundleError as error:
            assert "\n" not in str(error)
            continue
        faces = analyzer.frame(picture, 0) + analyzer.frame(picture, 0.03) + analyzer.image(picture, [(9, 9, 50, 50)])
        json.dumps([dataclasses.asdict(face) for face in faces], allow_nan=False)
        n_loaded += 1
    assert 0 < n_loaded < n_fuzz_cases
