"""CSV that pandas, R and Excel all read as it was meant."""

import csv
import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any, TextIO

# Where the comma is the decimal mark, Excel starts a cell after a semicolon.
_FORMULA_START = re.compile(r"(?:^|(?<=[;\t\r\n]))(?=\s*[=+\-@])")


@lru_cache(maxsize=1024)
def inert(text: str) -> str:
    """The text, with an apostrophe wherever a spreadsheet would begin a formula."""
    return _FORMULA_START.sub("'", text)


def open_csv(path: Path, texts: Iterable[str]) -> tuple[TextIO, Any]:
    """A file and its `csv.writer`. Excel needs a byte order mark only if any of the `texts` to come is not ASCII."""
    file = path.open("w", encoding="utf-8" if all(text.isascii() for text in texts) else "utf-8-sig", newline="")
    return file, csv.writer(file)
