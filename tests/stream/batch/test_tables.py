import json
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from batch_rig import BLANK, SIZE, faces, read_csv, run_file, write_still
from made_up import with_signal
from media_files import write_video

from fexpr_stream.batch import read_records, to_dataframe
from fexpr_stream.batch.regions import Region, region_of
from fexpr_stream.batch.tables.spreadsheet import inert
from fexpr_stream.media import MediaError
from fexpr_stream.protocol.recording import read_jsonl

TIMES = [0, 0.033, 0.066, 0.1, 0.6, 0.633, 1.5]
HALVES = ["left=0,0,50%,100%", f"right={SIZE[0] // 2},0,{SIZE[0] // 2},{SIZE[1]}"]


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    """Faces, a blank, and faces again, at uneven times."""
    pictures = [BLANK if index in (3, 4) else faces(time) for index, time in enumerate(TIMES)]
    return write_video(tmp_path_factory.mktemp("in") / "v.mp4", pictures, TIMES)


def test_a_row_for_each_face_and_one_for_a_frame_with_none(video, tmp_path):
    assert run_file(video, tmp_path).status == "done"
    rows = read_csv(tmp_path / "v.mp4.csv")
    assert [int(row["frame"]) for row in rows] == [0, 0, 1, 1, 2, 2, 3, 4, 5, 5, 6, 6]
    assert sorted({float(row["time"]) for row in rows}) == TIMES
    assert len({(row["frame"], row["track"]) for row in rows}) == len(rows)
    for row in rows:
        probabilities = {name[2:]: value for name, value in row.items() if name.startswith("p_")}
        if row["n_faces"] == "0":
            assert {row["track"], row["expression"], row["box_x"], *probabilities.values()} == {""}
        else:
            assert sum(map(float, probabilities.values())) == pytest.approx(1, abs=0.01)
            assert float(probabilities[row["expression"]]) == max(map(float, probabilities.values()))
            assert row["reliable"] in ("0", "1")
            assert abs(float(row["yaw"])) < 45
            assert float(row["box_x"]) < float(row["left_eye_x"]) < float(row["right_eye_x"])


def test_every_format_and_the_python_calls_agree(video, tmp_path):
    pandas = pytest.importorskip("pandas")
    pytest.importorskip("pyarrow")
    for table in ("csv", "jsonl", "parquet"):
        assert run_file(video, tmp_path, table=table, regions=tuple(map(Region.parse, HALVES))).status == "done"
    records = list(read_records(video, regions=HALVES))
    assert list(read_jsonl(tmp_path / "v.mp4.jsonl")) == json.loads(json.dumps(records))
    wanted = to_dataframe(records)
    assert (len(wanted), wanted["track"].dtype, wanted["reliable"].dtype) == (12, "Int64", "boolean")
    for table in (pandas.read_csv(tmp_path / "v.mp4.csv"), pandas.read_parquet(tmp_path / "v.mp4.parquet")):
        assert table["p_happy"].dtype == float
        pandas.testing.assert_frame_equal(table.astype(wanted.dtypes), wanted)


def test_no_records_make_an_empty_dataframe():
    pytest.importorskip("pandas")
    assert len(to_dataframe([]).query("n_faces > 0")) == 0


def test_read_records_names_a_file_that_it_cannot_read(tmp_path):
    with pytest.raises(MediaError, match=r"absent\.mp4: no such file"):
        list(read_records(tmp_path / "absent.mp4"))


def test_fps_samples_by_time(video):
    assert [(r["frame"], r["time"]) for r in read_records(video, fps=2)] == [(0, 0), (4, 0.6), (6, 1.5)]


def test_regions_name_the_halves(video):
    for record in read_records(video, regions=HALVES):
        by_position = sorted(record["faces"], key=lambda face: face["box"])
        assert [face["region"] for face in by_position] in ([], ["left", "right"])
    assert region_of((0, 0, 10, 10), 100, 100, [Region.parse("far=50,50,20,20")]) is None


@pytest.mark.parametrize(
    "text", ["", "a", "=0,0,9,9", "a=0,0,9", "a=0,0,0.5,1", "a=-1,0,9,9", "a=0,0,nan,9", "a=0,0,0%,9"]
)
def test_a_bad_region_is_refused(text):
    with pytest.raises(ValueError, match=r"is not NAME=X,Y|too small"):
        Region.parse(text)


