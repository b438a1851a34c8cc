"""Records as a pandas DataFrame."""

from collections.abc import Iterable
from typing import Any

from fexpr_stream.errors import require_extra
from fexpr_stream.protocol.checks import complete_face
from fexpr_stream.protocol.records import Record

from .rows import Layout

# Types that can hold a missing value, since a frame with no face has a row too.
_DTYPES = {str: "string", int: "Int64", float: "float64", bool: "boolean"}


def to_dataframe(records: Iterable[Record]) -> Any:
    """A DataFrame with the rows and columns of batch's CSV, from the records of a file, a recording or a live run."""
    pandas = require_extra("pandas", "pandas")
    records = [record | {"faces": [complete_face(dict(face)) for face in record["faces"]]} for record in records]
    faces = [face for record in records for face in record["faces"]]
    labels, signals = ({name: None for face in faces for name in face[key]} for key in ("probabilities", "signals"))
    layout = Layout(labels, signals, with_region=any("region" in face for face in faces))
    table = pandas.DataFrame([row for record in records for row in layout.rows(record)], columns=list(layout.columns))
    return table.astype({name: _DTYPES[kind] for name, kind in layout.columns.items()})
