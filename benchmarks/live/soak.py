"""A long run with a fault every few seconds. Memory and descriptors must stay flat, runs in order, and events balanced.

A killed process cannot show a leak, so each quarter of the time spares other roles, and the supervisor is never killed.
"""

import argparse
import dataclasses
import itertools
import os
import random
import signal
import statistics
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import psutil
from rig import Service, processes, report

# isort: split
from consumers import Balance, Consumers
from live_service import stand_ins
from live_streams import HttpCamera, Relay
from media_files import write_video

from fexpr_core import Model
from fexpr_core.bundle import pack
from fexpr_core.limits import TRACK_PATIENCE_S
from fexpr_stream.sources.demo import demo_frame

VICTIMS = [
    ["worker1", "worker2", "capture", "hub", "hub", "outputs"],
    ["worker2", "capture"],
    ["worker2", "hub", "outputs"],
    ["worker2"],
]


class Order:
    """Checks that within a run frames rise, and that no track id comes back once its track must have ended."""

    def __init__(self):
        self.counts = Counter()
        self._frames, self._tracks = {}, defaultdict(dict)

    def check(self, record):
        run = record["source"], record["run"]
        self.counts["records"] += 1
        self.counts["runs"] += run not in self._frames
        last = self._frames.get(run, -1)
        self.counts["frames_out_of_order"] += record["frame"] <= last
        self._frames[run] = record["frame"]
        tracks = self._tracks[run]
        if record["frame"] > last + 1:
            # A track may have been seen in records that died with a hub.
            tracks |= {track: record["time"] for track, seen_s in tracks.items() if seen_s is not None}
        for face in record["faces"]:
            self.counts["tracks"] += face["track"] not in tracks
            self.counts["tracks_reused"] += tracks.get(face["track"], 0) is None
            tracks[face["track"]] = record["time"]
        for track, seen_s in tracks.items():
            if seen_s is not None and record["time"] - seen_s > TRACK_PATIENCE_S:
                tracks[track] = None


def sample(service, samples):
    for process in processes(service):
        try:
            if time.time() - process.create_time() > 2.5:
                role = "supervisor" if process.pid == service.process.pid else process.cmdline()[-1]
                samples[role, process.pid].append(
                    (time.monotonic(), process.memory_info().rss / 1e6, process.num_fds())
                )
        except (psutil.Error, IndexError):
            continue


class Faults:
    """Each public method is one."""

    def __init__(self, model, clock, relay):
        self._model, self._clock, self._relay = model, clock, relay
        self._contents = Model.load("default").contents
        self._chance = random.Random(0)
        self.reload()
        clock.write_bytes(bytes(1000))

    def kill(self, service, victims):
        service.child(self._chance.choice(victims)).kill()

    def reload(self, *_):
        self._model.write_bytes(pack(dataclasses.replace(self._contents, name=f"model{self._chance.getrandbits(30)}")))

    def bad_bundle(self, *_):
        self._model.write_bytes(pack(self._contents)[:5000])

    def silent_stream(self, *_):
        self._relay.go_silent()

    def suspend(self, service, _):
        os.killpg(service.process.pid, signal.SIGSTOP)
        time.sleep(self._chance.uniform(1, 6))
        os.killpg(service.process.pid, signal.SIGCONT)

    def step_clock(self, *_):
        os.truncate(self._clock, 1000 + self._chance.choice([-600, -20, 0, 20, 600]))


def soak(service, faults, seconds):
    """Returns what was done, what was seen, a bare ZeroMQ subscriber's balance, and the samples."""
    order, actions, bare, samples = Order(), Counter(), Balance(), defaultdict(list)

    def take_stock():
        for topic, message in service.seen:
            if topic.startswith("faces/"):
                order.check(message)
            elif topic.startswith(("events/", "gestures/")):
                bare.hear_message(message)
        service.seen.clear()

    turns = itertools.cycle(["kill", "reload", "silent_stream", "kill", "step_clock", "bad_bundle", "kill", "suspend"])
    service.receive()
    started_s = time.monotonic()
    while (elapsed_s := time.monotonic() - started_s) < seconds:
        sample(service, samples)
        actions[action := next(turns)] += 1
        getattr(faults, action)(service, VICTIMS[int(4 * elapsed_s / seconds)])
        next_s = time.monotonic() + 3
        service.receive(where=lambda _, next_s=next_s: time.monotonic() > next_s)
        take_stock()
    # Every source must have come back, the silent one too.
    service.receive("status", lambda status: [one["state"] for one in status["sources"].values()] == ["live"] * 3)
    service.stop()
    service.until_end()
    take_stock()
    return actions, order, bare, samples


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    seconds = 60 * parser.parse_args().minutes
    with tempfile.TemporaryDirectory() as name, HttpCamera() as camera, Relay(camera.port) as relay:
        folder = Path(name)
        faults = Faults(model := folder / "model.fexpr", clock := folder / "clock", relay)
        blank = np.zeros((480, 640, 3), np.uint8)
        coming_and_going = (demo_frame(index / 10) if index % 30 < 15 else blank for index in range(300))
        path = write_video(folder / "clip.mp4", coming_and_going, fps=10)
        sources = ["--source", path, "--source", path, "--source", f"http://127.0.0.1:{relay.port}/video"]
        with Consumers(folder) as consumers:
            flags = [*sources, "--loop", "--fps", 10, "--workers", 2, "--model", model, *consumers.flags]
            with Service(*flags, env=stand_ins(clock_offset=clock)) as service:
                consumers.start(service.address)
                actions, order, bare, samples = soak(service, faults, seconds)
                status, n_tracebacks = service.wait(), service.stderr().count("Traceback")
    report(minutes=seconds / 60, **actions, **order.counts, exit_status=status, tracebacks=n_tracebacks)
    n_faults = status + n_tracebacks + order.counts["frames_out_of_order"] + order.counts["tracks_reused"]
    for name, balance in {"zeromq": bare, **consumers.balances}.items():
        report(consumer=name, **(figures := balance.figures()))
        n_faults += (not figures.pop("starts")) + sum(figures.values())
    for role in sorted({role for role, _ in samples}):
        life = max((rows for (name, _), rows in samples.items() if name == role), key=len)
        quarters = [part for part in np.array_split(np.array(life), 4) if len(part)]
        report(
            role=role,
            longest_life_minutes=round((life[-1][0] - life[0][0]) / 60, 1),
            rss_mb_by_quarter=[round(statistics.median(part[:, 1]), 1) for part in quarters],
            descriptors_by_quarter=[int(statistics.median(part[:, 2])) for part in quarters],
        )
    sys.exit(bool(n_faults))


if __name__ == "__main__":
    main()
