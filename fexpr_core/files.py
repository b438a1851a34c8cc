"""Replacing a file so that a reader, or a crash, finds the old one or the new one and never a part."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def write_atomically(path: Path, data: bytes, *, private: bool = False) -> None:
    with replacing(path, private=private) as draft:
        draft.write_bytes(data)


@contextmanager
def replacing(path: Path, *, private: bool = False) -> Iterator[Path]:
    """An empty file to write, which becomes `path` unless the block raises. Only its owner may read a private one."""
    draft = path.with_name(f".{uuid.uuid4().hex}.partial")  # not the path's own name, which may be at the length limit
    try:
        with _naming(path):
            draft.touch(0o600 if private else 0o666, exist_ok=False)
        yield draft
        move_into_place(draft, path)
    finally:
        with suppress(OSError):
            draft.unlink()


def move_into_place(draft: Path, path: Path, *, sync: bool = True) -> None:
    """Rename a finished file on the same disk. Without `sync`, a power cut may leave it incomplete."""
    with _naming(path):
        if sync:
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
        draft.replace(path)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Errors name the file that the user knows, not its draft."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
