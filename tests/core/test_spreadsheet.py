import pytest

from fexpr_core.spreadsheet import TIME_COLUMNS, SheetError, read_sheet


def times(tmp_path, text):
    (path := tmp_path / "s.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return [(row.seconds("start"), row.seconds("end")) for row in read_sheet(path, TIME_COLUMNS, max_mb=1)]


@pytest.mark.parametrize(
    "text",
    [
        "start,end\n0.5,1275.25",
        "\ufeffStimuli, day 1;\r\n;\r\nSTART;End\r\n0,5;1275,25\r\n;\r\n",
        'End (s), Start_time,note\n"1,275.25", .5 s,x\n',
        "onset\toffset\r0:00.5\t21:15,25\ronset\toffset\r",
        "start|end\n00:00:00.500|1 275,25\n",
        "sep=;\nstart;end\n0,500;1.275,25\n",
    ],
)
def test_times_are_read_however_they_were_saved(tmp_path, text):
    assert times(tmp_path, text) == [(0.5, 1275.25)]


def test_three_decimals_are_read_where_the_file_shows_its_decimal_mark(tmp_path):
    assert times(tmp_path, "start,end\n1,1.275") == times(tmp_path, "start;end\n1;1,275") == [(1, 1.275)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('start,end\n1,"1,275"', "line 2: end is '1,275', which may have a thousands mark; write 1275 or 1,2750"),
        ("start;end\n0,5;1.275", "may have a thousands mark"),
        ("start,end\n1,1:75", "line 2: end is '1:75', but must be a time"),
        ("start,end\n-1,2", "must be a time"),
        ("start,end\n1,nan", "must be a time"),
        ("start,end\n1", "end is ''"),
        ("start,end\n0,5,1,5", "more cells than the header"),
        ("start (ms),end (ms)\n1,2", "no header line with the columns `start`, `end`"),
        ("start,onset,end\n1,2,3", "two columns"),
        ("start,end\n", "no rows"),
        ("start,end\n1,2".encode("utf-16"), "CSV UTF-8"),
        pytest.param("start,end\n" + "1,2\n" * 300_000, "limit of 1 MB", id="large"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(tmp_path, text, cause):
    with pytest.raises(SheetError, match=cause):
        times(tmp_path, text)
