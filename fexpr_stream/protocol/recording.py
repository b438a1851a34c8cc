"""Reads a recording: JSON Lines of records, from a live run or from batch."""

import codecs
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from fexpr_stream.errors import UserError, warn_once

from .checks import check_record
from .records import MAX_RECORD_BYTES, MAX_RECORD_VALUES, Record, pack

# A file system that loses power leaves zeros in place of the blocks that it had not written.
_HOLE = re.compile(rb"\0{4,}|(?<!\0.)(?<!\0)\0+$")  # Not the last byte of UTF-16.
_MESSAGE_START = re.compile(rb'(?=\{"schema":)')


def read_jsonl(path: Path) -> Iterator[Record]:
    """The checked records of a file, one at a time. Raises UserError, naming the line, at one that is no record.

    Blank lines and other messages, as `listen` writes them, are passed over. So is, with a warning, whatever a crash
    or a full disk has cut short.
    """
    try:
        with path.open("rb") as file:
            for number, line in enumerate(iter(partial(file.readline, MAX_RECORD_BYTES + 1), b""), 1):
                try:
                    messages, is_torn = _parse(line)
                    records = [_record(message) for message in messages if "type" not in message]
                except (ValueError, OverflowError, RecursionError) as error:
                    raise UserError(f"{path}: line {number} is not a record: {error}") from None
                if is_torn:
                    warn_once(f"{path}: line {number} holds a record that was cut short, which is left out")
                yield from records
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from None


def _parse(line: bytes) -> tuple[list[Any], bool]:
    """The whole messages in a line, and whether it also holds part of one."""
    if len(line) > MAX_RECORD_BYTES or (len(line) > MAX_RECORD_VALUES and _n_values(line) > MAX_RECORD_VALUES):
        raise ValueError(f"it holds over {MAX_RECORD_BYTES // 2**20} MB or {MAX_RECORD_VALUES:,} values")
    line = line.removeprefix(codecs.BOM_UTF8).strip()
    try:
        return [_decode(line)] if line else [], False
    except ValueError:
        parts = _HOLE.split(line, 100)
    # `>>` appends straight after a torn record, on the same line.
    messages, is_torn = [], len(parts) > 1
    for piece in filter(None, (piece for part in parts for piece in _MESSAGE_START.split(part, 100))):
        try:
            messages.append(_decode(piece))
        except ValueError:
            if len(parts) == 1 and not _is_cut_short(piece):
                raise
            is_torn = True
    return [message for message in messages if len(parts) == 1 or "schema" in message], is_torn


def _n_values(line: bytes) -> int:
    return line.count(b",") + line.count(b"[") + line.count(b"{")


def _decode(text: bytes) -> Any:
    if not text.startswith(b"{") or b"\0" in text:
        raise ValueError("a recording is UTF-8 text with one JSON object a line, as --jsonl and --format jsonl write")
    return msgspec.json.decode(text)


def _is_cut_short(text: bytes) -> bool:
    try:
        _decode(text.rstrip(b"+-.eE"))  # Half a number would be called malformed.
    except ValueError as error:
        return "truncated" in str(error)
    return False


def _record(fields: Any) -> Record:
    record = check_record(fields)
    pack(record)  # JSON's integers have no limit, and msgpack's have.
    return record
