"""What the live benchmarks share: clips, and measuring the real command from outside."""

import json
import math
import statistics
import sys
import tempfile
import time
from pathlib import Path

import av
import cv2
import numpy as np
import psutil

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))

from live_service import Service
from media_files import write_video

from fexpr_stream.sources.demo import portraits

FPS = 30
CACHE = Path(tempfile.gettempdir(), "fexpr-benchmark-clips")


def scene(time_s, size, n_faces):
    """Drifting portraits in a grid, or with no faces, one portrait's lower half. With a sensor's noise."""
    width, height = size
    columns = max(1, math.ceil(math.sqrt(n_faces * width / height)) if n_faces > 1 else 1)
    rows = max(1, math.ceil(n_faces / columns))
    picture = cv2.resize(portraits()[0][300:], size)
    side = min(width // columns, height // rows)
    for index in range(n_faces):
        top, left = index // columns * side, index % columns * side
        margin = 0 if n_faces == 1 else 60
        tile = portraits()[index % 2][margin : 400 - margin, margin : 400 - margin]
        picture[top : top + side, left : left + side] = cv2.resize(tile, (side, side), interpolation=cv2.INTER_AREA)
    sway = [
        [1, 0, height / 100 * math.sin(math.tau * time_s / 2)],
        [0, 1, height / 200 * math.cos(math.tau * time_s / 2)],
    ]
    picture = cv2.warpAffine(picture, np.array(sway), size, borderMode=cv2.BORDER_REPLICATE)
    return cv2.add(picture, cv2.randu(np.empty_like(picture), (0, 0, 0), (4, 4, 4)))


def clip(size, n_faces=1, seconds=20):
    """H.264 as a network camera sends it: CABAC, no B-frames, a keyframe a second, 4 Mbit/s at 1080p. Cached."""
    path = CACHE / f"{size[0]}x{size[1]}-{n_faces}-{seconds}s.mp4"
    if not path.exists():
        bit_rate = round(4e6 * (size[0] * size[1] / 1920 / 1080) ** 0.75)
        options = {"preset": "superfast", "crf": "18", "bf": "0", "g": str(FPS)}
        options |= {"maxrate": str(bit_rate), "bufsize": str(bit_rate)}
        pictures = (scene(index / FPS, size, n_faces) for index in range(2 * FPS))
        once = write_video(CACHE / "once.mp4", pictures, fps=FPS, options=options)
        # The motion repeats every two seconds, so the packets can.
        with av.open(path, "w") as output, av.open(once) as first:
            stream = output.add_stream_from_template(first.streams.video[0])
            for start_s in range(0, seconds, 2):
                first.seek(0)
                for packet in filter(lambda packet: packet.size, first.demux()):
                    packet.pts = packet.dts = packet.pts + round(start_s / packet.time_base)
                    packet.stream = stream
                    output.mux(packet)
    return path


def crowds():
    """Sizes and numbers of faces. Fifty faces of the default smallest size do not fit in the small pictures."""
    sizes = [(426, 240), (640, 480), (1280, 720), (1920, 1080), (3840, 2160)]
    return [(size, n_faces) for size in sizes for n_faces in (0, 1, 10, 50) if n_faces < 50 or size[1] >= 720]


def playing(path, n_sources=1, *flags, **options):
    return Service(*["--source", path] * n_sources, "--loop", *flags, **options)


def processes(service):
    return [psutil.Process(service.process.pid), *service.children()]


def cpu_s(service):
    return sum(sum(process.cpu_times()[:2]) for process in processes(service))


def memory_mb(service):
    """Proportional set size, with the libraries that this very process has loaded too counted as unshared."""
    ours = {part.path for part in psutil.Process().memory_maps() if part.path.startswith("/")}
    total, shared = 0, {}
    for process in processes(service):
        for part in process.memory_maps():
            if part.path in ours:
                shared[part.path] = max(shared.get(part.path, 0), part.rss - part.private_dirty)
                total += part.private_dirty
            else:
                total += part.pss
    return (total + sum(shared.values())) / 1e6


def watch(service, seconds):
    """The records of the next seconds, each with its delay from capture to here."""
    service.drain()
    records, end_s = [], time.monotonic() + seconds
    while time.monotonic() < end_s:
        record = service.receive()
        record["delay_ms"] = 1000 * (time.time() - record["captured_at"])
        records.append(record)
    service.seen.clear()
    return records


def settle(service, seconds=1.0):
    service.says("preview")
    watch(service, seconds)


def spread(values):
    return {"median": round(statistics.median(values), 3), "p99": round(float(np.percentile(values, 99)), 3)}


def report(**figures):
    print(json.dumps(figures), flush=True)
