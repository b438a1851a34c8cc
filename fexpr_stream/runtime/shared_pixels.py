"""Memory in which a capture node lays frames for one worker on its machine. Only Linux offers it.

It saves copying each frame into the kernel and out again. It has no name in any folder, so it never reaches a disk
and nothing is left behind, and only processes of the same user can open it.
"""

import mmap
import os
import random
import sys
from pathlib import Path

from .messages import Memory

SIZE_BYTES = 16 * 2**20
_ALIGNMENT = 64


class SharedPixels:
    """The capture node's end. Raises OSError where there can be none."""

    def __init__(self) -> None:
        if sys.platform != "linux" or not hasattr(os, "memfd_create"):
            raise OSError("no anonymous files")
        token = random.getrandbits(52)
        self._file = os.fdopen(os.memfd_create(f"fexpr-{token}"), "r+b", buffering=0)
        self._file.truncate(SIZE_BYTES)
        self._bytes = mmap.mmap(self._file.fileno(), SIZE_BYTES)
        self._end = 0
        self.address = Memory(os.getpid(), self._file.fileno(), token)

    def write(self, pixels: memoryview) -> int | None:
        """Returns the offset, or None if there is no room."""
        offset = self._end
        if offset + pixels.nbytes > SIZE_BYTES:
            return None
        self._bytes[offset : offset + pixels.nbytes] = pixels
        self._end += pixels.nbytes + -pixels.nbytes % _ALIGNMENT
        return offset

    def clear(self) -> None:
        """The worker is done with all that was written. Starting over keeps the few pages in use in the cache."""
        self._end = 0

    def close(self) -> None:
        self._bytes.close()
        self._file.close()


def open_shared(address: Memory) -> memoryview | None:
    """The worker's end, or None if it is out of reach, as it is from another container."""
    path = Path(f"/proc/{address.process}/fd/{address.descriptor}")
    try:
        if str(path.readlink()) != f"/memfd:fexpr-{address.token} (deleted)":
            return None
        with path.open("rb") as file:
            return memoryview(mmap.mmap(file.fileno(), SIZE_BYTES, access=mmap.ACCESS_READ))
    except (OSError, ValueError):
        return None
