"""Reads a user's CSV file as a spreadsheet may have saved it. Importing this loads no library."""

import csv
import io
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path, PureWindowsPath

TIME_COLUMNS = {"start": ("start", "start time", "onset", "begin"), "end": ("end", "end time", "offset", "stop")}
"""For `read_sheet`."""
MAX_COLUMNS = 1024
MAX_TITLE_LINES = 1000

_SECONDS_UNIT = re.compile(r"[ (\[]+(s|secs?|seconds|m?m:ss)[)\]]?$")
_TIME = re.compile(r"(?:(?:(\d{1,4}):)?(\d{1,5}):(?=[0-5]\d\b))?(\d{1,9}|(?=[.,]\d))(?:([.,])(\d*))? ?s?", re.ASCII)
_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:[ '\xa0\u202f](?=\d{3}\b)|,(?=\d{3}\.)|\.(?=\d{3},))")


class SheetError(ValueError):
    """The message names the file, and the line if there is one."""


@dataclass(frozen=True)
class _Sheet:
    path: Path
    data: bytes
    delimiter: str

    def lines(self) -> Iterator[tuple[int, list[str]]]:
        """Those that are not blank, with their numbers. Only one is held at a time."""
        text = io.TextIOWrapper(io.BytesIO(self.data), "utf-8-sig")
        reader = csv.reader(text, delimiter=self.delimiter, skipinitialspace=True)
        try:
            for cells in filter(any, reader):
                if any(islice(cells, MAX_COLUMNS, None)):
                    raise SheetError(f"{self.path}, line {reader.line_num} has more than {MAX_COLUMNS} columns")
                yield reader.line_num, [cell.strip() for cell in cells[:MAX_COLUMNS]]
        except UnicodeDecodeError:
            raise SheetError(f'{self.path} is not UTF-8 text: save it as "CSV UTF-8"') from None
        except csv.Error as error:
            raise SheetError(f"{self.path} is not a CSV file: {error}") from None

    @cached_property
    def decimal_marks(self) -> set[str]:
        """Those that the numbers show beyond doubt, or else those that go with the delimiter."""
        cells = (cell for _, cells in self.lines() for cell in cells if "." in cell or "," in cell)
        matches = (_TIME.fullmatch(cell) for cell in cells if not _THOUSANDS.fullmatch(cell))
        return {match[4] for match in matches if match} or ({".", ","} if self.delimiter == ";" else {"."})


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    cells: dict[str, str]
    """By column: under its key if `read_sheet` was given one, or else under its own name."""
    _sheet: _Sheet

    @property
    def place(self) -> str:
        """The file and line, for a message."""
        return f"{self._sheet.path}, line {self.line}"

    @property
    def file(self) -> Path:
        """The path in the column `file`, which starts from the sheet's folder."""
        if not (name := self.cells["file"]) or "\0" in name:
            raise SheetError(f"{self.place} names no file")
        return self._sheet.path.parent / PureWindowsPath(name).as_posix()

    def number(self, column: str, default: float | None = None) -> float:
        """A number with a decimal point or comma. The default is for a blank cell or a missing column."""
        if not (text := self.cells.get(column, "")) and default is not None:
            return default
        try:
            value = float(text if text.isdigit() else self._with_point(column))
        except SheetError:
            raise
        except ValueError:
            value = math.nan
        if not abs(value) < 1e9:
            raise SheetError(f"{self.place}: {column} is {text!r}, but must be a number such as 3 or 0.25")
        return value

    def seconds(self, column: str) -> float:
        """A time written as seconds, m:ss or h:mm:ss, with a decimal point or comma."""
        if not (match := _TIME.fullmatch(self._with_point(column))):
            text = self.cells.get(column, "")
            raise SheetError(f"{self.place}: {column} is {text!r}, but must be a time such as 75, 75.5 or 1:15.5")
        hours, minutes, whole, _, fraction = match.groups("")
        return float(f"{3600 * int(hours or 0) + 60 * int(minutes or 0) + int(whole or 0)}.{fraction}")

    def _with_point(self, column: str) -> str:
        """The cell with no thousands mark, and with a point for its decimal mark."""
        text = self.cells.get(column, "")
        if _THOUSANDS.fullmatch(text) and text[-4] not in self._sheet.decimal_marks:
            raise SheetError(
                f"{self.place}: {column} is {text!r}, which may have a thousands mark; "
                f"write {text[:-4]}{text[-3:]} or {text}0"
            )
        if grouped := _GROUPED.match(text):
            text = text[: grouped.end() - 1] + text[grouped.end() :]
        return text.replace(",", ".")


def read_sheet(
    path: Path,
    needs: Mapping[str, Sequence[str]],
    may_have: Mapping[str, Sequence[str]] = {},
    *,
    max_mb: int,
    first_name_wins: bool = False,
) -> Iterator[Row]:
    """The rows under the header, which is the first line with every needed column. Iterating raises SheetError.

    `needs` and `may_have` give, for each key, the names that its column may have, in lower case with spaces. Two
    columns for one key are refused, unless the `first_name_wins`: the other column then keeps its own name.
    """
    try:
        with path.open("rb") as file:
            data = file.read((max_mb << 20) + 1)
    except OSError as error:
        raise SheetError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > max_mb << 20:
        raise SheetError(f"{path} is larger than the limit of {max_mb} MB")
    for delimiter in ",;\t|":
        sheet = _Sheet(path, data, delimiter)
        lines = sheet.lines()
        for _, header in islice(lines, MAX_TITLE_LINES):
            columns = _columns(header, {**needs, **may_have}, first_name_wins)
            if sum(map(bool, header)) > 1 and needs.keys() <= set(columns):
                yield from _rows(sheet, columns, (line for line in lines if any(line[1]) and line[1] != header))
                return
    wanted = ", ".join(f"`{key}`" for key in needs) + " and one more" * (len(needs) == 1)
    raise SheetError(f"{path} has no header line with the columns {wanted}")


def _columns(header: list[str], known: Mapping[str, Sequence[str]], first_name_wins: bool) -> list[str]:
    plain = [_SECONDS_UNIT.sub("", " ".join(name[:100].lower().replace("_", " ").split())) for name in header]
    keys: dict[str, str] = {}
    for key, names in known.items():
        present = [name for name in names if name in plain]
        keys |= dict.fromkeys(present[:1] if first_name_wins else present, key)
    return [keys.get(form, name) for form, name in zip(plain, header)]


def _rows(sheet: _Sheet, columns: list[str], lines: Iterator[tuple[int, list[str]]]) -> Iterator[Row]:
    names, number = [name.lower() for name in columns if name], 0
    if len(set(names)) < len(names):
        raise SheetError(f"{sheet.path}: two columns have the same name, or mean the same")
    for number, cells in lines:
        if any(cells[len(columns) :]):
            raise SheetError(f"{sheet.path}, line {number} has more cells than the header")
        named = dict(zip(columns, cells + [""] * (len(columns) - len(cells))))
        named.pop("", None)
        yield Row(number, named, sheet)
    if not number:
        raise SheetError(f"{sheet.path} has no rows under its header")
