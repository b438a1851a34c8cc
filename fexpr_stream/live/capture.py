"""The capture node: reads every source, and keeps the workers fed with the newest frames."""

import logging
import threading
import time

import zmq

from fexpr_stream.errors import UserError
from fexpr_stream.sources.camera import ask_permission

from . import wire
from .dispatch import Dispatcher
from .feed import Feed, Numbered, Waiting
from .inbox import Inbox
from .lifeline import Lifeline
from .link import Link
from .pictures import Pictures
from .plans import CapturePlan
from .producer import Producer
from .transport import bind, close_all

log = logging.getLogger(__name__)

_LATE_WORKER_S = 1.5


def run(plan: CapturePlan, life: Lifeline) -> None:
    """Returns when told to stop, or when every configured source has ended."""
    node = CaptureNode(plan, life)
    while not (life.stopping.is_set() or node.finished):
        life.beat()
        node.turn()
    close_all()


class CaptureNode:
    def __init__(self, plan: CapturePlan, life: Lifeline) -> None:
        self.finished = False
        self._plan, self._life = plan, life
        self._waiting = Waiting()
        self._rejects = wire.Rejects()
        self._pictures = Pictures(plan.pictures) if plan.pictures else None
        self._dispatcher = Dispatcher(plan.frames, self._waiting, self._rejects, self._analysed)
        self._hub = Link(zmq.PUSH, plan.hub, "hub")
        self._feeds: dict[str, Feed] = {}
        self._inbox = Inbox(self._feeds, plan.settings, self._waiting, self._rejects)
        self._go = threading.Event()
        self._first_worker_s: float | None = None
        self._next_pulse_s = 0.0
        self._producers = []
        for source in plan.settings.sources:
            feed = self._feeds[source.name or ""] = Feed(source.name or "", source, self._waiting)
            if source.camera is not None:
                ask_permission(source.camera)
            self._producers.append(Producer(source, feed, self._go))
            self._producers[-1].start()
        self._bell = self._waiting.bell.fileno()
        self._sockets = [(socket, zmq.POLLIN) for socket in (self._bell, self._dispatcher.socket, self._inbox.socket)]

    def turn(self) -> None:
        ready = dict(zmq.zmq_poll(self._sockets, 100))
        if self._bell in ready:
            self._waiting.bell.recv(4096)
        if self._dispatcher.socket in ready:
            self._dispatcher.hear()
        if self._inbox.socket in ready:
            self._inbox.hear()
        self._dispatcher.hand_out()
        self._inbox.answer()
        if not self._go.is_set():
            self._start_once_workers_are_ready()
        if time.monotonic() >= self._next_pulse_s:
            self._next_pulse_s = time.monotonic() + wire.PULSE_S
            self._pulse()

    def _analysed(self, run: str, numbered: Numbered) -> None:
        if self._pictures:
            self._pictures.offer(run, numbered)

    def _start_once_workers_are_ready(self) -> None:
        if not (n_willing := self._dispatcher.n_willing):
            return
        self._first_worker_s = self._first_worker_s or time.monotonic()
        if n_willing >= self._plan.n_workers or time.monotonic() - self._first_worker_s > _LATE_WORKER_S:
            bind(self._inbox.socket, self._plan.inbox)
            self._go.set()

    def _pulse(self) -> None:
        self._dispatcher.pulse()
        self._give_up_if_nothing_opens()
        # States are read first, so that an end is never seen without its last frame, or without its failure.
        states = {feed: feed.state for feed in self._feeds.values()}
        for producer in self._producers:
            if line := producer.news():
                (self._life.failed if producer.failure and producer.source.file else log.info)(line)
        for feed in self._dispatcher.busy_feeds():
            if states.get(feed) == "ended":
                states[feed] = "live"
        sources = {
            feed.name: wire.SourceReport(state, feed.detail, feed.n_frames, feed.n_dropped)
            for feed, state in states.items()
        }
        self._hub.review(hub_is_up := self._hub.writable())
        if hub_is_up:
            self._hub.send(
                wire.REPORT + wire.encode(wire.CaptureReport(self._plan.node, self._rejects.take(), sources))
            )
        for feed in self._inbox.expire():
            self._dispatcher.forget(feed)
        self.finished = bool(self._producers) and all(states[each.feed] == "ended" for each in self._producers)

    def _give_up_if_nothing_opens(self) -> None:
        """A camera or file that is missing from the start is a mistake, unless others work. A stream may yet come."""
        producers = self._producers
        hopeless = all(each.failure and not each.has_worked and not each.source.url for each in producers)
        if producers and hopeless and self._plan.first:
            raise UserError(" ".join(f"{each.failure}".rstrip(".") + "." for each in producers))
