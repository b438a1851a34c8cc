"""A bound socket that stays reachable when a cleaner of temporary files deletes its file."""

import contextlib
from pathlib import Path

import zmq

from fexpr_stream.errors import UserError

from .folder import is_private
from .transport import Endpoint, bind


class Listener:
    def __init__(self, socket: zmq.Socket, endpoint: Endpoint) -> None:
        self._socket, self._endpoint = socket, endpoint
        self._file = Path(endpoint.address.removeprefix("ipc://")) if endpoint.address.startswith("ipc://") else None
        bind(socket, endpoint)

    def mend(self) -> None:
        """Call this now and then, from the thread that uses the socket."""
        if self._file and not self._file.exists():
            restore_folder(self._file.parent)
            bind(self._socket, self._endpoint)


def restore_folder(folder: Path) -> None:
    """Make a deleted private folder again. Raises UserError if that fails, or another user got there first."""
    with contextlib.suppress(OSError):
        folder.mkdir(0o700, exist_ok=True)
        if is_private(folder):
            return
    raise UserError(f"a socket file in {folder} was deleted, and cannot be made again in private")
