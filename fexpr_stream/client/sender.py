"""Makes your own program a source of a running service."""

import secrets
import time
from typing import Self

import numpy as np
import zmq

from fexpr_core.tracking.clock import Clock
from fexpr_stream.protocol.records import DEFAULT_ADDRESS
from fexpr_stream.runtime import messages
from fexpr_stream.runtime.folder import running_services
from fexpr_stream.runtime.transport import connect, new_socket
from fexpr_stream.settings.live import check_name

_ANSWER_MS = 2000


class FrameSender:
    """Sends frames under `name` to a service that the same user runs on this machine. For use from one thread.

    `service` is the address that the service publishes on. It is needed only where several are running.
    """

    def __init__(self, name: str, service: str | None = None, timeout_s: float = 10.0) -> None:
        check_name(name)
        self._name, self._service, self._timeout_s = name, service, timeout_s
        self._session = secrets.randbits(52)
        self._started_s = time.perf_counter()
        self._clock = Clock()
        self._socket: zmq.Socket | None = None

    def send(self, pixels: np.ndarray, time_s: float | None = None) -> None:
        """Hand over one uint8 frame, grey, BGR or BGRA, without waiting for its analysis.

        As with a camera, a frame that is still waiting for a worker when the next one comes is dropped. `time_s`
        defaults to the seconds since this sender was made. Raises ValueError for a frame or name that is refused,
        and TimeoutError if no service takes the frame within `timeout_s`.
        """
        captured_at, now_s = time.time(), time.perf_counter()
        time_s = now_s - self._started_s if time_s is None else self._clock.seconds(time_s)
        pixels = np.ascontiguousarray(pixels)
        channels = pixels.shape[2] if pixels.ndim == 3 else 1
        if pixels.dtype != np.uint8 or pixels.ndim not in (2, 3) or channels not in (1, 3, 4):
            raise ValueError(f"a frame is uint8, grey, BGR or BGRA; this is {pixels.dtype} of shape {pixels.shape}")
        height, width = pixels.shape[:2]
        messages.check_picture(width, height, channels)
        offer = messages.Offer(self._name, self._session, time_s, captured_at, width, height, channels)  # type: ignore[arg-type]
        while (refusal := self._offer(offer, pixels)) is None:
            if time.perf_counter() - now_s >= self._timeout_s:
                where = f" on {self._service}" if self._service else ""
                raise TimeoutError(f"no fexpr-stream service of this user is ready{where}. Start one: fexpr-stream")
            time.sleep(0.05)
        if refusal:
            raise ValueError(refusal)

    def close(self) -> None:
        if self._socket is not None:
            self._socket.close()
            self._socket = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _offer(self, offer: messages.Offer, pixels: np.ndarray) -> str | None:
        """The service's answer, or None if there was none."""
        # The socket is kept only after an answer, so that a late one is never taken for the next frame's.
        socket, self._socket = self._socket or self._open(), None
        if socket is None:
            return None
        try:
            socket.send(messages.encode(offer), zmq.SNDMORE)
            socket.send(pixels.data, copy=False)
            if not socket.poll(_ANSWER_MS):
                return None
            self._socket = socket
            return socket.recv_string()
        finally:
            if self._socket is None:
                socket.close()

    def _open(self) -> zmq.Socket | None:
        running = running_services()
        wanted = (self._service or DEFAULT_ADDRESS).replace("//localhost:", "//127.0.0.1:")
        chosen = [notice for notice in running if notice.publish == wanted] or ([] if self._service else running)
        if len(chosen) > 1:
            addresses = ", ".join(str(notice.publish) for notice in chosen)
            raise ValueError(f"several services are running ({addresses}); say which with FrameSender(name, service)")
        if not chosen:
            return None
        socket = new_socket(zmq.DEALER)
        connect(socket, chosen[0].inbox)
        return socket
