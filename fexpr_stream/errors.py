"""Failures that the user can put right. The command shows them as one line, with no traceback."""

import errno
import functools
import importlib
import logging
import sys
from types import ModuleType

FAILED = 1
BAD_USAGE = 2


class UserError(Exception):
    """Says what happened and what to do. `status` is the command's exit status."""

    def __init__(self, message: str, status: int = FAILED) -> None:
        super().__init__(message)
        self.status = status


def is_closed_pipe(error: OSError) -> bool:
    """Whether a write failed because its reader, such as `head`, has had enough."""
    return error.errno == errno.EPIPE or (
        sys.platform == "win32" and error.errno == errno.EINVAL and not error.filename
    )


@functools.lru_cache(1024)
def warn_once(line: str) -> None:
    """For a trouble that comes back with every frame or every loop."""
    logging.getLogger(__name__).warning("%s", line)


def require_extra(module: str, extra: str) -> ModuleType:
    """Import a module that an optional extra provides, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise UserError(
            f'{error.name} is not installed. In the fexpr-stream checkout, run: pip install ".[{extra}]"', BAD_USAGE
        ) from None
