"""Reads a CSV file with a row for each picture, face or stretch of a clip."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from fexpr_core.spreadsheet import Row, SheetError, read_sheet

MAX_MB = 32
MAX_ROWS = 250_000
MAX_CELLS = 5_000_000
FILE_COLUMNS = ("file", "filename", "file name", "path", "image", "clip", "video")


def read_table(path: Path, may_have: Mapping[str, Sequence[str]] = {}) -> Iterator[Row]:
    """The rows under the header, which is the first line with a `file` column. Iterating raises SheetError."""
    for count, row in enumerate(
        read_sheet(path, {"file": FILE_COLUMNS}, may_have, max_mb=MAX_MB, first_name_wins=True)
    ):
        if count >= MAX_ROWS or count * len(row.cells) >= MAX_CELLS:
            raise SheetError(f"{path} is larger than the limit of {MAX_ROWS:,} rows or {MAX_CELLS:,} cells")
        yield row
