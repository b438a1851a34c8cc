"""Loaded into the service's processes by delay.py: a camera, and a stopwatch around the Analyzer."""

import itertools
import os
import sys
import time

ROLE = sys.orig_argv[-1]

if ROLE.startswith("capture"):
    import cv2

    from fexpr_stream.sources.demo import demo_frame

    class Camera:
        def __init__(self, index):
            """Camera 0 gives colour, as a webcam does. Camera 1 gives grey, which is what the bare relay carries."""
            frames = [demo_frame(abs(step - 15) / 30) for step in range(30)]
            self._frames = itertools.cycle([cv2.cvtColor(f, cv2.COLOR_BGR2GRAY) for f in frames] if index else frames)

        def isOpened(self):
            return True

        def set(self, key, value):
            return False

        def get(self, key):
            return 0

        def grab(self):
            return True

        def retrieve(self):
            # A driver has just written the frame when it hands it over.
            time.sleep(1 / 30 - time.monotonic() % (1 / 30))
            return True, next(self._frames).copy()

    cv2.VideoCapture = Camera

if ROLE.startswith("worker"):
    from fexpr_core import Analyzer

    untimed, laps = Analyzer.frame, open(os.environ["LAPS"], "w")  # noqa: PTH123, SIM115

    count = itertools.count()

    def frame(self, pixels, time_s):
        started_s = time.perf_counter()
        faces = untimed(self, pixels, time_s)
        laps.write(f"{time_s} {time.perf_counter() - started_s}\n")
        if next(count) % 30 == 0:
            laps.flush()
        return faces

    Analyzer.frame = frame
