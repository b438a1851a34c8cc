"""Reads a file's stored table back, a frame at a time, from any of the three formats."""

import csv
from collections.abc import Iterator
from operator import itemgetter
from pathlib import Path
from typing import Any

import msgspec

from fexpr_stream.errors import require_extra
from fexpr_stream.protocol.checks import complete_face

from ..store.receipts import Analysis
from ..tables.rows import Layout
from ..tables.spreadsheet import inert
from .measures import reading_names

_PARQUET_ROWS = 1024
_COLUMNS = (
    *("frame", "time", "track", "region", "reliable", "unreliable_reason", "still"),
    *("expression", "steady_expression", "yaw", "pitch"),
)


def read_records(path: Path, analysis: Analysis) -> Iterator[Any]:
    """Records with only the keys that gestures and measures need.

    A face also has `values`: its probabilities, then its signals, in the bundle's order.
    """
    n_labels, signals = len(analysis.labels), [signal.name for signal in analysis.signals]
    columns = [*_COLUMNS, *reading_names(analysis)]
    escape = inert if path.suffix == ".csv" else str
    texts = {escape(text): text for text in [*analysis.labels, *(region.name for region in analysis.settings.regions)]}
    rows = {".csv": _csv_rows, ".jsonl": _jsonl_rows, ".parquet": _parquet_rows}[path.suffix](path, analysis)
    header = next(rows)
    places = {name: place for place, name in enumerate(header)}
    pick = itemgetter(*(places.get(escape(name), -1) for name in columns))

    record: Any = None
    last_frame = None
    for row in rows:
        row.append(None)  # for the columns that this table lacks
        frame, time, track, region, reliable, reason, still, expression, steady, yaw, pitch, *cells = pick(row)
        if frame != last_frame:
            if record:
                yield record
            record, last_frame = {"source": "", "run": None, "frame": int(frame), "time": float(time)}, frame
            faces = record["faces"] = []
        if expression:
            values = list(map(float, cells))
            face = {
                "track": int(track),
                "region": texts.get(region),
                "reliable": reliable in (1, "1"),
                "unreliable_reason": reason,
                "still": still in (1, "1"),
                "expression": texts[expression],
                "steady_expression": texts.get(steady, ""),
                "pose": None if yaw in (None, "") else (float(yaw), float(pitch), 0.0),
                "probabilities": dict(zip(analysis.labels, values)),
                "signals": dict(zip(signals, values[n_labels:])),
                "values": values,
            }
            faces.append(face)
    if record:
        yield record


def _csv_rows(path: Path, analysis: Analysis) -> Iterator[list[Any]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        yield from csv.reader(file)


def _jsonl_rows(path: Path, analysis: Analysis) -> Iterator[list[Any]]:
    layout = Layout(analysis.labels, [signal.name for signal in analysis.signals], with_region=True)
    yield list(layout.columns)
    with path.open("rb") as file:
        for record in map(msgspec.json.decode, file):
            yield from layout.rows(record | {"faces": [complete_face(face) for face in record["faces"]]})


def _parquet_rows(path: Path, analysis: Analysis) -> Iterator[list[Any]]:
    wanted = {*_COLUMNS, *reading_names(analysis)}
    with path.open("rb") as file:
        table = require_extra("pyarrow.parquet", "parquet").ParquetFile(file)
        names = [n for n in table.schema_arrow.names if n in wanted]
        yield list(names)
        for batch in table.iter_batches(_PARQUET_ROWS, columns=names, use_threads=False):
            yield from map(list, zip(*(column.to_pylist() for column in batch.columns)))
