"""Writers of one file's table. Each holds a bounded number of rows."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from fexpr_core import Model
from fexpr_stream.errors import require_extra
from fexpr_stream.protocol.records import Record, to_json

from .rows import Layout, Row
from .spreadsheet import inert, open_csv

_ROW_GROUP = 4096


class Table(Protocol):
    def write(self, record: Record) -> None: ...
    def close(self) -> None: ...


def open_table(kind: str, path: Path, source: str, model: Model, regions: Sequence[str]) -> Table:
    if kind == "jsonl":
        return JsonlTable(path)
    signals = [signal.name for signal in model.signals]
    if kind == "parquet":
        return ParquetTable(path, Layout(model.labels, signals, bool(regions)))
    texts = [source, model.id, *model.labels, *signals, *regions]
    return CsvTable(path, Layout(model.labels, signals, bool(regions), inert), texts)


class CsvTable:
    def __init__(self, path: Path, layout: Layout, texts: Sequence[str]) -> None:
        self._layout = layout
        self._file, self._writer = open_csv(path, texts)
        self._writer.writerow(map(inert, layout.columns))

    def write(self, record: Record) -> None:
        self._writer.writerows(self._layout.rows(record))

    def close(self) -> None:
        self._file.close()


class JsonlTable:
    def __init__(self, path: Path) -> None:
        self._file = path.open("wb")

    def write(self, record: Record) -> None:
        self._file.write(to_json(record) + b"\n")

    def close(self) -> None:
        self._file.close()


class ParquetTable:
    def __init__(self, path: Path, layout: Layout) -> None:
        self._arrow = arrow = require_extra("pyarrow", "parquet")
        types = {str: arrow.string(), int: arrow.int64(), float: arrow.float64(), bool: arrow.bool_()}
        self._schema = arrow.schema([(name, types[kind]) for name, kind in layout.columns.items()])
        self._layout = layout
        self._rows: list[Row] = []
        self._file = path.open("wb")  # Python's file, whose errors say when the disk is full
        self._writer = require_extra("pyarrow.parquet", "parquet").ParquetWriter(
            self._file, self._schema, compression="zstd"
        )

    def write(self, record: Record) -> None:
        self._rows += self._layout.rows(record)
        if len(self._rows) >= _ROW_GROUP:
            self._flush()

    def close(self) -> None:
        with self._file, self._writer:
            self._flush()

    def _flush(self) -> None:
        rows, self._rows = self._rows, []
        if rows:
            columns = [self._arrow.array(values).cast(kind) for values, kind in zip(zip(*rows), self._schema.types)]
            self._writer.write_batch(self._arrow.record_batch(columns, schema=self._schema))
