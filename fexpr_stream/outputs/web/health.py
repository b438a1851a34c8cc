"""`/status` for health checks and `/metrics` for Prometheus, both from the service's status messages."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, get_args

import msgspec
from aiohttp import web
from prometheus_client import generate_latest
from prometheus_client.core import Metric

from fexpr_stream.protocol.records import Event, EventType, Status, make_status

from ..output import Output

STALE_S = 3.5

Samples = Iterable[tuple[dict[str, str], float]]


class Health(Output):
    def __init__(self) -> None:
        self._status = make_status({}, model=None, workers=0)
        self._heard_s: float | None = None
        self._n_events: dict[str, Counter[str]] = {}

    def on_status(self, status: Status) -> None:
        self._status, self._heard_s = status, time.monotonic()
        self._n_events = {name: self._n_events.get(name, Counter()) for name in status["sources"]}

    def on_event(self, event: Event) -> None:
        self._n_events.setdefault(event["source"], Counter())[event["type"]] += 1

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/status", self._serve_status), web.get("/metrics", self._serve_metrics)]

    def problems(self) -> list[str]:
        """Why the service is unhealthy. A source that has ended is no problem."""
        if self._heard_s is None:
            return ["the service is starting"]
        if time.monotonic() - self._heard_s > STALE_S:
            return ["the service has stopped reporting"]
        sources = self._status["sources"]
        problems = [f"{name} is {one['state']}" for name, one in sources.items() if one["state"] in ("opening", "down")]
        # A replay has no workers, and needs none.
        if not self._status["workers"] and not any(source["fps"] for source in sources.values()):
            problems.append("no worker is running")
        return problems

    async def _serve_status(self, request: web.Request) -> web.Response:
        problems = self.problems()
        body = msgspec.json.encode({"healthy": not problems, "problems": problems, **self._status})
        return web.Response(body=body, status=503 if problems else 200, content_type="application/json")

    async def _serve_metrics(self, request: web.Request) -> web.Response:
        return web.Response(
            body=generate_latest(self), headers={"Content-Type": "text/plain; version=0.0.4; charset=utf-8"}
        )

    def collect(self) -> Iterator[Metric]:
        """What prometheus-client asks of a collector."""
        for name, meaning, samples in self._families():
            family = Metric(
                f"fexpr_{name.removesuffix('_total')}", meaning, "counter" if name.endswith("_total") else "gauge"
            )
            for labels, value in samples:
                family.add_sample(f"fexpr_{name}", labels, value)
            yield family

    def _families(self) -> Iterator[tuple[str, str, Samples]]:
        status = self._status
        sources: Any = status["sources"]

        def each(field: str, scale: float = 1) -> Samples:
            return [({"source": name}, one[field] * scale) for name, one in sources.items() if one[field] is not None]

        models = [({"model": status["model"]}, 1.0)] if status["model"] else []
        up = [({"source": name}, int(one["state"] == "live")) for name, one in sources.items()]
        events = [
            ({"source": name, "type": kind}, counts[kind])
            for name, counts in self._n_events.items()
            for kind in get_args(EventType)
        ]
        yield "healthy", "1 when /status answers 200.", [({}, int(not self.problems()))]
        yield "model_info", "The bundle that is answering.", models
        yield "workers", "Workers that are running.", [({}, status["workers"])]
        yield "malformed_messages_total", "Messages from peers that were refused.", [({}, status["malformed"])]
        yield "source_up", "1 while the source is live.", up
        yield "frames_per_second", "Frames analysed in the last second.", each("fps")
        yield "delay_seconds", "Median time from capture to publication in the last second.", each("delay_ms", 1e-3)
        yield "faces", "Faces in the last frame.", each("faces")
        yield "frames_total", "Frames analysed.", each("frames")
        yield "dropped_frames_total", "Frames dropped to keep up.", each("dropped")
        yield "events_total", "Faces that entered, changed expression or left.", events
