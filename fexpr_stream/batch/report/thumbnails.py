"""A small picture of each track, taken only with --annotate."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
import msgspec

from fexpr_stream.protocol.records import Record

if TYPE_CHECKING:
    from fexpr_stream.media.frame import DecodedFrame

_SIDE_PX = 80
_ZOOM = 1.3  # of the face's height


class Thumbnails:
    """Each is of the track's first reliable frame, or else of its first."""

    def __init__(self) -> None:
        self._jpegs: dict[int, bytes] = {}
        self._final: set[int] = set()

    def add(self, frame: "DecodedFrame", record: Record) -> None:
        bgr = None
        face: Any
        for face in record["faces"]:
            if (track := face["track"]) in self._final or (track in self._jpegs and not face["reliable"]):
                continue
            bgr = frame.bgr() if bgr is None else bgr
            x, y, width, height = face["box"]
            side = max(round(_ZOOM * height), 1)
            head = cv2.getRectSubPix(bgr, (side, side), (x + width / 2, y + height / 2))
            small = cv2.resize(head, (_SIDE_PX, _SIDE_PX), interpolation=cv2.INTER_AREA)
            self._jpegs[track] = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
            if face["reliable"]:
                self._final.add(track)

    def write(self, path: Path) -> None:
        path.write_bytes(msgspec.json.encode(self._jpegs))


def read_thumbnails(path: Path) -> dict[int, bytes]:
    """JPEGs by track; none if the file has gone or is damaged."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=dict[int, bytes])
    except (OSError, msgspec.DecodeError):
        return {}
