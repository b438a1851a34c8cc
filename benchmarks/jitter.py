"""How much the signals of a face that does not move vary from frame to frame, beside the teacher's.

Each portrait is filmed for a second, with sensor noise, compression, and a camera that shakes by part of a pixel.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
from fexpr_trainer.datasets.landmarker import BLENDS, Landmarker, read_task
from model_card import largest

from fexpr_core import Analyzer


def filmed(photo, random):
    move = np.column_stack([np.eye(2), random.normal(0, 0.3, 2)])
    frame = cv2.warpAffine(photo, move, photo.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
    noisy = (frame + random.normal(0.5, 2, frame.shape)).clip(0, 255).astype(np.uint8)
    return cv2.imdecode(cv2.imencode(".jpg", noisy, [cv2.IMWRITE_JPEG_QUALITY, 80])[1], cv2.IMREAD_COLOR)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the benchmark folder, with portraits/")
    parser.add_argument("teacher", type=Path, help="face_landmarker.task")
    parser.add_argument("--model", default="default")
    args = parser.parse_args()

    teacher, random, deviations = Landmarker(read_task(args.teacher)), np.random.default_rng(0), []
    for path in sorted(args.data.glob("portraits/*/*.jpg"))[::3]:
        analyzer, photo, readings = Analyzer(args.model), cv2.imread(str(path)), []
        x, y, width, height = largest(analyzer, photo).box
        square = x + width / 2, y + height / 2, 1.4 * height, 0
        for i in range(30):
            frame = filmed(photo, random)
            face, mesh = analyzer.frame(frame, i / 30)[0], teacher.find(frame, square)
            square = mesh.square
            taught = dict(zip(BLENDS, mesh.signals))
            readings.append(
                [[*face.signals.values(), *face.pose[:2]], [*map(taught.get, face.signals), mesh.yaw, mesh.pitch]]
            )
        deviations.append(np.std(readings[5:], 0))
    for name, ours, theirs in zip([*face.signals, "yaw", "pitch"], *np.mean(deviations, 0)):
        print(f"{name}: standard deviation {ours:.3f}; the teacher's {theirs:.3f}")


if __name__ == "__main__":
    main()
