"""Faces, events and gestures as OSC over UDP, in fixed slots and 0-1 coordinates. docs/integrations.md lists them."""

import asyncio
import functools
import logging
import socket
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pythonosc.parsing import osc_types

from fexpr_core.face import LANDMARKS
from fexpr_stream.errors import UserError
from fexpr_stream.protocol.flatten import readings
from fexpr_stream.protocol.presence import Presence
from fexpr_stream.protocol.records import End, Event, Present, Record, Status, kind_of
from fexpr_stream.settings.outputs import host_and_port

from .output import Output

_BUNDLE_FOR_NOW = osc_types.write_string("#bundle") + osc_types.write_date(osc_types.IMMEDIATELY)
_MAX_DATAGRAM = 1472
"""What an Ethernet frame holds. Small receivers do not put fragments together."""
_MAX_FLOAT = 3e38
_NOBODY = {
    "track": 0,
    "box": (0, 0, 0, 0),
    "landmarks": None,
    "expression": "",
    "steady_expression": "",
    "pose": None,
    "reliable": False,
    "still": False,
}

log = logging.getLogger(__name__)


@dataclass
class _Source:
    prefix: str
    tracks: list[int | None]
    """The track in each slot."""
    run: str | None
    reading_names: Iterable[str] = ()

    def slot_of(self, track: int | None) -> int:
        """Slots count from 1, and 0 is none."""
        return self.tracks.index(track) + 1 if track in self.tracks else 0

    def seat(self, track: int) -> int:
        if slot := self.slot_of(track) or self.slot_of(None):
            self.tracks[slot - 1] = track
        return slot


class OscOutput(Output):
    """A face takes the lowest free slot of its source, and keeps it until its track is lost."""

    has_audience = True

    def __init__(self, address: str, n_slots: int, folder: Path) -> None:
        self._address = address
        self._n_slots = n_slots
        self._sources: dict[str, _Source] = {}
        self._target: Any = None
        self._has_failed = False
        # Each start is kept with its `slot`, for its end and for the process that may replace this one.
        self._told = Presence(folder / "osc-told")
        start: Any
        for start in self._told.open():
            if slot := start.get("slot"):
                self._source(start["source"], start["run"]).tracks[slot - 1] = start["track"]

    async def open(self) -> None:
        try:
            found = await asyncio.get_running_loop().getaddrinfo(*host_and_port(self._address), type=socket.SOCK_DGRAM)
        except OSError as error:
            raise UserError(f"cannot send OSC to {self._address}: {error.strerror}") from None
        # `localhost` is often IPv6 first, and OSC programs listen on IPv4.
        family, *_, self._target = min(found, key=lambda one: one[0] != socket.AF_INET)
        self._socket = socket.socket(family, socket.SOCK_DGRAM)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
        self._socket.setblocking(False)

    def on_record(self, record: Record) -> None:
        source = self._source(record["source"], record["run"])
        if record["run"] != source.run:
            self._keep_only(source, ())
            source.run = record["run"]
        self._send(_message(f"{source.prefix}/count", "i", len(record["faces"])))
        for face in record["faces"]:
            if face["track"] is not None and (slot := source.seat(face["track"])):
                numbers = source.reading_names = readings(face)
                self._send_bundles(_face(f"{source.prefix}/face/{slot}", face, numbers, record))

    def on_event(self, event: Event) -> None:
        self._tell(self._told.hear(self._with_slot(event)))

    def on_present(self, present: Present) -> None:
        for name, source in self._sources.items():
            self._keep_only(source, present["tracks"].get(name, ()))
        self._tell(self._told.settle(map(self._with_slot, present["open"])))

    def on_status(self, status: Status) -> None:
        # UDP loses packets, and receivers start late, so what is not said in every frame is said again each second.
        for name in self._sources.keys() - status["sources"].keys():
            if all(track is None for track in self._sources[name].tracks):
                del self._sources[name]
        for name, report in status["sources"].items():
            source = self._source(name)
            self._send(_message(f"{source.prefix}/live", "i", report["state"] == "live"))
            for slot, track in enumerate(source.tracks, 1):
                if track is None:
                    self._clear(source, slot)

    def on_end(self, end: End) -> None:
        if source := self._sources.get(end["source"] or ""):
            self._stop(source)

    async def close(self) -> None:
        for source in self._sources.values():
            self._stop(source)
        self._socket.close()

    def _source(self, name: str, run: str | None = None) -> _Source:
        if name not in self._sources:
            self._sources[name] = _Source(_prefix(name), [None] * self._n_slots, run)
        return self._sources[name]

    def _with_slot(self, event: Any) -> Any:
        source = self._source(event["source"], event["run"])
        if event["type"] == "left" or event["run"] != source.run:
            return event
        return event | {"slot": (source.seat if event["type"] == "entered" else source.slot_of)(event["track"])}

    def _tell(self, events: list[Any]) -> None:
        for event in events:
            address = f"{_prefix(event['source'])}/{'gesture/' * (kind_of(event) == 'gestures')}{event['type']}"
            self._send(_message(address, "iis", event.get("slot", 0), event["track"], event["expression"]))

    def _stop(self, source: _Source) -> None:
        self._keep_only(source, ())
        self._send(_message(f"{source.prefix}/live", "i", 0))

    def _keep_only(self, source: _Source, tracks: Iterable[int]) -> None:
        for track in set(source.tracks).difference(tracks, [None]):
            slot = source.slot_of(track)
            source.tracks[slot - 1] = None
            self._clear(source, slot)

    def _clear(self, source: _Source, slot: int) -> None:
        self._send_bundles(_face(f"{source.prefix}/face/{slot}", _NOBODY, dict.fromkeys(source.reading_names, 0), None))
        if all(track is None for track in source.tracks):
            self._send(_message(f"{source.prefix}/count", "i", 0))

    def _send_bundles(self, messages: list[bytes]) -> None:
        bundle = _BUNDLE_FOR_NOW
        for message in messages:
            if len(bundle) + 4 + len(message) > _MAX_DATAGRAM and bundle != _BUNDLE_FOR_NOW:
                self._send(bundle)
                bundle = _BUNDLE_FOR_NOW
            bundle += osc_types.write_int(len(message)) + message
        self._send(bundle)

    def _send(self, packet: bytes) -> None:
        try:
            self._socket.sendto(packet, self._target)
        except OSError as error:
            if not self._has_failed:
                log.warning("cannot send OSC to %s: %s. Still trying.", self._address, error.strerror)
            self._has_failed = True


