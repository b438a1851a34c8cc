"""`subscribe`: a running service's results, in another Python program. Loads neither OpenCV nor ONNX Runtime."""

import logging
import math
import threading
import time
import weakref
from collections import OrderedDict
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Generic, Literal, Self, TypedDict, TypeVar, Unpack, overload

import zmq

from fexpr_stream.protocol import records
from fexpr_stream.results import EventResult, Result, StatusResult, decode
from fexpr_stream.runtime.keys import client_endpoint
from fexpr_stream.runtime.transport import connect
from fexpr_stream.settings.live import check_address

TOPICS = ("faces", "events", "status")
MAX_BACKLOG = 100_000
"""Messages held for a reader that has fallen behind. Past this, ZeroMQ drops the later ones."""
_POLL_S = 0.1  # An endless wait would not notice Ctrl-C on Windows, or a `close` from another thread.

log = logging.getLogger(__name__)
T = TypeVar("T")
Parts = list[bytes]


class _Inbox:
    """Every message, in order."""

    def __init__(self, socket: zmq.Socket) -> None:
        self._socket = socket
        self._in_use = threading.Lock()

    def take(self, wait_s: float) -> Parts | None:
        with self._in_use:
            if self._socket.closed or not self._socket.poll(math.ceil(1000 * wait_s)):
                return None
            return self._socket.recv_multipart()

    def close(self) -> None:
        with self._in_use:
            self._socket.close()


class _NewestInbox:
    """The newest record of each source, the newest status, and every event.

    A thread keeps reading, because draining on demand finds only old messages once the queues on the way are full.
    """

    def __init__(self, socket: zmq.Socket) -> None:
        self._held: OrderedDict[object, Parts] = OrderedDict()
        self._changed = threading.Condition()
        self._closed = False
        threading.Thread(target=self._fill, args=(_Inbox(socket),), name="fexpr-subscribe", daemon=True).start()

    def take(self, wait_s: float) -> Parts | None:
        with self._changed:
            return self._held.popitem(last=False)[1] if self._changed.wait_for(lambda: self._held, wait_s) else None

    def close(self) -> None:
        self._closed = True

    def _fill(self, inbox: _Inbox) -> None:
        while not self._closed:
            if parts := inbox.take(_POLL_S):
                # A newer record takes the older one's place in the line, so a fast source cannot starve a slow one.
                key = object() if parts[0].startswith(b"events/") else parts[0]
                with self._changed:
                    self._held[key] = parts
                    if len(self._held) > MAX_BACKLOG:
                        self._held.popitem(last=False)
                    self._changed.notify()
        inbox.close()


class Subscription(Generic[T]):
    """An iterator over a service's messages. It closes at the end, when dropped, or on leaving a `with` block."""

    def __init__(
        self, inbox: _Inbox | _NewestInbox, topics: set[str], sources: set[str], timeout_s: float | None, address: str
    ) -> None:
        self._inbox = inbox
        self._topics = topics
        self._sources = sources
        self._unended = set(sources)
        self._unchecked = set(sources)
        self._timeout_s = math.inf if timeout_s is None else timeout_s
        self._address = address
        self._close = weakref.finalize(self, inbox.close)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> T:
        deadline_s = time.monotonic() + self._timeout_s
        while self._close.alive:
            parts = self._inbox.take(min(max(deadline_s - time.monotonic(), 0), _POLL_S))
            if parts is None and time.monotonic() >= deadline_s:
                raise TimeoutError(f"nothing came from {self._address} for {self._timeout_s:g} s")
            if parts is not None and (result := self._open(parts)) is not None:
                return result
        raise StopIteration

    def close(self) -> None:
        """Stop listening. Another thread may call this, to end a loop that is waiting."""
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open(self, parts: Parts) -> Any:
        kind, source = records.split_topic(parts[0])
        if self._sources and source is not None and source not in self._sources:
            return None  # `a/` is also the start of `a/b.mp4/`.
        if kind == "end":
            self._unended.discard(source or "")
            if source is None or (self._sources and not self._unended):
                self.close()
            return None
        result = decode(kind, parts[1])
        if kind == "status" and self._unchecked and result["sources"]:
            for name in sorted(self._unchecked - result["sources"].keys()):
                log.warning("waiting for a source named %r; the service has: %s", name, ", ".join(result["sources"]))
            self._unchecked.clear()
        return result if kind in self._topics else None


class _Options(TypedDict, total=False):
    source: str | Iterable[str] | None
    newest: bool
    timeout_s: float | None
    keys: str | Path | None


@overload
def subscribe(address: str = ..., *, topic: Literal["faces"] = ..., **_: Unpack[_Options]) -> Subscription[Result]: ...
@overload
def subscribe(address: str = ..., *, topic: Literal["events"], **_: Unpack[_Options]) -> Subscription[EventResult]: ...
@overload
def subscribe(address: str = ..., *, topic: Literal["status"], **_: Unpack[_Options]) -> Subscription[StatusResult]: ...
@overload
def subscribe(address: str = ..., *, topic: Iterable[str], **_: Unpack[_Options]) -> Subscription[Any]: ...
def subscribe(
    address: str = records.DEFAULT_ADDRESS,
    *,
    topic: str | Iterable[str] = "faces",
    source: str | Iterable[str] | None = None,
    newest: bool = False,
    timeout_s: float | None = None,
    keys: str | Path | None = None,
) -> Subscription[Any]:
    """Iterate over the results of a service until it says that it has ended. It may start before or after this call.

    topic: "faces" for a `Result` a frame, "events" for `EventResult`s, "status" for a `StatusResult` a second, or
        several of these.
    source: the name of a source, or several. The iteration then also ends when all of those have.
    newest: skip to the newest record of each source, for a reader slower than the camera. No event is skipped.
    timeout_s: raise TimeoutError after waiting this long for the next result. The iteration can go on afterwards.
    keys: this member's .key_secret file, for a service that was started with keys.
    """
    check_address(address)
    topics, sources = _as_set(topic), _as_set(source or ())
    if not topics or not topics.issubset(TOPICS):
        raise ValueError(f"topic must be one or more of {', '.join(TOPICS)}, not {topic!r}")
    prefixes = [records.topic("end")]
    if sources or "status" in topics:
        prefixes.append(records.topic("status"))
    for kind in ("faces", "events"):
        if kind in topics:
            prefixes += [records.topic(kind, name) for name in sources] or [records.topic(kind)]

    endpoint = client_endpoint(address, keys, "hub")
    socket: zmq.Socket = zmq.Context.instance().socket(zmq.SUB)
    socket.rcvhwm = MAX_BACKLOG
    for prefix in prefixes:
        socket.subscribe(prefix)
    try:
        connect(socket, endpoint)
    except BaseException:
        socket.close()
        raise
    return Subscription(_NewestInbox(socket) if newest else _Inbox(socket), topics, sources, timeout_s, address)


def _as_set(names: str | Iterable[str]) -> set[str]:
    return {names} if isinstance(names, str) else set(names)
