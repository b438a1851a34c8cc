"""Time Analyzer.image and Analyzer.frame from 240p to 4K, with 0 to 50 faces, and on busy textures.

Run it again with FEXPR_KERNELS=baseline for the build without AVX2.
"""

import argparse
import sys
import time
from pathlib import Path

import cv2
import numpy as np
from reference import Reference

from fexpr_core import Analyzer, kernels
from fexpr_stream.sources.demo import portraits

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from staging import staged

SIZES = {"240p": (320, 240), "720p": (1280, 720), "1080p": (1920, 1080), "4K": (3840, 2160)}
N_FRAMES = 13


def crowd(scenery, n_faces):
    height, width = scenery.shape[:2]
    frame, n_across = scenery.copy(), int(np.ceil(np.sqrt(max(n_faces, 1) * 1.3 * width / height)))
    step = min(width // n_across, int(height / 1.3) // int(np.ceil(max(n_faces, 1) / n_across)), width // 4)
    for i in range(n_faces):
        top, left = i // n_across * int(step * 1.3), i % n_across * step
        tile = staged((i % 2, step / 2, step * 0.65, step * 0.9), size=(step, int(step * 1.3)))
        frame[top : top + len(tile), left : left + step] = tile
    return frame


def milliseconds(call, frame, n_frames):
    """The mean over a video in which the whole picture pans, so that no part of it is still."""
    call(frame, 0)
    spent = 0
    for i in range(1, n_frames):
        moved = np.roll(frame, i, axis=1)
        start = time.process_time()
        faces = call(moved, i / 30)
        spent += time.process_time() - start
    return 1000 * spent / (n_frames - 1), len(faces)


def row(title, frame, reference):
    analyzer = Analyzer()
    image_ms, n_found = milliseconds(lambda pixels, _: analyzer.image(pixels), frame, 4)
    frame_ms, _ = milliseconds(analyzer.frame, frame, N_FRAMES)
    reference_ms, _ = milliseconds(reference.frame, frame, 3)
    print(f"| {title} | {n_found} | {image_ms:.2f} | {frame_ms:.2f} | {reference_ms:.1f} |", flush=True)


def textures():
    random = np.random.default_rng(0)
    yield "noise", random.integers(0, 256, (480, 640, 3), np.uint8)
    yield "blobs", cv2.resize(random.integers(0, 256, (40, 53), np.uint8), (640, 480), interpolation=cv2.INTER_CUBIC)
    yield "checks", (np.indices((480, 640)) // 10).sum(0).astype(np.uint8) % 2 * 255
    yield "faces too small to count", np.tile(cv2.resize(portraits()[0][60:280, 110:290], (32, 40)), (12, 20, 1))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenery", type=Path, help="any photo without faces")
    parser.add_argument("--weights", type=Path, required=True, help="the folder with the reference's weights")
    args = parser.parse_args()
    reference, photo = Reference(args.weights), cv2.resize(cv2.imread(str(args.scenery)), (640, 480))
    print(f"| picture ({kernels.BUILD}) | faces found | image, ms | frame, ms | reference, ms |\n|---|--:|--:|--:|--:|")
    for name, (width, height) in SIZES.items():
        scenery = np.tile(photo, (5, 6, 1))[:height, :width]  # tiled, so that detail grows with the pixels
        for n_faces in (0, 1, 10, 50):
            row(f"{name}, {n_faces} faces", crowd(scenery, n_faces), reference)
    row("480p, 1 face", crowd(photo, 1), reference)
    for name, texture in textures():
        row(f"480p, {name}", texture if texture.ndim == 3 else cv2.cvtColor(texture, cv2.COLOR_GRAY2BGR), reference)


if __name__ == "__main__":
    main()
