"""A long run with a kill or a reload every few seconds. Memory and descriptors must stay flat, and runs in order.

A killed process cannot show a leak, so each quarter of the time spares other roles, and the supervisor is never killed.
"""

import argparse
import dataclasses
import random
import statistics
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import psutil
from rig import Service, processes, report

from media_files import write_video  # isort: skip

from fexpr_core import Model
from fexpr_core.bundle import pack
from fexpr_core.limits import TRACK_PATIENCE_S
from fexpr_stream.sources.demo import demo_frame

VICTIMS = [
    ["worker1", "worker2", "capture", "hub", "outputs"],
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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    seconds = 60 * parser.parse_args().minutes
    chance, order, actions, samples = random.Random(0), Order(), Counter(), defaultdict(list)
    contents = Model.load("default").contents
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model.fexpr")
        model.write_bytes(pack(contents))
        blank = np.zeros((480, 640, 3), np.uint8)
        coming_and_going = (demo_frame(index / 10) if index % 30 < 15 else blank for index in range(300))
        path = write_video(Path(folder, "clip.mp4"), coming_and_going, fps=10)
        sources = ["--source", path] * 3
        with Service(*sources, "--loop", "--workers", 2, "--model", model) as service:
            service.receive()
            started_s = next_s = time.monotonic()
            while (elapsed_s := time.monotonic() - started_s) < seconds:
                order.check(service.receive())
                service.seen.clear()
                if time.monotonic() < next_s:
                    continue
                next_s = time.monotonic() + 3
                sample(service, samples)
                action = chance.choice(["kill", "kill", "reload", "reload", "bad bundle"])
                actions[action] += 1
                if action == "kill":
                    service.child(chance.choice(VICTIMS[int(4 * elapsed_s / seconds)])).kill()
                else:
                    data = pack(dataclasses.replace(contents, name=f"model{actions.total()}"))
                    model.write_bytes(data if action == "reload" else data[: len(data) // 2])
            status, n_tracebacks = service.stop(), service.stderr().count("Traceback")
    report(minutes=seconds / 60, **actions, **order.counts, exit_status=status, tracebacks=n_tracebacks)
    for role in sorted({role for role, _ in samples}):
        life = max((rows for (name, _), rows in samples.items() if name == role), key=len)
        quarters = [part for part in np.array_split(np.array(life), 4) if len(part)]
        report(
            role=role,
            longest_life_minutes=round((life[-1][0] - life[0][0]) / 60, 1),
            rss_mb_by_quarter=[round(statistics.median(part[:, 1]), 1) for part in quarters],
            descriptors_by_quarter=[int(statistics.median(part[:, 2])) for part in quarters],
        )
    sys.exit(bool(status or n_tracebacks or order.counts["frames_out_of_order"] or order.counts["tracks_reused"]))


if __name__ == "__main__":
    main()
