"""The outputs process: an ordinary subscriber, which hands each message to every output."""

import asyncio
import contextlib
import itertools
import time
from collections.abc import Callable
from typing import Any

import zmq

from fexpr_stream.protocol.records import split_topic, unpack
from fexpr_stream.runtime.plans import OutputsPlan
from fexpr_stream.runtime.supervised import Supervision
from fexpr_stream.runtime.transport import connect

from .health import Health
from .osc import OscOutput
from .output import Output
from .pictures import Pictures
from .web import WebServer
from .websocket import WebSockets

TICK_S = 0.1
GOODBYE_S = 0.4
_IDLE_S = 0.05
_BURST = 32
"""Messages handled before the other tasks get a turn."""


def run(plan: OutputsPlan, life: Supervision) -> None:
    """Serve until the service ends."""
    # ZeroMQ needs a selector, which Windows' default loop is not.
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        runner.run(_serve(plan, life))


def _make_outputs(plan: OutputsPlan) -> list[Output]:
    settings = plan.settings
    outputs: list[Output] = []
    if settings.osc:
        outputs.append(OscOutput(settings.osc, settings.osc_slots))
    if settings.mqtt:
        from .mqtt import MqttOutput

        outputs.append(MqttOutput(settings.mqtt, strict=plan.first))
    health, sockets = Health(), WebSockets()
    pictures = Pictures(plan.pictures if settings.preview else None)
    return [*outputs, health, sockets, pictures, WebServer(plan, health, sockets, pictures)]


async def _serve(plan: OutputsPlan, life: Supervision) -> None:
    outputs = _make_outputs(plan)
    tasks = [asyncio.create_task(_relay(plan, outputs)), asyncio.create_task(_keep_time(life, outputs))]
    done, pending = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    for task in pending:
        task.cancel()
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(asyncio.gather(*(output.close() for output in outputs)), GOODBYE_S)
    for task in done:
        task.result()


async def _relay(plan: OutputsPlan, outputs: list[Output]) -> None:
    for output in outputs:
        await output.open()
    handlers: dict[str, list[Callable[[Any], None]]] = {
        "faces": [output.on_record for output in outputs],
        "events": [output.on_event for output in outputs],
        "status": [output.on_status for output in outputs],
        "end": [output.on_end for output in outputs],
    }
    # The sources wait for this subscription, so the outputs miss nothing.
    socket: zmq.Socket = zmq.Context.instance().socket(zmq.SUB)
    with socket:
        socket.subscribe(b"")
        connect(socket, plan.results)
        for count in itertools.count(1):
            try:
                kind, source = split_topic(socket.recv(zmq.NOBLOCK))
            except zmq.Again:
                # Waking for each record costs far more than handling it, so with no audience they are read in batches.
                await (_activity(socket) if any(output.has_audience for output in outputs) else asyncio.sleep(_IDLE_S))
                continue
            message = unpack(socket.recv())
            for handle in handlers.get(kind, ()):
                handle(message)
            if kind == "end" and source is None:
                return
            if count % _BURST == 0:
                await asyncio.sleep(0)


async def _activity(socket: zmq.Socket) -> None:
    """Wait until an empty socket may have a message."""
    loop, woken = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(descriptor := socket.fileno(), woken.set)
    try:
        await woken.wait()
    finally:
        loop.remove_reader(descriptor)


async def _keep_time(life: Supervision, outputs: list[Output]) -> None:
    while not life.stopping.is_set():
        life.beat()
        for output in outputs:
            output.tick(time.monotonic())
        await asyncio.sleep(TICK_S)
    await asyncio.sleep(TICK_S)  # The last events and the end may still be on their way.
