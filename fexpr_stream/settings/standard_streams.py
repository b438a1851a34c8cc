"""Paths such as /dev/stdout, which would name another stream in each of the service's processes."""

import contextlib
from pathlib import Path

_MAX_LINKS = 8


def as_dash(path: str, descriptor: int) -> str:
    """`-` if the path names this descriptor, and the path itself if it names none. Raises ValueError for another."""
    named = _descriptor_of(Path(path))
    if named not in (None, descriptor):
        stream = "standard output" if descriptor else "standard input"
        raise ValueError(f"{path} cannot be used. Give a file, a named pipe, or - for {stream}.")
    return path if named is None else "-"


def _descriptor_of(path: Path) -> int | None:
    with contextlib.suppress(OSError, ValueError, RuntimeError):
        for _ in range(_MAX_LINKS):
            if path.name.isdecimal() and path.parent.resolve() == Path("/dev/fd").resolve():
                return int(path.name)
            path = path.parent / path.readlink()
    return None
