"""An open camera. Each of OpenCV's back ends must be asked in its own way for the full frame rate."""

import io
import sys

import numpy as np
from PIL import Image

from ..frames import ArrayPicture, Picture, Size, opencv

_USUAL_FPS = 30


class Device:
    """Any call may hang in the driver."""

    def __init__(self, camera: int | str, size: Size | None, fps: float | None, *, as_jpeg: bool) -> None:
        self._cv2 = cv2 = opencv()
        self._size = size
        self._gives_jpeg = False
        # A desktop OpenCV would prefer Media Foundation, which numbers the cameras in another order.
        self._capture = cv2.VideoCapture(camera, cv2.CAP_DSHOW) if sys.platform == "win32" else cv2.VideoCapture(camera)
        self.is_open: bool = self._capture.isOpened()
        if self.is_open:
            self._choose_mode(max(fps or 0, _USUAL_FPS), as_jpeg)

    def read(self) -> Picture | None:
        """The next picture, or None if none came. Raises ValueError for a frame that came damaged."""
        try:
            # Where DirectShow has no frame, `VideoCapture.read` reports success with a black one.
            has_come, pixels = self._capture.retrieve() if self._capture.grab() else (False, None)
        except self._cv2.error as error:
            raise ValueError(str(error)) from None
        if not has_come:
            return None
        if pixels is None or not pixels.size:
            raise ValueError("an empty buffer")
        return JpegPicture(pixels.tobytes(), self._size) if self._gives_jpeg else ArrayPicture(pixels)

    def close(self) -> None:
        self._capture.release()

    def _choose_mode(self, fps: float, as_jpeg: bool) -> None:
        """Over USB 2, large sizes reach their full rate only as Motion JPEG."""
        cv2, capture = self._cv2, self._capture
        jpeg = cv2.VideoWriter.fourcc(*"MJPG")
        size = [*zip((cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT), self._size or ())]
        codec, rate = [(cv2.CAP_PROP_FOURCC, jpeg)] if as_jpeg else [], [(cv2.CAP_PROP_FPS, fps)]
        higher_rate = rate if fps > _USUAL_FPS else []
        requests = {
            "win32": higher_rate + size + codec,  # Any later request makes DirectShow forget the codec.
            "darwin": size + higher_rate,
        }.get(sys.platform, codec + size + rate)  # V4L2 would keep the low rate that the raw mode was granted.
        for key, value in requests:
            capture.set(key, value)
        if sys.platform == "linux" and capture.get(cv2.CAP_PROP_FOURCC) == jpeg:
            # Left to decode, V4L2 repeats the last good picture in place of each damaged one.
            self._gives_jpeg = capture.set(cv2.CAP_PROP_CONVERT_RGB, 0)


class JpegPicture(ArrayPicture):
    """Decoded in grey, which takes about half as long, and in colour only for the preview."""

    def __init__(self, jpeg: bytes, wanted: Size | None) -> None:
        """It may be reduced, but not below the wanted size."""
        self._jpeg = jpeg
        super().__init__(self._decode("L", wanted))

    def bgr(self, size: Size | None = None) -> np.ndarray:
        size = size or (self.width, self.height)
        cv2 = opencv()
        return cv2.cvtColor(ArrayPicture(self._decode("RGB", size)).bgr(size), cv2.COLOR_RGB2BGR)

    def _decode(self, mode: str, least: Size | None) -> np.ndarray:
        # Many webcams pad their frames, and OpenCV's decoder would print a warning for each.
        try:
            image = Image.open(io.BytesIO(self._jpeg), formats=["JPEG"])
            image.draft(mode, least)
            return np.asarray(image)
        except (OSError, Image.DecompressionBombError) as error:
            raise ValueError(str(error)) from None
