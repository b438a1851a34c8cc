"""Records as the rows of a table. CSV, Parquet and the DataFrame all have these columns."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

from fexpr_stream.protocol.records import Record

_LANDMARKS = ("left_eye", "right_eye", "nose", "mouth_left", "mouth_right")
_NO_POSE = (None,) * 3
_NO_LANDMARKS = (None,) * 2 * len(_LANDMARKS)

Row = list[Any]


class Layout:
    """The columns for a set of labels. `text` is applied to every text that a user can choose."""

    def __init__(self, labels: Sequence[str], with_region: bool, text: Callable[[str], str] = str) -> None:
        self._labels, self._with_region, self._text = labels, with_region, text
        self.columns: dict[str, type] = {
            "source": str,
            "frame": int,
            "time": float,
            "n_faces": int,
            "track": int,
            **({"region": str} if with_region else {}),
            "reliable": bool,
            "expression": str,
            "steady_expression": str,
            **{f"p_{label}": float for label in labels},
            **dict.fromkeys(("box_x", "box_y", "box_width", "box_height", "score", "yaw", "pitch", "roll"), float),
            **{f"{point}_{axis}": float for point in _LANDMARKS for axis in "xy"},
            "cluster": int,
            "width": int,
            "height": int,
            "model": str,
        }

    def rows(self, record: Record) -> list[Row]:
        """A row for each face, or one row with empty face columns. `reliable` is 1 or 0."""
        head = [self._text(record["source"]), record["frame"], record["time"], len(record["faces"])]
        tail = [record["width"], record["height"], self._text(record["model"])]
        if not record["faces"]:
            return [head + [None] * (len(self.columns) - len(head) - len(tail)) + tail]
        return [head + self._face(face) + tail for face in record["faces"]]

    def _face(self, face: Any) -> Row:
        region = face.get("region")
        return [
            face["track"],
            *([region and self._text(region)] if self._with_region else ()),
            int(face["reliable"]),
            self._text(face["expression"]),
            self._text(face["steady_expression"]),
            *map(face["probabilities"].get, self._labels),
            *face["box"],
            face["score"],
            *(face["pose"] or _NO_POSE),
            *(chain.from_iterable(face["landmarks"]) if face["landmarks"] else _NO_LANDMARKS),
            face["cluster"],
        ]
