"""A subscriber's socket, read in order or skipping to the newest."""

import math
import threading
import time
from collections import OrderedDict
from collections.abc import Iterable, Sequence

import zmq

from fexpr_stream.protocol.records import make_present, pack, split_topic
from fexpr_stream.runtime.transport import Endpoint, connect

MAX_BACKLOG = 100_000
"""Messages held for a reader that has fallen behind. Past this, ZeroMQ drops the later ones."""
POLL_S = 0.1  # An endless wait would not notice Ctrl-C on Windows, or a `close` from another thread.
SILENCE_S = 3.5
"""A service speaks once a second."""
_REDIAL_S = 15.0

Parts = Sequence[bytes]


class Inbox:
    """Every message, in order. A service that falls silent has nobody present, and is dialled again.

    ZeroMQ's own heartbeats would also cut the link of a reader that is only slow, and lose its messages.
    """

    def __init__(self, endpoint: Endpoint, prefixes: Iterable[bytes]) -> None:
        self._address = endpoint.address
        self._in_use = threading.Lock()
        self._redial_s = time.monotonic() + _REDIAL_S
        self._socket: zmq.Socket = zmq.Context.instance().socket(zmq.SUB)
        self._socket.set(zmq.RCVHWM, MAX_BACKLOG)
        for prefix in prefixes:
            self._socket.subscribe(prefix)
        try:
            connect(self._socket, endpoint)
        except BaseException:
            self._socket.close()
            raise

    def take(self, wait_s: float) -> Parts | None:
        with self._in_use:
            if self._socket.closed:
                return None
            if self._socket.poll(math.ceil(1000 * wait_s)):
                self._redial_s = time.monotonic() + SILENCE_S
                return self._socket.recv_multipart()
            if time.monotonic() < self._redial_s:
                return None
            self._redial_s = time.monotonic() + _REDIAL_S
            self._socket.disconnect(self._address)
            self._socket.connect(self._address)
            return pack(make_present([], {}))

    def close(self) -> None:
        with self._in_use:
            self._socket.close()


class NewestInbox:
    """The newest record of each source, the newest status, and every event and gesture.

    A thread keeps reading, because draining on demand finds only old messages once the queues on the way are full.
    """

    def __init__(self, inbox: Inbox) -> None:
        self._held: OrderedDict[object, Parts] = OrderedDict()
        self._changed = threading.Condition()
        self._closed = False
        threading.Thread(target=self._fill, args=(inbox,), name="fexpr-subscribe", daemon=True).start()

    def take(self, wait_s: float) -> Parts | None:
        with self._changed:
            return self._held.popitem(last=False)[1] if self._changed.wait_for(lambda: self._held, wait_s) else None

    def close(self) -> None:
        self._closed = True

    def _fill(self, inbox: Inbox) -> None:
        while not self._closed:
            if parts := inbox.take(POLL_S):
                kind, _ = split_topic(parts[0])
                # A newer record takes the older one's place in the line, so a fast source cannot starve a slow one.
                key = object() if kind in ("events", "gestures") else parts[0]
                with self._changed:
                    self._held[key] = parts
                    if kind == "present":
                        self._held.move_to_end(key)  # It sums up the events before it.
                    if len(self._held) > MAX_BACKLOG:
                        self._held.popitem(last=False)
                    self._changed.notify()
        inbox.close()
