"""Cameras, through OpenCV."""

import sys
import time
from collections.abc import Iterator
from pathlib import Path

from .frames import ArrayPicture, Size, SourceError, SourceFrame, opencv

# Many cameras fail a few reads while they warm up.
_PATIENCE_S = 1.0


def camera_frames(camera: int | str, size: Size | None) -> Iterator[SourceFrame]:
    """Reads without pause, because the driver queues frames for a reader that waits."""
    cv2 = opencv()
    device = cv2.VideoCapture(camera)
    try:
        if not device.isOpened():
            raise SourceError(f"camera {camera} did not open{_advice(camera)}")
        if size:
            # Over USB 2, large sizes reach their full rate only as Motion JPEG.
            device.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
            device.set(cv2.CAP_PROP_FRAME_WIDTH, size[0])
            device.set(cv2.CAP_PROP_FRAME_HEIGHT, size[1])
        opened_s = heard_s = time.monotonic()
        while True:
            ok, pixels = device.read()
            if ok:
                heard_s = time.monotonic()
                yield SourceFrame(ArrayPicture(pixels), heard_s - opened_s)
            elif time.monotonic() - heard_s > _PATIENCE_S:
                raise SourceError(f"camera {camera} gives no frames: it was unplugged, or another program has it")
            else:
                time.sleep(0.05)
    except cv2.error as error:
        raise SourceError(f"camera {camera} failed: {getattr(error, 'err', None) or error}") from None
    finally:
        device.release()


def ask_permission(camera: int | str) -> None:
    """macOS shows its permission dialog only when the main thread opens a camera."""
    if sys.platform == "darwin":
        opencv().VideoCapture(camera).release()


def _advice(camera: int | str) -> str:
    if sys.platform != "linux":
        return ". Check that this terminal may use the camera and that no other program has it, or try --demo."
    found = sorted(path.name.removeprefix("video") for path in Path("/dev").glob("video*"))
    if str(camera) in found:
        return ". Another program may have it, or you may need to join the group `video`."
    if found:
        return f"; cameras found: {', '.join(found)}. Try --camera {found[0]}, or --demo."
    return "; no camera was found. Plug one in, or try --demo."
