"""Gets messages to a broker that may be slow or away: the newest state always, and events only while they are news."""

import asyncio
import contextlib
import hashlib
import logging
import socket
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path

from fexpr_stream.errors import UserError
from fexpr_stream.protocol.presence import Presence
from fexpr_stream.protocol.records import Event, to_json
from fexpr_stream.settings.outputs import split_mqtt_url
from fexpr_stream.urls import show_url

from .broker import OFFLINE, ONLINE, Broker, LoginRefused, Publication

LATE_S = 1.0
_MAX_WAITING = 10_000
_FIRST_ANSWER_S = 1.0
_IDLE_S = 5.0
_MAX_RETRY_S = 8.0

log = logging.getLogger(__name__)


class Sender:
    """Sends only just after the broker has answered a ping, since what enters a stalled link cannot be taken back.

    An event that has waited LATE_S is dropped. What the broker's readers then lack is made up from what is open now.
    """

    def __init__(self, url: str, status_topic: str, topic_of: Callable[[Event], str], folder: Path) -> None:
        self._truth: Presence | None = None
        self._url, self._shown = split_mqtt_url(url), show_url(url)
        self._status_topic, self._topic_of = status_topic, topic_of
        # The same through restarts, so that the broker ends the old connection, with its will, before the new begins.
        self._client_id = "fexpr" + hashlib.sha256(f"{socket.gethostname()} {folder}".encode()).hexdigest()[:18]
        self._told = Presence(folder / "mqtt-told")
        self._events: deque[tuple[float, Event]] = deque(maxlen=_MAX_WAITING)
        self._retained: dict[str, bytes] = {}
        self._waiting: dict[str, Publication] = {}
        self._has_mail, self._tried = asyncio.Event(), asyncio.Event()
        self._failure: OSError | None = None
        self._is_connected = self._is_closing = self._is_strict = False

    async def open(self, strict: bool) -> None:
        """With `strict`, a login that is refused at once is an error, where otherwise it is tried again."""
        self._is_strict = strict
        self.task = asyncio.create_task(self._keep_connected(self._new_broker()))
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._tried.wait(), _FIRST_ANSWER_S)
        self._is_strict = False
        if self.task.done():
            self.task.result()

    def add_event(self, event: Event) -> None:
        self._events.append((time.monotonic(), event))
        self._has_mail.set()

    def follow(self, truth: Presence) -> None:
        """From now on, keep the readers in step with this."""
        if self._truth is None:
            self._truth = truth
            self._has_mail.set()

    def put(self, topic: str, payload: bytes) -> None:
        """Takes the place of what waits for the same topic. Dropped while there is no connection."""
        self._waiting[topic] = Publication(topic, payload, False)
        self._has_mail.set()

    def retain(self, topic: str, payload: bytes) -> None:
        """Sent if it is new, and again on every connection until `forget`."""
        if self._retained.get(topic) != payload:
            self._retained[topic] = payload
            self._waiting[topic] = Publication(topic, payload, True)
            self._has_mail.set()

    def forget(self, topic: str) -> None:
        self._retained.pop(topic, None)

    async def close(self) -> None:
        self._is_closing = True
        self._has_mail.set()
        if self._is_connected:
            await self.task

    def _new_broker(self) -> Broker:
        return Broker(self._url, self._client_id, self._status_topic, self._on_status)

    async def _keep_connected(self, broker: Broker) -> None:
        retry_s = 0.5
        while not self._is_closing:
            try:
                await broker.connect()
                log.info("MQTT: connected to %s", self._shown)
                self._is_connected, self._failure, retry_s = True, None, 0.5
                self._tried.set()
                return await self._serve(broker)
            except OSError as failure:
                broker.cut()
                self._is_connected = False
                self._tried.set()
                self._complain(failure)
            await asyncio.sleep(0 if self._is_closing else retry_s)
            broker, retry_s = self._new_broker(), min(2 * retry_s, _MAX_RETRY_S)

    async def _serve(self, broker: Broker) -> None:
        unsent = {topic: one for topic, one in self._waiting.items() if one.retain}
        self._waiting = unsent | {topic: Publication(topic, text, True) for topic, text in self._retained.items()}
        self._say_online()
        while self._has_mail.is_set() or not self._is_closing:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._has_mail.wait(), _IDLE_S)
            await broker.ping()
            self._has_mail.clear()
            await self._flush(broker)
        await broker.leave()

    async def _flush(self, broker: Broker) -> None:
        was_open, oldest_s = self._told.open(), time.monotonic() - LATE_S
        events = [told for heard_s, event in self._events if heard_s > oldest_s for told in self._told.hear(event)]
        if self._truth:
            events += self._told.settle(self._truth.open())
        waiting, self._waiting = self._waiting, {}
        self._events.clear()
        try:
            await broker.publish(
                [*waiting.values(), *(Publication(self._topic_of(event), to_json(event), False) for event in events)]
            )
        except OSError:
            for start in was_open:  # Its end may not have arrived, and one too many is better than none.
                self._told.hear(start)
            raise

    def _on_status(self, payload: bytes) -> None:
        if payload == OFFLINE:  # The will of an earlier service, whose link the broker has only now given up.
            self._say_online()

    def _say_online(self) -> None:
        self._waiting[self._status_topic] = Publication(self._status_topic, ONLINE, True)
        self._has_mail.set()

    def _complain(self, failure: OSError) -> None:
        is_refusal = isinstance(failure, LoginRefused)
        if is_refusal:
            complaint = f"the MQTT broker at {self._shown} refused the login: {failure}. Check the user and password."
            if self._is_strict:
                raise UserError(complaint)
        else:
            hint = ", or its certificate is not trusted" if self._url.scheme == "mqtts" else ""
            complaint = f"cannot reach the MQTT broker at {self._shown}{hint}. Still trying."
        if self._failure is None or is_refusal != isinstance(self._failure, LoginRefused):
            log.warning("%s", complaint)
        self._failure = failure
