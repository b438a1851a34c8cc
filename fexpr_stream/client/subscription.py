"""`subscribe`: a running service's results, in another Python program. Loads neither OpenCV nor ONNX Runtime."""

import logging
import math
import time
import weakref
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Generic, Literal, Self, TypedDict, TypeVar, Unpack, overload

from fexpr_stream.protocol import records
from fexpr_stream.protocol.presence import Presence
from fexpr_stream.results import EventResult, GestureResult, Result, StatusResult, as_result
from fexpr_stream.runtime.keys import client_endpoint
from fexpr_stream.settings.live import check_address

from .inbox import POLL_S, Inbox, NewestInbox

TOPICS = ("faces", "events", "gestures", "status")

log = logging.getLogger(__name__)
T = TypeVar("T")


class Subscription(Generic[T]):
    """An iterator over a service's messages. It closes at the end, when dropped, or on leaving a `with` block."""

    def __init__(
        self, inbox: Inbox | NewestInbox, topics: set[str], sources: set[str], timeout_s: float | None, address: str
    ) -> None:
        self._inbox = inbox
        self._topics = topics
        self._sources = sources
        self._unended = set(sources)
        self._unchecked = set(sources)
        self._timeout_s = math.inf if timeout_s is None else timeout_s
        self._address = address
        self._presence = Presence()
        self._ready: deque[Any] = deque()
        self._reader = ThreadPoolExecutor(1, "fexpr-subscribe")  # Its thread starts only under `async for`.
        self._close_inbox = weakref.finalize(self, inbox.close)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> T:
        for wait_s in self._waits():
            self._read(wait_s)
        if not self._ready:
            raise StopIteration
        return self._ready.popleft()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> T:
        """A thread waits, so this works on any event loop. It leaves results in `_ready`, so cancelling loses none."""
        import asyncio  # Here, since it would slow the start of every command.

        for wait_s in self._waits():
            await asyncio.wrap_future(self._reader.submit(self._read, wait_s))
        if not self._ready:
            raise StopAsyncIteration
        return self._ready.popleft()

    def close(self) -> None:
        """Stop listening. Another thread may call this, to end a loop that is waiting."""
        self._close_inbox()
        self._ready = deque(maxlen=0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()

    def _waits(self) -> Iterator[float]:
        """How long each read may wait, until a result is ready or none will come."""
        deadline_s = time.monotonic() + self._timeout_s
        is_overdue = False
        while self._close_inbox.alive and not self._ready:
            if is_overdue:
                raise TimeoutError(f"nothing came from {self._address} for {self._timeout_s:g} s")
            left_s = deadline_s - time.monotonic()
            yield min(max(left_s, 0), POLL_S)
            is_overdue = left_s <= 0

    def _read(self, wait_s: float) -> None:
        """Read what has come, up to the first message that gives a result."""
        while not self._ready and (parts := self._inbox.take(wait_s)):
            wait_s = 0
            kind, source = records.split_topic(parts[0])
            if source is None or self._wants(source):  # `a/` is also the start of `a/b.mp4/`.
                self._hear(kind, source, records.unpack(parts[1]))

    def _hear(self, kind: str, source: str | None, message: Any) -> None:
        if kind == "end":
            self._unended.discard(source or "")
            if source is None or (self._sources and not self._unended):
                self._offer(self._presence.settle([]))
                self._close_inbox()
        elif kind == "present":
            self._offer(self._presence.settle(start for start in message["open"] if self._wants(start["source"])))
        elif kind in ("events", "gestures"):
            self._offer(self._presence.hear(message))
        else:
            self._offer([message])
        if kind == "status" and self._unchecked and message["sources"]:
            for name in sorted(self._unchecked - message["sources"].keys()):
                log.warning("waiting for a source named %r; the service has: %s", name, ", ".join(message["sources"]))
            self._unchecked.clear()

    def _wants(self, source: str) -> bool:
        return not self._sources or source in self._sources

    def _offer(self, messages: Iterable[Any]) -> None:
        for message in messages:
            if (kind := records.kind_of(message)) in self._topics:
                self._ready.append(as_result(kind, message))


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
def subscribe(
    address: str = ..., *, topic: Literal["gestures"], **_: Unpack[_Options]
) -> Subscription[GestureResult]: ...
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

    Use it with `for` or with `async for`. Every `entered` gets its `left`, and every gesture's start its end, whenever
    the loop begins and whatever becomes of the link or the service.

    topic: "faces" for a `Result` a frame, "events" for `EventResult`s, "gestures" for `GestureResult`s, "status" for
        a `StatusResult` a second, or several of these.
    source: the name of a source, or several. The iteration then also ends when all of those have.
    newest: skip to the newest record of each source, for a reader slower than the camera. Events are kept.
    timeout_s: raise TimeoutError after waiting this long for the next result. The iteration can go on afterwards.
    keys: this member's .key_secret file, for a service that was started with keys.
    """
    check_address(address)
    topics, sources = _as_set(topic), _as_set(source or ())
    if not topics or not topics.issubset(TOPICS):
        raise ValueError(f"topic must be one or more of {', '.join(TOPICS)}, not {topic!r}")
    prefixes = [records.topic("end"), records.topic("status")]
    kinds: list[records.Kind] = ["faces"] if "faces" in topics else []
    if topics & {"events", "gestures"}:
        prefixes.append(records.topic("present"))
        kinds += ["events", "gestures"] if "gestures" in topics else ["events"]
    prefixes += [records.topic(kind, name) for kind in kinds for name in sources or [None]]
    inbox = Inbox(client_endpoint(address, keys, "hub"), prefixes)
    return Subscription(NewestInbox(inbox) if newest else inbox, topics, sources, timeout_s, address)


def _as_set(names: str | Iterable[str]) -> set[str]:
    return {names} if isinstance(names, str) else set(names)
