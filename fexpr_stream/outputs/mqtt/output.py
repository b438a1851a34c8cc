"""Which message goes to which topic."""

from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

import msgspec

from fexpr_stream.protocol.presence import Presence
from fexpr_stream.protocol.records import End, Event, Present, Record, Status, kind_of
from fexpr_stream.settings.outputs import OutputSettings, split_mqtt_url

from ..output import Output
from .home_assistant import discovery
from .means import Means
from .sender import Sender

DEFAULT_PREFIX = "fexpr"


@dataclass
class _Source:
    state: str
    means: Means = field(default_factory=Means)
    signals: tuple[str, ...] | None = None
    discovery_topics: set[str] = field(default_factory=set)


class MqttOutput(Output):
    has_audience = True

    def __init__(self, url: str, settings: OutputSettings, presence: Presence, folder: Path, is_first: bool) -> None:
        self._settings, self._presence, self._is_first = settings, presence, is_first
        self._prefix = split_mqtt_url(url).path.strip("/") or DEFAULT_PREFIX
        self._status_topic = f"{self._prefix}/status"
        self._sender = Sender(url, self._status_topic, self._topic_of, folder)
        self._sources: dict[str, _Source] = {}
        self._means_due_s = 0.0

    async def open(self) -> None:
        await self._sender.open(strict=self._is_first)

    def on_record(self, record: Record) -> None:
        name = record["source"]
        source = self._sources.get(name) or self._report(name, "live")
        if self._settings.mqtt_rate:
            source.means.add(record)
            if record["faces"]:
                self._announce(name, source, tuple(record["faces"][0]["signals"]))

    def on_event(self, event: Event) -> None:
        self._sender.add_event(event)
        name = event["source"]
        if kind_of(event) == "events":
            self._report(
                name, self._sources[name].state if event["type"] == "left" and name in self._sources else "live"
            )

    def on_present(self, present: Present) -> None:
        self._sender.follow(self._presence)

    def on_status(self, status: Status) -> None:
        for name in self._sources.keys() - status["sources"].keys():
            if not self._presence.faces(name):
                for topic in (f"{self._base(name)}/state", *self._report(name, "ended").discovery_topics):
                    self._sender.forget(topic)
                del self._sources[name]
        for name, source in status["sources"].items():
            self._report(name, source["state"])

    def on_end(self, end: End) -> None:
        if end["source"] is not None:
            self._report(end["source"], "ended")

    def tick(self, now_s: float) -> None:
        if self._sender.task.done():
            self._sender.task.result()  # A fault there ends this process, and the supervisor starts another.
        if self._settings.mqtt_rate and now_s >= self._means_due_s:
            interval_s = 1 / self._settings.mqtt_rate
            self._means_due_s = max(self._means_due_s + interval_s, now_s + interval_s / 2)
            self._send_means()

    async def close(self) -> None:
        for name in self._sources:
            self._report(name, "ended")
        self._send_means()
        await self._sender.close()

    def _base(self, source: str) -> str:
        return f"{self._prefix}/{quote(source, safe='')}"

    def _topic_of(self, event: Event) -> str:
        return f"{self._base(event['source'])}/{'event' if kind_of(event) == 'events' else 'gesture'}"

    def _report(self, name: str, state: str) -> _Source:
        if (source := self._sources.get(name)) is None:
            source = self._sources[name] = _Source(state)
            self._announce(name, source, ())
        source.state, tracks = state, self._presence.faces(name)
        report = {"state": state, "faces": len(tracks), "expression": next(iter(tracks.values()), None)}
        self._sender.retain(f"{self._base(name)}/state", msgspec.json.encode(report | {"tracks": tracks}))
        return source

    def _send_means(self) -> None:
        for name, source in self._sources.items():
            if message := source.means.take(self._presence.faces(name)):
                self._sender.put(f"{self._base(name)}/signals", msgspec.json.encode(message))

    def _announce(self, name: str, source: _Source, signals: tuple[str, ...]) -> None:
        if not self._settings.home_assistant or signals == source.signals:
            return
        messages = discovery(name, self._base(name), self._status_topic, signals)
        # An empty message removes the sensor of a signal that a new bundle lacks.
        for topic, payload in (dict.fromkeys(source.discovery_topics, b"") | messages).items():
            self._sender.retain(topic, payload)
        source.signals, source.discovery_topics = signals, set(messages)
