"""One reader of events and gestures for each way that the service offers them, each on a thread of its own."""

import asyncio
import contextlib
import json
import threading
from collections import Counter

import aiohttp
from live_service import free_port
from output_readers import MOSQUITTO, broker, osc_receiver, watching
from pythonosc.osc_packet import OscPacket

from fexpr_stream import subscribe
from fexpr_stream.protocol.gestures import ENDS

STARTS = {end: start for start, end in {"entered": "left", **ENDS}.items()}


class Balance:
    """Counts what a reader must never see: a start twice, an end with no start, a start that never ends."""

    def __init__(self):
        self._open, self._counts = set(), Counter(starts=0, repeated=0, stray_ends=0)

    def hear(self, kind, *face):
        if kind in STARTS.values():
            self._counts["repeated" if (kind, *face) in self._open else "starts"] += 1
            self._open.add((kind, *face))
        elif kind in STARTS:
            self._counts["stray_ends"] += (STARTS[kind], *face) not in self._open
            self._open.discard((STARTS[kind], *face))

    def hear_message(self, message):
        self.hear(message["type"], message["source"], message["run"], message["track"])

    def forget(self):
        self._open.clear()

    def figures(self):
        return {**self._counts, "unended": len(self._open)}


class Consumers(contextlib.ExitStack):
    """Give the service `flags`, then call `start`. `balances` is complete once this is closed, after the service."""

    def __init__(self, folder):
        super().__init__()
        self.balances = {name: Balance() for name in ("subscribe", "websocket", "osc")}
        self._web_port, self._osc, self._done = free_port(), self.enter_context(osc_receiver()), threading.Event()
        self.flags = ["--preview-port", self._web_port, "--osc", self._osc.address]
        if MOSQUITTO:
            self.balances["mqtt"] = Balance()
            self.enter_context(broker(folder, port := free_port()))
            self.flags += ["--mqtt", f"mqtt://127.0.0.1:{port}"]
            self.callback(self._read_mqtt, self.enter_context(watching(port)).inboxes)

    def start(self, address):
        for read in (lambda: self._read_python(address), lambda: asyncio.run(self._read_websocket()), self._read_osc):
            (thread := threading.Thread(target=read, daemon=True)).start()
            self.callback(thread.join, 10)
        self.callback(self._done.set)

    def _read_python(self, address):
        for message in subscribe(address, topic=["events", "gestures"]):
            self.balances["subscribe"].hear_message(message)

    async def _read_websocket(self):
        url, balance = f"ws://127.0.0.1:{self._web_port}/ws?topic=events&topic=gestures", self.balances["websocket"]
        async with aiohttp.ClientSession() as session:
            while not self._done.is_set():
                with contextlib.suppress(aiohttp.ClientError, OSError):
                    async with session.ws_connect(url) as socket:
                        balance.forget()  # The connection before broke, which ends all that was open on it.
                        async for frame in socket:
                            if frame.type == aiohttp.WSMsgType.TEXT:
                                balance.hear_message(frame.json())
                await asyncio.sleep(0.1)

    def _read_osc(self):
        self._osc.udp.settimeout(0.5)
        while True:
            try:
                datagram = self._osc.udp.recv(65536)
            except TimeoutError:
                if self._done.is_set():
                    return
                continue
            for timed in () if datagram.startswith(b"#bundle") else OscPacket(datagram).messages:
                _, _, source, *_, kind = timed.message.address.split("/")
                self.balances["osc"].hear(kind, source, *timed.message.params[1:2])

    def _read_mqtt(self, inboxes):
        for topic, inbox in list(inboxes.items()):
            for message in list(inbox.queue) if topic.endswith(("/event", "/gesture")) else ():
                self.balances["mqtt"].hear_message(json.loads(message.payload))
