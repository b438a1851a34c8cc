"""Where each role's process starts. The supervisor imports this, so a role's libraries are loaded only by the role."""

from fexpr_stream.runtime.plans import CapturePlan, HubPlan, OutputsPlan, PlayerPlan, WorkerPlan
from fexpr_stream.runtime.supervised import Supervision


def capture(plan: CapturePlan, life: Supervision) -> None:
    from .capture.node import run

    run(plan, life)


def worker(plan: WorkerPlan, life: Supervision) -> None:
    from .worker.worker import run

    run(plan, life)


def hub(plan: HubPlan, life: Supervision) -> None:
    from .hub.hub import run

    run(plan, life)


def player(plan: PlayerPlan, life: Supervision) -> None:
    from .hub.player import run

    run(plan, life)


def outputs(plan: OutputsPlan, life: Supervision) -> None:
    from fexpr_stream.outputs.role import run

    run(plan, life)
