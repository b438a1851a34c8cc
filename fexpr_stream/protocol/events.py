"""Turns records into events: a face entered, its steady expression changed, it left."""

from dataclasses import dataclass, field

from fexpr_core.limits import TRACK_PATIENCE_S

from .records import SCHEMA, Event, EventType, Record

SILENCE_S = 2 * TRACK_PATIENCE_S
"""A source that sends no record for this long, and for two of its own intervals, has lost its faces."""
_FORGET_S = 3600.0


@dataclass(slots=True)
class _Track:
    expression: str | None
    """None until it has entered."""
    seen_s: float


@dataclass(slots=True)
class _Source:
    record: Record
    heard_s: float
    interval_s: float = 0.0
    tracks: dict[int, _Track] = field(default_factory=dict)


class EventFinder:
    """Follows the records of any number of sources. Every `entered` gets exactly one `left`.

    Only a reliable face enters or changes. An unreliable one keeps its track from leaving, and does no more.
    """

    def __init__(self) -> None:
        self._sources: dict[str, _Source] = {}

    def feed(self, record: Record, now_s: float = 0.0) -> list[Event]:
        """The events that this record causes. `now_s` is the clock that `expire` is given, if that is used."""
        name, time_s = record["source"], record["time"]
        source = self._sources.get(name)
        events = []
        if source is None or source.record["run"] != record["run"] or record["frame"] < source.record["frame"]:
            events = self.close(name)
            source = self._sources[name] = _Source(record, now_s)
        source.record, source.heard_s, source.interval_s = record, now_s, now_s - source.heard_s

        tracks = source.tracks
        news = []
        for face in record["faces"]:
            number, expression = face["track"], face["steady_expression"]
            if number is None:
                continue
            if (track := tracks.get(number)) is None:
                track = tracks[number] = _Track(None, time_s)
            track.seen_s = time_s
            if expression != track.expression and face["reliable"]:
                kind: EventType = "entered" if track.expression is None else "changed"
                news.append(make_event(kind, record, number, expression, track.expression))
                track.expression = expression
        for number in [n for n, track in tracks.items() if abs(time_s - track.seen_s) > TRACK_PATIENCE_S]:
            events += _leave(source, number)
        return events + news

    def tracks(self) -> dict[str, list[int]]:
        """Of each source, the tracks that are not lost, whether or not they have entered."""
        return {name: list(source.tracks) for name, source in self._sources.items() if source.tracks}

    def close(self, source: str | None = None) -> list[Event]:
        """Every face of a source that has stopped leaves; with no name, those of all sources."""
        if source is None:
            return [event for name in list(self._sources) for event in self.close(name)]
        return _empty(self._sources.pop(source)) if source in self._sources else []

    def expire(self, now_s: float) -> list[Event]:
        """The faces of the sources that have fallen silent leave. Call it a few times a second."""
        events = []
        for name, source in list(self._sources.items()):
            silent_s = now_s - source.heard_s
            if silent_s > max(SILENCE_S, 2 * source.interval_s):
                events += _empty(source)
                if silent_s > _FORGET_S:  # Until then it may only be slow, which its next record will show.
                    del self._sources[name]
        return events


def _empty(source: _Source) -> list[Event]:
    return [event for number in list(source.tracks) for event in _leave(source, number)]


def _leave(source: _Source, number: int) -> list[Event]:
    expression = source.tracks.pop(number).expression
    return [] if expression is None else [make_event("left", source.record, number, expression)]


def make_event(kind: EventType, at: Record, track: int, expression: str, previous: str | None = None) -> Event:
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
