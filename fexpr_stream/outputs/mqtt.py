"""Events and each source's state, to an MQTT broker. docs/integrations.md lists the topics."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import quote, unquote

import msgspec

from fexpr_stream.errors import UserError, require_extra
from fexpr_stream.protocol.events import EventFinder
from fexpr_stream.protocol.records import End, Event, Record, Status, to_json
from fexpr_stream.settings.outputs import split_mqtt_url
from fexpr_stream.urls import show_url

from .output import Output

DEFAULT_PREFIX = "fexpr"
_KEEPALIVE_S = 10
_FIRST_ANSWER_S = 1.0
_MAX_UNACKNOWLEDGED = 1000

log = logging.getLogger(__name__)


class MqttOutput(Output):
    """Keeps trying to reach the broker. Events are dropped meanwhile, since a late one would set off an automation.

    With `strict`, a broker that refuses the login at the start is an error, where otherwise it is tried again.
    """

    has_audience = True

    def __init__(self, url: str, strict: bool) -> None:
        paho = require_extra("paho.mqtt.client", "mqtt")
        parts = split_mqtt_url(url)
        self._shown = show_url(url)
        self._strict = strict
        self._prefix = parts.path.strip("/") or DEFAULT_PREFIX
        self._faces = EventFinder()
        self._states: dict[str, str] = {}
        self._retained: dict[str, bytes] = {}
        self._is_connected = False
        self._complaint: str | None = None
        self._refusal: str | None = None
        self._answered = asyncio.Event()

        client = self._client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        if parts.username is not None:
            client.username_pw_set(unquote(parts.username), unquote(parts.password or ""))
        if parts.scheme == "mqtts":
            client.tls_set()
        client.will_set(f"{self._prefix}/status", "offline", qos=1, retain=True)
        client.max_queued_messages_set(_MAX_UNACKNOWLEDGED)
        client.reconnect_delay_set(1, 8)
        client.on_connect = _on_loop(self._on_connect)
        client.on_connect_fail = _on_loop(self._on_failure)
        client.on_disconnect = _on_loop(self._on_failure)
        client.connect_async(parts.hostname, parts.port or (8883 if parts.scheme == "mqtts" else 1883), _KEEPALIVE_S)

    async def open(self) -> None:
        self._client.loop_start()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._answered.wait(), _FIRST_ANSWER_S)
        if self._refusal and self._strict:
            raise UserError(self._refusal)
        self._strict = False

    def on_record(self, record: Record) -> None:
        name = record["source"]
        if self._faces.feed(record, time.monotonic()) or name not in self._states:
            self._states[name] = "live"
            self._publish_state(name)

    def on_event(self, event: Event) -> None:
        self._publish(self._topic(event["source"], "event"), to_json(event), retain=False)

    def on_status(self, status: Status) -> None:
        for name in self._states.keys() - status["sources"].keys():
            if not self._faces.present(name):
                self._stop(name)
                del self._states[name]
                self._retained.pop(name, None)
        for name, source in status["sources"].items():
            self._states[name] = source["state"]
            self._publish_state(name)

    def on_end(self, end: End) -> None:
        self._stop(end["source"])

    def tick(self, now_s: float) -> None:
        for event in self._faces.expire(now_s):
            self._publish_state(event["source"])

    async def close(self) -> None:
        self._stop(None)
        # Acknowledgements come in order, so this one's means that everything before it has arrived.
        if sent := self._publish(f"{self._prefix}/status", b"offline"):
            while not sent.rc and not sent.is_published():
                await asyncio.sleep(0.01)
        self._client.on_disconnect = None
        self._client.disconnect()

    def _stop(self, only: str | None) -> None:
        self._faces.close(only)
        for name in list(self._states) if only is None else [only]:
            self._states[name] = "ended"
            self._publish_state(name)

    def _publish_state(self, name: str) -> None:
        present = self._faces.present(name)
        state = {
            "state": self._states[name],
            "faces": len(present),
            "expression": next(iter(present.values()), None),
            "tracks": present,
        }
        payload = msgspec.json.encode(state)
        if self._retained.get(name) != payload:
            self._retained[name] = payload
            self._publish(self._topic(name, "state"), payload)

    def _topic(self, source: str, leaf: str) -> str:
        return f"{self._prefix}/{quote(source, safe='')}/{leaf}"

    def _publish(self, topic: str, payload: bytes, retain: bool = True) -> Any:
        return self._client.publish(topic, payload, qos=1, retain=retain) if self._is_connected else None

    def _on_connect(self, flags: object, reason: Any, properties: object) -> None:
        self._answered.set()
        if reason.is_failure:
            self._refusal = (
                f"the MQTT broker at {self._shown} refused the login: {reason}. Check the user and password."
            )
            if not self._strict:
                self._complain(self._refusal)
            return
        log.info("MQTT: connected to %s", self._shown)
        self._is_connected, self._complaint, self._refusal = True, None, None
        for name, payload in self._retained.items():
            self._publish(self._topic(name, "state"), payload)
        self._publish(f"{self._prefix}/status", b"online")

    def _on_failure(self, *_: object) -> None:
        self._answered.set()
        self._is_connected = False
        if not self._refusal:
            hint = ", or its certificate is not trusted" if self._shown.startswith("mqtts") else ""
            self._complain(f"cannot reach the MQTT broker at {self._shown}{hint}. Still trying.")

    def _complain(self, complaint: str) -> None:
        if complaint != self._complaint:
            log.warning("%s", complaint)
        self._complaint = complaint


def _on_loop(handler: Callable[..., None]) -> Callable[..., None]:
    """paho calls back on its own thread, with the client and user data first."""
    loop = asyncio.get_running_loop()

    def callback(client: object, user_data: object, *details: object) -> None:
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(handler, *details)

    return callback
