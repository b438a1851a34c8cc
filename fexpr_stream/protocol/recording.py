"""Reads a recording: JSON Lines of records, from a live run or from batch."""

import codecs
import logging
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from fexpr_stream.errors import UserError

from .checks import check_record
from .records import Record, pack

MAX_LINE_BYTES = 4 * 2**20

log = logging.getLogger(__name__)


def read_jsonl(path: Path) -> Iterator[Record]:
    """The checked records of a file, one at a time. Raises UserError, naming the line, at one that is no record.

    Blank lines and other messages, as `listen` writes them, are passed over. So is a last line that a crash cut short.
    """
    try:
        with path.open("rb") as file:
            for number, line in enumerate(iter(partial(file.readline, MAX_LINE_BYTES + 1), b""), 1):
                try:
                    record = _parse(line)
                except (ValueError, OverflowError, RecursionError) as error:
                    if number > 1 and not line.endswith(b"\n") and type(error) is msgspec.DecodeError:
                        log.warning("%s: line %d, the last, is cut short and was left out", path, number)
                        return
                    raise UserError(f"{path}: line {number} is not a record: {error}") from None
                if record is not None:
                    yield record
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from None


def _parse(line: bytes) -> Record | None:
    if len(line) > MAX_LINE_BYTES:
        raise ValueError(f"it is longer than {MAX_LINE_BYTES // 2**20} MB")
    line = line.removeprefix(codecs.BOM_UTF8).strip()
    if not line:
        return None
    if not line.startswith(b"{") or b"\0" in line:
        raise ValueError("a recording is UTF-8 text with one JSON object a line, as --jsonl and --format jsonl write")
    fields: Any = msgspec.json.decode(line)
    if "type" in fields:
        return None
    record = check_record(fields)
    pack(record)  # JSON's integers have no limit, and msgpack's have.
    return record
