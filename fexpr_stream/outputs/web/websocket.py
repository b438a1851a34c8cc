"""The results as JSON, over WebSocket."""

import asyncio
import contextlib
import socket
from collections import OrderedDict
from collections.abc import Iterable
from typing import Any

from aiohttp import WSCloseCode, WSMsgType, web

from fexpr_stream.protocol.presence import Presence
from fexpr_stream.protocol.records import End, Event, Kind, Record, Status, kind_of, to_json

from ..output import Output

TOPICS = ("faces", "events", "gestures", "status", "end")
MAX_CLIENTS = 256
MAX_BACKLOG = 10_000
"""Events held for a stalled client. Past this it is cut off, so that it knows it has missed some."""
_SEND_BUFFER_BYTES = 16_384  # Left alone, the kernel would hold megabytes of stale records for a stalled client.


class _Client:
    """One connection, and what waits to go to it. While it is stalled, a record replaces the one before."""

    def __init__(
        self, ws: web.WebSocketResponse, transport: asyncio.Transport, topics: set[str], sources: set[str]
    ) -> None:
        self._ws = ws
        self._transport = transport
        self._topics = topics
        self._sources = sources
        self._waiting: OrderedDict[object, bytes] = OrderedDict()
        self._has_mail = asyncio.Event()
        self._ending = False
        transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER_BYTES)
        transport.set_write_buffer_limits(0)
        self.writer = asyncio.create_task(self._write())

    def wants(self, kind: Kind, source: str | None) -> bool:
        return kind in self._topics and (not self._sources or source is None or source in self._sources)

    def put(self, kind: Kind, source: str | None, text: bytes) -> None:
        replaces = kind not in ("events", "gestures") and self._transport.get_write_buffer_size() > 0
        key = (kind, source) if replaces else object()
        self._waiting[key] = text
        self._waiting.move_to_end(key)
        self._has_mail.set()
        if len(self._waiting) > MAX_BACKLOG:
            self._transport.abort()

    def end(self) -> None:
        """Close the connection once everything that waits has gone."""
        self._ending = True
        self._has_mail.set()

    async def _write(self) -> None:
        with contextlib.suppress(ConnectionError):
            while not self._ending:
                await self._has_mail.wait()
                while self._waiting:
                    await self._ws.send_frame(self._waiting.popitem(last=False)[1], WSMsgType.TEXT)
                self._has_mail.clear()
            await self._ws.close(code=WSCloseCode.OK, message=b"the service has ended")


class WebSockets(Output):
    """Each connection starts from nobody, and is first told of what is open."""

    def __init__(self, presence: Presence) -> None:
        self._presence = presence
        self._clients: set[_Client] = set()

    @property
    def has_audience(self) -> bool:
        return bool(self._clients)

    async def serve(self, request: web.Request) -> web.WebSocketResponse:
        """`?source=NAME` and `?topic=KIND` may each be repeated."""
        topics = set(request.query.getall("topic", ["faces"]))
        if not topics.issubset(TOPICS) or not {"source", "topic"}.issuperset(request.query):
            raise web.HTTPBadRequest(text=f"The choices are source=NAME and topic={'|'.join(TOPICS)}.\n")
        if len(self._clients) >= MAX_CLIENTS or request.transport is None:
            raise web.HTTPServiceUnavailable(text=f"This port serves at most {MAX_CLIENTS} WebSocket clients.\n")
        transport = request.transport
        ws = web.WebSocketResponse(compress=False, max_msg_size=4096, writer_limit=0)
        await ws.prepare(request)
        client = _Client(ws, transport, topics, set(request.query.getall("source", [])))
        self._clients.add(client)
        for start in self._presence.open():
            _send([client], start)
        try:
            async for _ in ws:  # Clients have nothing to say, but pings and closes are answered while reading.
                pass
        finally:
            self._clients.discard(client)
            client.writer.cancel()
        return ws

    def on_record(self, record: Record) -> None:
        _send(self._clients, record)

    def on_event(self, event: Event) -> None:
        _send(self._clients, event)

    def on_status(self, status: Status) -> None:
        _send(self._clients, status)

    def on_end(self, end: End) -> None:
        _send(self._clients, end)

    async def close(self) -> None:
        for client in self._clients:
            client.end()
        await asyncio.gather(*(client.writer for client in self._clients), return_exceptions=True)


def _send(clients: Iterable[_Client], message: Any) -> None:
    kind, source, text = kind_of(message), message.get("source"), b""
    for client in clients:
        if client.wants(kind, source):
            text = text or to_json(message)
            client.put(kind, source, text)
