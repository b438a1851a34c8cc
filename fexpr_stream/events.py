"""Turns records into events: a face entered, its steady expression changed, it left."""

from dataclasses import dataclass, field
from typing import Literal

from fexpr_core.limits import TRACK_PATIENCE_S
from fexpr_stream.records import SCHEMA, Event, Record

SILENCE_S = 2 * TRACK_PATIENCE_S
"""A source that sends no record for this long has lost its faces, whatever stopped it."""


@dataclass(slots=True)
class _Track:
    expression: str
    seen_s: float


@dataclass(slots=True)
class _Source:
    record: Record
    heard_s: float
    tracks: dict[int, _Track] = field(default_factory=dict)


class EventFinder:
    """Follows the records of any number of sources. Every `entered` gets exactly one `left`.

    Only a reliable face enters or changes. An unreliable one keeps its track from leaving, and does no more,
    unless `reliable_only` is False.
    """

    def __init__(self, reliable_only: bool = True) -> None:
        self._reliable_only = reliable_only
        self._sources: dict[str, _Source] = {}

    def feed(self, record: Record, now_s: float = 0.0) -> list[Event]:
        """The events that this record causes. `now_s` is the clock that `expire` is given, if that is used."""
        name, time_s = record["source"], record["time"]
        source = self._sources.get(name)
        events = []
        if source is None or source.record["run"] != record["run"] or record["frame"] < source.record["frame"]:
            events = self.close(name)
            source = self._sources[name] = _Source(record, now_s)
        source.record, source.heard_s = record, now_s

        tracks = source.tracks
        news = []
        for face in record["faces"]:
            number, expression = face["track"], face["steady_expression"]
            if number is None:
                continue
            counts = face["reliable"] or not self._reliable_only
            if track := tracks.get(number):
                track.seen_s = time_s
                if counts and expression != track.expression:
                    news.append(_event("changed", record, number, expression, track.expression))
                    track.expression = expression
            elif counts:
                tracks[number] = _Track(expression, time_s)
                news.append(_event("entered", record, number, expression))
        for number in [n for n, track in tracks.items() if abs(time_s - track.seen_s) > TRACK_PATIENCE_S]:
            events.append(_event("left", record, number, tracks.pop(number).expression))
        return events + news

    def present(self, source: str) -> dict[int, str]:
        """The steady expression of each track that has entered and not left, the earliest first."""
        known = self._sources.get(source)
        return {number: track.expression for number, track in known.tracks.items()} if known else {}

    def close(self, source: str | None = None) -> list[Event]:
        """Every face of a source that has stopped leaves; with no name, those of all sources."""
        if source is None:
            return [event for name in list(self._sources) for event in self.close(name)]
        if (stopped := self._sources.pop(source, None)) is None:
            return []
        return [_event("left", stopped.record, number, track.expression) for number, track in stopped.tracks.items()]

    def expire(self, now_s: float) -> list[Event]:
        """Closes the sources that have fallen silent. Call it a few times a second."""
        silent = [name for name, source in self._sources.items() if now_s - source.heard_s > SILENCE_S]
        return [event for name in silent for event in self.close(name)]


def _event(
    kind: Literal["entered", "changed", "left"], at: Record, track: int, expression: str, previous: str | None = None
) -> Event:
    return {
        "schema": SCHEMA,
        "type": kind,
        "source": at["source"],
        "run": at["run"],
        "frame": at["frame"],
        "time": at["time"],
        "track": track,
        "expression": expression,
        "previous": previous,
    }