def test_fuzzed_regions_parse_or_raise_value_error(n_fuzz_cases):
    generator, n_parsed = random.Random(1), 0
    for _ in range(10 * n_fuzz_cases):
        letters = list("tile=10,20.5,50%,100%")
        for _ in range(generator.randrange(1, 4)):
            letters[generator.randrange(len(letters))] = generator.choice(["", *"09.,%=e- \n\0é\udc80"])
        try:
            region = Region.parse("".join(letters))
        except ValueError:
            continue
        n_parsed += 1
        assert region.name.encode()
        assert min(region.box[2:]) > 0
    assert n_parsed > 50


def test_faces_in_a_still_are_numbered_from_the_left(tmp_path):
    (record,) = read_records(write_still(tmp_path / "p.png"))
    assert [face["track"] for face in record["faces"]] == [1, 2]
    assert record["faces"][0]["box"][0] < record["faces"][1]["box"][0]


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("=1+1", "'=1+1"),
        ("+x", "'+x"),
        ("-x", "'-x"),
        ("@x", "'@x"),
        (" =x", "' =x"),
        ("a;=x", "a;'=x"),
        ("day-1/a=b.mp4", "day-1/a=b.mp4"),
    ],
)
def test_text_cannot_become_a_formula(text, cell):
    assert inert(cell) == inert(text) == cell


def test_names_stay_text_and_excel_is_told_of_utf8_only_when_it_matters(tmp_path):
    run_file(write_still(tmp_path / "plain.png"), tmp_path / "o")
    assert (tmp_path / "o/plain.png.csv").read_bytes().startswith(b"source,")
    run_file(write_still(tmp_path / "=Zoë, 1.png"), tmp_path / "o", regions=(Region.parse("@all=0,0,100%,100%"),))
    assert (tmp_path / "o/=Zoë, 1.png.csv").read_bytes().startswith(b"\xef\xbb\xbfsource,")
    row = read_csv(tmp_path / "o/=Zoë, 1.png.csv")[0]
    assert (row["source"], row["region"]) == ("'=Zoë, 1.png", "'@all")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_that_is_not_utf8(tmp_path):
    path = write_still(tmp_path / os.fsdecode(b"caf\xe9.png"))
    assert [run_file(path, tmp_path / "o", table="jsonl").status for _ in range(2)] == ["done", "skipped"]
    assert next(read_jsonl(tmp_path / "o" / f"{path.name}.jsonl"))["source"] == "caf\\xe9.png"


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_r_reads_names_numbers_and_missing_values(video, tmp_path):
    run_file(shutil.copy(video, tmp_path / "Zoë.mp4"), tmp_path)
    script = "t <- read.csv(commandArgs(TRUE)); cat(names(t)[1], nrow(t), class(t$p_happy), sum(is.na(t$track)))"
    command = ["Rscript", "-e", script, tmp_path / "Zoë.mp4.csv"]
    assert subprocess.check_output(command, env=os.environ | {"LC_ALL": "C.UTF-8"}) == b"source 12 numeric 2"


@pytest.mark.parametrize("table", ["csv", "parquet", "jsonl"])
def test_a_bundles_signal_and_the_reason_reach_every_table(tmp_path, table):
    pandas = pytest.importorskip("pandas")
    pytest.importorskip("pyarrow")
    path = write_still(tmp_path / "p.png", np.hstack([faces(), cv2.blur(faces(), (13, 13))]))
    assert run_file(path, tmp_path, table=table, model=with_signal("ein Maß", value=0.75).data).status == "done"
    read = {"csv": pandas.read_csv, "parquet": pandas.read_parquet, "jsonl": lambda at: to_dataframe(read_jsonl(at))}
    rows = read[table](tmp_path / f"p.png.{table}")
    unreliable = ~rows["reliable"].astype(bool)
    assert (set(rows["s_ein Maß"]), set(rows["still"]), set(unreliable)) == ({0.75}, {False}, {False, True})
    assert list(rows["unreliable_reason"].notna()) == list(rows["steady_expression"].isna()) == list(unreliable)


def test_records_of_an_earlier_release_make_a_dataframe():
    pytest.importorskip("pandas")
    lines = (Path(__file__).with_name("format1") / "day1/s.mp4.jsonl").read_text().splitlines()
    assert list(to_dataframe(map(json.loads, lines))["still"].dropna()) == [False] * 6
