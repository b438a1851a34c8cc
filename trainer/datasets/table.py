"""Reads a CSV file as a spreadsheet may have saved it."""

import csv
import io
import math
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from ..errors import TrainingError

MAX_BYTES = 256 * 2**20
FILE_COLUMNS = ("file", "filename", "file name", "path", "image")


@dataclass(frozen=True)
class Row:
    place: str
    """The file and line, for a message."""
    picture: Path
    cells: dict[str, str]
    """By column name, without the file's column."""

    def number(self, column: str, default: float | None = None) -> float:
        text = self.cells.get(column, "")
        if not text and default is not None:
            return default
        try:
            if math.isfinite(value := float(text)) and abs(value) < 1e9:
                return value
        except ValueError:
            pass
        raise TrainingError(f"{self.place}: {column} is {text!r}, but must be a number such as 3 or 0.25")


def read_table(path: Path) -> list[Row]:
    """The rows under the header, which is the first line with a `file` column. Paths are from the table's folder."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise TrainingError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MB")
        text = path.read_text("utf-8-sig")
        for delimiter in ",;\t":
            reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
            lines = ((reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
            for _, header in lines:
                if sum(map(bool, header)) > 1 and any(name.lower() in FILE_COLUMNS for name in header):
                    return _rows(path, header, [(number, cells) for number, cells in lines if any(cells)])
    except OSError as error:
        raise TrainingError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise TrainingError(f'{path} is not UTF-8 text: save it as "CSV UTF-8"') from None
    except csv.Error as error:
        raise TrainingError(f"{path} is not a CSV file: {error}") from None
    raise TrainingError(f"{path} has no header line with a column named `file` and at least one more")


def _rows(path: Path, header: list[str], lines: list[tuple[int, list[str]]]) -> list[Row]:
    names = [name for name in header if name]
    if len({name.lower() for name in names}) < len(names):
        raise TrainingError(f"{path}: two columns have the same name")
    file_column = next(name for name in header if name.lower() in FILE_COLUMNS)
    rows = []
    for number, cells in lines:
        place = f"{path}, line {number}"
        if cells == header:
            continue
        if any(cells[len(header) :]):
            raise TrainingError(f"{place} has more cells than the header")
        named = {name: cell for name, cell in zip(header, cells + [""] * len(header)) if name}
        if not (file := named.pop(file_column)) or "\0" in file:
            raise TrainingError(f"{place} names no file")
        rows.append(Row(place, path.parent / PureWindowsPath(file).as_posix(), named))
    if not rows:
        raise TrainingError(f"{path} has no rows under its header")
    return rows
