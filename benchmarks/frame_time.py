"""Where a frame's time goes, on the work of score.py's `stills`, `video` and `crowd`."""

import argparse
import time
from collections import Counter
from pathlib import Path

import cv2
from score import decode, fit_vga, rows, video_call

from fexpr_core import Analyzer
from fexpr_core.cascade.scanner import Scanner
from fexpr_core.detection.results import FaceBuilder
from fexpr_core.imaging.picture import Picture
from fexpr_core.nets.face_net import FaceNet
from fexpr_core.nets.reader import Reader
from fexpr_core.tracking.stillness import Stillness
from fexpr_core.tracking.tracker import Tracker

# A part's time leaves out that of the parts which it calls.
PARTS = {
    "Grey, octaves and patches": [(Picture, "_convert"), (Picture, "cut")],
    "Pyramid, planes and cascade": [(Scanner, "candidates")],
    "Screening net": [(FaceNet, "screen"), (FaceNet, "may_be_faces")],
    "Refining net": [(FaceNet, "refine")],
    "Reading net": [(Reader, "read")],
    "Tracks and stillness": [(Tracker, "expected"), (Tracker, "update"), (Stillness, "update")],
    "Reliability and results": [(FaceBuilder, "build")],
    "The rest": [(Analyzer, "image"), (Analyzer, "frame")],
}
spent, nested = Counter(), [0.0]


def timed(part, method):
    def run(*arguments, **options):
        nested.append(0.0)
        start = time.thread_time()
        result = method(*arguments, **options)
        seconds = time.thread_time() - start
        spent[part] += seconds - nested.pop()
        nested[-1] += seconds
        return result

    return run


def shares(calls):
    spent.clear()
    for call, *arguments in calls:
        call(*arguments)
    return {part: seconds / spent.total() for part, seconds in spent.items()}


def frames_of(videos):
    for video in videos:
        analyzer = Analyzer(args.model)
        yield from ((analyzer.frame, *pair) for pair in video)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path, help="the benchmark folder")
parser.add_argument("--model", default="default")
args = parser.parse_args()
for part, methods in PARTS.items():
    for owner, name in methods:
        setattr(owner, name, timed(part, getattr(owner, name)))

image, files = Analyzer(args.model).image, dict.fromkeys(row["file"] for row in rows(args.data / "stills/faces.csv"))
columns = [
    shares((image, fit_vga(cv2.imread(str(args.data / "stills" / file)))[0]) for file in files),
    shares(frames_of(decode(clip, limit=150) for clip in sorted((args.data / "clips").iterdir()))),
    shares(frames_of([[(frame, i / 30) for i, frame in enumerate(video_call(args.data))]])),
]
print("| Part | A still | A frame of video | A frame with twelve faces |\n|---|--:|--:|--:|")
for part in PARTS:
    print(f"| {part} |", *(f"{column.get(part, 0):.0%} |" for column in columns))
