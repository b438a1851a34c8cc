"""Who may use the web port: local programs and pages, and the sites that the user names."""

import ipaddress
import logging
from collections.abc import Iterable
from urllib.parse import urlsplit

from aiohttp import web

from fexpr_stream.settings.outputs import origin_of

_MAX_HINTS = 100

log = logging.getLogger(__name__)


class OriginCheck:
    """Any site that the user visits can make the browser call a loopback port. Host and Origin give that away."""

    def __init__(self, allowed_urls: Iterable[str]) -> None:
        self._allowed = {origin_of(url) for url in allowed_urls}
        self._hints: set[str] = set()

    def check(self, request: web.Request) -> None:
        """Raises HTTPForbidden, and logs once what the user could do about it."""
        host, origin = request.headers.get("Host", "localhost"), request.headers.get("Origin")
        if not _is_loopback(f"//{host}"):
            # A site can point its own name at 127.0.0.1, and its requests then carry no Origin.
            self._refuse(f"refused a request for the host {host[:200]!a}. Use 127.0.0.1 or localhost in the address.")
        if origin is None or origin in self._allowed or _is_loopback(origin):
            return
        if origin in ("null", "file://"):
            # Any site can make a sandboxed frame, whose origin is also "null".
            self._refuse("refused a page opened from a file. Serve its folder on localhost: python -m http.server")
        self._refuse(
            f"refused a page from {origin[:200]!a}. To let that site read results, add it with --allow-origin."
        )

    def _refuse(self, hint: str) -> None:
        if hint not in self._hints and len(self._hints) < _MAX_HINTS:
            self._hints.add(hint)
            log.warning("%s", hint)
        raise web.HTTPForbidden(text=f"fexpr-stream {hint}\n")


def _is_loopback(url: str) -> bool:
    try:
        host = urlsplit(url).hostname or ""
        return host == "localhost" or host.endswith(".localhost") or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
