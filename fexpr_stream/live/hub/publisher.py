"""The results socket's one writer: records, the events and gestures that they cause, status and the end."""

import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import zmq

from fexpr_stream.protocol.happenings import HappeningFinder
from fexpr_stream.protocol.presence import Presence
from fexpr_stream.protocol.records import Message, Record, Status, make_end, make_present, pack

PRESENT_S = 1.0
_MORE = int(zmq.SNDMORE)


class Publisher:
    """Sends every message to each of some bound PUB or XPUB sockets. It never blocks.

    With `memory`, a file, it first ends whatever the publisher that it replaces had left open.
    """

    def __init__(self, *sockets: zmq.Socket, memory: Path | None = None) -> None:
        self._sockets = sockets
        self._finder = HappeningFinder()
        self._tracks: dict[str, list[int]] = {}
        self._told = Presence(memory)
        self._next_present_s = 0.0
        self._send_all(self._told.settle([]))

    def record(self, record: Record) -> None:
        self._send(record)
        self._tell(self._finder.feed(record, time.monotonic()))

    def tick(self) -> None:
        """Call this a few times a second: the faces of a source that has fallen silent leave."""
        now_s = time.monotonic()
        self._tell(self._finder.expire(now_s))
        before, self._tracks = self._tracks, self._finder.tracks()
        if self._tracks != before or now_s >= self._next_present_s:
            self._next_present_s = now_s + PRESENT_S
            self._send(make_present(self._told.open(), self._tracks))

    def status(self, status: Status) -> None:
        self._send(status)

    def end(self, source: str | None = None) -> None:
        """Nothing more will come from this source or, with no name, from the service."""
        self._tell(self._finder.close(source))
        self._send(make_end(source))

    def _tell(self, happenings: Iterable[Any]) -> None:
        for message in happenings:
            self._send_all(self._told.hear(message))

    def _send_all(self, messages: Iterable[Message]) -> None:
        for message in messages:
            self._send(message)

    def _send(self, message: Message) -> None:
        topic, payload = pack(message)
        for socket in self._sockets:
            socket.send(topic, _MORE)
            socket.send(payload)
