"""Decides, at each handshake, whether a peer's public key is on the list."""

import contextlib
import glob
import logging
import time

from zmq.auth.certs import load_certificate

log = logging.getLogger(__name__)


class AllowList:
    """Reads the key files anew each time, so that adding or deleting one needs no restart."""

    def __init__(self, own_key: str, patterns: tuple[str, ...]) -> None:
        self._own_key = own_key.encode()
        self._patterns = patterns
        self._quiet_until_s = 0.0

    def callback(self, domain: str, key: bytes) -> bool:
        """The name and arguments are those that pyzmq's authenticator calls."""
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
