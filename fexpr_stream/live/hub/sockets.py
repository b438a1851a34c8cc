"""Opens the results sockets, for the hub or for a player that stands in for it."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path

import zmq

from fexpr_stream.errors import UserError
from fexpr_stream.protocol.records import Status
from fexpr_stream.runtime.listener import Listener
from fexpr_stream.runtime.plans import ResultEndpoints
from fexpr_stream.runtime.supervised import Supervision
from fexpr_stream.runtime.transport import close_all, new_socket

from .publisher import Publisher

_OUTPUTS_WAIT_S = 10.0
_RECONNECT_S = 0.5
"""For the subscribers of a publisher that died. By default ZeroMQ tries again every 0.1 to 0.2 s."""
_EVERYTHING = b"\x01"
"""How an XPUB socket reports a subscription to every topic, which only the outputs role makes."""


class _BoundPublisher(Publisher):
    def __init__(self, endpoints: ResultEndpoints, life: Supervision, first: bool) -> None:
        public = new_socket(zmq.PUB, 4096)  # Subscribers send nothing but topics.
        self._private = new_socket(zmq.XPUB)
        self._private.xpub_verbose = True
        self._listeners = [Listener(public, endpoints.public), Listener(self._private, endpoints.private)]
        started_s = time.monotonic()
        awaits_outputs = endpoints.wait_for_outputs
        while not life.stopping.is_set():
            if time.monotonic() - started_s >= (_OUTPUTS_WAIT_S if awaits_outputs else 0 if first else _RECONNECT_S):
                break
            life.beat()
            awaits_outputs &= not self._outputs_joined(20)
        super().__init__(public, self._private, memory=Path(endpoints.folder, "published.jsonl"))

    def tick(self) -> None:
        if self._outputs_joined(0):
            self._next_present_s = 0.0
        super().tick()

    def status(self, status: Status) -> None:
        super().status(status)
        for listener in self._listeners:
            listener.mend()

    def _outputs_joined(self, timeout_ms: int) -> bool:
        return bool(self._private.poll(timeout_ms)) and self._private.recv() == _EVERYTHING


@contextlib.contextmanager
def publishing(endpoints: ResultEndpoints, life: Supervision, first: bool) -> Iterator[Publisher]:
    """On the way out, subscribers are told of the end, unless a crash means that a new process will take over."""
    publisher = _BoundPublisher(endpoints, life, first)
    try:
        yield publisher
    except UserError:
        publisher.end()
        close_all()
        raise
    publisher.end()
    close_all()
