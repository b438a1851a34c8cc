"""The hub: joins the workers' records into the one results socket, and adds events and status."""

import time

import zmq

from fexpr_stream.runtime import messages
from fexpr_stream.runtime.plans import HubPlan
from fexpr_stream.runtime.supervised import Supervision
from fexpr_stream.runtime.transport import bind, new_socket

from .overview import Overview
from .publisher import Publisher
from .recorder import Recorder
from .sockets import publishing

STATUS_S = 1.0
_TICK_S = 0.1


def run(plan: HubPlan, life: Supervision) -> None:
    with publishing(plan.outlets, life) as publisher:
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
        self._socket = new_socket(zmq.PULL, messages.CUT_OFF * messages.MAX_MESSAGE_BYTES)
        bind(self._socket, plan.collect)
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
        for name in self._overview.newly_ended():
            self._publisher.end(name)
        if now_s >= self._next_status_s:
            self._next_status_s = max(self._next_status_s + STATUS_S, now_s + STATUS_S / 2)
            self._publisher.status(self._overview.status())

    def finish(self) -> None:
        """Pass on what is still arriving, and give the final counts."""
        deadline_s = time.monotonic() + 0.15
        while self._hear(20) and time.monotonic() < deadline_s:
            pass
        for name in self._overview.newly_ended(at_once=True):
            self._publisher.end(name)
        self._publisher.status(self._overview.status())

    def _hear(self, timeout_ms: int) -> bool:
        if not zmq.zmq_poll([(self._socket, zmq.POLLIN)], timeout_ms):
            return False
        try:
            message = messages.read_for_hub(messages.receive(self._socket))
            if not isinstance(message, dict):
                self._overview.hear(message)
            elif self._overview.admits(message):
                self._publisher.record(message)
                if self._recorder:
                    self._recorder.add(message)
        except messages.Malformed as error:
            self._overview.rejects.add(error)
        return True
