"""Hands frames to workers. Each source sticks to one worker, so that its tracks and its order need no reassembly."""

import os
import random
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import zmq

from fexpr_stream.errors import warn_once
from fexpr_stream.media import MediaError
from fexpr_stream.runtime import messages
from fexpr_stream.runtime.listener import Listener
from fexpr_stream.runtime.transport import Endpoint, new_socket
from fexpr_stream.sources.frames import fit

from .feed import Feed, NumberedFrame, Waiting

SILENCE_S = 2.5
"""A worker that says nothing, or takes no frames, for this long loses its sources."""
_BALANCE_S = 1.0
_MAX_HEARD = 8
# Plain numbers, since arithmetic on pyzmq's enums takes microseconds.
_POLLIN, _MORE_AT_ONCE = int(zmq.POLLIN), int(zmq.SNDMORE | zmq.NOBLOCK)
_COPY_BYTES = 2**20
"""Below this, copying a frame is cheaper than the thread that pyzmq wakes to release a borrowed one."""


@dataclass(eq=False)
class _Worker:
    address: bytes
    heard_s: float
    willing_s: float
    credit: int = 0
    ticket: int = 0
    in_flight: deque[tuple[int, str, NumberedFrame]] = field(default_factory=deque)
    """Ticket, run and frame."""


@dataclass
class _Assignment:
    """Which worker has a source, and under which run."""

    worker: _Worker
    opening: int
    n_pixels: int
    n_dropped: int
    """The feed's count at the last balancing."""
    run: str = field(default_factory=lambda: os.urandom(5).hex())
    n_tracks: int = 0