def _face(prefix: str, face: Any, numbers: dict[str, float], record: Record | None) -> list[bytes]:
    width, height = (record["width"], record["height"]) if record else (1, 1)
    x, y, w, h = face["box"]
    landmarks = face["landmarks"] or [(0, 0)] * len(LANDMARKS)
    points = [_unit(v) for px, py in landmarks for v in (px / width, py / height)]
    return [
        _message(f"{prefix}/present", "i", record is not None),
        _message(f"{prefix}/track", "i", face["track"]),
        _message(f"{prefix}/reliable", "i", face["reliable"]),
        _message(f"{prefix}/box", "ffff", *map(_unit, (x / width, y / height, w / width, h / height))),
        _message(f"{prefix}/center", "ff", _unit((x + w / 2) / width), _unit((y + h / 2) / height)),
        _message(f"{prefix}/landmarks", "f" * len(points), *points),
        _message(f"{prefix}/pose", "fff", *(min(max(angle, -180), 180) for angle in face["pose"] or (0, 0, 0))),
        _message(f"{prefix}/expression", "s", face["expression"]),
        _message(f"{prefix}/steady_expression", "s", face["steady_expression"]),
        *(_reading_head(prefix, name) + _write_float(value) for name, value in numbers.items()),
        _message(f"{prefix}/still", "i", face["still"]),
    ]


def _write_float(value: float) -> bytes:
    return osc_types.write_float(value if -_MAX_FLOAT < value < _MAX_FLOAT else 0.0)


def _write_string(text: str) -> bytes:
    return osc_types.write_string(text.replace("\0", ""))


_WRITERS: dict[str, Callable[[Any], bytes]] = {"i": osc_types.write_int, "f": osc_types.write_float, "s": _write_string}


def _message(address: str, tags: str, *values: Any) -> bytes:
    """From python-osc's encoders. Its builders parse all that they build, which costs as much as analysing the face."""
    return _head(address, tags) + b"".join([_WRITERS[tag](value) for tag, value in zip(tags, values)])


@functools.lru_cache(maxsize=4096)
def _head(address: str, tags: str) -> bytes:
    return osc_types.write_string(address) + osc_types.write_string(f",{tags}")


@functools.lru_cache(maxsize=8192)
def _reading_head(prefix: str, name: str) -> bytes:
    """`p_happy` goes to p/happy, and a signal likewise."""
    kind, _, own_name = name.partition("_")
    return _head(f"{prefix}/{kind}/{_escape(own_name)}", "f")


def _prefix(source: str) -> str:
    return f"/fexpr/{_escape(source)}"


def _escape(name: str) -> str:
    """Space, slash and the pattern characters mean something in an address. Percent escapes keep names distinct."""
    return quote(name, safe="")


def _unit(value: float) -> float:
    return 0.0 if value < 0 else 1.0 if value > 1 else value
