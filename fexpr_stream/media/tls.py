"""Which certificates are trusted: the system's authorities, or those in a file that the user names."""

import re
import socket
import ssl
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from .errors import MediaError

PORTS = {"https": 443, "rtsps": 322, "rtmps": 443, "tls": 443}
# FFmpeg's own library looks only where the system that built it keeps them.
_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/cert.pem",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
)
_PEM = re.compile(r"-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----", re.DOTALL)


class OwnCertificate(NamedTuple):
    """One that the user named, and that the server shows. It is trusted whatever address it was made out to."""

    der: bytes
    name: str


def ffmpeg_options(certificate: Path | None) -> dict[str, str]:
    trusted = certificate or _system_bundle()
    return {"tls_verify": "1"} | ({"ca_file": str(trusted)} if trusted else {})


def python_context(trusted: Path | OwnCertificate | None) -> ssl.SSLContext:
    try:
        if isinstance(trusted, OwnCertificate):
            context = ssl.create_default_context(cadata=trusted.der)
            context.check_hostname = False
        else:
            context = ssl.create_default_context(cafile=trusted or _system_bundle())
    except OSError as error:
        cause = "it is not in PEM form" if isinstance(error, ssl.SSLError) else str(error.strerror).lower()
        raise MediaError(f"cannot use the certificate {trusted}: {cause}") from None
    # A camera's own certificate is trusted as it is, whoever signed it and however loosely it was made.
    context.verify_flags = context.verify_flags & ~ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
    return context


def check_server(url: str, certificate: Path | None, timeout_s: float) -> OwnCertificate | None:
    """Shake hands, sending nothing else, and raise MediaError with the reason if the server is not trusted."""
    context = python_context(certificate)
    try:
        if certificate:
            context.check_hostname = False
            shown, fields = _handshake(url, context, timeout_s)
            if shown in map(ssl.PEM_cert_to_DER_cert, _PEM.findall(certificate.read_text("latin-1"))):
                return OwnCertificate(shown, _name_in(fields))
            context.check_hostname = True
        _handshake(url, context, timeout_s)
    except ssl.SSLCertVerificationError as error:
        raise MediaError(distrust(error)) from None
    except (OSError, ValueError):
        pass  # the certificate is not the trouble
    return None


def distrust(error: ssl.SSLCertVerificationError) -> str:
    reason = error.verify_message.rstrip(".")
    return f"its certificate is not trusted ({reason}); for a camera's own, name the file with --certificate"


def _handshake(url: str, context: ssl.SSLContext, timeout_s: float) -> tuple[Any, Any]:
    parts = urlsplit(url)
    with (
        socket.create_connection((parts.hostname, parts.port or PORTS[parts.scheme]), timeout_s) as plain,
        context.wrap_socket(plain, server_hostname=parts.hostname) as secure,
    ):
        return secure.getpeercert(binary_form=True), secure.getpeercert()


def _name_in(fields: Any) -> str:
    names = [name for kind, name in fields.get("subjectAltName", ()) if kind in ("DNS", "IP Address")]
    names += [name for part in fields["subject"] for kind, name in part if kind == "commonName"]
    return "".join(names[:1]).replace("*", "any")


@cache
def _system_bundle() -> str | None:
    """None on Windows, where both libraries ask the system."""
    return next(
        (path for path in (ssl.get_default_verify_paths().cafile, *_BUNDLES) if path and Path(path).is_file()), None
    )
