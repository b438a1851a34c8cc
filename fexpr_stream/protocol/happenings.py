"""Events and gestures together, in the order in which they are published."""

from .events import EventFinder
from .gestures import GestureFinder
from .records import Event, Gesture, Record

Happening = Event | Gesture


class HappeningFinder:
    """An `EventFinder` and a `GestureFinder` as one. A face's gestures come between its `entered` and its `left`."""

    def __init__(self) -> None:
        self._events, self._gestures = EventFinder(), GestureFinder()

    def feed(self, record: Record, now_s: float = 0.0) -> list[Happening]:
        return _in_order(self._events.feed(record, now_s), self._gestures.feed(record, now_s))

    def expire(self, now_s: float) -> list[Happening]:
        return _in_order(self._events.expire(now_s), self._gestures.expire(now_s))

    def close(self, source: str | None = None) -> list[Happening]:
        return _in_order(self._events.close(source), self._gestures.close(source))

    def tracks(self) -> dict[str, list[int]]:
        return self._events.tracks()


def _in_order(events: list[Event], gestures: list[Gesture]) -> list[Happening]:
    if not gestures:
        return [*events]
    leaving = {_track_of(event) for event in events if event["type"] == "left"}
    last = [gesture for gesture in gestures if _track_of(gesture) in leaving]
    return [*last, *events, *(gesture for gesture in gestures if _track_of(gesture) not in leaving)]


def _track_of(message: Happening) -> tuple[str, str | None, int]:
    return message["source"], message["run"], message["track"]
