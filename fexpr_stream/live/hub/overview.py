"""The hub's picture of the whole service, from records and from the other roles' reports."""

import logging
import math
import time
from dataclasses import dataclass, field

from fexpr_stream.protocol.records import Record, SourceStatus, Status, make_status
from fexpr_stream.runtime import messages
from fexpr_stream.settings.live import MAX_SOURCES

from .meter import Meter

log = logging.getLogger(__name__)

_SILENCE_S = 2.0
_FORGET_S = 3600.0
_OVERTAKEN_S = 30.0
_MAX_KNOWN = 16 * MAX_SOURCES
_LAST_RECORD_S = 0.2
"""A source's last record may still be on its way when the report of its end arrives, by another road."""


@dataclass
class _Source:
    heard_s: float
    meter: Meter = field(default_factory=Meter)
    run: str | None = None
    captured_at: float = 0.0
    node: str | None = None
    report: messages.SourceReport | None = None
    ends_s: float | None = None
    n_changes_of_node: int = 0


class Overview:
    def __init__(self) -> None:
        self.rejects = messages.Rejects()
        self._sources: dict[str, _Source] = {}
        self._workers: dict[str, float] = {}
        self._model: str | None = None
        self._n_malformed = 0

    def admits(self, record: Record) -> bool:
        """False for a straggler: a record that a stalled worker sent after its source had moved on to another run."""
        source = self._source(record["source"])
        captured_at = record["captured_at"] or 0.0
        if record["run"] != source.run and 0 < source.captured_at - captured_at < _OVERTAKEN_S:
            return False
        source.run, source.captured_at = record["run"], captured_at
        source.meter.add(record)
        return True

    def hear(self, report: messages.CaptureReport | messages.WorkerReport) -> None:
        now_s = time.monotonic()
        self._n_malformed = min(self._n_malformed + report.n_malformed, 2**53)
        if isinstance(report, messages.CaptureReport):
            for name in [name for name, source in self._sources.items() if source.node == report.node]:
                if name not in report.sources:
                    del self._sources[name]
            for name, source_report in report.sources.items():
                self._update(name, report.node, source_report, now_s)
        elif report.model is None:
            self._workers.pop(report.node, None)
        else:
            self._workers[report.node], self._model = now_s, report.model

    def newly_ended(self, *, at_once: bool = False) -> list[str]:
        now_s = time.monotonic()
        ended = []
        for name, source in self._sources.items():
            if source.ends_s is not None and source.ends_s < (math.inf if at_once else now_s):
                source.ends_s = math.inf
                ended.append(name)
        return ended

    def status(self) -> Status:
        now_s = time.monotonic()
        self._workers = {node: heard_s for node, heard_s in self._workers.items() if now_s - heard_s < _SILENCE_S}
        self._sources = {name: source for name, source in self._sources.items() if now_s - source.heard_s < _FORGET_S}
        self._n_malformed += self.rejects.take()
        sources = {name: _status_of(source, now_s) for name, source in self._sources.items()}
        return make_status(sources, model=self._model, workers=len(self._workers), malformed=self._n_malformed)

    def _source(self, name: str) -> _Source:
        if (source := self._sources.get(name)) is None:
            if len(self._sources) >= _MAX_KNOWN:
                raise messages.Malformed(f"more than {_MAX_KNOWN} sources")
            source = self._sources[name] = _Source(time.monotonic())
        return source

    def _update(self, name: str, node: str, report: messages.SourceReport, now_s: float) -> None:
        source = self._source(name)
        if source.node not in (None, node) and now_s - source.heard_s < messages.PULSE_S * 2:
            source.n_changes_of_node += 1
            if source.n_changes_of_node == 4:
                log.warning("two capture nodes have a source named %r, and their records are mixed; rename one", name)
        source.node, source.report, source.heard_s = node, report, now_s
        source.ends_s = (source.ends_s or now_s + _LAST_RECORD_S) if report.state == "ended" else None


def _status_of(source: _Source, now_s: float) -> SourceStatus:
    report = source.report or messages.SourceReport("opening", "", 0, 0)
    state, detail = report.state, report.detail
    if state != "ended" and now_s - source.heard_s > _SILENCE_S:
        state, detail = "down", "its capture node is silent"
    fps, delay_ms, n_faces = source.meter.read()
    return {
        "state": state,
        "detail": detail,
        "fps": fps,
        "delay_ms": delay_ms,
        "faces": n_faces,
        "frames": report.frames,
        "dropped": report.dropped,
    }
