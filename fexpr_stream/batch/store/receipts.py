"""The receipt that stands beside each file's outputs: where they came from, how they were made, and their summary.

A receipt is written before its outputs are moved into place, and holds their hashes. So every output has an owner,
and one that is missing or incomplete shows as such.
"""

import hashlib
import sys
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

import msgspec

from fexpr_core.face import Signal

from ..names import RECEIPT_SUFFIX, as_text
from ..settings import AnalysisSettings
from ..tracks import TrackSummary

FORMAT = 2
"""Format 1 lacks fields that have a default here, and is read as it is."""
_SAMPLE_BYTES = 2**18


class LaterFormatError(Exception):
    """A receipt that this release can neither read nor replace."""


class Input(msgspec.Struct):
    path: str
    sha256: str | None = None
    modified: str | None = None
    stamp: str | None = None
    """While this is unchanged, the file has not been touched and need not be hashed again."""

    @classmethod
    def of(cls, path: Path, files: Sequence[Path], known: Self | None, pulse: Callable[[], None]) -> Self:
        """`files` are the path itself, or a sequence's pictures. `pulse` is called now and then during a long hash."""
        stamp = stamp_of(files)
        if known and (known.path, known.stamp) == (as_text(path), stamp):
            sha256 = known.sha256
        else:
            sha256 = _joined([sha256_of(file, pulse) for file in files])
        modified_s = max(file.stat().st_mtime for file in files)
        return cls(as_text(path), sha256, datetime.fromtimestamp(modified_s, UTC).isoformat(timespec="seconds"), stamp)


class Output(msgspec.Struct):
    sha256: str
    size: int

    @classmethod
    def of(cls, path: Path) -> Self:
        return cls(sha256_of(path), path.stat().st_size)


class Analysis(msgspec.Struct):
    model: str
    model_sha256: str
    labels: tuple[str, ...]
    settings: AnalysisSettings
    created: str | None
    """When the file says that it was recorded."""
    is_still: bool
    width: int
    height: int
    last_time: float
    n_frames: int
    n_analysed: int
    n_lost: int
    warnings: list[str]
    tracks: list[TrackSummary]
    signals: tuple[Signal, ...] = ()
    duration: float | None = None
    """When a video's last frame stops being shown."""


class Receipt(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    version: str
    code_sha256: str | None = None
    input: Input
    error: str | None = None
    outputs: dict[str, Output] = {}
    """By suffix."""
    outdated: list[str] = []
    """The suffixes of outputs that are left from an earlier input, model or settings."""
    analysis: Analysis | None = None
    withdrawn: bool = False
    """Whether the input failed and was then deleted. The receipt stays only as the owner of outdated outputs."""

    def suffixes(self) -> list[str]:
        """Of every output that batch wrote, and may therefore replace."""
        return [*self.outputs, *self.outdated]

    def encode(self) -> bytes:
        return msgspec.json.encode(self) + b"\n"


class _Header(msgspec.Struct):
    format: int


def read_receipt(stem: Path) -> Receipt | None:
    """The receipt for the outputs whose names begin with `stem`. None if there is none, or it is damaged."""
    try:
        data = beside(stem, RECEIPT_SUFFIX).read_bytes()
        if msgspec.json.decode(data, type=_Header).format > FORMAT:
            raise LaterFormatError("its results were written by a later release of fexpr-stream")
        receipt = msgspec.json.decode(data, type=Receipt)
    except (FileNotFoundError, NotADirectoryError, msgspec.DecodeError, UnicodeError, RecursionError):
        return None
    plain = all(suffix.replace(".", "").isalnum() for suffix in receipt.suffixes())
    analysis = receipt.analysis
    counted = analysis is None or all(0 < track.n_frames <= analysis.n_analysed for track in analysis.tracks)
    return receipt if plain and counted and (analysis is None) != (receipt.error is None) else None


def beside(stem: Path, suffix: str) -> Path:
    return stem.with_name(stem.name + suffix)


def stamp_of(files: Sequence[Path]) -> str:
    return _joined([_stamp(file) for file in files])


def _stamp(file: Path) -> str:
    status = file.stat()
    changed = str(status.st_ctime_ns)
    if sys.platform == "win32":  # where that is the time of creation, and misses new content under an old date
        with file.open("rb") as content:
            content.seek(max(0, status.st_size - _SAMPLE_BYTES) // 2)
            changed = hashlib.sha256(content.read(_SAMPLE_BYTES)).hexdigest()[:16]
    return f"{status.st_size}:{status.st_mtime_ns}:{changed}:{status.st_ino}"


def sha256_of(path: Path, pulse: Callable[[], None] = lambda: None) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(2**18):
            digest.update(block)
            pulse()
    return digest.hexdigest()


def _joined(marks: list[str]) -> str:
    """The mark of one file, or one that stands for those of several."""
    return marks[0] if len(marks) == 1 else hashlib.sha256(" ".join(marks).encode()).hexdigest()
