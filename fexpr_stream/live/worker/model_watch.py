"""Follows a bundle's file, and keeps the last good bundle."""

import contextlib
import logging
import os
import threading
import time
from pathlib import Path

from fexpr_core import BundleError, Model
from fexpr_stream.errors import UserError

log = logging.getLogger(__name__)

_POLL_S = 0.2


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
        try:
            self._keep(Model.load(name_or_path))
        except BundleError as error:
            try:
                self.model: Model = Model.load(self._last_good)
            except BundleError:
                raise UserError(str(error)) from None
            self._refuse(error)
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self) -> None:
        seen = self._loaded
        while True:
            time.sleep(_POLL_S)
            before, seen = seen, self._version()
            # A file that is still changing is being written.
            if seen == before and seen != self._loaded:
                self._loaded = seen
                self._reload()

    def _reload(self) -> None:
        try:
            model = Model.load(self._name)
        except BundleError as error:
            self._refuse(error)
            return
        is_news = self._is_first_to_know() and model.id != self.model.id
        if model.id != self.model.id:
            self._keep(model)
        if is_news:
            log.info("now using model %s", model.id)

    def _keep(self, model: Model) -> None:
        self.model = model
        draft = self._folder / f"draft-{os.getpid()}"
        try:
            draft.write_bytes(model.data)
            draft.replace(self._last_good)
        except OSError as error:
            log.warning("cannot keep a copy of the model for workers that start later: %s", error.strerror)

    def _refuse(self, error: BundleError) -> None:
        if self._is_first_to_know():
            log.warning("refused the new model, and carrying on with %s: %s", self.model.id, error)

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
