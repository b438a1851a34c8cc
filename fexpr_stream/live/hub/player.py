"""Publishes a recording at its own pace, in the hub's place."""

import itertools
import math
import os
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from fexpr_stream.errors import UserError
from fexpr_stream.protocol.recording import read_jsonl
from fexpr_stream.protocol.records import Record, SourceStatus, make_status
from fexpr_stream.runtime.plans import PlayerPlan
from fexpr_stream.runtime.supervised import Supervision

from .meter import Meter
from .publisher import Publisher
from .sockets import publishing

MAX_PAUSE_S = 60.0
MAX_RECORDS_A_SECOND = 5000
"""Any faster, and the socket would drop records. Only stills, which have no pace of their own, come near it."""
_LEAD_IN_S = 0.3  # For subscribers that were waiting to connect.
_JITTER_S = 1.0  # How far out of order the records of different live sources may be.
_CLOCK_STEP_S = 5.0  # A pause that the source's own time does not show is the wall clock's being set.
_LOOP_PAUSE_S = 1 / 30
_FORGET_S = 10.0


def run(plan: PlayerPlan, life: Supervision) -> None:
    with publishing(plan.results, life, plan.first) as publisher:
        _play(plan, life, publisher)


def pace(records: Iterable[Record]) -> Iterator[tuple[float, Record]]:
    """Each record, with the seconds between the one before and itself.

    Sources that were recorded together share `captured_at`. Recordings that were joined play one after another.
    """
    before: dict[str, Record] = {}
    latest_s = math.inf
    for record in records:
        stamp_s = record["time"] if record["captured_at"] is None else record["captured_at"]
        step_s = stamp_s - latest_s
        last, before[record["source"]] = before.get(record["source"]), record
        goes_on = last is not None and last["run"] == record["run"]
        if step_s < -_JITTER_S or not (goes_on or 0 <= step_s <= _JITTER_S):
            latest_s, step_s = stamp_s, 0.0
        elif last and step_s - (own_step_s := record["time"] - last["time"]) > _CLOCK_STEP_S:
            step_s = own_step_s
        latest_s = max(latest_s, stamp_s)
        yield min(max(step_s, 0.0), MAX_PAUSE_S), record


def _play(plan: PlayerPlan, life: Supervision, publisher: Publisher) -> None:
    reporter = _Reporter(publisher)
    scheduled_s = due_s = time.monotonic() + _LEAD_IN_S
    restart = "" if plan.first else f"-{os.urandom(3).hex()}"
    for turn in itertools.count(1) if plan.loop else [1]:
        record = None
        for step_s, record in pace(read_jsonl(plan.path)):
            scheduled_s += step_s / plan.speed
            due_s = max(scheduled_s, due_s + 1 / MAX_RECORDS_A_SECOND)
            while not life.stopping.is_set():
                life.beat()
                reporter.tick()
                if (left_s := due_s - time.monotonic()) <= 0:
                    break
                time.sleep(min(left_s, 0.1))
            else:
                return
            if turn > 1 or restart:
                # Frame numbers and tracks start again, which a subscriber may only see in a new run.
                record["run"] = f"{record['run'] or 'replay'}{restart}-{turn}"
            publisher.record(record)
            reporter.add(record)
        if record is None:
            raise UserError(f"{plan.path} holds no records")
        scheduled_s = due_s + _LOOP_PAUSE_S / plan.speed


@dataclass
class _Played:
    meter: Meter = field(default_factory=Meter)
    n_frames: int = 0
    heard_s: float = 0.0


class _Reporter:
    """Publishes a status once a second, of the sources that have played lately."""

    def __init__(self, publisher: Publisher) -> None:
        self._publisher = publisher
        self._sources: dict[str, _Played] = {}
        self._model: str | None = None
        self._tick_s = 0.0
        self._status_s = math.inf

    def add(self, record: Record) -> None:
        source = self._sources.setdefault(record["source"], _Played())
        source.meter.add(record)
        source.n_frames += 1
        source.heard_s = time.monotonic()
        self._model = record["model"]
        self._status_s = min(self._status_s, source.heard_s + 1)

    def tick(self) -> None:
        now_s = time.monotonic()
        if now_s >= self._tick_s:
            self._tick_s = now_s + 0.1
            self._publisher.tick()
        if now_s >= self._status_s:
            self._status_s = now_s + 1
            self._sources = {name: one for name, one in self._sources.items() if now_s - one.heard_s < _FORGET_S}
            sources = {name: _status_of(one) for name, one in self._sources.items()}
            self._publisher.status(make_status(sources, model=self._model, workers=0))


def _status_of(source: _Played) -> SourceStatus:
    fps, _, n_faces = source.meter.read()
    return {
        "state": "live",
        "detail": "replayed",
        "fps": fps,
        "delay_ms": None,
        "faces": n_faces,
        "frames": source.n_frames,
        "dropped": 0,
    }
