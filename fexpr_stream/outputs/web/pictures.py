"""Pictures for the preview page, each joined to the record of its own frame."""

import asyncio
import contextlib
import time
from collections import OrderedDict
from dataclasses import dataclass, field

import zmq
import zmq.asyncio
from aiohttp import WSMsgType, web

from fexpr_stream.protocol.records import Record, to_json, unpack
from fexpr_stream.runtime.transport import Endpoint, connect

from ..output import Output
from .picture_token import is_token

WRONG_TOKEN = 4401
NO_PICTURES = 4404
ACCEPTED = "accepted"
_TOKEN_CHECK_S = 1.0
_TOKEN_WAIT_S = 10
_N_RECORDS_KEPT = 64
_N_PICTURES_KEPT = 8

FrameKey = tuple[str | None, int]


@dataclass(eq=False)
class _Viewer:
    """A page asks for one picture of a source at a time, so a slow page sees fewer pictures and never older ones."""

    asked: set[str] = field(default_factory=set)
    outbox: asyncio.Queue[bytes] = field(default_factory=asyncio.Queue)


@dataclass
class _Watched:
    """A source that someone is watching. Either half of a pair may arrive first."""

    viewers: set[_Viewer] = field(default_factory=set)
    records: OrderedDict[FrameKey, Record] = field(default_factory=OrderedDict)
    pictures: OrderedDict[FrameKey, bytes] = field(default_factory=OrderedDict)


class PictureRelay(Output):
    """Subscribes to a source's pictures only while a page watches it, and capture encodes none otherwise."""

    def __init__(self, endpoint: Endpoint | None) -> None:
        self._endpoint = endpoint
        self._socket = zmq.asyncio.Context.instance().socket(zmq.SUB)
        self._watched: dict[str, _Watched] = {}
        self._receiver: asyncio.Task[None] | None = None
        self.has_been_watched = False

    @property
    def has_audience(self) -> bool:
        return bool(self._watched)

    async def open(self) -> None:
        if self._endpoint:
            self._socket.rcvhwm = _N_PICTURES_KEPT
            connect(self._socket, self._endpoint)
            self._receiver = asyncio.create_task(self._receive())

    async def serve(self, request: web.Request) -> web.WebSocketResponse:
        """The page sends the token, then a source's name whenever it is ready for that source's next picture."""
        ws = web.WebSocketResponse(compress=False, max_msg_size=32_768)
        await ws.prepare(request)
        try:
            first = await asyncio.wait_for(ws.receive(), _TOKEN_WAIT_S)
        except TimeoutError:
            first = None
        if self._endpoint is None:
            await ws.close(code=NO_PICTURES)
        elif first is None or first.type != WSMsgType.TEXT or not is_token(first.data):
            await ws.close(code=WRONG_TOKEN)
        else:
            self.has_been_watched = True
            await self._show(ws, first.data)
        return ws

    def on_record(self, record: Record) -> None:
        if watched := self._watched.get(record["source"]):
            key = record["run"], record["frame"]
            watched.records[key] = record
            self._join(watched, key)

    async def close(self) -> None:
        if self._receiver:
            self._receiver.cancel()
        self._socket.close(linger=0)

    async def _show(self, ws: web.WebSocketResponse, token: str) -> None:
        viewer = _Viewer()
        writer = asyncio.create_task(_write(ws, viewer.outbox, token))
        try:
            async for message in ws:
                if message.type == WSMsgType.TEXT:
                    self._watch(viewer, message.data)
        finally:
            self._forget(viewer)
            await asyncio.wait([writer], timeout=_TOKEN_CHECK_S / 10)  # It may be closing the socket itself.
            writer.cancel()

    def _watch(self, viewer: _Viewer, source: str) -> None:
        if source not in self._watched:
            self._watched[source] = _Watched()
            self._socket.subscribe(f"{source}/")
        self._watched[source].viewers.add(viewer)
        viewer.asked.add(source)

    def _forget(self, viewer: _Viewer) -> None:
        for source, watched in list(self._watched.items()):
            watched.viewers.discard(viewer)
            if not watched.viewers:
                del self._watched[source]
                if not self._socket.closed:
                    self._socket.unsubscribe(f"{source}/")

    async def _receive(self) -> None:
        while True:
            _, header, jpeg = await self._socket.recv_multipart()
            frame = unpack(header)
            if watched := self._watched.get(frame["source"]):
                key = frame["run"], frame["frame"]
                watched.pictures[key] = jpeg
                self._join(watched, key)

    @staticmethod
    def _join(watched: _Watched, key: FrameKey) -> None:
        if key in watched.records and key in watched.pictures:
            record = watched.records.pop(key)
            pair = b"\n".join((to_json(record), watched.pictures.pop(key)))
            for viewer in watched.viewers:
                if record["source"] in viewer.asked:
                    viewer.asked.remove(record["source"])
                    viewer.outbox.put_nowait(pair)
        if len(watched.records) > _N_RECORDS_KEPT:
            watched.records.popitem(last=False)
        if len(watched.pictures) > _N_PICTURES_KEPT:
            watched.pictures.popitem(last=False)


async def _write(ws: web.WebSocketResponse, outbox: asyncio.Queue[bytes], token: str) -> None:
    """Sends pictures for as long as the token stays the one in the file."""
    with contextlib.suppress(ConnectionError):
        await ws.send_str(ACCEPTED)
        while is_token(token):
            check_s = time.monotonic() + _TOKEN_CHECK_S
            while (left_s := check_s - time.monotonic()) > 0:
                with contextlib.suppress(TimeoutError):
                    await ws.send_bytes(await asyncio.wait_for(outbox.get(), left_s))
        await ws.close(code=WRONG_TOKEN)
