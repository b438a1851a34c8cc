"""Opens the results sockets, for the hub or for a player that stands in for it."""

import contextlib
import time
from collections.abc import Iterator

import zmq

from fexpr_stream.errors import UserError
from fexpr_stream.runtime.plans import ResultEndpoints
from fexpr_stream.runtime.supervised import Supervision
from fexpr_stream.runtime.transport import bind, close_all, new_socket

from .publisher import Publisher

_OUTPUTS_WAIT_S = 10.0


@contextlib.contextmanager
def publishing(outlets: ResultEndpoints, life: Supervision) -> Iterator[Publisher]:
    """On the way out, subscribers are told of the end, unless a crash means that a new process will take over."""
    public = new_socket(zmq.PUB, 4096)  # Subscribers send nothing but topics.
    bind(public, outlets.public)
    private = new_socket(zmq.XPUB if outlets.wait_for_outputs else zmq.PUB)
    bind(private, outlets.private)
    deadline_s = time.monotonic() + _OUTPUTS_WAIT_S
    while outlets.wait_for_outputs and time.monotonic() < deadline_s and not life.stopping.is_set():
        life.beat()
        # Only the outputs role subscribes to everything here.
        if private.poll(100) and private.recv() == b"\x01":
            break
    publisher = Publisher(public, private)
    try:
        yield publisher
    except UserError:
        publisher.end()
        close_all()
        raise
    publisher.end()
    close_all()
