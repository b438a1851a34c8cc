"""What a run hands to a process for one file, and what comes back."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from .design import Design
from .settings import AnalysisSettings, code_sha256


@dataclass(frozen=True)
class RunConfig:
    """What is the same for every file of a run."""

    out: Path
    work: Path
    """Holds outputs until they are complete, and the run's copy of the bundle."""
    model_sha256: str
    version: str
    settings: AnalysisSettings
    table: str
    annotate: bool
    n_cores_a_file: int
    design: Design = field(default_factory=Design)
    code_sha256: str = field(default_factory=code_sha256)

    @property
    def bundle(self) -> Path:
        return self.work / "model.fexpr"


@dataclass(frozen=True)
class Job:
    name: str
    path: Path
    config: RunConfig
    sequence: tuple[Path, ...] = ()
    """Where `path` is a folder, the pictures that are its frames."""

    @property
    def files(self) -> tuple[Path, ...]:
        return self.sequence or (self.path,)

    @property
    def stem(self) -> Path:
        """Each output's path is this and a suffix."""
        return self.config.out / self.name


@dataclass(frozen=True)
class Progress:
    name: str
    share: float
    n_frames: int


@dataclass(frozen=True)
class Outcome:
    name: str
    status: Literal["done", "skipped", "failed", "fatal"]
    """After a fatal outcome, such as a full disk, no other file could succeed."""
    messages: list[str] = field(default_factory=list)
    """The cause of a failure, or the warnings of a success."""
    n_frames: int = 0
