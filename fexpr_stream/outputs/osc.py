"""Faces and events as OSC over UDP, in fixed slots and 0-1 coordinates. docs/integrations.md lists the addresses."""

import asyncio
import functools
import logging
import socket
import struct
import time
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from fexpr_stream.errors import UserError
from fexpr_stream.protocol.events import EventFinder
from fexpr_stream.protocol.records import End, Event, FaceRecord, Record, Status
from fexpr_stream.settings.outputs import host_and_port

from .output import Output

_BUNDLE_FOR_NOW = b"#bundle\0" + struct.pack(">Q", 1)
_NOBODY: Any = {
    "track": 0,
    "box": (0, 0, 0, 0),
    "landmarks": None,
    "expression": "",
    "steady_expression": "",
    "pose": None,
    "reliable": False,
}

log = logging.getLogger(__name__)


@dataclass
class _Source:
    prefix: str
    tracks: list[int | None]
    """The track in each slot."""
    labels: tuple[str, ...] = ()
    n_faces: int = 0
    announced: dict[int, int] = field(default_factory=dict)
    """The slot in each track's last event. Its `left` comes after that slot was cleared."""

    def slot_of(self, track: int | None) -> int:
        """Slots count from 1, and 0 is none."""
        return self.tracks.index(track) + 1 if track in self.tracks else 0


class OscOutput(Output):
    """A face takes the lowest free slot of its source, and keeps it until it leaves."""

    has_audience = True

    def __init__(self, address: str, n_slots: int) -> None:
        self._address = address
        self._n_slots = n_slots
        self._sightings = EventFinder(reliable_only=False)
        self._sources: dict[str, _Source] = {}
        self._socket: socket.socket | None = None
        self._target: Any = None
        self._has_failed = False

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
        source = self._source(record["source"])
        self._release(self._sightings.feed(record, time.monotonic()))
        source.n_faces = len(record["faces"])
        self._send(_message(f"{source.prefix}/count", "i", source.n_faces))
        for face in record["faces"]:
            if face["track"] is None:
                continue
            slot = source.slot_of(face["track"]) or source.slot_of(None)
            if slot:
                source.tracks[slot - 1] = face["track"]
                source.labels = tuple(face["probabilities"])
                self._send(_slot_bundle(f"{source.prefix}/face/{slot}", face, record["width"], record["height"]))

    def on_event(self, event: Event) -> None:
        source, track = self._source(event["source"]), event["track"]
        if event["type"] == "left":
            slot = source.announced.pop(track, 0)
        else:
            slot = source.announced[track] = source.slot_of(track)
        self._send(_message(f"{source.prefix}/{event['type']}", "iis", slot, track, event["expression"]))

    def on_status(self, status: Status) -> None:
        # UDP loses packets, and receivers start late, so what is not said in every frame is said again each second.
        for name in self._sources.keys() - status["sources"].keys():
            if not self._sightings.present(name):
                del self._sources[name]
        for name, report in status["sources"].items():
            source = self._source(name)
            self._send(_message(f"{source.prefix}/live", "i", report["state"] == "live"))
            for slot, track in enumerate(source.tracks, 1):
                if track is None:
                    self._clear(source, slot)

    def on_end(self, end: End) -> None:
        self._stop(end["source"])

    def tick(self, now_s: float) -> None:
        self._release(self._sightings.expire(now_s))

    async def close(self) -> None:
        self._stop(None)
        if self._socket:
            self._socket.close()

    def _source(self, name: str) -> _Source:
        if name not in self._sources:
            self._sources[name] = _Source(f"/fexpr/{_escape(name)}", [None] * self._n_slots)
        return self._sources[name]

    def _stop(self, only: str | None) -> None:
        self._release(self._sightings.close(only))
        for name, source in self._sources.items():
            if only in (None, name):
                self._send(_message(f"{source.prefix}/live", "i", 0))

    def _release(self, sightings: list[Event]) -> None:
        for event in sightings:
            source = self._sources[event["source"]]
            if event["type"] == "left" and (slot := source.slot_of(event["track"])):
                source.tracks[slot - 1] = None
                self._clear(source, slot)

    def _clear(self, source: _Source, slot: int) -> None:
        nobody = {**_NOBODY, "probabilities": dict.fromkeys(source.labels, 0)}
        self._send(_slot_bundle(f"{source.prefix}/face/{slot}", nobody, 1, 1, present=False))
        if all(track is None for track in source.tracks):
            self._send(_message(f"{source.prefix}/count", "i", 0))

    def _send(self, packet: bytes) -> None:
        try:
            if self._socket:
                self._socket.sendto(packet, self._target)
        except OSError as error:
            if not self._has_failed:
                log.warning("cannot send OSC to %s: %s. Still trying.", self._address, error.strerror)
            self._has_failed = True


def _slot_bundle(prefix: str, face: FaceRecord | Any, width: int, height: int, present: bool = True) -> bytes:
    """One face in one datagram, which with eight labels and a short source name fits an Ethernet frame."""
    x, y, w, h = face["box"]
    points = [_unit(v) for px, py in face["landmarks"] or [(0, 0)] * 5 for v in (px / width, py / height)]
    messages = [
        _message(f"{prefix}/present", "i", present),
        _message(f"{prefix}/track", "i", face["track"]),
        _message(f"{prefix}/reliable", "i", face["reliable"]),
        _message(f"{prefix}/box", "ffff", *map(_unit, (x / width, y / height, w / width, h / height))),
        _message(f"{prefix}/center", "ff", _unit((x + w / 2) / width), _unit((y + h / 2) / height)),
        _message(f"{prefix}/landmarks", "f" * len(points), *points),
        _message(f"{prefix}/pose", "fff", *(min(max(angle, -180), 180) for angle in face["pose"] or (0, 0, 0))),
        _message(f"{prefix}/expression", "s", face["expression"]),
        _message(f"{prefix}/steady_expression", "s", face["steady_expression"]),
        *(_message(f"{prefix}/p/{_escape(label)}", "f", _unit(p)) for label, p in face["probabilities"].items()),
    ]
    return _BUNDLE_FOR_NOW + b"".join(len(message).to_bytes(4) + message for message in messages)


def _message(address: str, tags: str, *values: Any) -> bytes:
    """`tags` are OSC's: i and f, which `struct` spells the same, then at most one s."""
    if tags.endswith("s"):
        return _head(address, tags) + struct.pack(f">{tags[:-1]}", *values[:-1]) + _string(values[-1])
    return _head(address, tags) + struct.pack(f">{tags}", *values)


@functools.lru_cache(maxsize=4096)
def _head(address: str, tags: str) -> bytes:
    return _string(address) + _string(f",{tags}")


def _string(text: str) -> bytes:
    data = text.encode().replace(b"\0", b"")
    return data + bytes(4 - len(data) % 4)


@functools.lru_cache(maxsize=1024)
def _escape(name: str) -> str:
    """Space, slash and the pattern characters mean something in an address. Percent escapes keep names distinct."""
    return quote(name, safe="")


def _unit(value: float) -> float:
    return 0.0 if value < 0 else 1.0 if value > 1 else value
