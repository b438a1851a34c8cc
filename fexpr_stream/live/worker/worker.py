"""The worker: asks capture nodes for frames, analyses them, and sends the records to the hub."""

import os
import time
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import zmq

from fexpr_core import Analyzer, Hints, TimeUnitWarning
from fexpr_stream.errors import warn_once
from fexpr_stream.protocol.records import make_record
from fexpr_stream.runtime import messages
from fexpr_stream.runtime.connection import Connection
from fexpr_stream.runtime.plans import WorkerPlan
from fexpr_stream.runtime.shared_pixels import open_shared
from fexpr_stream.runtime.supervised import Supervision
from fexpr_stream.runtime.transport import close_all
from fexpr_stream.settings.live import MAX_SOURCES

from .model_watch import ModelWatch

_QUEUE_S = 0.03
"""Frames may wait at the worker for about this long: enough that it never idles between quick ones."""


@dataclass
class _Capture:
    connection: Connection
    analyzers: dict[str, Analyzer] = field(default_factory=dict)
    """By run."""
    heard: bool = False
    memory: messages.Memory | None = None
    shared: memoryview | None = None
    """What `memory` names."""


def run(plan: WorkerPlan, life: Supervision) -> None:
    warnings.simplefilter("ignore", TimeUnitWarning)  # A source may be slow. A FrameSender warns its own program.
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
        sockets = [(capture.connection.socket, messages.POLLIN) for capture in self._captures]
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
            self._answer(capture)

    def _credit(self) -> int:
        if not self._hub_is_up:
            return 0
        return min(messages.MAX_CREDIT, 1 + int(_QUEUE_S / max(self._frame_s, 1e-6))) if self._frame_s else 1

    def _serve(self, capture: _Capture) -> None:
        parts = messages.receive(capture.connection.socket)
        capture.heard = True
        try:
            message, pixels = messages.read_for_worker(parts, capture.shared)
            if isinstance(message, messages.Batch):
                self._answer(capture, message.ticket, self._analyse_all(capture, message.frames, pixels))
            else:
                capture.analyzers = {run: capture.analyzers[run] for run in message.runs if run in capture.analyzers}
                if message.memory != capture.memory:
                    capture.shared = open_shared(message.memory) if message.memory else None
                    capture.memory = message.memory if capture.shared else None
                self._answer(capture, message.ticket)
        except messages.Malformed as error:
            self._rejects.add(error)

    def _answer(self, capture: _Capture, ticket: int = 0, n_tracks: Iterable[int | None] = ()) -> None:
        capture.connection.send(messages.encode(messages.Ready(self._credit(), ticket, list(n_tracks), capture.memory)))

    def _analyse_all(
        self, capture: _Capture, frames: list[messages.Frame], pixels: list[memoryview]
    ) -> list[int | None]:
        """For each frame the number of tracks, or None if it is dropped."""
        started_s = time.perf_counter()
        records, n_tracks = [], []
        for frame, grey in zip(frames, pixels):
            analyzer = self._analyzer(capture, frame)
            if analysed := _analyse(analyzer, frame, grey):
                records.append(messages.encode(analysed))
            n_tracks.append(analyzer.n_tracks if analysed else None)
        self._frame_s += 0.2 * ((time.perf_counter() - started_s) / len(frames) - self._frame_s)
        if records:
            self._hub_is_up = self._hub.send(*records)
        return n_tracks if self._hub_is_up else []

    def _analyzer(self, capture: _Capture, frame: messages.Frame) -> Analyzer:
        model = self._models.model
        if (analyzer := capture.analyzers.get(frame.run)) is None:
            if len(capture.analyzers) >= 4 * MAX_SOURCES:
                raise messages.Malformed("too many runs at once")
            analyzer = capture.analyzers[frame.run] = Analyzer(model, frame.min_face, self._smoothing_s)
        elif analyzer.model is not model:
            analyzer.model = model
        return analyzer


def _analyse(analyzer: Analyzer, frame: messages.Frame, pixels: memoryview) -> messages.Analysed | None:
    try:
        faces = analyzer.frame(np.ndarray((frame.height, frame.width), np.uint8, pixels), frame.time)
    except ValueError as error:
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
    return messages.Analysed(frame.feed, frame.serial, record, _advice(analyzer.hints, frame))


def _advice(hints: Hints, frame: messages.Frame) -> str:
    if hints.rotate:
        return f"its faces are not upright; try --rotate {(frame.rotate + hints.rotate) % 360}"
    if hints.smaller_face_px:
        return f"it has faces that are too small for this setting; try --min-face {hints.smaller_face_px}"
    return ""
