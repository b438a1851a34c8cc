"""Loaded into the service's processes by delay.py: a camera, and a stopwatch around the Analyzer."""

import itertools
import os
import sys
import time

ROLE = sys.orig_argv[-1]

if ROLE.endswith("capture:run"):
    import cv2

    from fexpr_stream.sources.demo import demo_frame

    class Camera:
        def __init__(self, index):
            self._frames = itertools.cycle([demo_frame(abs(index - 15) / 30) for index in range(30)])

        def isOpened(self):
            return True

        def read(self):
            # A driver has just written the frame when it hands it over.
            time.sleep(1 / 30 - time.monotonic() % (1 / 30))
            return True, next(self._frames).copy()

    cv2.VideoCapture = Camera

if ROLE.endswith("worker:run"):
    from fexpr_core import Analyzer

    untimed, laps = Analyzer.frame, open(os.environ["LAPS"], "w", buffering=4096)  # noqa: PTH123, SIM115

    def frame(self, pixels, time_s):
        started_s = time.perf_counter()
        faces = untimed(self, pixels, time_s)
        laps.write(f"{time_s} {time.perf_counter() - started_s}\n")
        return faces

    Analyzer.frame = frame
