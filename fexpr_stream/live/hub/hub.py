"""The hub: joins the workers' records into the one results socket, and adds events and status."""

import math
import time

import zmq

from fexpr_stream.protocol.records import MAX_RECORD_BYTES
from fexpr_stream.runtime import messages
from fexpr_stream.runtime.listener import Listener
from fexpr_stream.runtime.plans import HubPlan
from fexpr_stream.runtime.supervised import Supervision
from fexpr_stream.runtime.transport import new_socket

from .overview import Overview
from .publisher import Publisher
from .recorder import Recorder
from .sockets import publishing

STATUS_S = 1.0
_TICK_S = 0.1
_FINISH_S = 0.4


def run(plan: HubPlan, life: Supervision) -> None:
    with publishing(plan.results, life, plan.first) as publisher:
        recorder = Recorder(plan.jsonl) if plan.jsonl else None
        hub = Hub(plan, publisher, recorder)
        while not life.stopping.is_set() and (recorder is None or recorder.still_wanted()):
            life.beat()
            hub.turn()
        hub.finish()
    while recorder and recorder.is_behind:
        life.beat()
        time.sleep(0.01)
    if recorder:
        recorder.still_wanted()


class Hub:
    def __init__(self, plan: HubPlan, publisher: Publisher, recorder: Recorder | None) -> None:
        self._socket = new_socket(zmq.PULL, messages.CUT_OFF * MAX_RECORD_BYTES)
        self._listener = Listener(self._socket, plan.collect)
        self._publisher, self._recorder = publisher, recorder
        self._overview = Overview()
        self._next_tick_s = 0.0
        self._next_status_s = time.monotonic() + STATUS_S

    def turn(self) -> None:
        self._hear(100)
        if (now_s := time.monotonic()) < self._next_tick_s:
            return
        self._next_tick_s = now_s + _TICK_S
        self._publisher.tick()
        self._end_sources(now_s)
        if now_s >= self._next_status_s:
            self._next_status_s = max(self._next_status_s + STATUS_S, now_s + STATUS_S / 2)
            self._publisher.status(self._overview.status(now_s))
            self._listener.mend()

    def finish(self) -> None:
        """Pass on what is still arriving, and give the final counts."""
        deadline_s = time.monotonic() + _FINISH_S
        while (self._hear(20) or self._overview.awaits_records) and time.monotonic() < deadline_s:
            pass
        self._end_sources(math.inf)
        self._publisher.status(self._overview.status(time.monotonic()))

    def _end_sources(self, now_s: float) -> None:
        for name in self._overview.newly_ended(now_s):
            self._publisher.end(name)

    def _hear(self, timeout_ms: int) -> bool:
        if not zmq.zmq_poll([(self._socket, messages.POLLIN)], timeout_ms):
            return False
        now_s = time.monotonic()
        try:
            for message in map(messages.read_for_hub, messages.receive(self._socket)):
                if not isinstance(message, messages.Analysed):
                    self._overview.hear(message, now_s)
                elif self._overview.admits(message, now_s):
                    self._publisher.record(message.record)
                    if self._recorder:
                        self._recorder.add(message.record)
        except messages.Malformed as error:
            self._overview.rejects.add(error)
        return True
