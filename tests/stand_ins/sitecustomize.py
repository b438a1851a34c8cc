"""Hardware and faults for the service's own processes. `live_service.stand_ins` puts this folder on their path."""

import json
import os
import sys
import threading
import time
from pathlib import Path

WANTED = json.loads(os.environ.get("STAND_INS", "{}"))
ROLE = sys.orig_argv[-1]


def slowed(function, seconds):
    def wrapper(*arguments):
        time.sleep(seconds)
        return function(*arguments)

    return wrapper


class Camera:
    """Camera N is plugged in while the file N exists, which holds the seconds that it takes to open.

    A read that begins while N.hung exists never returns.
    Like V4L2, it queues four frames for a reader that pauses.
    """

    def __init__(self, index, back_end=None):
        self._file = Path(WANTED["cameras"], str(index))
        self._is_open = self._file.exists()
        if self._is_open:
            time.sleep(float(self._file.read_text() or 0))
        self._size = {3: 640, 4: 480}
        self._due_s = time.monotonic()

    def isOpened(self):
        return self._is_open

    def set(self, key, value):
        self._size[key] = value

    def get(self, key):
        return 0

    def grab(self):
        if self._file.with_suffix(".hung").exists():
            threading.Event().wait()
        self._is_open = self._is_open and self._file.exists()
        if not self._is_open:
            return False
        self._due_s = max(self._due_s + 1 / 30, time.monotonic() - 4 / 30)
        time.sleep(max(0, self._due_s - time.monotonic()))
        return True

    def retrieve(self):
        from fexpr_stream.sources.demo import demo_frame

        return True, demo_frame(self._due_s, (self._size[3], self._size[4]))

    def release(self):
        self._is_open = False


if "cameras" in WANTED and ROLE.startswith("capture"):
    import cv2

    cv2.VideoCapture = Camera

if "decode_s" in WANTED and ROLE.startswith("capture"):
    from fexpr_stream.media.reader import VideoReader

    VideoReader.decode = slowed(VideoReader.decode, WANTED["decode_s"])

if "analysis_s" in WANTED and ROLE.startswith("worker"):
    from fexpr_core import Analyzer

    Analyzer.frame = slowed(Analyzer.frame, WANTED["analysis_s"])

if WANTED.get("crash") and ROLE.startswith(WANTED["crash"]):
    while "crash_once" in WANTED and not Path(WANTED["crash_once"]).exists():
        time.sleep(0.02)
    os._exit(70)

if WANTED.get("no_ipc"):
    import zmq

    zmq.has = lambda feature: feature != "ipc"

if "clock_offset" in WANTED:
    # The wall clock is off by as many seconds as this file has bytes, less a thousand.
    true_time = time.time
    time.time = lambda: true_time() + Path(WANTED["clock_offset"]).stat().st_size - 1000

if "give_up_s" in WANTED:
    from fexpr_stream.live import service

    service._BROKEN_CHECKS = WANTED["give_up_s"]
