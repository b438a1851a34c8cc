"""What a second run skips, redoes and refuses."""

import json
import os
import random
import shutil

import pytest
from batch_rig import BLANK, bundle, contents, faces, read_csv, run_file, write_still
from made_up_records import face
from study_rig import Study, store

from fexpr_stream.batch.regions import Region
from fexpr_stream.batch.store.results import clear_deleted_failures, work_folder
from fexpr_stream.errors import UserError


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def done(tmp_path, out):
    """An input whose results are in `out`."""
    path = write_still(tmp_path / "a" / "s.bmp")
    assert run_file(path, out).status == "done"
    return path


def test_a_new_date_or_a_copy_is_no_change(done, out, tmp_path):
    written = (out / "s.bmp.csv").stat().st_mtime_ns
    assert run_file(done, out).status == "skipped"
    os.utime(done, (1e9, 1e9))
    assert run_file(done, out).status == "skipped"
    shutil.copytree(done.parent, tmp_path / "copy")
    assert run_file(tmp_path / "copy/s.bmp", out).status == "skipped"
    assert (out / "s.bmp.csv").stat().st_mtime_ns == written


def test_new_content_is_redone_even_with_the_old_size_and_date(done, out):
    before = done.stat()
    write_still(done, BLANK)
    os.utime(done, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert done.stat().st_size == before.st_size
    assert run_file(done, out).status == "done"
    assert [row["n_faces"] for row in read_csv(out / "s.bmp.csv")] == ["0"]


@pytest.mark.parametrize(
    "change",
    [
        {"fps": 2},
        {"min_face_px": 60},
        {"smoothing_s": 1},
        {"regions": (Region.parse("a=0,0,9,9"),)},
        {"annotate": True},
    ],
    ids=lambda change: next(iter(change)),
)
def test_other_settings_are_redone_once(done, out, change):
    assert [run_file(done, out, **change).status for _ in range(2)] == ["done", "skipped"]


def test_another_model_is_redone(done, out):
    model = read_csv(out / "s.bmp.csv")[0]["model"]
    assert run_file(done, out, model=bundle(b"retrained")).status == "done"
    assert read_csv(out / "s.bmp.csv")[0]["model"] != model


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("s.bmp.csv", lambda path: path.unlink()),
        ("s.bmp.csv", lambda path: path.write_bytes(path.read_bytes()[:-9])),
        ("s.bmp.csv", lambda path: path.write_bytes(bytes(path.stat().st_size))),
        ("s.bmp.fexpr.json", lambda path: path.write_bytes(path.read_bytes()[:40])),
        ("s.bmp.fexpr.json", lambda path: path.unlink()),
    ],
)
def test_what_is_partial_is_redone(done, out, name, spoil):
    whole = contents(out)
    spoil(out / name)
    assert run_file(done, out).status == "done"
    assert contents(out) == whole


def test_another_file_of_the_same_name_is_refused(done, out, tmp_path):
    before = contents(out)
    other = write_still(tmp_path / "b" / "s.bmp", BLANK)
    for table in ("csv", "jsonl"):
        outcome = run_file(other, out, table=table)
        assert outcome.status == "failed"
        assert f"results from another file, {done}" in outcome.messages[0]
    assert contents(out) == before


def test_results_follow_a_file_that_was_moved(done, out, tmp_path):
    moved = done.parent.rename(tmp_path / "moved") / done.name
    assert run_file(moved, out).status == "skipped"
    assert run_file(write_still(moved, faces(1)), out).status == "done"


@pytest.mark.parametrize("name", ["s.bmp.csv", "s.bmp.annotated.jpg"])
def test_a_file_that_batch_did_not_write_is_never_replaced(tmp_path, name):
    path = write_still(tmp_path / "s.bmp")
    (tmp_path / name).write_text("mine")
    for _ in range(2):
        assert "batch did not write it" in run_file(path, tmp_path, annotate=True).messages[0]
    assert (tmp_path / name).read_text() == "mine"


