"""Time Analyzer.frame beside MediaPipe's Face Landmarker in video mode with blendshapes, for one face and twelve.

Run it in an environment with mediapipe==0.10.21. The Landmarker gets RGB images that are ready made. Its detector is
for near faces, so in the call of twelve it gets a Landmarker for each tile, already cut out. Times are CPU time.
"""

import argparse
from collections import Counter
from functools import partial
from pathlib import Path

import cv2
import mediapipe
from mediapipe.tasks.python import BaseOptions, vision
from score import decode, rows, timed, video_call

from fexpr_core import Analyzer


def landmarker_calls(task, frames):
    options = vision.FaceLandmarkerOptions(
        BaseOptions(str(task)), vision.RunningMode.VIDEO, output_face_blendshapes=True
    )
    landmarker = vision.FaceLandmarker.create_from_options(options)
    images = [mediapipe.Image(mediapipe.ImageFormat.SRGB, cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)) for frame in frames]
    landmarker.detect_for_video(images[0], 0)  # first-call costs are not per-frame costs
    return [partial(landmarker.detect_for_video, image, 33 * i) for i, image in enumerate(images, 1)]


def compare(title, videos, tiles_of, task, model):
    totals = Counter()
    for frames in videos:
        analyzer = Analyzer(model)
        analyzer.image(frames[0])
        faces, seconds = timed(partial(analyzer.frame, frame, i / 30) for i, frame in enumerate(frames))
        totals.update(frames=len(frames), ours=seconds, our_faces=sum(map(len, faces)))
        for tile in zip(*map(tiles_of, frames)):
            results, seconds = timed(landmarker_calls(task, tile))
            totals.update(theirs=seconds, their_faces=sum(len(result.face_blendshapes) for result in results))
    ours, theirs = (1e3 * totals[key] / totals["frames"] for key in ("ours", "theirs"))
    n_faces = ", ".join(f"{totals[key] / totals['frames']:.2f}" for key in ("our_faces", "their_faces"))
    print(f"| {title} | {ours:.2f} | {theirs:.1f} | {theirs / ours:.1f} | {n_faces} |")


def twelve_tiles(frame):
    return [frame[y : y + 240, x : x + 320] for y in (0, 240, 480) for x in (0, 320, 640, 960)]


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path, help="the benchmark folder")
parser.add_argument("task", type=Path, help="MediaPipe's face_landmarker.task")
parser.add_argument("--model", default="default")
args = parser.parse_args()
clips = dict.fromkeys(row["clip"] for row in rows(args.data / "solo.csv"))
solos = ([frame for frame, _ in decode(args.data / clip, limit=90)] for clip in clips)
print("| | Ours, ms | The Landmarker, ms | Times as fast | Faces a frame, each |\n|---|--:|--:|--:|--:|")
compare("One face, 640x480", solos, lambda frame: [frame], args.task, args.model)
compare("Twelve faces, 1280x720", [video_call(args.data)], twelve_tiles, args.task, args.model)
