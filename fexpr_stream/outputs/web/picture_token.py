"""The secret that a page needs to see pictures, and how it gets to the user's browser.

Every user of a machine can reach its loopback ports and read its command lines, so the token is kept off both.
"""

import contextlib
import os
import secrets
import time
from pathlib import Path

import click

from fexpr_core.files import write_atomically

_REDIRECT_LIFE_S = 30


def token_path() -> Path:
    return Path(click.get_app_dir("fexpr-stream")) / "preview-token"


def read_token() -> str:
    """The user's token. A new one replaces a file that is missing, damaged or open to others. Raises OSError."""
    path = token_path()
    with contextlib.suppress(FileNotFoundError):
        token = path.read_bytes().strip()
        if len(token) >= 32 and token.isalnum() and (os.name == "nt" or not path.stat().st_mode & 0o077):
            return token.decode()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    new_token = secrets.token_hex(16)
    write_atomically(path, f"{new_token}\n".encode(), private=True)
    return new_token


def is_token(offered: str) -> bool:
    """Reads the file each time, so that deleting it shuts out the old token."""
    try:
        return secrets.compare_digest(offered.encode(), read_token().encode())
    except OSError:
        return False


class RedirectFile:
    """A private page that leads to a URL with a secret in it, so that the browser's command line need not hold that."""

    def __init__(self, url: str) -> None:
        # In the home folder itself, since sandboxed browsers can read neither hidden folders nor the system's /tmp.
        page = f'<!doctype html><meta http-equiv="refresh" content="0;url={url}"><a href="{url}">Open the preview</a>'
        self._path = Path.home() / f"fexpr-stream-{secrets.token_hex(4)}.html"
        write_atomically(self._path, page.encode(), private=True)
        self.expires_s = time.monotonic() + _REDIRECT_LIFE_S
        self.url = self._path.as_uri()

    def remove(self) -> None:
        self._path.unlink(missing_ok=True)
