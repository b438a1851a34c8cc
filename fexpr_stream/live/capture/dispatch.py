"""Hands frames to workers. Each source sticks to one worker, so that its tracks and its order need no reassembly."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import zmq

from fexpr_stream.errors import warn_once
from fexpr_stream.media import MediaError
from fexpr_stream.runtime import messages
from fexpr_stream.runtime.listener import Listener
from fexpr_stream.runtime.transport import Endpoint, is_local, new_socket
from fexpr_stream.sources.frames import fit

from .feed import Feed, NumberedFrame, Waiting
from .worker_link import Outgoing, WorkerLink

SILENCE_S = 2.5
"""A worker that says nothing, or takes no frames, for this long loses its sources."""
_BALANCE_S = 1.0
_MAX_HEARD = 8
_BATCH_PIXELS = 8_000_000
"""A batch takes no further frame past this, so that its worker soon answers."""


@dataclass
class _Assignment:
    """Which worker has a source, and under which run."""

    worker: WorkerLink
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
        self._workers: dict[bytes, WorkerLink] = {}
        self._assignments: dict[Feed, _Assignment] = {}
        self._next_balance_s = 0.0
        self._is_near = is_local(endpoint.address)

    @property
    def n_willing(self) -> int:
        return sum(worker.credit > 0 for worker in self._workers.values())

    @property
    def has_message(self) -> bool:
        """Reading this also rearms the socket's descriptor, which signals only changes."""
        events: Any = self.socket.get(zmq.EVENTS)
        return bool(events & messages.POLLIN)

    def busy_feeds(self) -> set[Feed]:
        """Those with a frame waiting or at a worker."""
        sent = (frame.numbered.feed for worker in self._workers.values() for frame in worker.in_flight())
        return {*self._waiting.copy(), *sent}

    def forget(self, feed: Feed) -> None:
        self._assignments.pop(feed, None)
        self._waiting.pop(feed, None)

    def will_be_fetched(self, feed: Feed) -> bool:
        """Whether the feed's frame may wait for its worker's next answer. Any thread may ask."""
        assigned = self._assignments.get(feed)
        return self._is_near and assigned is not None and assigned.worker.n_in_flight > 0

    def work(self, *, urgent: bool = False) -> bool:
        """Hear the workers, and send what they have room for. Returns whether more messages are waiting."""
        self.hand_out(urgent=urgent)
        for _ in range(_MAX_HEARD):
            if not self.has_message:
                return False
            self.hear()
            self.hand_out(urgent=urgent)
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
            worker = self._workers[address] = WorkerLink(self.socket, address, now_s, is_near=self._is_near)
        for frame, n_tracks in worker.hear(ready, now_s):
            feed = frame.numbered.feed
            if n_tracks is None:
                feed.n_lost += 1
                continue
            feed.n_analysed += 1
            feed.n_answered = max(feed.n_answered, frame.numbered.serial + 1)
            if assigned := self._assignments.get(feed):
                assigned.n_tracks = n_tracks
            self._analysed(frame.header.run, frame.numbered)

    def hand_out(self, *, urgent: bool = False) -> None:
        """Send each worker its waiting frames as one batch.

        Unless it is urgent, a worker on this machine first answers the batch before, so that frames gather meanwhile.
        """
        gathers = self._is_near and not urgent
        n_pixels = {one: 0 for one in self._workers.values() if one.room > 0 and not (gathers and one.n_in_flight)}
        for feed in self._waiting.copy() if n_pixels else ():
            assigned = self._assignments.get(feed) or self._assign(feed)
            if assigned and assigned.worker.room > 0 and n_pixels.get(assigned.worker, _BATCH_PIXELS) < _BATCH_PIXELS:
                n_pixels[assigned.worker] += self._add(assigned, feed.take())
        for worker in n_pixels:
            if not worker.flush():
                self._drop(worker)

    def pulse(self) -> None:
        self._listener.mend()
        now_s = time.monotonic()
        for worker in list(self._workers.values()):
            runs = [assigned.run for assigned in self._assignments.values() if assigned.worker is worker]
            if now_s - worker.heard_s > SILENCE_S or not worker.ping(runs):
                self._drop(worker)
            elif now_s - worker.willing_s > SILENCE_S and self.n_willing:
                self._unassign(worker)
        if now_s >= self._next_balance_s:
            self._next_balance_s = now_s + _BALANCE_S
            self._balance()

    def _assign(self, feed: Feed) -> _Assignment | None:
        if worker := self._idlest():
            self._assignments[feed] = _Assignment(worker, 0, self._typical_pixels(), feed.n_dropped)
        return self._assignments.get(feed)

    def _add(self, assigned: _Assignment, numbered: NumberedFrame) -> int:
        """Returns the number of pixels that this adds to the worker's batch."""
        feed, worker = numbered.feed, assigned.worker
        width, height = fit(numbered.picture, feed.bounds)
        try:
            pixels = np.ascontiguousarray(numbered.picture.grey((width, height)))
        except MediaError as error:
            warn_once(f"{feed.name}: dropping frames: {error}")
            feed.n_lost += 1
            return 0
        if assigned.opening != numbered.opening:
            assigned = self._assignments[feed] = _Assignment(worker, numbered.opening, 0, assigned.n_dropped)
        assigned.n_pixels = pixels.size
        header = messages.Frame(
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
        worker.add(Outgoing(numbered, header), pixels)
        return pixels.size

    def _drop(self, worker: WorkerLink) -> None:
        del self._workers[worker.address]
        self._unassign(worker)
        worker.close()
        for frame in worker.in_flight():
            frame.numbered.feed.n_lost += 1

    def _unassign(self, worker: WorkerLink) -> None:
        self._assignments = {
            feed: assigned for feed, assigned in self._assignments.items() if assigned.worker is not worker
        }

    def _loads(self) -> dict[WorkerLink, int]:
        loads = {worker: 0 for worker in self._workers.values() if worker.credit}
        for feed, assigned in self._assignments.items():
            if assigned.worker in loads and feed.state == "live":
                loads[assigned.worker] += assigned.n_pixels
        return loads

    def _idlest(self) -> WorkerLink | None:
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
