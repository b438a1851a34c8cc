"""Turns records into gestures: blinks, smiles, nods, shakes and looks away. Live, replay and batch share it."""

from collections.abc import Callable
from typing import Any, get_args

from fexpr_core.limits import TRACK_PATIENCE_S

from .events import EventFinder, make_event
from .gesture_rules import Blink, Episode, Head, LookAway, Smile, Sustained
from .records import Event, Gesture, GestureType, Record

GESTURE_TYPES: tuple[str, ...] = get_args(GestureType)
ENDS = {"smile_started": "smile_ended", "looked_away": "looked_back"}
"""The gestures that last, each with the one that ends it."""

_STARTS = {Smile.KIND: "smile_started", LookAway.KIND: "looked_away"}

_Found = list[tuple[str, Episode]]
"""Gesture types, each with its episode."""


class GestureFinder:
    """Follows the records of any number of sources. Every start gets exactly one end, by the track's `left`.

    `on_episode` is given the track and the episode of each gesture as it is found. The episode may still grow.
    """

    def __init__(self, on_episode: Callable[[int, Episode], None] | None = None) -> None:
        self._on_episode = on_episode
        self._presence = EventFinder()
        self._tracks: dict[tuple[str, int], _Track] = {}

    def feed(self, record: Record, now_s: float = 0.0) -> list[Gesture]:
        """The gestures that this record completes. `now_s` is the clock that `expire` is given, if that is used."""
        gestures = self._follow(self._presence.feed(record, now_s))
        source, time_s = record["source"], record["time"]
        face: Any
        for face in record["faces"]:
            if (track := self._tracks.get((source, face["track"]))) is None:
                continue
            for name, episode in track.update(face, time_s):
                gestures.append(gesture := _gesture(name, episode, record, face["track"], face["steady_expression"]))
                if track.starts.pop(episode.kind, None):
                    continue
                if name in ENDS:
                    track.starts[episode.kind] = gesture
                if self._on_episode:
                    self._on_episode(face["track"], episode)
        return gestures

    def ongoing(self, source: str) -> list[Gesture]:
        """The starts that have had no end yet."""
        tracks = [track for (name, _), track in self._tracks.items() if name == source]
        return [start for track in tracks for start in track.starts.values()]

    def close(self, source: str | None = None) -> list[Gesture]:
        """End what is going on in a source that has stopped; with no name, in all sources."""
        return self._follow(self._presence.close(source))

    def expire(self, now_s: float) -> list[Gesture]:
        """End what is going on in the sources that have fallen silent. Call it a few times a second."""
        return self._follow(self._presence.expire(now_s))

    def _follow(self, events: list[Event]) -> list[Gesture]:
        ends = []
        for event in events:
            key = event["source"], event["track"]
            if event["type"] == "entered":
                self._tracks[key] = _Track(event["time"])
            elif event["type"] == "left":
                stopped = self._tracks.pop(key).stop()
                ends += [_gesture(*found, event, event["track"], event["expression"]) for found in stopped]
        return ends


class _Track:
    def __init__(self, time_s: float) -> None:
        self.starts: dict[str, Gesture] = {}
        """By kind, those that have had no end yet."""
        self._read_s = self._posed_s = time_s
        self._smile, self._look = Smile(), LookAway()
        self._blink, self._head = Blink(), Head()

    def update(self, face: Any, time_s: float) -> _Found:
        """Records of release 0.1 have no `signals`, `still` or `unreliable_reason`."""
        if face.get("still"):
            return self.stop()
        found: _Found = []
        signals, pose, elapsed_s = face.get("signals") or {}, face["pose"], max(time_s - self._read_s, 0.0)
        if not face["reliable"]:
            self._blink.interrupt()
            if elapsed_s > TRACK_PATIENCE_S:
                found += _stopped(self._smile)
            if pose and face.get("unreliable_reason") == "turned":  # too far to read, but plain to see
                self._posed_s = time_s
                if episode := self._look.update(pose[0], pose[1], time_s, 0.0):
                    found.append(_change(self._look, episode))
            elif time_s - self._posed_s > TRACK_PATIENCE_S:
                found += _stopped(self._look)
            return found

        self._read_s = self._posed_s = time_s
        smile = signals.get("smile")
        if smile is not None and (episode := self._smile.update(smile, face["probabilities"], time_s, elapsed_s)):
            found.append(_change(self._smile, episode))
        if "eyes_closed" in signals and (episode := self._blink.update(signals["eyes_closed"], time_s, elapsed_s)):
            found.append(("blink", episode))
        if pose:
            yaw, pitch, _ = pose
            if episode := self._head.update(yaw, pitch, time_s, elapsed_s):
                found.append((episode.kind, episode))
            x = yaw + LookAway.GAZE_DEGREES * signals.get("gaze_x", 0.0)
            y = pitch + LookAway.GAZE_DEGREES * signals.get("gaze_y", 0.0)
            if episode := self._look.update(x, y, time_s, elapsed_s):
                found.append(_change(self._look, episode))
        return found

    def stop(self) -> _Found:
        return _stopped(self._smile) + _stopped(self._look)


def _change(rule: Sustained, episode: Episode) -> tuple[str, Episode]:
    start = _STARTS[episode.kind]
    return start if rule.episode else ENDS[start], episode


def _stopped(rule: Sustained) -> _Found:
    return [_change(rule, episode)] if (episode := rule.stop()) else []


def _gesture(name: str, episode: Episode, at: Any, track: int, expression: str) -> Gesture:
    """`at` is a record or an event."""
    gesture: Any = {**make_event("entered", at, track, expression), "type": name, "start": episode.start}
    return gesture
