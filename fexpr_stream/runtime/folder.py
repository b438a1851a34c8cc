"""The private folder of a running service, and the sockets in it that no other user can reach."""

import contextlib
import os
import shutil
import socket
import stat
import tempfile
from pathlib import Path

import msgspec
import zmq

from fexpr_stream.errors import BAD_USAGE, UserError

from .keys import throwaway_curve
from .transport import Endpoint, is_listening

_PREFIX = "fexpr-stream-"
_NOTICE = "service.json"
_MAX_SOCKET_PATH_BYTES = 100


class Notice(msgspec.Struct):
    """Tells FrameSender where a service takes frames."""

    publish: str | None
    inbox: Endpoint


class PrivateFolder:
    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix=_PREFIX))
        self._ports: set[int] = set()

    def endpoint(self, name: str) -> Endpoint:
        """A socket file or, where there can be none, a loopback port that admits one throwaway key."""
        if _can_hold_socket(self.path / name):
            return Endpoint(f"ipc://{self.path / name}")
        while True:
            with socket.create_server(("127.0.0.1", 0)) as probe:
                port = probe.getsockname()[1]
            if port not in self._ports:
                self._ports.add(port)
                return Endpoint(f"tcp://127.0.0.1:{port}", throwaway_curve())

    def announce(self, notice: Notice) -> None:
        if not (self.path / _NOTICE).exists():
            (self.path / _NOTICE).write_bytes(msgspec.json.encode(notice))

    def keep_fresh(self) -> None:
        """Systems delete temporary files that have lain untouched for days."""
        with contextlib.suppress(OSError):
            for path in (self.path, *self.path.iterdir()):
                os.utime(path)

    def remove(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)


def meeting_point(name: str) -> str:
    """The default address of roles that one user starts apart on one machine."""
    folder = Path(tempfile.gettempdir(), f"{_PREFIX}roles-{os.getuid() if hasattr(os, 'getuid') else 0}")
    if not _can_hold_socket(folder / name):
        raise UserError("there can be no socket file here: give each role tcp:// addresses and --keys", BAD_USAGE)
    with contextlib.suppress(FileExistsError):
        folder.mkdir(0o700)
    if not is_private(folder):
        raise UserError(f"{folder} is not private to this user; remove it, or set TMPDIR")
    return f"ipc://{folder / name}"


def running_services() -> list[Notice]:
    """This user's services that are ready for frames."""
    notices = []
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with contextlib.suppress(OSError, msgspec.DecodeError):
            if is_private(folder):
                notices.append(msgspec.json.decode((folder / _NOTICE).read_bytes(), type=Notice))
    return [notice for notice in notices if is_listening(notice.inbox.address)]


def _can_hold_socket(path: Path) -> bool:
    # pyzmq takes addresses as UTF-8, whatever the file system's encoding.
    same_bytes = os.fsencode(path) == str(path).encode(errors="replace")
    return zmq.has("ipc") and same_bytes and len(os.fsencode(path)) <= _MAX_SOCKET_PATH_BYTES


def is_private(folder: Path) -> bool:
    status = folder.lstat()
    if not hasattr(os, "getuid"):
        return True  # Windows gives each user a temporary folder of their own.
    return stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid() and not status.st_mode & 0o077