class Dispatcher:
    """`analysed` is called with the run and the frame whenever a worker has finished one. One thread at a time."""

    def __init__(
        self,
        endpoint: Endpoint,
        waiting: Waiting,
        rejects: messages.Rejects,
        analysed: Callable[[str, NumberedFrame], None],
    ) -> None:
        self.socket = new_socket(zmq.ROUTER, messages.CUT_OFF * messages.MAX_MESSAGE_BYTES)
        self.socket.router_mandatory = True
        self.socket.sndbuf = 4 * 2**20  # A frame that fits goes in one write.
        self._listener = Listener(self.socket, endpoint)
        self._waiting, self._rejects, self._analysed = waiting, rejects, analysed
        self._workers: dict[bytes, _Worker] = {}
        self._assignments: dict[Feed, _Assignment] = {}
        self._next_balance_s = 0.0

    @property
    def n_willing(self) -> int:
        return sum(worker.credit > 0 for worker in self._workers.values())

    @property
    def has_message(self) -> bool:
        """Reading this also rearms the socket's descriptor, which signals only changes."""
        events: Any = self.socket.get(zmq.EVENTS)
        return bool(events & _POLLIN)

    def busy_feeds(self) -> set[Feed]:
        """Those with a frame waiting or at a worker."""
        sent = (numbered.feed for worker in self._workers.values() for _, _, numbered in worker.in_flight)
        return {*self._waiting.copy(), *sent}

    def forget(self, feed: Feed) -> None:
        self._assignments.pop(feed, None)
        self._waiting.pop(feed, None)

    def work(self) -> bool:
        """Hear the workers, and send what they have room for. Returns whether more messages are waiting."""
        self.hand_out()
        for _ in range(_MAX_HEARD):
            if not self.has_message:
                return False
            self.hear()
            self.hand_out()
        return True

    def hear(self) -> None:
        """Take one message from a worker."""
        address_part, *parts = messages.receive(self.socket)
        try:
            ready = messages.read_ready(parts)
        except messages.Malformed as error:
            self._rejects.add(error)
            return
        address, now_s = bytes(address_part), time.monotonic()
        if (worker := self._workers.get(address)) is None:
            # Tickets start at random, so that none matches an answer meant for an earlier connection.
            worker = self._workers[address] = _Worker(address, now_s, now_s, ticket=random.getrandbits(52))
        worker.heard_s, worker.credit = now_s, ready.credit
        if ready.credit:
            worker.willing_s = now_s
        while worker.in_flight and worker.in_flight[0][0] <= ready.ticket:
            ticket, run, numbered = worker.in_flight.popleft()
            if ticket != ready.ticket or ready.n_tracks is None:
                numbered.feed.n_lost += 1
                continue
            numbered.feed.n_analysed += 1
            numbered.feed.n_answered = max(numbered.feed.n_answered, numbered.serial + 1)
            if assigned := self._assignments.get(numbered.feed):
                assigned.n_tracks = ready.n_tracks
            self._analysed(run, numbered)

    def hand_out(self) -> None:
        """Send each waiting frame whose worker has room."""
        if not any(len(worker.in_flight) < worker.credit for worker in self._workers.values()):
            return
        for feed in self._waiting.copy():
            assigned = self._assignments.get(feed)
            worker = assigned.worker if assigned else self._idlest()
            if worker is None:
                continue
            if assigned is None:
                assigned = self._assignments[feed] = _Assignment(worker, 0, self._typical_pixels(), feed.n_dropped)
            if len(worker.in_flight) < worker.credit:
                self._send(assigned, feed.take())

    def pulse(self) -> None:
        self._listener.mend()
        now_s = time.monotonic()
        for worker in list(self._workers.values()):
            runs = [assigned.run for assigned in self._assignments.values() if assigned.worker is worker]
            if now_s - worker.heard_s > SILENCE_S or not self._post(worker, messages.Ping(worker.ticket, runs)):
                self._drop(worker)
            elif now_s - worker.willing_s > SILENCE_S and self.n_willing:
                self._unassign(worker)
        if now_s >= self._next_balance_s:
            self._next_balance_s = now_s + _BALANCE_S
            self._balance()

    def _send(self, assigned: _Assignment, numbered: NumberedFrame) -> None:
        feed, worker = numbered.feed, assigned.worker
        width, height = fit(numbered.picture, feed.bounds)
        try:
            pixels = np.ascontiguousarray(numbered.picture.grey((width, height)))
        except MediaError as error:
            warn_once(f"{feed.name}: dropping frames: {error}")
            feed.n_lost += 1
            return
        if assigned.opening != numbered.opening:
            assigned = self._assignments[feed] = _Assignment(worker, numbered.opening, 0, assigned.n_dropped)
        assigned.n_pixels = pixels.size
        worker.ticket += 1
        worker.in_flight.append((worker.ticket, assigned.run, numbered))
        header = messages.Frame(
            worker.ticket,
            feed.id,
            numbered.serial,
            feed.name,
            assigned.run,
            numbered.frame,
            round(numbered.time_s, 6),
            numbered.captured_at,
            width,
            height,
            feed.settings.min_face,
            feed.settings.rotate,
        )
        if not self._post(worker, header, pixels):
            self._drop(worker)

    def _post(self, worker: _Worker, message: messages.Frame | messages.Ping, pixels: np.ndarray | None = None) -> bool:
        try:
            self.socket.send(worker.address, _MORE_AT_ONCE)
        except zmq.ZMQError:
            return False
        if pixels is None:
            self.socket.send(messages.encode(message))
        else:
            self.socket.send(messages.encode(message), zmq.SNDMORE)
            self.socket.send(pixels.data, 0, copy=pixels.size < _COPY_BYTES)
        return True

    def _drop(self, worker: _Worker) -> None:
        del self._workers[worker.address]
        self._unassign(worker)
        for _, _, numbered in worker.in_flight:
            numbered.feed.n_lost += 1

    def _unassign(self, worker: _Worker) -> None:
        self._assignments = {
            feed: assigned for feed, assigned in self._assignments.items() if assigned.worker is not worker
        }

    def _loads(self) -> dict[_Worker, int]:
        loads = {worker: 0 for worker in self._workers.values() if worker.credit}
        for feed, assigned in self._assignments.items():
            if assigned.worker in loads and feed.state == "live":
                loads[assigned.worker] += assigned.n_pixels
        return loads

    def _idlest(self) -> _Worker | None:
        loads = self._loads()
        return min(loads, key=loads.__getitem__, default=None)

    def _typical_pixels(self) -> int:
        """Stands in for a source's size until its first frame has gone."""
        return max((assigned.n_pixels for assigned in self._assignments.values()), default=1)

    def _balance(self) -> None:
        """A move ends a source's tracks, so it moves only while it has none, or is losing many frames where it is."""
        loads = self._loads()
        for feed, assigned in list(self._assignments.items()):
            starved = feed.n_dropped - assigned.n_dropped > 5 * _BALANCE_S
            assigned.n_dropped = feed.n_dropped
            if assigned.worker not in loads or feed.state != "live" or (assigned.n_tracks and not starved):
                continue
            idlest = min(loads, key=loads.__getitem__)
            if loads[assigned.worker] - loads[idlest] > assigned.n_pixels:
                loads[assigned.worker] -= assigned.n_pixels
                loads[idlest] += assigned.n_pixels
                self._assignments[feed] = _Assignment(idlest, 0, assigned.n_pixels, feed.n_dropped)
