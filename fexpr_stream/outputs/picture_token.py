"""The secret that a page needs to see pictures, and how it gets to the user's browser.

Every user of a machine can reach its loopback ports and read its command lines, so the token is kept off both.
"""

import contextlib
import os
import secrets
import tempfile
import time
import webbrowser
from pathlib import Path

import click

_LAUNCHER_LIFE_S = 30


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
    _write_private(path.parent, new_token + "\n").replace(path)
    return new_token


def is_token(offered: str) -> bool:
    """Reads the file each time, so that deleting it shuts out the old token."""
    try:
        return secrets.compare_digest(offered.encode(), read_token().encode())
    except OSError:
        return False


class Launcher:
    """Opens a URL with a secret in it by way of a private file that redirects there."""

    def __init__(self, url: str) -> None:
        # In the home folder itself, since sandboxed browsers can read neither hidden folders nor the system's /tmp.
        page = f'<!doctype html><meta http-equiv="refresh" content="0;url={url}"><a href="{url}">Open the preview</a>'
        self._path = _write_private(Path.home(), page, suffix=".html")
        self.expires_s = time.monotonic() + _LAUNCHER_LIFE_S

    def open(self) -> None:
        """Blocks for as long as some browsers run."""
        webbrowser.open(self._path.as_uri())

    def remove(self) -> None:
        self._path.unlink(missing_ok=True)


def _write_private(folder: Path, text: str, suffix: str = "") -> Path:
    handle, name = tempfile.mkstemp(suffix, "fexpr-stream-", folder)
    with os.fdopen(handle, "w") as file:
        file.write(text)
    return Path(name)
