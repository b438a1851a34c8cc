"""Keeps each video's measures, so that a worker can take them, and a later run need not."""

import hashlib
from contextlib import suppress
from pathlib import Path

import msgspec

from fexpr_core.files import write_atomically

from .. import names
from ..design import Design
from ..settings import code_sha256
from ..store.receipts import Output, Receipt, beside
from .measures import Measures
from .stored import read_records
from .tally import measure

_DECIDING_CODE = ("fexpr_core/limits.py", "fexpr_stream/protocol/*.py", "fexpr_stream/batch/**/*.py")


class ChangedTableError(Exception):
    def __init__(self) -> None:
        super().__init__("its table is missing or was changed; run batch on it again")


class MeasuresCache:
    def __init__(self, out: Path, design: Design) -> None:
        self._folder, self._design = out / names.WORK_FOLDER / "measures", design
        self._used: set[Path] = set()

    def measures(self, stem: Path, source: str, receipt: Receipt) -> Measures:
        """Of a receipt with an analysis. Raises ChangedTableError."""
        analysis, main_face = receipt.analysis, self._design.main_face
        assert analysis is not None
        tables = {
            table: output
            for suffix in names.TABLE_SUFFIXES.values()
            if (output := receipt.outputs.get(suffix))
            and (table := beside(stem, suffix)).is_file()
            and table.stat().st_size == output.size
        }
        segments = {} if analysis.is_still else self._design.segments_of(source)
        path = None
        if not analysis.is_still:  # which is measured faster than its measures are kept
            key = msgspec.json.encode([code_sha256(_DECIDING_CODE), [*tables.values()], analysis, segments, main_face])
            self._used.add(path := self._folder / hashlib.sha256(key).hexdigest())
            with suppress(OSError, msgspec.DecodeError):
                return msgspec.msgpack.decode(path.read_bytes(), type=Measures)
        if not (intact := next((table for table, output in tables.items() if Output.of(table) == output), None)):
            raise ChangedTableError
        try:
            measures = measure(read_records(intact, analysis) if analysis.tracks else (), analysis, segments, main_face)
        except (ArithmeticError, LookupError, TypeError, ValueError):  # the receipt does not describe this table
            raise ChangedTableError from None
        if path:
            self._folder.mkdir(parents=True, exist_ok=True)
            write_atomically(path, msgspec.msgpack.encode(measures))
        return measures

    def drop_unused(self) -> None:
        for path in set(self._folder.glob("*")) - self._used:
            path.unlink()
