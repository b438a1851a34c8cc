"""Decides, at each handshake, whether a peer's public key is on the list."""

import contextlib
import glob
import logging
import threading
import time

import zmq
from zmq.auth.certs import load_certificate
from zmq.utils import z85

log = logging.getLogger(__name__)


class AllowList:
    """Reads the key files anew each time, so that adding or deleting one needs no restart."""

    def __init__(self, own_key: str, patterns: tuple[str, ...]) -> None:
        self._own_key = own_key.encode()
        self._patterns = patterns
        self._quiet_until_s = 0.0

    def admits(self, key: bytes) -> bool:
        if key == self._own_key:
            return True
        for pattern in self._patterns:
            for path in glob.glob(pattern):  # noqa: PTH207 - the patterns are absolute
                with contextlib.suppress(OSError, ValueError, IndexError):
                    if load_certificate(path)[0] == key:
                        return True
        if time.monotonic() > self._quiet_until_s:
            self._quiet_until_s = time.monotonic() + 60
            log.warning("refused a peer whose key is not among %s", " or ".join(self._patterns) or "this service's")
        return False


class _Authenticator(threading.Thread):
    """Answers a context's handshakes, by ZeroMQ's RFC 27. pyzmq's own needs an event loop that is not Windows'."""

    def __init__(self, context: zmq.Context) -> None:
        super().__init__(daemon=True)
        self.lists: dict[bytes, AllowList] = {}
        # Made through a shadow, so that `destroy` leaves it to this thread. Without it, any peer would be admitted.
        self._socket: zmq.Socket = zmq.Context.shadow(context.underlying).socket(zmq.REP)
        self._socket.bind("inproc://zeromq.zap.01")
        self.start()

    def run(self) -> None:
        try:
            while True:
                version, request, domain, _, _, mechanism, *keys = self._socket.recv_multipart()
                is_admitted = mechanism == b"CURVE" and self.lists[domain].admits(z85.encode(keys[0]))
                self._socket.send_multipart([version, request, b"200" if is_admitted else b"400", b"", b"", b""])
        except zmq.ContextTerminated:
            self._socket.close(linger=0)


_authenticators: dict[zmq.Context, _Authenticator] = {}


def admit_only(socket: zmq.Socket, allow_list: AllowList) -> None:
    """Make a socket that has its keys, and is not yet bound, a CURVE server for the listed peers."""
    if socket.context not in _authenticators:
        _authenticators[socket.context] = _Authenticator(socket.context)
    lists = _authenticators[socket.context].lists
    domain = str(len(lists)).encode()
    lists[domain] = allow_list
    socket.zap_domain = domain
    socket.curve_server = True
