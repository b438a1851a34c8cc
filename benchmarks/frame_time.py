"""Where a frame's time goes, on the work of score.py's `stills` and `video`."""

import argparse
import time
from collections import Counter
from pathlib import Path

import cv2
from score import decode, fit_vga, rows

from fexpr_core import Analyzer
from fexpr_core.face_net import FaceNet
from fexpr_core.picture import Canvas
from fexpr_core.scanner import Scanner
from fexpr_core.schedule import Schedule
from fexpr_core.tracker import Tracker

PARTS = {
    "Grey and octaves": [(Canvas, "draw"), (Schedule, "next_frame")],
    "Pyramid, planes and cascade": [(Scanner, "candidates")],
    "Screening net": [(FaceNet, "screen")],
    "Refining net": [(FaceNet, "refine")],
    "Expression net, pose and results": [(Analyzer, "_read")],
    "Tracks": [(Tracker, "update")],
    "All": [(Analyzer, "image"), (Analyzer, "frame")],
}
spent = Counter()


def timed(part, method):
    def run(*arguments):
        start = time.perf_counter()
        result = method(*arguments)
        spent[part] += time.perf_counter() - start
        return result

    return run


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path, help="the benchmark folder")
data = parser.parse_args().data
for part, methods in PARTS.items():
    for owner, name in methods:
        setattr(owner, name, timed(part, getattr(owner, name)))

analyzer = Analyzer()
for file in dict.fromkeys(row["file"] for row in rows(data / "stills/faces.csv")):
    analyzer.image(fit_vga(cv2.imread(str(data / "stills" / file)))[0])
stills = spent.copy()
spent.clear()
for clip in sorted((data / "clips").iterdir()):
    analyzer = Analyzer()
    for pair in decode(clip, limit=150):
        analyzer.frame(*pair)
print("| Part | A still | A frame of video |\n|---|--:|--:|")
for part in list(PARTS)[:-1]:
    print(f"| {part} | {stills[part] / stills['All']:.0%} | {spent[part] / spent['All']:.0%} |")
