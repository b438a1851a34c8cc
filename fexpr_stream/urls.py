"""URLs as users type them, and as they may be shown. Passwords hide before the `@`, in paths and in queries."""

import re
from urllib.parse import quote

_URL = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+://)(.*)", re.DOTALL)
_HOST = re.compile(r"(\[[0-9A-Fa-f:.]+\]|[\w.-]+)(:\d{1,5})?(?=[/?#]|$)")


def is_url(text: str) -> bool:
    return _URL.match(text) is not None


def show_url(url: str) -> str:
    """Scheme, host and port alone. Where the host cannot be told from a password, the scheme alone."""
    if not (match := _URL.match(url)):
        return "..."
    scheme, rest = match.groups()
    hosts = [host for _, host in _hosts(rest)]
    return scheme + (hosts[0] if len(hosts) == 1 else "...")


def quote_password(url: str) -> str:
    """The URL with `#`, `/`, `?` and `@` in its user name and password escaped, as libraries need them."""
    if not (match := _URL.match(url)):
        return url
    scheme, rest = match.groups()
    hosts = _hosts(rest)
    if not hosts or hosts[0][0] == 0:
        return url
    # Of several readings, take the first whose host has a dot or a port, as a camera's nearly always does.
    start = next((start for start, host in hosts if re.search(r"[.:]", host)), hosts[0][0])
    return scheme + quote(rest[: start - 1], safe="%:!$&'()*+,;=") + rest[start - 1 :]


def _hosts(rest: str) -> list[tuple[int, str]]:
    """Every place after the scheme where a host could start, with that host."""
    starts = [0, *(at.end() for at in re.finditer("@", rest))]
    return [(start, host.group()) for start in starts if (host := _HOST.match(rest, start))]


def hide_urls(text: str) -> str:
    """Someone else's message, with each URL in it cut down as `show_url` does."""
    return re.sub(r"[A-Za-z][A-Za-z0-9+.-]+://\S*[^\s'\").,]", lambda url: show_url(url.group()), text)
