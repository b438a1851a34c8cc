"""The outputs process: an ordinary subscriber, which hands each message to every output."""

import asyncio
import contextlib
import itertools
import time
from pathlib import Path
from typing import Any

import zmq

from fexpr_stream.protocol.presence import Presence
from fexpr_stream.protocol.records import make_present, split_topic, unpack
from fexpr_stream.runtime.plans import OutputsPlan
from fexpr_stream.runtime.supervised import Supervision
from fexpr_stream.runtime.transport import connect

from .mqtt.output import MqttOutput
from .osc import OscOutput
from .output import Output
from .web.health import Health
from .web.pictures import PictureRelay
from .web.server import WebServer
from .web.websocket import WebSockets

TICK_S = 0.1
GOODBYE_S = 0.4
LEAD_IN_S = 0.5
"""How long a recording waits once the web port is open, for the clients that keep trying it."""
_IDLE_S = 0.05
_BURST = 32
"""Messages handled before the other tasks get a turn."""


def run(plan: OutputsPlan, life: Supervision) -> None:
    """Serve until the service ends."""
    # ZeroMQ needs a selector, which Windows' default loop is not.
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        runner.run(_Outputs(plan).serve(life))


class _Outputs:
    def __init__(self, plan: OutputsPlan) -> None:
        self._plan = plan
        self._presence = Presence()
        self._open: list[Output] = []

    async def serve(self, life: Supervision) -> None:
        tasks = [asyncio.create_task(self._relay()), asyncio.create_task(self._keep_time(life))]
        done, pending = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in pending:
            task.cancel()
        self._hand_out("present", make_present([], {}))
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(asyncio.gather(*(output.close() for output in self._open)), GOODBYE_S)
        for task in done:
            task.result()

    def _make(self) -> list[Output]:
        plan, settings, folder = self._plan, self._plan.settings, Path(self._plan.folder)
        outputs: list[Output] = []
        if settings.osc:
            outputs.append(OscOutput(settings.osc, settings.osc_slots, folder))
        if settings.mqtt:
            outputs.append(MqttOutput(settings.mqtt, settings, self._presence, folder, plan.first))
        health, sockets = Health(), WebSockets(self._presence)
        pictures = PictureRelay(plan.pictures if settings.preview else None)
        return [*outputs, health, sockets, pictures, WebServer(plan, health, sockets, pictures)]

    async def _relay(self) -> None:
        for output in self._make():
            await output.open()
            self._open.append(output)
        if self._plan.lead_in and self._plan.first:
            await asyncio.sleep(LEAD_IN_S)
        # The sources wait for this subscription, so the outputs miss nothing.
        socket: zmq.Socket = zmq.Context.instance().socket(zmq.SUB)
        with socket:
            socket.subscribe(b"")
            connect(socket, self._plan.results)
            for count in itertools.count(1):
                try:
                    kind, source = split_topic(socket.recv(zmq.NOBLOCK))
                except zmq.Again:
                    # Waking for each record costs far more than handling it, so with no audience they wait a little.
                    is_awaited = any(output.has_audience for output in self._open)
                    await (_activity(socket) if is_awaited else asyncio.sleep(_IDLE_S))
                    continue
                self._hand_out(kind, unpack(socket.recv()))
                if kind == "end" and source is None:
                    return
                if count % _BURST == 0:
                    await asyncio.sleep(0)

    def _hand_out(self, kind: str, message: Any) -> None:
        events = self._presence.hear(message) if kind in ("events", "gestures") else []
        if kind == "present":
            events = self._presence.settle(message["open"])
        for output in self._open:
            if kind == "faces":
                output.on_record(message)
            elif kind == "present":
                output.on_present(message)
            elif kind == "status":
                output.on_status(message)
            elif kind == "end":
                output.on_end(message)
            for event in events:
                output.on_event(event)

    async def _keep_time(self, life: Supervision) -> None:
        while not life.stopping.is_set():
            life.beat()
            for output in self._open:
                output.tick(time.monotonic())
            await asyncio.sleep(TICK_S)
        await asyncio.sleep(TICK_S)  # The last events and the end may still be on their way.


async def _activity(socket: zmq.Socket) -> None:
    """Wait until an empty socket may have a message."""
    loop, woken = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(descriptor := socket.fileno(), woken.set)
    try:
        await woken.wait()
    finally:
        loop.remove_reader(descriptor)
