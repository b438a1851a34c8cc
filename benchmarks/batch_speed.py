"""Time `fexpr-stream batch` beside a plain loop and the reference pipeline. Linux only: it pins programs to cores.

    python benchmarks/batch_speed.py CLIP --weights DIR --inputs DIR [--parts sizes crowds cores images options memory]

Every program runs as a process of its own and is timed by the wall clock. A time for one frame leaves out start-up,
which is measured on a video of one frame.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from batch_inputs import Inputs
from live.rig import FPS, clip, crowds

N_FRAMES = {"240p": 9000, "480p": 6000, "720p": 3000, "1080p": 1500, "4K": 300}

LOOP = """
import av, sys
from fexpr_core import Analyzer
analyzer = Analyzer()
for frame in av.open(sys.argv[1]).decode(video=0):
    analyzer.frame(frame.to_ndarray(format="gray"), frame.time)
"""
REFERENCE = """
import cv2, pathlib, sys
from reference import Reference
cv2.setNumThreads(1)
reference = Reference(pathlib.Path(sys.argv[2]))
capture = cv2.VideoCapture(sys.argv[1], cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
while (picture := capture.read()[1]) is not None:
    reference.frame(picture, capture.get(cv2.CAP_PROP_POS_MSEC) / 1000)
"""
IMAGE_LOOP = """
import cv2, pathlib, sys
from fexpr_core import Analyzer
analyzer = Analyzer()
for path in pathlib.Path(sys.argv[1]).iterdir():
    analyzer.image(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE))
"""


class Bench:
    def __init__(self, arguments):
        self.inputs = Inputs(arguments.clip.resolve(), arguments.inputs.resolve())
        self.weights, self.scale, self.prepare = arguments.weights.resolve(), arguments.scale, arguments.prepare

    def run(self, *arguments, n_cores=1):
        """Seconds, and the peak resident megabytes of the largest process."""
        if self.prepare:
            return time.perf_counter(), 1
        cores = sorted(os.sched_getaffinity(0))[-n_cores:]
        with tempfile.TemporaryFile() as log:
            start = time.perf_counter()
            process = subprocess.Popen(
                [sys.executable, *map(str, arguments)],
                cwd=Path(__file__).parent,
                stdout=log,
                stderr=log,
                preexec_fn=lambda: os.sched_setaffinity(0, cores),
            )
            _, process.returncode, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
            if process.returncode:
                log.seek(0)
                sys.exit(log.read().decode())
        return seconds, usage.ru_maxrss / 1024

    def batch(self, path, *options, n_cores=1):
        with tempfile.TemporaryDirectory() as out:
            return self.run("-m", "fexpr_stream", "batch", path, "--out", out, *options, n_cores=n_cores)

    def count(self, n):
        return max(2, round(n * self.scale))

    def start_up_s(self, programs):
        return [min(program(self.inputs.video("240p", 1))[0] for _ in range(2)) for program in programs]

    def sizes(self):
        programs = (self.batch, lambda v: self.run("-c", LOOP, v), lambda v: self.run("-c", REFERENCE, v, self.weights))
        start_s = self.start_up_s(programs)
        yield "start-up: batch {:.2f} s, loop {:.2f} s, reference {:.2f} s".format(*start_s)
        for size, n_frames in N_FRAMES.items():
            n_frames = self.count(n_frames)
            whole_s = [program(self.inputs.video(size, n_frames))[0] for program in programs]
            ours, loop, reference = (1000 * (whole - start) / n_frames for whole, start in zip(whole_s, start_s))
            yield (
                f"{size}: batch {ours:.2f} ms a frame, loop {loop:.2f}, reference {reference:.2f}; "
                f"{ours / loop:.2f} of the loop's time, {reference / ours:.2f} times the reference's rate; "
                f"with start-up ({n_frames} frames) {whole_s[0] / whole_s[1]:.2f} and {whole_s[2] / whole_s[0]:.2f}"
            )

    def crowds(self):
        programs = (self.batch, lambda v: self.run("-c", REFERENCE, v, self.weights))
        start_s = self.start_up_s(programs)
        for size, n_faces in crowds():
            seconds = 2 * self.count(2 if size[1] > 1080 else 4 if size[1] > 480 else 10)
            whole_s = [program(clip(size, n_faces, seconds))[0] for program in programs]
            ours, reference = (1000 * (whole - start) / (seconds * FPS) for whole, start in zip(whole_s, start_s))
            yield f"{size[0]}x{size[1]}, {n_faces} faces: batch {ours:.2f} ms a frame, reference {reference:.2f}"

    def cores(self):
        n_frames = self.count(N_FRAMES["720p"])
        videos = [self.inputs.video("720p", n_frames, folder=f"four-{n_frames}", copy=copy) for copy in range(4)]
        for title, path in (("four 720p videos", videos[0].parent), ("one 720p video", videos[0])):
            one, two = (self.batch(path, n_cores=n_cores)[0] for n_cores in (1, 2))
            yield f"{title}: {one:.1f} s on one core, {two:.1f} s on two, {one / two:.2f} times, with start-up"
        with ThreadPoolExecutor(2) as pool:
            alone = self.run("-c", LOOP, videos[0])[0]
            together = max(pool.map(lambda video: self.run("-c", LOOP, video, n_cores=2)[0], videos[:2]))
        yield f"what the machine allows: two plain loops at once do {2 * alone / together:.2f} times the work of one"

    def images(self):
        n_images = self.count(2000)
        for title, program in (("batch", self.batch), ("loop", lambda folder: self.run("-c", IMAGE_LOOP, folder))):
            one, all_s = (program(self.inputs.images(n))[0] for n in (1, n_images))
            each_ms = 1000 * (all_s - one) / (n_images - 1)
            yield f"{title}: 1 image {one:.2f} s, {n_images} images {all_s:.2f} s, {each_ms:.2f} ms for each more"

    def options(self):
        n_frames = self.count(1200)
        for options in ([], ["--format=jsonl"], ["--format=parquet"], ["--fps=5"], ["--annotate"]):
            start_s, whole_s = (self.batch(self.inputs.video("720p", n), *options)[0] for n in (1, n_frames))
            yield f"720p {' '.join(options) or 'csv'}: {1000 * (whole_s - start_s) / n_frames:.2f} ms a frame"

    def memory(self):
        lengths = [self.count(n) for n in (10_000, 100_000)]
        short, long = (self.batch(self.inputs.video("240p", n, with_gaps=True))[1] for n in lengths)
        yield f"peak: {short:.0f} MB for {lengths[0]} frames, {long:.0f} MB for {lengths[1]}, {long / short:.2f} times"


def main():
    parts = ["sizes", "crowds", "cores", "images", "options", "memory"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clip", type=Path, help="any video with a face, from which the inputs are made")
    parser.add_argument("--weights", type=Path, required=True, help="the folder with the reference's weights")
    parser.add_argument("--inputs", type=Path, required=True, help="where the inputs are kept between runs")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the length of every input")
    parser.add_argument("--prepare", action="store_true", help="only make the inputs")
    arguments = parser.parse_args()
    bench = Bench(arguments)
    for part in arguments.parts:
        for line in getattr(bench, part)():
            if not arguments.prepare:
                print(line, flush=True)


if __name__ == "__main__":
    main()
