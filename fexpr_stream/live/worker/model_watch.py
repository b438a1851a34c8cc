"""Follows a bundle's file, and keeps the last good bundle."""

import contextlib
import logging
import math
import threading
import time
from concurrent.futures import Future, wait
from pathlib import Path

from fexpr_core import BundleError, Model
from fexpr_core.files import write_atomically
from fexpr_stream.errors import UserError, warn_once

log = logging.getLogger(__name__)

_POLL_S = 0.2
_SLOW_READ_S = 3.0
_FIRST_READ_S = 30.0


class ModelWatch:
    """`model` is always a good one. Loading happens in a thread, so that frames flow meanwhile.

    The workers of one command share `folder`. It holds a copy of the last good bundle, for a worker that starts while
    the file is bad, and a note of what has been said, so that it is said once.
    """

    def __init__(self, name_or_path: str, folder: Path) -> None:
        self._folder = folder
        self._last_good = folder / "last-good.fexpr"
        self._name = name_or_path
        self._path = Path(name_or_path)
        with contextlib.suppress(BundleError):
            self._path = Model.locate(name_or_path)
        self._loaded = self._version()
        self._looked_s = time.monotonic()
        try:
            self.model: Model = _load(name_or_path).result(_FIRST_READ_S)
        except (BundleError, TimeoutError) as error:
            cause = str(error) or self._blocked
            try:
                self.model = Model.load(self._last_good)
            except BundleError:
                raise UserError(cause) from None
            self._refuse(cause)
        threading.Thread(target=self._watch, daemon=True).start()

    def check(self) -> None:
        """Call this now and then. On a network drive even a look at the file's date can block."""
        if time.monotonic() - self._looked_s > _FIRST_READ_S:
            warn_once(f"{self._blocked}; carrying on with {self.model.id} until it does")

    @property
    def _blocked(self) -> str:
        return f"reading {self._name} does not finish"

    def _watch(self) -> None:
        self._keep(self.model)
        seen, started_s = self._loaded, math.inf
        loading: Future[Model] | None = None
        while True:
            time.sleep(_POLL_S)
            before, seen = seen, self._version()
            self._looked_s = time.monotonic()
            # A file that is still changing is being written.
            if seen == before and seen != self._loaded:
                self._loaded, loading, started_s = seen, _load(self._name), self._looked_s
                wait([loading], _POLL_S)
            if loading and loading.done():
                self._swap(loading)
                loading = None
            elif loading and self._looked_s - started_s > _SLOW_READ_S:
                started_s = math.inf
                self._refuse(self._blocked)

    def _swap(self, loading: Future[Model]) -> None:
        if error := loading.exception():
            self._refuse(str(error) or type(error).__name__)
            return
        model = loading.result()
        is_news = self._is_first_to_know() and model.id != self.model.id
        if model.id != self.model.id:
            self._keep(model)
        if is_news:
            log.info("now using model %s", model.id)

    def _keep(self, model: Model) -> None:
        self.model = model
        try:
            write_atomically(self._last_good, model.data)
        except OSError as error:
            log.warning("cannot keep a copy of the model for workers that start later: %s", error.strerror)

    def _refuse(self, cause: str) -> None:
        if self._is_first_to_know():
            log.warning("refused the new model, and carrying on with %s: %s", self.model.id, cause)

    def _is_first_to_know(self) -> bool:
        """Whether no other worker has yet dealt with this version of the file."""
        note = self._folder / f"seen-{self._loaded}"
        try:
            note.touch(exist_ok=False)
        except OSError as error:
            return not isinstance(error, FileExistsError)
        for older in self._folder.glob("seen-*"):
            if older != note:
                older.unlink(missing_ok=True)
        return True

    def _version(self) -> str:
        try:
            stat = self._path.stat()
        except OSError:
            return "missing"
        return f"{stat.st_ino}-{stat.st_size}-{stat.st_mtime_ns}-{stat.st_ctime_ns}"


def _load(name_or_path: str) -> Future[Model]:
    """In a thread of its own, which is left behind if the read never returns."""
    loading: Future[Model] = Future()

    def load() -> None:
        try:
            loading.set_result(Model.load(name_or_path))
        except Exception as error:
            loading.set_exception(error)

    threading.Thread(target=load, daemon=True).start()
    return loading
