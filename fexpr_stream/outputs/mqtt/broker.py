"""One connection to a broker, for asyncio. It is never reopened, so that paho sends nothing again when it is stale."""

import asyncio
import contextlib
import socket
import threading
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple
from urllib.parse import SplitResult, unquote

from fexpr_stream.errors import require_extra

ONLINE, OFFLINE = b"online", b"offline"
_KEEPALIVE_S = 10
_ANSWER_S = 3.0


class Publication(NamedTuple):
    topic: str
    payload: bytes
    retain: bool


class LoginRefused(ConnectionError):
    """The broker answered, and said no."""


class Broker:
    """Its coroutines raise OSError once the connection is lost, or when an answer takes too long."""

    def __init__(self, url: SplitResult, client_id: str, status_topic: str, on_status: Callable[[bytes], None]) -> None:
        """`on_status` is given what the status topic says, at each ping and each change."""
        paho = require_extra("paho.mqtt.client", "mqtt")
        self._address = url.hostname, url.port or (8883 if url.scheme == "mqtts" else 1883)
        self._status_topic = status_topic
        self._loop = asyncio.get_running_loop()
        self._answers: asyncio.Queue[OSError | None] = asyncio.Queue()

        client = self._client = paho.Client(paho.CallbackAPIVersion.VERSION2, client_id, reconnect_on_failure=False)
        if url.username is not None:
            client.username_pw_set(unquote(url.username), unquote(url.password or ""))
        if url.scheme == "mqtts":
            client.tls_set()
        client.will_set(status_topic, OFFLINE, qos=1, retain=True)
        client.on_connect = self._on_connect
        client.on_disconnect = lambda *_: self._answer(ConnectionError())
        client.on_subscribe = client.on_publish = lambda *_: self._answer(None)
        client.on_message = lambda _, __, message: self._on_loop(on_status, message.payload)

    async def connect(self) -> None:
        # A daemon, since a name that does not resolve must not hold up the exit. paho limits the wait.
        threading.Thread(target=self._dial, daemon=True).start()
        await self._next_answer(None)

    async def ping(self) -> None:
        """Returns when the broker has answered. paho has no ping of its own to wait for, so this subscribes."""
        self._client.subscribe(self._status_topic)
        await self._next_answer(_ANSWER_S)

    async def publish(self, publications: Iterable[Publication]) -> None:
        """Returns when the broker has them all."""
        for _ in [self._client.publish(topic, payload, 1, retain) for topic, payload, retain in publications]:
            await self._next_answer(_ANSWER_S)

    async def leave(self) -> None:
        await self.publish([Publication(self._status_topic, OFFLINE, True)])
        self._client.disconnect()

    def cut(self) -> None:
        """Drop the connection with no goodbye, so that the broker publishes the will."""
        if link := self._client.socket():
            with contextlib.suppress(OSError):
                socket.socket.shutdown(link, socket.SHUT_RDWR)  # Beneath TLS, which paho's thread is using.

    def _dial(self) -> None:
        try:
            self._client.connect(*self._address, _KEEPALIVE_S)
        except OSError as error:
            self._answer(error)
        else:
            self._client.loop_start()

    def _on_connect(self, client: object, user_data: object, flags: object, reason: Any, properties: object) -> None:
        self._answer(LoginRefused(str(reason)) if reason.is_failure else None)

    def _answer(self, failure: OSError | None) -> None:
        self._on_loop(self._answers.put_nowait, failure)

    def _on_loop(self, function: Callable[..., None], *arguments: object) -> None:
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(function, *arguments)

    async def _next_answer(self, timeout_s: float | None) -> None:
        async with asyncio.timeout(timeout_s):
            if failure := await self._answers.get():
                raise failure
