"""Replacing the bundle under a running service."""

import dataclasses
import threading

from live_service import Service, wait_for

from fexpr_core import Model
from fexpr_core.bundle import pack
from fexpr_stream.live.worker import model_watch


def variant(**changes):
    return pack(dataclasses.replace(Model.load("default").contents, **changes))


def with_index_out_of_range():
    contents = Model.load("default").contents
    children = contents.cascade.children.copy()
    children[...] = 10**6
    object.__setattr__(contents.cascade, "children", children)
    return pack(contents)


def by(name):
    return lambda record: record["model"].startswith(f"{name}@")


def test_a_new_bundle_takes_over_with_no_frame_dropped_and_tracks_kept(tmp_path):
    path = tmp_path / "model.fexpr"
    path.write_bytes(variant(name="first"))
    labels = tuple(label.upper() for label in Model.load("default").labels)
    with Service("--demo", "--fps", 10, "--model", path) as service:
        service.receive(where=by("first"))
        path.write_bytes(variant(name="second"))
        service.receive(where=by("second"))
        (tmp_path / "draft").write_bytes(variant(name="relabelled", labels=labels))
        (tmp_path / "draft").replace(path)
        last = service.receive(where=by("relabelled"))
        assert service.receive("status", lambda status: status["model"] == last["model"])
    records = service.all()
    assert [record["frame"] for record in records] == list(range(len(records)))
    assert len({(record["run"], *sorted(face["track"] for face in record["faces"])) for record in records}) == 1
    assert [face["steady_expression"] in labels for face in last["faces"]] == [True, True]


def test_a_bad_bundle_is_refused_once_and_the_last_good_one_runs_on(tmp_path):
    path = tmp_path / "model.fexpr"
    path.write_bytes(variant(name="first"))
    with Service("--demo", "--fps", 10, "--model", path, "--workers", 2) as service:
        service.receive("status", lambda status: status["workers"] == 2)
        path.write_bytes(variant(name="good"))
        service.receive(where=by("good"))
        path.write_bytes(variant(name="half")[:5000])
        service.says("half written")
        for worker in service.children("worker"):
            worker.kill()
        service.says("worker1 died")
        service.says("worker2 died")
        assert by("good")(service.fresh())
        assert service.stderr().count("refused the new model") == 1

        path.write_bytes(with_index_out_of_range())
        service.receive(where=lambda _: service.stderr().count("refused the new model") == 2)
        assert by("good")(service.fresh())
        path.write_bytes(variant(name="mended"))
        service.receive(where=by("mended"))
        assert service.stderr().count("refused the new model") == 2


def test_a_bad_bundle_at_the_start_is_one_line(tmp_path):
    (tmp_path / "model.fexpr").write_bytes(b"not a bundle")
    with Service("--demo", "--model", tmp_path / "model.fexpr", "--workers", 2) as service:
        assert service.wait() != 0
        [line] = service.stderr().splitlines()
    assert "model.fexpr" in line


def test_a_read_that_never_returns_is_named_and_ends_no_reloading(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(model_watch, "_SLOW_READ_S", 0)
    path = tmp_path / "model.fexpr"
    path.write_bytes(variant(name="first"))
    watch = model_watch.ModelWatch(str(path), tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(Model, "load", lambda _: threading.Event().wait())
        path.write_bytes(b"on a drive that has stopped answering")
        wait_for(lambda: "does not finish" in caplog.text)
    path.write_bytes(variant(name="second"))
    wait_for(lambda: watch.model.id.startswith("second@"))
