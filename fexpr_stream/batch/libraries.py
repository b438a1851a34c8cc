"""Loading the large libraries, which is where a machine with too little memory first fails."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from fexpr_stream.errors import UserError


@contextmanager
def loading_libraries() -> Iterator[None]:
    # Or NumPy and OpenCV each start a thread for every core, with buffers, in every process.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        yield
    except (ImportError, MemoryError, OSError, RuntimeError, SystemError) as error:
        cause = "".join(str(error).strip().splitlines()[-1:]) or "out of memory"
        raise UserError(f"a library did not load ({cause}); is memory, or the number of open files, limited?") from None
