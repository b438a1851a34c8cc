"""One source as the hub sees it. Its health and its counts come from the records that were published."""

import logging
from dataclasses import dataclass

from fexpr_stream.errors import warn_once
from fexpr_stream.protocol.records import SourceStatus, State
from fexpr_stream.runtime.messages import PULSE_S, Analysed, SourceReport

from .meter import Meter

log = logging.getLogger(__name__)

SILENCE_S = 2.0
"""A role that has not reported for this long is gone."""
OVERDUE_S = 3.0
"""A source whose frames have become no record for this long is down."""
_MAX_FEEDS = 8
_NO_REPORT = SourceReport("", "opening", "", 0, 0, 0, 0)


@dataclass
class _Count:
    """Of one feed."""

    n_admitted: int = 0
    first_serial: int = 2**53
    next_serial: int = 0
    first_report: SourceReport | None = None
    n_unseen: int = 0
    """Analysed by the time of the first report, and not seen by this hub: an earlier one had them."""
    is_replaced: bool = False

    @property
    def n_published(self) -> int:
        return self.n_admitted + min(self.n_unseen, self.first_serial)


class Source:
    def __init__(self, name: str, now_s: float) -> None:
        self.node: str | None = None
        self.heard_s = now_s
        self._name = name
        self._meter = Meter()
        self._report = _NO_REPORT
        self._counts: dict[str, _Count] = {}
        self._owed_since_s: float | None = None
        self._ended_s: float | None = None
        self._is_closed = False
        self._hint = ""
        self._n_changes_of_node = 0

    def admits(self, analysed: Analysed) -> bool:
        """False for a record that a stalled worker sent after its source had moved on. That counts as dropped."""
        count = self._count(analysed.feed)
        if count.is_replaced or analysed.serial < count.next_serial:
            return False
        count.n_admitted += 1
        count.first_serial = min(count.first_serial, analysed.serial)
        count.next_serial = analysed.serial + 1
        self._owed_since_s = None
        self._meter.add(analysed.record)
        self._hint = analysed.hint
        if analysed.hint:
            warn_once(f"{self._name}: {analysed.hint}")
        return True

    def hear(self, node: str, report: SourceReport, now_s: float) -> None:
        if self.node == node and self._report.feed != report.feed:
            self._count(self._report.feed).is_replaced = True
        elif self.node not in (None, node) and now_s - self.heard_s < 2 * PULSE_S:
            self._n_changes_of_node += 1
            if self._n_changes_of_node == 4:
                log.warning("two capture nodes have a source named %r, and their records are mixed", self._name)
        self.node, self._report, self.heard_s = node, report, now_s
        count = self._count(report.feed)
        if count.first_report is None:
            count.first_report, count.n_unseen = report, max(0, report.n_analysed - count.n_admitted)
        if report.n_offered > max(count.next_serial, count.first_report.n_answered) and self._owed_since_s is None:
            self._owed_since_s = now_s
        if report.state != "ended":
            self._ended_s, self._is_closed = None, False
        elif self._ended_s is None:
            self._ended_s = now_s

    @property
    def awaits_records(self) -> bool:
        """Records travel by way of a worker, so the report of them may come first."""
        return self._count(self._report.feed).next_serial < self._report.n_answered

    def close_if_ended(self, now_s: float) -> bool:
        """True once, when it has ended and its last record has come or is overdue."""
        if self._ended_s is None or self._is_closed or (self.awaits_records and now_s - self._ended_s < OVERDUE_S):
            return False
        self._is_closed = True
        return True

    def status(self, now_s: float) -> SourceStatus:
        report, count = self._report, self._count(self._report.feed)
        state, detail = self._state(count, now_s)
        n_settled = report.n_analysed + report.n_dropped if self._is_closed else count.next_serial
        fps, delay_ms, n_faces = self._meter.read()
        return {
            "state": state,
            "detail": detail,
            "fps": fps,
            "delay_ms": delay_ms,
            "faces": n_faces,
            "frames": count.n_published,
            "dropped": max(report.n_dropped, n_settled - count.n_published),
        }

    def _state(self, count: _Count, now_s: float) -> tuple[State, str]:
        state = self._report.state
        if state != "ended" and now_s - self.heard_s > SILENCE_S:
            return "down", "its capture node is silent"
        if state == "live" and self._owed_since_s is not None and now_s - self._owed_since_s > OVERDUE_S:
            return "down", "its frames are not being analysed"
        if state == "live" and not count.n_published:
            return "opening", "waiting for a worker"
        return state, self._hint if state == "live" else self._report.detail

    def _count(self, feed: str) -> _Count:
        if (count := self._counts.get(feed)) is None:
            if len(self._counts) >= _MAX_FEEDS:
                del self._counts[next(iter(self._counts))]
            count = self._counts[feed] = _Count()
        return count
