"""Reads a camera on a thread of its own, so that a driver that hangs can be left behind."""

import contextlib
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from queue import Empty, SimpleQueue

from ..frames import Picture, Size, SourceError, SourceFrame
from .device import Device
from .listing import why_no_frames, why_not_open
from .permission import wait_for_permission

OPEN_S = 60.0
WARM_UP_S = 5.0
"""For the first frame. Each try that runs out of it adds as much again, up to OPEN_S."""
SILENCE_S = 3.0
MAX_HUNG_READERS = 4
_JPEG_TRIES = 20
_TICK_S = 0.25

_n_slow_starts: Counter[int | str] = Counter()


def camera_frames(camera: int | str, size: Size | None, fps: float | None = None) -> Iterator[SourceFrame]:
    """Never ends, but raises SourceError once the camera gives no good frames."""
    wait_for_permission(camera)
    n_hung = sum(isinstance(thread, _Reader) and thread.camera == camera for thread in threading.enumerate())
    hung = SourceError(f"camera {camera} has stopped answering")
    if n_hung >= MAX_HUNG_READERS:
        raise hung
    reader = _Reader(camera, size, fps)
    reader.start()
    try:
        if not reader.wait(OPEN_S):
            raise hung
        if not reader.is_open:
            raise hung if n_hung else SourceError(f"camera {camera} did not open{why_not_open(camera)}")
        patience_s = min(WARM_UP_S * (1 + _n_slow_starts[camera]), OPEN_S)
        last_number = None
        while reader.wait(patience_s):
            if (newest := reader.newest) and newest[0] != last_number:
                number, time_s, picture = newest
                yield SourceFrame(picture, time_s, n_missed=0 if last_number is None else number - last_number - 1)
                last_number, patience_s = number, SILENCE_S
        if reader.n_damaged_in_a_row > 1:
            raise SourceError(f"camera {camera} gives only damaged frames. Try another --size, cable or USB port.")
        if last_number is None:
            _n_slow_starts[camera] += 1
            raise SourceError(f"camera {camera} opened, but gives no frames{why_no_frames()}")
        raise SourceError(f"camera {camera} has stopped answering: it may have been unplugged")
    finally:
        reader.stop()


class _Reader(threading.Thread):
    """Reads without pause and keeps the newest frame, because the driver queues frames for a reader that waits."""

    def __init__(self, camera: int | str, size: Size | None, fps: float | None) -> None:
        super().__init__(daemon=True)
        self.camera, self._size, self._fps = camera, size, fps
        self.is_open = False
        self.newest: tuple[int, float, Picture] | None = None
        """The newest good frame: its number among all that came, its time and its picture."""
        self.n_damaged_in_a_row = 0
        self._news: SimpleQueue[BaseException | None] = SimpleQueue()
        self._stopping = threading.Event()

    def wait(self, seconds: float) -> bool:
        """Whether the opening ended, or a frame came. In ticks, so that a suspended process does not time out."""
        for _ in range(round(seconds / _TICK_S)):
            with contextlib.suppress(Empty):
                if crash := self._news.get(timeout=_TICK_S):
                    raise crash
                return True
        return False

    def stop(self) -> None:
        """The camera is closed as soon as its driver returns."""
        self._stopping.set()
        self.join(_TICK_S)

    def run(self) -> None:
        try:
            self._open_and_read(as_jpeg=True)
            if self.is_open and not self._stopping.is_set():
                self._open_and_read(as_jpeg=False)
        except BaseException as error:
            self._news.put(error)

    def _open_and_read(self, *, as_jpeg: bool) -> None:
        """Gives up on Motion JPEG if it never decodes, since the camera's raw frames may."""
        with contextlib.closing(Device(self.camera, self._size, self._fps, as_jpeg=as_jpeg)) as device:
            self.is_open = device.is_open
            self._news.put(None)
            if device.is_open:
                self._read(device, lambda: as_jpeg and not self.newest and self.n_damaged_in_a_row >= _JPEG_TRIES)

    def _read(self, device: Device, is_hopeless: Callable[[], bool]) -> None:
        # Before Python 3.13, Windows' monotonic clock ticks at half a frame.
        number, opened_s = 0, time.perf_counter()
        while not (self._stopping.is_set() or is_hopeless()):
            try:
                picture = device.read()
            except ValueError:
                number += 1
                self.n_damaged_in_a_row += 1
                picture = None
            if picture is None:
                self._stopping.wait(0.01)
                continue
            number += 1
            self.newest, self.n_damaged_in_a_row = (number, time.perf_counter() - opened_s, picture), 0
            self._news.put(None)
