"""format1/ is an output folder as release 0.1.0 wrote it. Every later release must open it: never write it again."""

import shutil
from pathlib import Path

from batch_rig import batch, read_csv, write_still

from fexpr_stream.protocol.recording import read_jsonl

FORMAT1 = Path(__file__).with_name("format1")


def test_a_new_run_keeps_the_old_results_in_its_summary_and_report(tmp_path):
    out = shutil.copytree(FORMAT1, tmp_path / "out")
    batch(write_still(tmp_path / "new.png"), "--out", out, "--report")
    before = read_csv(FORMAT1 / "summary.csv")
    after = [row for row in read_csv(out / "summary.csv") if row["source"] != "new.png"]
    assert [row["status"] for row in before] == ["no_faces", "ok", "ok", "failed"]
    assert [{column: row[column] for column in before[0]} for row in after] == before
    assert "<h3>day1/s.mp4</h3>" in (out / "report.html").read_text(encoding="utf-8")


def test_old_results_are_still_protected_from_another_file(tmp_path):
    out = shutil.copytree(FORMAT1, tmp_path / "out")
    assert "results from another file" in batch(write_still(tmp_path / "blank.png"), "--out", out, status=1)


def test_old_records_are_read():
    assert [len(record["faces"]) for record in read_jsonl(FORMAT1 / "day1/s.mp4.jsonl")] == [2, 2, 0, 2]
