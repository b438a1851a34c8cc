"""What the supervisor tells each role. Importing this loads none of the libraries that the roles need."""

from pathlib import Path

import msgspec

from fexpr_stream.settings.live import CaptureSettings, WorkerSettings
from fexpr_stream.settings.outputs import OutputSettings

from .transport import Endpoint


class Plan(msgspec.Struct, kw_only=True):
    first: bool = True
    """False in a process that replaces a dead one."""


class CapturePlan(Plan):
    settings: CaptureSettings
    node: str
    """The same through restarts, so that the hub knows whose report it has."""
    frames: Endpoint
    hub: Endpoint
    inbox: Endpoint
    pictures: Endpoint | None
    n_workers: int
    """How many to wait for, briefly, so that the sources start evenly spread."""


class WorkerPlan(Plan):
    settings: WorkerSettings
    captures: list[Endpoint]
    hub: Endpoint
    folder: str
    """Shared by the workers of one command."""


class ResultEndpoints(msgspec.Struct):
    """Where results are published."""

    public: Endpoint
    private: Endpoint
    """For the outputs role and the status line."""
    wait_for_outputs: bool
    folder: str
    """Where the publisher notes what its subscribers have been told, for the one that replaces it."""


class HubPlan(Plan):
    results: ResultEndpoints
    collect: Endpoint
    jsonl: str | None


class PlayerPlan(Plan):
    """A recording is published in the hub's place."""

    results: ResultEndpoints
    path: Path
    loop: bool
    speed: float


class OutputsPlan(Plan):
    settings: OutputSettings
    results: Endpoint
    folder: str
    """Private, and the same through restarts."""
    pictures: Endpoint | None = None
    terminal: bool = False
    """Whether the user's standard error is a terminal. The role's own is a pipe."""
    lead_in: bool = False
    """Whether a recording is held back until this role subscribes."""
