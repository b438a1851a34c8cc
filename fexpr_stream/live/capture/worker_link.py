"""One worker, as its capture node sees it: what it has room for, and what it has been sent."""

import contextlib
import random
from collections import deque
from dataclasses import dataclass

import numpy as np
import zmq

from fexpr_stream.runtime import messages
from fexpr_stream.runtime.shared_pixels import SharedPixels

from .feed import NumberedFrame

_COPY_BYTES = 2**20
"""Below this, copying a frame is cheaper than the thread that pyzmq wakes to release a borrowed one."""


@dataclass(slots=True)
class Outgoing:
    numbered: NumberedFrame
    header: messages.Frame


class WorkerLink:
    def __init__(self, socket: zmq.Socket, address: bytes, now_s: float, *, is_near: bool) -> None:
        self.address = address
        self.heard_s = self.willing_s = now_s
        self.credit = 0
        self.n_in_flight = 0
        self._socket = socket
        self._ticket = random.getrandbits(52)  # So that none matches an answer meant for an earlier connection.
        self._in_flight: deque[tuple[int, list[Outgoing]]] = deque()
        self._batch: list[Outgoing] = []
        self._parts: list[memoryview] = []
        self._shared: SharedPixels | None = None
        self._reads_shared = False
        if is_near:
            with contextlib.suppress(OSError):
                self._shared = SharedPixels()

    @property
    def room(self) -> int:
        return self.credit - self.n_in_flight - len(self._batch)

    def in_flight(self) -> list[Outgoing]:
        return [frame for _, batch in self._in_flight for frame in batch]

    def add(self, frame: Outgoing, pixels: np.ndarray) -> None:
        """To the batch that `flush` sends."""
        if self._shared and self._reads_shared:
            frame.header.offset = self._shared.write(pixels.data)
        if frame.header.offset is None:
            self._parts.append(pixels.data)
        self._batch.append(frame)

    def flush(self) -> bool:
        """Returns False if the worker has gone."""
        if not self._batch:
            return True
        batch, parts, self._batch, self._parts = self._batch, self._parts, [], []
        self._ticket += 1
        self._in_flight.append((self._ticket, batch))
        self.n_in_flight += len(batch)
        return self._send(messages.Batch(self._ticket, [frame.header for frame in batch]), parts)

    def ping(self, runs: list[str]) -> bool:
        return self._send(messages.Ping(self._ticket, runs, self._shared.address if self._shared else None), [])

    def hear(self, ready: messages.Ready, now_s: float) -> list[tuple[Outgoing, int | None]]:
        """The frames that the worker is done with, each with its number of tracks, or None if it gave no record."""
        self.heard_s, self.credit = now_s, ready.credit
        if ready.credit:
            self.willing_s = now_s
        done: list[tuple[Outgoing, int | None]] = []
        while self._in_flight and self._in_flight[0][0] <= ready.ticket:
            ticket, batch = self._in_flight.popleft()
            is_answered = ticket == ready.ticket and len(ready.n_tracks) == len(batch)
            done += zip(batch, ready.n_tracks if is_answered else [None] * len(batch))
        self.n_in_flight -= len(done)
        if self._shared:
            self._reads_shared = ready.memory == self._shared.address
            if not self._in_flight:
                self._shared.clear()
        return done

    def close(self) -> None:
        if self._shared:
            self._shared.close()

    def _send(self, message: messages.Batch | messages.Ping, parts: list[memoryview]) -> bool:
        try:
            self._socket.send(self.address, messages.MORE_AT_ONCE)
        except zmq.ZMQError:
            return False
        self._socket.send(messages.encode(message), messages.MORE_AT_ONCE if parts else 0)
        for part in parts:
            self._socket.send(part, 0 if part is parts[-1] else messages.MORE_AT_ONCE, copy=part.nbytes < _COPY_BYTES)
        return True
