"""A signal that only a bundle declares reaches all that is stored. outputs/test_all_outputs.py has the live outputs."""

import json

import pytest
from batch_rig import batch, read_csv, write_faces
from live_service import Service
from made_up import with_signal

from fexpr_stream import read_records, to_dataframe

NAME, VALUE = "made up, 1", pytest.approx(0.75, abs=1e-3)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made_up")
    (folder / "own.fexpr").write_bytes(with_signal(NAME, 0.75).data)
    write_faces(folder / "clip.mp4")
    return folder


def analysed(folder, table, *flags):
    batch(folder / "clip.mp4", "--model", folder / "own.fexpr", "--out", folder / table, "--format", table, *flags)
    return folder / table


def test_it_reaches_the_table_the_summaries_and_the_report(folder):
    out = analysed(folder, "csv", "--report")
    for file, column in [("clip.mp4.csv", "s_"), ("summary.csv", "mean_"), ("people.csv", "mean_")]:
        assert float(read_csv(out / file)[-1][column + NAME]) == VALUE
    assert NAME in (out / "report.html").read_text("utf-8")


def test_it_reaches_parquet_and_a_dataframe(folder):
    pandas = pytest.importorskip("pandas")
    pytest.importorskip("pyarrow")
    stored = pandas.read_parquet(analysed(folder, "parquet") / "clip.mp4.parquet")
    for table in (stored, to_dataframe(read_records(folder / "clip.mp4", model=folder / "own.fexpr"))):
        assert table[f"s_{NAME}"].mean() == VALUE


def test_it_reaches_the_record_the_recording_and_its_replay(folder):
    recording = folder / "live.jsonl"
    with Service("--source", folder / "clip.mp4", "--model", folder / "own.fexpr", "--jsonl", recording) as live:
        live.until_end()
        assert live.wait() == 0
    with Service("replay", recording) as again:
        again.until_end()
    for record in (live.all()[-1], json.loads(recording.read_bytes().splitlines()[-1]), again.all()[-1]):
        assert record["faces"][0]["signals"][NAME] == VALUE
