"""The capture node: reads every source, and keeps the workers fed with the newest frames."""

import contextlib
import logging
import socket
import threading
import time

import zmq

from fexpr_stream.errors import UserError
from fexpr_stream.runtime import messages
from fexpr_stream.runtime.connection import Connection
from fexpr_stream.runtime.listener import Listener
from fexpr_stream.runtime.plans import CapturePlan
from fexpr_stream.runtime.supervised import Supervision
from fexpr_stream.runtime.transport import close_all
from fexpr_stream.sources.camera import ask_permission
from fexpr_stream.sources.frames import SourceFrame

from .dispatch import Dispatcher
from .feed import Feed, NumberedFrame, Waiting
from .preview import PreviewEncoder
from .producer import Producer
from .senders import Senders

log = logging.getLogger(__name__)

_LATE_WORKER_S = 1.5


def run(plan: CapturePlan, life: Supervision) -> None:
    """Returns when told to stop, or when every configured source has ended and no sender is left."""
    node = CaptureNode(plan, life)
    while not (life.stopping.is_set() or node.finished):
        life.beat()
        node.turn()
    node.close()


class CaptureNode:
    def __init__(self, plan: CapturePlan, life: Supervision) -> None:
        self.finished = False
        self._plan, self._life = plan, life
        self._waiting: Waiting = {}
        self._rejects = messages.Rejects()
        self._preview = PreviewEncoder(plan.pictures) if plan.pictures else None
        self._dispatcher = Dispatcher(plan.frames, self._waiting, self._rejects, self._analysed)
        self._hub = Connection(zmq.PUSH, plan.hub, "hub")
        self._feeds: dict[str, Feed] = {}
        self._senders = Senders(self._feeds, plan.settings, self._waiting, self._rejects)
        self._inbox: Listener | None = None
        self._go = threading.Event()
        self._first_worker_s: float | None = None
        self._next_pulse_s = 0.0
        self._lock = threading.Lock()
        self._bell, self._ringer = socket.socketpair()
        self._ringer.setblocking(False)
        self._producers = []
        for source in plan.settings.sources:
            feed = Feed(source.name or "", source, self._waiting, is_file=source.file not in (None, "-"))
            self._feeds[feed.name] = feed
            if source.camera is not None:
                ask_permission(source.camera)
            self._producers.append(Producer(source, feed, self._go, self._offer))
        # The dispatcher's socket is watched by its descriptor, so that other threads may use it meanwhile.
        watched = (self._bell.fileno(), self._dispatcher.socket.fileno(), self._senders.socket)
        self._watched = [(each, zmq.POLLIN) for each in watched]
        self._has_more = True
        for producer in self._producers:
            producer.start()

    def turn(self) -> None:
        ready = dict(zmq.zmq_poll(self._watched, 0 if self._has_more else 100))
        if self._bell.fileno() in ready:
            self._bell.recv(4096)
        with self._lock:
            if self._senders.socket in ready:
                self._senders.hear()
            self._dispatcher.work()
            self._senders.answer()
            if not self._go.is_set():
                self._start_once_workers_are_ready()
            if time.monotonic() >= self._next_pulse_s:
                self._next_pulse_s = time.monotonic() + messages.PULSE_S
                self._pulse()
            self._has_more = self._dispatcher.has_message

    def close(self) -> None:
        self._lock.acquire()  # For good: the producers must not touch a closed socket.
        close_all()

    def _offer(self, feed: Feed, frame: SourceFrame) -> None:
        """From a producer's thread."""
        if feed in self._waiting:
            self._hand_out(urgent=True)  # Before it is replaced.
        if feed.put(frame) and not self._dispatcher.will_be_fetched(feed):
            self._hand_out(urgent=False)

    def _hand_out(self, *, urgent: bool) -> None:
        """The producer's thread sends the frame itself if it can: waking the main one would add to the delay."""
        if self._lock.acquire(blocking=False):
            try:
                if not self._dispatcher.work(urgent=urgent):
                    return
            finally:
                self._lock.release()
        with contextlib.suppress(BlockingIOError):
            self._ringer.send(b"!")

    def _analysed(self, run: str, numbered: NumberedFrame) -> None:
        if self._preview:
            self._preview.offer(run, numbered)

    def _start_once_workers_are_ready(self) -> None:
        if not (n_willing := self._dispatcher.n_willing):
            return
        self._first_worker_s = self._first_worker_s or time.monotonic()
        if n_willing >= self._plan.n_workers or time.monotonic() - self._first_worker_s > _LATE_WORKER_S:
            self._inbox = Listener(self._senders.socket, self._plan.inbox)
            self._go.set()

    def _pulse(self) -> None:
        self._dispatcher.pulse()
        self._give_up_if_nothing_opens()
        if self._inbox:
            self._inbox.mend()
        # States are read first, so that an end is never seen without its last frame, or without its failure.
        states = {feed: (feed.state, feed.detail) for feed in self._feeds.values()}
        for producer in self._producers:
            states[producer.feed] = producer.review()
            if line := producer.news(*states[producer.feed]):
                (self._life.failed if producer.failure and producer.source.file else log.info)(line)
        for feed in self._dispatcher.busy_feeds():
            if feed in states and states[feed][0] == "ended":
                states[feed] = "live", ""
        self._hub.review(hub_is_up := self._hub.writable())
        if hub_is_up:
            sources = {feed.name: feed.report(*state) for feed, state in states.items()}
            self._hub.send(messages.encode(messages.CaptureReport(self._plan.node, self._rejects.take(), sources)))
        for feed in self._senders.expire():
            self._dispatcher.forget(feed)
        have_ended = all(states[each.feed][0] == "ended" for each in self._producers)
        self.finished = bool(self._producers) and have_ended and self._senders.are_gone

    def _give_up_if_nothing_opens(self) -> None:
        """A camera or file that is missing from the start is a mistake, unless others work. A stream may yet come."""
        producers = self._producers
        hopeless = all(each.failure and not each.has_worked and not each.source.url for each in producers)
        if producers and hopeless and self._plan.first and self._senders.are_gone:
            raise UserError(" ".join(f"{each.failure}".rstrip(".") + "." for each in producers))
