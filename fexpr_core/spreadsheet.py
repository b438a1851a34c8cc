"""Reads a user's CSV file as a spreadsheet may have saved it. Importing this loads no library."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

TIME_COLUMNS = {"start": ("start", "start time", "onset", "begin"), "end": ("end", "end time", "offset", "stop")}
"""For `read_sheet`."""

_SECONDS_UNIT = re.compile(r"[ (\[]+(s|secs?|seconds|m?m:ss)[)\]]?$")
_TIME = re.compile(r"(?:(?:(\d{1,4}):)?(\d{1,5}):(?=[0-5]\d\b))?(\d{1,9}|(?=[.,]\d))(?:([.,])(\d*))? ?s?", re.ASCII)
_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:[ '\xa0\u202f](?=\d{3}\b)|,(?=\d{3}\.)|\.(?=\d{3},))")


class SheetError(ValueError):
    """The message names the file, and the line if there is one."""


class _Sheet:
    def __init__(self, delimiter: str, lines: list[tuple[int, list[str]]]) -> None:
        self._delimiter, self._lines = delimiter, lines

    @cached_property
    def decimal_marks(self) -> set[str]:
        """Those that the numbers show beyond doubt, or else those that go with the delimiter."""
        cells = (cell for _, cells in self._lines for cell in cells if not _THOUSANDS.fullmatch(cell))
        shown = {match[4] for match in map(_TIME.fullmatch, cells) if match and match[4]}
        return shown or ({".", ","} if self._delimiter == ";" else {"."})


@dataclass(frozen=True, slots=True)
class Row:
    place: str
    """The file and line, for a message."""
    cells: dict[str, str]
    """By column: under its key if `read_sheet` was given one, or else under its own name."""
    _sheet: _Sheet

    def seconds(self, column: str) -> float:
        """A time written as seconds, m:ss or h:mm:ss, with a decimal point or comma."""
        text = plain = self.cells[column]
        if grouped := _GROUPED.match(text):
            plain = text[: grouped.end() - 1] + text[grouped.end() :]
        if not (match := _TIME.fullmatch(plain)):
            raise SheetError(f"{self.place}: {column} is {text!r}, but must be a time such as 75, 75.5 or 1:15.5")
        hours, minutes, whole, mark, fraction = match.groups("")
        if _THOUSANDS.fullmatch(text) and mark not in self._sheet.decimal_marks:
            raise SheetError(
                f"{self.place}: {column} is {text!r}, which may have a thousands mark; "
                f"write {whole}{fraction} or {text}0"
            )
        return float(f"{3600 * int(hours or 0) + 60 * int(minutes or 0) + int(whole or 0)}.{fraction}")


def read_sheet(
    path: Path, needs: Mapping[str, Sequence[str]], may_have: Mapping[str, Sequence[str]] = {}, *, max_mb: int
) -> list[Row]:
    """The rows under the header, which is the first line with every needed column. Raises SheetError.

    `needs` and `may_have` give, for each key, the names that its column may have, in lower case with spaces.
    """
    keys = {name: key for key, names in {**needs, **may_have}.items() for name in names}
    try:
        with path.open("rb") as file:
            data = file.read((max_mb << 20) + 1)
        if len(data) > max_mb << 20:
            raise SheetError(f"{path} is larger than the limit of {max_mb} MB")
        text = data.decode("utf-8-sig")
        for delimiter in ",;\t|":
            reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
            lines = ((reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
            for _, header in lines:
                columns = [keys.get(_plain(name), name) for name in header]
                if sum(map(bool, header)) > 1 and needs.keys() <= set(columns):
                    below = [(number, cells) for number, cells in lines if any(cells) and cells != header]
                    return _rows(path, columns, below, _Sheet(delimiter, below))
    except OSError as error:
        raise SheetError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise SheetError(f'{path} is not UTF-8 text: save it as "CSV UTF-8"') from None
    except csv.Error as error:
        raise SheetError(f"{path} is not a CSV file: {error}") from None
    wanted = ", ".join(f"`{key}`" for key in needs) + " and one more" * (len(needs) == 1)
    raise SheetError(f"{path} has no header line with the columns {wanted}")


def _plain(name: str) -> str:
    return _SECONDS_UNIT.sub("", " ".join(name[:100].lower().replace("_", " ").split()))


def _rows(path: Path, columns: list[str], lines: list[tuple[int, list[str]]], sheet: _Sheet) -> list[Row]:
    names = [name.lower() for name in columns if name]
    if len(set(names)) < len(names):
        raise SheetError(f"{path}: two columns have the same name, or mean the same")
    if not lines:
        raise SheetError(f"{path} has no rows under its header")
    rows = []
    for number, cells in lines:
        if any(cells[len(columns) :]):
            raise SheetError(f"{path}, line {number} has more cells than the header")
        named = {name: cell for name, cell in zip(columns, cells + [""] * len(columns)) if name}
        rows.append(Row(f"{path}, line {number}", named, sheet))
    return rows