def test_an_input_that_breaks_keeps_its_old_table_but_not_its_summary(done, out):
    table = (out / "s.bmp.csv").read_bytes()
    done.write_bytes(b"nothing")
    assert run_file(done, out).status == "failed"
    assert (out / "s.bmp.csv").read_bytes() == table
    study = Study(out)
    assert study.summary[0]["status"] == "failed"
    assert "left from an earlier input" in study.cautions[0]
    assert run_file(write_still(done), out).status == "done"


def test_an_input_that_is_out_of_reach_keeps_its_results(done, out):
    before = contents(out)
    done.unlink()
    assert run_file(done, out).status == "failed"
    assert contents(out) == before


def test_formats_add_up_until_the_settings_change(done, out):
    assert run_file(done, out, table="jsonl").status == "done"
    assert run_file(done, out).status == "skipped"
    assert run_file(done, out, table="jsonl", min_face_px=60).status == "done"
    assert "s.bmp.csv" in Study(out).cautions[0]
    assert run_file(done, out, min_face_px=60).status == "done"
    assert Study(out).cautions == []


def test_results_of_a_later_release_are_left_alone(done, out):
    (out / "s.bmp.fexpr.json").write_text('{"format": 3}')
    before = contents(out)
    assert "later release" in run_file(done, out).messages[0]
    assert contents(out) == before
    assert "later release" in Study(out).summary[0]["note"]


def test_two_runs_cannot_share_a_folder(out):
    with work_folder(out), pytest.raises(UserError, match="another batch is writing"), work_folder(out):
        pass


@pytest.mark.parametrize("is_still", [True, False])
def test_fuzzed_receipts_never_break_the_summary_or_the_report(out, is_still, n_fuzz_cases):
    store(out, lambda t: face(), 1 if is_still else 3, 1, regions=["a=0,0,50%,100%"], is_still=is_still)
    path, generator = out / "v.mp4.fexpr.json", random.Random(3)
    good, n_failed, n_fuzz_cases = path.read_text(), 0, n_fuzz_cases // 10
    for _ in range(n_fuzz_cases):
        parent = receipt = json.loads(good)
        while True:
            key = generator.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
            if not (isinstance(parent[key], dict | list) and parent[key] and generator.random() < 0.9):
                break
            parent = parent[key]
        parent[key] = generator.choice([None, 0, -1, 1e308, 10**400, "", "<x>", "../x", [], {}, False])
        path.write_text(json.dumps(receipt))
        n_failed += Study(out, report=True).summary[0]["status"] == "failed"
    assert 0 < n_failed < n_fuzz_cases


@pytest.mark.parametrize("change", [{"version": "-1"}, {"code_sha256": "other"}, {"code_sha256": None, "format": 1}])
def test_results_of_another_release_are_redone(done, out, change):
    path = out / "s.bmp.fexpr.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    assert [run_file(done, out).status for _ in range(2)] == ["done", "skipped"]


def test_a_failure_is_forgotten_once_its_input_is_deleted_but_not_while_it_is_out_of_reach(done, out, tmp_path):
    for path in (done, done.with_name("bad.png")):
        path.write_bytes(b"nothing")
        assert run_file(path, out).status == "failed"
    done.parent.rename(tmp_path / "unplugged")
    clear_deleted_failures(out, [])
    assert len(Study(out).summary) == 2
    done.parent.mkdir()
    clear_deleted_failures(out, [])
    assert Study(out).summary == []
    assert run_file(write_still(done, BLANK), out).status == "done"  # its old table is still batch's own


@pytest.mark.skipif(os.name == "nt", reason="the whole path would be too long")
def test_a_name_too_long_for_its_annotated_copy_keeps_its_table(tmp_path, out):
    path = write_still(tmp_path / ("n" * 240 + ".png"))
    outcomes = [run_file(path, out, annotate=annotate) for annotate in (True, False, True, False)]
    assert [outcome.status for outcome in outcomes] == ["failed", "done", "failed", "skipped"]
    assert "shorten it" in outcomes[0].messages[0]
    assert Study(out).summary[0]["status"] == "ok"
