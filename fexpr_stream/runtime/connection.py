"""A connection to another role, made again whenever it stays dead."""

import logging
import time

import zmq

from . import messages
from .transport import Endpoint, connect, new_socket, notice_silence

log = logging.getLogger(__name__)

DEAD_S = 3.0
_COMPLAIN_S = 6.0


class Connection:
    """ZeroMQ reconnects by itself, but not after a refused key or an oversized message, so a dead socket is replaced.

    Nothing is queued for an absent peer: it would be stale by the time it arrived.
    """

    def __init__(self, kind: int, endpoint: Endpoint, peer: str) -> None:
        self._kind, self._endpoint, self._peer = kind, endpoint, peer
        self._alive_s = self._opened_s = time.monotonic()
        self._complained = False
        self.socket = self._open()

    def send(self, *parts: bytes) -> bool:
        try:
            for part in parts[:-1]:
                self.socket.send(part, messages.MORE_AT_ONCE)
            self.socket.send(parts[-1], messages.AT_ONCE)
        except zmq.Again:
            return False
        return True

    def writable(self) -> bool:
        return bool(self.socket.poll(0, zmq.POLLOUT))

    def review(self, alive: bool) -> bool:
        """Call this at every pulse, with whether the peer showed life. Returns whether `socket` is a new one."""
        now_s = time.monotonic()
        if alive:
            if self._complained:
                log.info("reached the %s at %s", self._peer, self._endpoint.address)
            self._alive_s, self._complained = now_s, False
        elif now_s - self._alive_s > _COMPLAIN_S and not self._complained:
            self._complained = True
            hint = "its address and keys" if self._endpoint.curve else "its address"
            log.warning(
                "no answer from the %s at %s; still trying. Check %s.", self._peer, self._endpoint.address, hint
            )
        if now_s - max(self._alive_s, self._opened_s) < DEAD_S:
            return False
        self.socket.close()
        self.socket, self._opened_s = self._open(), now_s
        return True

    def _open(self) -> zmq.Socket:
        socket = new_socket(self._kind, messages.CUT_OFF * messages.MAX_FRAME_BYTES)
        socket.immediate = True
        if self._kind == zmq.PUSH:
            notice_silence(socket)
        connect(socket, self._endpoint)
        return socket
