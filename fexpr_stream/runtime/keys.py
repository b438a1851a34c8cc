"""Key files for a service on several machines.

Each member has NAME.key_secret, and everyone's NAME.key lies beside it. Those public files are the allow-list, and the
start of a name gives its rights: only `worker*` may take frames, only `worker*` and `capture*` may feed the hub.
"""

import glob
import os
import re
from pathlib import Path

import zmq

from fexpr_stream.errors import BAD_USAGE, UserError

from .transport import Curve, Endpoint

_Z85_KEY = re.compile(rb"[0-9a-zA-Z.\-:+=^!/*?&<>()\[\]{}@%$#]{40}")


def make_keys(folder: Path, names: list[str]) -> None:
    """Write a key pair for each name, in ZeroMQ's certificate format. No key is ever replaced."""
    from zmq.auth.certs import create_certificates

    for name in names:
        if not re.fullmatch(r"[\w-]+", name):
            raise UserError(f"{name!r} is not a member's name: use letters, digits, - and _", BAD_USAGE)
        if any((folder / f"{name}.{kind}").exists() for kind in ("key", "key_secret")):
            raise UserError(f"{folder} already has a key for {name}. Choose another name, or delete its two files.")
    umask = os.umask(0o077)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name in names:
            create_certificates(folder, name)
    except OSError as error:
        raise UserError(f"cannot write keys in {folder}: {error.strerror}") from None
    finally:
        os.umask(umask)


def server_endpoint(address: str, keys: str | Path | None, admits: tuple[str, ...]) -> Endpoint:
    """An address to bind, open to the members whose names start with one of `admits`."""
    if keys is None:
        return Endpoint(address)
    public, secret = _own_keys(Path(keys))
    folder = Path(glob.escape(str(Path(keys).absolute().parent)))
    return Endpoint(address, Curve(public, secret, public, tuple(str(folder / f"{start}*.key") for start in admits)))


def client_endpoint(address: str, keys: str | Path | None, server: str) -> Endpoint:
    """An address to connect to, where the member named `server` must answer."""
    if keys is None:
        return Endpoint(address)
    public, secret = _own_keys(Path(keys))
    return Endpoint(address, Curve(public, secret, _read(Path(keys).with_name(f"{server}.key"))[0]))


def throwaway_curve() -> Curve:
    """Keys that both ends of a link share for one run of the service."""
    public, secret = (key.decode() for key in zmq.curve_keypair())
    return Curve(public, secret, public)


def _own_keys(path: Path) -> tuple[str, str]:
    public, secret = _read(path)
    if secret is None:
        raise UserError(f"{path} holds no secret key. Give this member's .key_secret file.", BAD_USAGE)
    return public, secret


def _read(path: Path) -> tuple[str, str | None]:
    from zmq.auth.certs import load_certificate

    try:
        public, secret = load_certificate(path)
        if all(key is None or _Z85_KEY.fullmatch(key) for key in (public, secret)):
            return public.decode(), secret.decode() if secret else None
    except (OSError, ValueError, IndexError):
        pass
    raise UserError(f"{path} is missing, unreadable or not a key file from `fexpr-stream keygen`", BAD_USAGE)
