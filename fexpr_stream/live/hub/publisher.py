"""The results socket's one writer: records, the events that they cause, status and the end."""

import time

import zmq

from fexpr_stream.protocol.events import EventFinder
from fexpr_stream.protocol.records import Event, Message, Record, Status, make_end, pack


class Publisher:
    """Sends every message to each of some bound PUB or XPUB sockets. It never blocks."""

    def __init__(self, *sockets: zmq.Socket) -> None:
        self._sockets = sockets
        self._events = EventFinder()

    def record(self, record: Record) -> None:
        self._send(record)
        self._send_all(self._events.feed(record, time.monotonic()))

    def tick(self) -> None:
        """Call this a few times a second: the faces of a source that has fallen silent leave."""
        self._send_all(self._events.expire(time.monotonic()))

    def status(self, status: Status) -> None:
        self._send(status)

    def end(self, source: str | None = None) -> None:
        """Nothing more will come from this source or, with no name, from the service."""
        self._send_all(self._events.close(source))
        self._send(make_end(source))

    def _send_all(self, events: list[Event]) -> None:
        for event in events:
            self._send(event)

    def _send(self, message: Message) -> None:
        topic, payload = pack(message)
        for socket in self._sockets:
            socket.send(topic, zmq.SNDMORE)
            socket.send(payload)
