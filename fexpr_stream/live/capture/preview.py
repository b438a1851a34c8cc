"""Colour pictures for the preview, encoded only while someone watches."""

import contextlib
import threading
import time

import zmq

from fexpr_stream.errors import UserError
from fexpr_stream.media import MediaError
from fexpr_stream.runtime import messages
from fexpr_stream.runtime.listener import Listener
from fexpr_stream.runtime.transport import Endpoint
from fexpr_stream.sources.frames import fit, opencv

from .feed import NumberedFrame

BOUNDS = (960, 960)
_QUALITY = 80
_SHARE = 0.3
"""Of one core, however many sources are watched."""
_MAX_FPS = 35


class PreviewEncoder(threading.Thread):
    """Publishes [b"<source>/", msgpack of source, run and frame, JPEG] for frames that have been analysed."""

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(daemon=True)
        # A context of its own, which nobody closes under this thread.
        self._socket = zmq.Context().socket(zmq.XPUB)
        self._socket.sndhwm = 8
        self._listener = Listener(self._socket, endpoint)
        self._watched: frozenset[bytes] = frozenset()
        self._newest: dict[bytes, tuple[str, NumberedFrame]] = {}
        self._due_s: dict[bytes, float] = {}
        self._offered = threading.Event()
        self.start()

    def offer(self, run: str, numbered: NumberedFrame) -> None:
        if not self._watched:
            return
        topic, now_s = f"{numbered.feed.name}/".encode(), time.monotonic()
        if (due_s := self._due_s.get(topic, 0.0)) <= now_s and any(map(topic.startswith, self._watched)):
            self._due_s[topic] = max(due_s + 1 / _MAX_FPS, now_s)
            self._newest[topic] = run, numbered
            self._offered.set()

    def run(self) -> None:
        while True:
            self._offered.wait(0.1)
            self._offered.clear()
            with contextlib.suppress(UserError):  # The node's own sockets end it with the same cause.
                self._listener.mend()
            while self._socket.poll(0):
                change = self._socket.recv()
                topics = {change[1:]}
                self._watched = self._watched | topics if change[:1] == b"\x01" else self._watched - topics
                self._due_s = {}
            for topic in list(self._newest):
                started_s = time.thread_time()
                with contextlib.suppress(MediaError):
                    self._publish(topic, *self._newest.pop(topic))
                time.sleep(min(0.1, (time.thread_time() - started_s) * (1 / _SHARE - 1)))

    def _publish(self, topic: bytes, run: str, numbered: NumberedFrame) -> None:
        cv2 = opencv()
        pixels = numbered.picture.bgr(fit(numbered.picture, BOUNDS))
        _, jpeg = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, _QUALITY])
        key = {"source": numbered.feed.name, "run": run, "frame": numbered.frame}
        self._socket.send_multipart([topic, messages.encode(key), jpeg.tobytes()])
