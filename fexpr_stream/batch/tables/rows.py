"""Records as the rows of a table. CSV, Parquet and the DataFrame all have these columns."""

from collections.abc import Callable, Iterable
from typing import Any

from fexpr_stream.protocol.flatten import flatten, number_names
from fexpr_stream.protocol.records import FaceRecord, Record

Row = list[Any]


class Layout:
    """The columns for a bundle's labels and signals. `text` is applied to every text that a user can choose."""

    def __init__(
        self, labels: Iterable[str], signals: Iterable[str], with_region: bool, text: Callable[[str], str] = str
    ) -> None:
        self._numbers, self._with_region, self._text = number_names(labels, signals), with_region, text
        self.columns: dict[str, type] = {
            "source": str,
            "frame": int,
            "time": float,
            "n_faces": int,
            "track": int,
            **({"region": str} if with_region else {}),
            "reliable": bool,
            "unreliable_reason": str,
            "still": bool,
            "expression": str,
            "steady_expression": str,
            **dict.fromkeys(self._numbers, float),
            "cluster": int,
            "width": int,
            "height": int,
            "model": str,
        }

    def rows(self, record: Record) -> list[Row]:
        """A row for each face, or one row with empty face columns. Booleans are 1 or 0, and None is an empty cell."""
        head = [self._text(record["source"]), record["frame"], record["time"], len(record["faces"])]
        tail = [record["width"], record["height"], self._text(record["model"])]
        if not record["faces"]:
            return [head + [None] * (len(self.columns) - len(head) - len(tail)) + tail]
        return [head + self._face(face) + tail for face in record["faces"]]

    def _face(self, face: FaceRecord) -> Row:
        region, steady = face.get("region"), face["steady_expression"]
        return [
            face["track"],
            *([region and self._text(region)] if self._with_region else ()),
            int(face["reliable"]),
            face["unreliable_reason"],
            int(face["still"]),
            self._text(face["expression"]),
            self._text(steady) if steady else None,
            *map(flatten(face).get, self._numbers),
            face["cluster"],
        ]
