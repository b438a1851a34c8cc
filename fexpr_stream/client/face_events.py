"""`FaceEvents`: the service's events and gestures, for a program that calls `Analyzer` itself."""

from collections.abc import Sequence
from typing import Any

from fexpr_core.face import Face
from fexpr_stream.protocol.happenings import HappeningFinder
from fexpr_stream.protocol.records import kind_of, make_record
from fexpr_stream.results import EventResult, GestureResult, as_result


class FaceEvents:
    """Follows one video. Give it every frame's faces, even where there are none."""

    def __init__(self, source: str = "video") -> None:
        self._source = source
        self._finder = HappeningFinder()
        self._n_frames = 0

    def update(self, faces: Sequence[Face], time_s: float) -> list[EventResult | GestureResult]:
        """What happened in this frame, from the faces that `Analyzer.frame` gave for `time_s`."""
        if any(face.track is None for face in faces):
            raise ValueError("these faces have no tracks: take them from Analyzer.frame, not Analyzer.image")
        # Nothing here depends on the picture's size.
        record = make_record(
            faces, source=self._source, frame=self._n_frames, time=float(time_s), width=1, height=1, model=""
        )
        self._n_frames += 1
        return _results(self._finder.feed(record))

    def close(self) -> list[EventResult | GestureResult]:
        """The video has ended: so do its gestures, and its faces leave."""
        return _results(self._finder.close())


def _results(messages: list[Any]) -> list[Any]:
    return [as_result(kind_of(message), message) for message in messages]
