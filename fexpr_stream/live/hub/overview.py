"""The hub's picture of the whole service: its sources and its workers."""

from fexpr_stream.protocol.records import Status, make_status
from fexpr_stream.runtime import messages
from fexpr_stream.settings.live import MAX_SOURCES

from .source import SILENCE_S, Source

_FORGET_S = 3600.0
_MAX_KNOWN = 16 * MAX_SOURCES


class Overview:
    def __init__(self) -> None:
        self.rejects = messages.Rejects()
        self._sources: dict[str, Source] = {}
        self._workers: dict[str, float] = {}
        self._model: str | None = None
        self._n_malformed = 0

    def admits(self, analysed: messages.Analysed, now_s: float) -> bool:
        return self._source(analysed.record["source"], now_s).admits(analysed)

    def hear(self, report: messages.CaptureReport | messages.WorkerReport, now_s: float) -> None:
        self._n_malformed = min(self._n_malformed + report.n_malformed, 2**53)
        if isinstance(report, messages.CaptureReport):
            for name in [name for name, source in self._sources.items() if source.node == report.node]:
                if name not in report.sources:
                    del self._sources[name]
            for name, source_report in report.sources.items():
                self._source(name, now_s).hear(report.node, source_report, now_s)
        elif report.model is None:
            self._workers.pop(report.node, None)
        else:
            self._workers[report.node], self._model = now_s, report.model

    @property
    def awaits_records(self) -> bool:
        return any(source.awaits_records for source in self._sources.values())

    def newly_ended(self, now_s: float) -> list[str]:
        return [name for name, source in self._sources.items() if source.close_if_ended(now_s)]

    def status(self, now_s: float) -> Status:
        self._workers = {node: heard_s for node, heard_s in self._workers.items() if now_s - heard_s < SILENCE_S}
        self._sources = {name: source for name, source in self._sources.items() if now_s - source.heard_s < _FORGET_S}
        self._n_malformed += self.rejects.take()
        sources = {name: source.status(now_s) for name, source in self._sources.items()}
        return make_status(sources, model=self._model, workers=len(self._workers), malformed=self._n_malformed)

    def _source(self, name: str, now_s: float) -> Source:
        if (source := self._sources.get(name)) is None:
            if len(self._sources) >= _MAX_KNOWN:
                raise messages.Malformed(f"more than {_MAX_KNOWN} sources")
            source = self._sources[name] = Source(name, now_s)
        return source
