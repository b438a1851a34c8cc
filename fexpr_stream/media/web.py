"""Fetching over HTTP, for what FFmpeg's own client cannot do."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPException, HTTPResponse
from urllib import request
from urllib.error import HTTPError, URLError
from urllib.parse import quote, unquote, urlsplit

from .errors import MediaError, cause_of
from .tls import distrust


class WebClient:
    """Keeps cookies, and gives the address's user name and password only to its own server, when that asks."""

    def __init__(self, url: str, context: ssl.SSLContext) -> None:
        parts = urlsplit(url)
        self.url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
        """Without the password."""
        passwords = request.HTTPPasswordMgrWithDefaultRealm()
        if parts.username:
            server = urlsplit(self.url)._replace(path="/", query="", fragment="").geturl()
            passwords.add_password(None, server, unquote(parts.username), unquote(parts.password or ""))
        self._opener = request.OpenerDirector()  # which has no handler for files or FTP
        for handler in (
            request.ProxyHandler(),
            request.HTTPHandler(),
            request.HTTPSHandler(context=context),
            request.UnknownHandler(),
            request.HTTPCookieProcessor(),
            request.HTTPRedirectHandler(),
            request.HTTPDigestAuthHandler(passwords),
            request.HTTPBasicAuthHandler(passwords),
            request.HTTPDefaultErrorHandler(),
            request.HTTPErrorProcessor(),
        ):
            self._opener.add_handler(handler)

    def get(self, url: str, timeout_s: float, headers: dict[str, str] | None = None) -> HTTPResponse:
        with _as_media_error():
            asked = request.Request(quote(url, safe="%/:?#[]@!$&'()*+,;=~"), headers=headers or {})
            response: HTTPResponse = self._opener.open(asked, timeout=timeout_s)
            return response


def blocks_of(response: HTTPResponse) -> Iterator[bytes]:
    """The body, as it arrives."""
    with response, _as_media_error():
        while block := response.read1(2**16):
            yield block


@contextmanager
def _as_media_error() -> Iterator[None]:
    try:
        yield
    except HTTPError as error:
        error.close()
        raise MediaError(f"server returned {error.code}") from None
    except (OSError, HTTPException, ValueError) as error:
        cause = error.reason if isinstance(error, URLError) else error
        if isinstance(cause, ssl.SSLCertVerificationError):
            raise MediaError(distrust(cause)) from None
        raise MediaError(cause_of(cause) if isinstance(cause, OSError) else "its answer was not understood") from None
