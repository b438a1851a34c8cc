"""The output folder's rules: what is up to date, what may be replaced, and how it is replaced."""

import errno
import os
import shutil
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from fexpr_core.files import move_into_place, write_atomically
from fexpr_stream.errors import UserError

from .. import names
from ..jobs import Job, Outcome
from .receipts import Analysis, Input, LaterFormatError, Output, Receipt, beside, read_receipt


class RefusedError(Exception):
    """Going on would replace something that is not this input's to replace."""


@contextmanager
def work_folder(out: Path) -> Iterator[Path]:
    """Lock the output folder for one run, and give that run an empty folder on the same disk."""
    parent = out / names.WORK_FOLDER
    parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(parent / "lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise UserError(f"another batch is writing to {out}; wait for it, or choose another --out") from None
    work = parent / f"run-{uuid.uuid4().hex}"
    try:
        for abandoned in parent.glob("run-*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        work.mkdir()
        yield work
    finally:
        shutil.rmtree(work, ignore_errors=True)
        lock.release()


def draft_in(work: Path) -> Path:
    return work / uuid.uuid4().hex


def explain(error: OSError, out: Path) -> tuple[str, bool]:
    """One line for a failure of the file system, and whether it is a full disk."""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"the disk that holds {out} is full. Finished files are kept: free some space and run again", True
    cause = str(error.strerror or error).lower()
    if error.errno == errno.EMFILE:
        return f"{cause}; raise the limit (ulimit -n), or use fewer --workers", False
    if os.name == "nt" and isinstance(error, PermissionError):
        cause += ", or open in another program"
    return f"{cause}: {names.as_text(error.filename)}" if isinstance(error.filename, str) else cause, False


class StoredResult:
    """The place of one input's outputs."""

    def __init__(self, job: Job) -> None:
        self._job, self._stem = job, job.stem
        if (table := job.name.lower() + names.TABLE_SUFFIXES["csv"]) in names.OVERVIEWS:
            raise RefusedError(f"its table would be {table}; give it another name")
        try:
            self._receipt = read_receipt(self._stem)
        except LaterFormatError as error:
            raise RefusedError(str(error)) from None
        self.input = Input(names.as_text(job.path))

    def identify(self, pulse: Callable[[], None] = lambda: None) -> None:
        """Hash the input, and refuse if the outputs here belong to a different file."""
        for file in self._job.files:
            if not file.is_file():  # reading a pipe or a device might never end
                cause = "not a regular file" if file.exists() else "no such file, or a broken link"
                raise RefusedError(f"{file.name}: {cause}" if self._job.sequence else cause)
        self.input = Input.of(self._job.path, self._job.files, self._receipt.input if self._receipt else None, pulse)
        if owner := self._other_owner():
            raise RefusedError(
                f"{names.as_text(self._stem)} has results from another file, {owner}. "
                "Choose another --out, or give both folders in one run"
            )

    def check_names(self) -> None:
        """Refuse, before any work, an input whose outputs' names the file system would not take."""
        config = self._job.config
        longest = names.ANNOTATED_VIDEO_SUFFIX if config.annotate else names.RECEIPT_SUFFIX
        try:
            (probe := config.work / (self._stem.name + longest)).touch()
        except OSError as error:
            if error.errno in (errno.ENAMETOOLONG, errno.EINVAL):
                raise RefusedError(
                    f"the output's disk does not take its name with {longest} added; shorten it"
                ) from None
            raise
        probe.unlink(missing_ok=True)

    def is_up_to_date(self) -> bool:
        """Whether all that the run asks for is here, intact, from the same content, model, settings and release."""
        receipt, config = self._current(), self._job.config
        if receipt is None or receipt.analysis is None:
            return False
        wanted = [names.TABLE_SUFFIXES[config.table]]
        if config.annotate:
            wanted.append(names.ANNOTATED_STILL_SUFFIX if receipt.analysis.is_still else names.ANNOTATED_VIDEO_SUFFIX)
            wanted.append(names.THUMBNAILS_SUFFIX)
        return all(suffix in receipt.outputs and self._holds(suffix, receipt.outputs[suffix]) for suffix in wanted)

    def follow_input(self) -> None:
        """Note a file that was moved or touched, so that it is not hashed again. A copy takes nothing over."""
        if self._receipt is None:
            return
        known = self._receipt.input
        same_place = known.path == self.input.path
        if known.stamp != self.input.stamp if same_place else not Path(known.path).exists():
            known.path, known.stamp = self.input.path, self.input.stamp
            self._write(self._receipt)

    def publish(self, analysis: Analysis, drafts: dict[str, Path]) -> None:
        """Move finished outputs into place, by suffix."""
        outputs = {suffix: Output.of(draft) for suffix, draft in drafts.items()}
        owned = self._owned()
        for suffix, output in outputs.items():
            path = beside(self._stem, suffix)
            if suffix not in owned and os.path.lexists(path) and not self._holds(suffix, output):
                raise RefusedError(f"{names.as_text(path)} is in the way, and batch did not write it")
        if current := self._current():
            outputs = {suffix: kept for suffix, kept in current.outputs.items() if suffix in owned} | outputs
        outdated = [suffix for suffix in owned if suffix not in outputs]
        receipt = self._new_receipt(outputs=outputs, outdated=outdated, analysis=analysis)
        # A picture is analysed faster than a disk syncs, and its hashes still show what a power cut took.
        sync = not analysis.is_still
        self._write(receipt, sync)
        for suffix, draft in drafts.items():
            move_into_place(draft, beside(self._stem, suffix), sync=sync)

    def record_failure(self, cause: str) -> None:
        """Leave a receipt for the summary, unless the one here is, or may be, still true."""
        unread = self.input.sha256 is None and self._owned()
        if unread or self._other_owner() or self._current():
            return
        self._write(self._new_receipt(error=cause, outdated=self._owned()))

    def _new_receipt(self, **fields: Any) -> Receipt:
        config = self._job.config
        return Receipt(version=config.version, code_sha256=config.code_sha256, input=self.input, **fields)

    def _other_owner(self) -> str | None:
        if self._receipt is None or not self._owned():
            return None
        known = self._receipt.input
        same_content = known.sha256 is not None and known.sha256 == self.input.sha256
        return None if same_content or _same_file(known.path, self.input.path) else known.path

    def _current(self) -> Receipt | None:
        receipt, config = self._receipt, self._job.config
        if receipt is None or receipt.analysis is None:
            return None
        if (receipt.version, receipt.code_sha256) != (config.version, config.code_sha256):
            return None
        made_from = (receipt.input.sha256, receipt.analysis.model_sha256, receipt.analysis.settings)
        return receipt if made_from == (self.input.sha256, config.model_sha256, config.settings) else None

    def _owned(self) -> list[str]:
        return _owned(self._stem, self._receipt) if self._receipt else []

    def _holds(self, suffix: str, output: Output) -> bool:
        path = beside(self._stem, suffix)
        return path.is_file() and path.stat().st_size == output.size and Output.of(path) == output

    def _write(self, receipt: Receipt, sync: bool = False) -> None:
        draft = draft_in(self._job.config.work)
        draft.write_bytes(receipt.encode())
        self._stem.parent.mkdir(parents=True, exist_ok=True)
        move_into_place(draft, beside(self._stem, names.RECEIPT_SUFFIX), sync=sync)
        self._receipt = receipt


def stems_in(out: Path) -> Iterator[Path]:
    """For each receipt in the folder, the path with which its outputs' names begin."""
    for folder, _, files in os.walk(out):
        for name in files:
            if name.endswith(names.RECEIPT_SUFFIX) and name != names.RECEIPT_SUFFIX and not name.startswith("._"):
                yield Path(folder, name.removesuffix(names.RECEIPT_SUFFIX))


def clear_deleted_failures(out: Path, arguments: Sequence[Path]) -> None:
    """Forget each failure whose input is gone. One on a disk that is only out of reach is kept."""
    for stem in stems_in(out):
        with suppress(OSError, LaterFormatError):
            receipt = read_receipt(stem)
            if not receipt or not receipt.error or not _is_deleted(Path(receipt.input.path), arguments):
                continue
            if _owned(stem, receipt):
                receipt.withdrawn = True
                write_atomically(beside(stem, names.RECEIPT_SUFFIX), receipt.encode())
            else:
                beside(stem, names.RECEIPT_SUFFIX).unlink()


def record_crash(job: Job, cause: str) -> Outcome:
    """Leave the receipt that a dead process could not, without reading the input, which may be what stopped it."""
    with suppress(OSError, RefusedError):
        StoredResult(job).record_failure(cause)
    return Outcome(job.name, "failed", [cause])


def _owned(stem: Path, receipt: Receipt) -> list[str]:
    return [suffix for suffix in receipt.suffixes() if os.path.lexists(beside(stem, suffix))]


def _is_deleted(path: Path, arguments: Sequence[Path]) -> bool:
    """Whether a folder that can be read, the file's own or one of this run's, no longer holds it."""
    try:
        path.lstat()
    except FileNotFoundError:
        return path.parent.is_dir() or any(folder in path.parents for folder in arguments)
    return False


def _same_file(one: str, other: str) -> bool:
    return one == other or Path(one).resolve() == Path(other).resolve()
