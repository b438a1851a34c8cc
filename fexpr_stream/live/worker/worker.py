"""The worker: asks capture nodes for frames, analyses them, and sends the records to the hub."""

import os
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import zmq

from fexpr_core import Analyzer, PictureError
from fexpr_stream.errors import warn_once
from fexpr_stream.protocol.records import make_record
from fexpr_stream.runtime import messages
from fexpr_stream.runtime.connection import Connection
from fexpr_stream.runtime.plans import WorkerPlan
from fexpr_stream.runtime.supervised import Supervision
from fexpr_stream.runtime.transport import close_all
from fexpr_stream.settings.live import MAX_SOURCES

from .model_watch import ModelWatch

_QUEUE_S = 0.02
"""Frames may wait at the worker for about this long: enough that it never idles between quick ones."""


@dataclass
class _Capture:
    connection: Connection
    analyzers: dict[str, Analyzer] = field(default_factory=dict)
    """By run."""
    heard: bool = False


def run(plan: WorkerPlan, life: Supervision) -> None:
    worker = Worker(plan)
    while not life.stopping.is_set():
        life.beat()
        worker.turn()
    worker.report(leaving=True)
    close_all()


class Worker:
    def __init__(self, plan: WorkerPlan) -> None:
        self._hub = Connection(zmq.PUSH, plan.hub, "hub")
        self._captures = [_Capture(Connection(zmq.DEALER, endpoint, "capture node")) for endpoint in plan.captures]
        self._models = ModelWatch(plan.settings.model, Path(plan.folder))
        self._smoothing_s = plan.settings.smoothing
        self._node = os.urandom(8).hex()
        self._rejects = messages.Rejects()
        self._frame_s = 0.0
        self._hub_is_up = False
        self._next_pulse_s = 0.0
        self._eager_until_s = time.monotonic() + 2

    def turn(self) -> None:
        # Until the first frame, ask often: start-up time depends on it.
        joined = self._frame_s > 0 or time.monotonic() > self._eager_until_s
        sockets = [(capture.connection.socket, zmq.POLLIN) for capture in self._captures]
        waiting = dict(zmq.zmq_poll(sockets, 100 if joined else 20))
        for capture in self._captures:
            if capture.connection.socket in waiting:
                self._serve(capture)
        if time.monotonic() >= self._next_pulse_s:
            self._pulse()
            self._next_pulse_s = time.monotonic() + (messages.PULSE_S if joined else 0.02)

    def report(self, *, leaving: bool = False) -> None:
        report = messages.WorkerReport(self._node, self._rejects.take(), None if leaving else self._models.model.id)
        self._hub.send(messages.encode(report))

    def _pulse(self) -> None:
        self._models.check()
        self._hub_is_up = self._hub.writable()
        self._hub.review(self._hub_is_up)
        if self._hub_is_up:
            self.report()
        for capture in self._captures:
            capture.connection.review(capture.heard)
            capture.heard = False
            capture.connection.send(messages.encode(messages.Ready(self._credit())))

    def _credit(self) -> int:
        if not self._hub_is_up:
            return 0
        return min(messages.MAX_CREDIT, 1 + int(_QUEUE_S / max(self._frame_s, 1e-6))) if self._frame_s else 1

    def _serve(self, capture: _Capture) -> None:
        parts = messages.receive(capture.connection.socket)
        capture.heard = True
        try:
            message = messages.read_for_worker(parts)
            if isinstance(message, messages.Ping):
                capture.analyzers = {run: capture.analyzers[run] for run in message.runs if run in capture.analyzers}
                n_tracks = None
            else:
                n_tracks = self._analyse(self._analyzer(capture, message), message, parts[1])
        except messages.Malformed as error:
            self._rejects.add(error)
        else:
            capture.connection.send(messages.encode(messages.Ready(self._credit(), message.ticket, n_tracks)))

    def _analyzer(self, capture: _Capture, frame: messages.Frame) -> Analyzer:
        model = self._models.model
        if (analyzer := capture.analyzers.get(frame.run)) is None:
            if len(capture.analyzers) >= 4 * MAX_SOURCES:
                raise messages.Malformed("too many runs at once")
            analyzer = capture.analyzers[frame.run] = Analyzer(model, frame.min_face, self._smoothing_s)
        elif analyzer.model is not model:
            analyzer.model = model
        return analyzer

    def _analyse(self, analyzer: Analyzer, frame: messages.Frame, pixels: memoryview) -> int | None:
        """Returns the number of tracks, or None if the frame is dropped."""
        started_s = time.perf_counter()
        try:
            faces = analyzer.frame(np.frombuffer(pixels, np.uint8).reshape(frame.height, frame.width), frame.time)
        except PictureError as error:
            warn_once(f"{frame.source}: dropping frames: {error}")
            return None
        record = make_record(
            faces,
            source=frame.source,
            run=frame.run,
            frame=frame.frame,
            time=frame.time,
            captured_at=frame.captured_at,
            width=frame.width,
            height=frame.height,
            model=analyzer.model.id,
        )
        self._hub_is_up = self._hub.send(messages.encode(messages.Analysed(frame.feed, frame.serial, record)))
        self._frame_s += 0.2 * (time.perf_counter() - started_s - self._frame_s)
        return analyzer.n_tracks if self._hub_is_up else None
