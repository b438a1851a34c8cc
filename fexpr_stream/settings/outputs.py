"""The outputs' settings and flags. The supervisor imports this, so it loads none of their libraries."""

from collections.abc import Callable
from typing import Any, TypeVar
from urllib.parse import SplitResult, urlsplit

import click
import msgspec

from fexpr_stream.urls import quote_password, show_url

DEFAULT_PREVIEW_PORT = 5557
MAX_OSC_SLOTS = 64
MAX_MQTT_RATE = 10

Command = TypeVar("Command", bound=Callable[..., Any])


class OutputSettings(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    preview: bool = True
    preview_port: int | None = None
    """None takes the default port, or another if that is busy."""
    allow_origin: tuple[str, ...] = ()
    health: str | None = None
    osc: str | None = None
    osc_slots: int = 4
    mqtt: str | None = None
    mqtt_rate: float = 1.0
    """Messages of signals a second, for each source."""
    home_assistant: bool = False

    def __post_init__(self) -> None:
        if self.preview_port is not None and not 0 <= self.preview_port < 2**16:
            raise ValueError(f"the preview port must be from 0 to 65535, not {self.preview_port}")
        if not 1 <= self.osc_slots <= MAX_OSC_SLOTS:
            raise ValueError(f"the number of OSC slots must be from 1 to {MAX_OSC_SLOTS}, not {self.osc_slots}")
        for url in self.allow_origin:
            origin_of(url)
        for address in (self.health, self.osc):
            if address is not None:
                host_and_port(address)
        if self.mqtt is not None:
            split_mqtt_url(self.mqtt)
        elif self.home_assistant:
            raise ValueError("Home Assistant finds the sensors through its MQTT broker: add --mqtt")
        if not 0 <= self.mqtt_rate <= MAX_MQTT_RATE:
            raise ValueError(f"the MQTT rate must be from 0 to {MAX_MQTT_RATE} a second, not {self.mqtt_rate:g}")


def host_and_port(address: str) -> tuple[str, int]:
    parts = _split(f"//{address}")
    if parts is None or not parts.hostname or not parts.port or parts.netloc != address or "@" in address:
        raise ValueError(f"{address!r} is not HOST:PORT, such as 127.0.0.1:9000")
    return parts.hostname, parts.port


def origin_of(url: str) -> str:
    """The Origin header that browsers send from the site at this URL."""
    parts = _split(url)
    if parts is None or not parts.scheme or not parts.hostname or "*" in parts.hostname:
        raise ValueError(f"{url!r} is not one site's address, such as https://example.org")
    host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname.encode("idna").decode()
    usual_port = {"http": 80, "https": 443}.get(parts.scheme)
    return f"{parts.scheme}://{host}" + ("" if parts.port in (None, usual_port) else f":{parts.port}")


def split_mqtt_url(url: str) -> SplitResult:
    parts = _split(quote_password(url))
    if parts is None or parts.scheme not in ("mqtt", "mqtts") or parts.port == 0:
        raise ValueError("the MQTT broker must be given as mqtt[s]://[USER:PASSWORD@]HOST[:PORT][/PREFIX]")
    if "+" in parts.path or "#" in quote_password(url) or parts.query:
        raise ValueError(f"the topic prefix after {show_url(url)} must not contain +, # or ?")
    return parts


def _split(url: str) -> SplitResult | None:
    """None unless the URL has a host that could be looked up, and a port in range if it has one."""
    try:
        parts = urlsplit(url)
        _ = parts.port
        return parts if parts.hostname and parts.hostname.encode("idna") else None
    except ValueError:
        return None


_OPTIONS = [
    click.option(
        "--preview/--no-preview",
        default=None,
        help="The page that shows the pictures. Without it, the WebSocket, /status and /metrics stay on.",
    ),
    click.option(
        "--preview-port",
        metavar="PORT",
        type=int,
        help=f"Port of the page, WebSocket, /status and /metrics.  [default: {DEFAULT_PREVIEW_PORT}, or a free one]",
    ),
    click.option(
        "--allow-origin",
        metavar="URL",
        multiple=True,
        help="Let this web site read results. Pages on localhost always may. Repeatable.",
    ),
    click.option("--health", metavar="HOST:PORT", help="Also serve /status and /metrics, alone, at this address."),
    click.option("--osc", metavar="HOST:PORT", help="Send faces, events and gestures there as OSC, over UDP."),
    click.option("--osc-slots", metavar="N", type=int, help="Faces of each source that OSC carries.  [default: 4]"),
    click.option(
        "--mqtt",
        metavar="URL",
        help="Send state, events, gestures and signals to mqtt://[USER:PASSWORD@]HOST[:PORT][/PREFIX].",
    ),
    click.option(
        "--mqtt-rate", metavar="HZ", type=float, help="How often MQTT carries the signals. 0 is never.  [default: 1]"
    ),
    click.option(
        "--home-assistant", is_flag=True, default=None, help="With --mqtt, make each source appear in Home Assistant."
    ),
]


def output_options(command: Command) -> Command:
    """Add a flag for each of `OutputSettings`. One that is not given arrives as None or ()."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
