"""Rate, delay and faces of one source, from its records."""

import statistics
import time

from fexpr_stream.protocol.records import Record


class Meter:
    def __init__(self) -> None:
        self._since_s = time.monotonic()
        self._n_records = 0
        self._delays_s: list[float] = []
        self._n_faces = 0

    def add(self, record: Record) -> None:
        self._n_records += 1
        self._n_faces = len(record["faces"])
        if record["captured_at"] is not None:
            self._delays_s.append(time.time() - record["captured_at"])

    def read(self) -> tuple[float, float | None, int]:
        """Frames a second and median delay in milliseconds since the last reading, and the faces now in view."""
        now_s = time.monotonic()
        fps = round(self._n_records / max(now_s - self._since_s, 0.1), 1)
        delay_ms = round(1000 * statistics.median(self._delays_s), 2) if self._delays_s else None
        n_faces = self._n_faces if self._n_records else 0
        self._since_s, self._n_records, self._delays_s = now_s, 0, []
        return fps, delay_ms, n_faces
