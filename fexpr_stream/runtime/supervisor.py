"""Starts the roles, replaces those that die or stick, and stops them in order."""

import signal
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from fexpr_stream.errors import FAILED, UserError

from .child import Child, Role
from .supervised import ending_signals

STUCK_S = 3.0
START_S = 60.0
RESTART_BUDGET = 5
"""How many times in a row a role is replaced after it worked for less than PROVEN_S."""
PROVEN_S = 2.0
TURN_S = 0.05
_LATE_S = 0.3
_STOPPED_BY_S = (0.3, 0.6, 1.3, 1.6)
"""For each stage, counted from the signal."""


class Supervisor:
    """The service ends at a signal, when a role returns, or when one raises UserError."""

    def __init__(self, roles: list[Role], folder: Path, say: Callable[[str], None]) -> None:
        self._roles, self._folder, self._say = roles, folder, say
        self._children: dict[str, Child] = {}
        self._n_failures: Counter[str] = Counter()
        self._signalled = False
        self._failed = False
        self._is_up = False
        self._now_s = time.monotonic()

    def run(self, when_up: Callable[[], None], wait: Callable[[float], None]) -> int:
        """`wait` passes up to so many seconds. Returns the exit status, or raises UserError."""
        handlers = {number: signal.signal(number, self._on_signal) for number in (signal.SIGINT, *ending_signals())}
        try:
            self._start(late=False)
            while not self._signalled and not any(self._is_done(child) for child in list(self._children.values())):
                if not self._is_up and self._have_settled():
                    self._is_up = True
                    when_up()
                    self._start(late=True)
                wait(TURN_S)
                self._read_clock()
        finally:
            self._stop(wait)
            for number, handler in handlers.items():
                signal.signal(number, handler)
        for child in self._children.values():
            _raise_if_fatal(child)
        return FAILED if self._failed or any(child.failed for child in self._children.values()) else 0

    def _read_clock(self) -> None:
        before_s, self._now_s = self._now_s, time.monotonic()
        if self._now_s - before_s > 1:
            # After Ctrl-Z or a stalled machine, the children's silence is not their fault.
            for child in self._children.values():
                child.last_beat_s = self._now_s

    def _is_stuck(self, child: Child) -> bool:
        return self._now_s - child.last_beat_s > (STUCK_S if child.first_beat_s else START_S)

    def _on_signal(self, *_: object) -> None:
        self._signalled = True

    def _start(self, *, late: bool) -> None:
        for role in self._roles:
            if role.late == late:
                self._children[role.name] = Child(role, self._folder, self._say)

    def _have_settled(self) -> bool:
        now_s = time.monotonic()
        return all(now_s - (child.first_beat_s or now_s) > _LATE_S for child in self._children.values())

    def _is_done(self, child: Child) -> bool:
        """Whether the child has finished its work. A dead or stuck one is replaced."""
        status = child.status
        if status is None and not self._is_stuck(child):
            return False
        child.reap()
        _raise_if_fatal(child)
        if status == 0:
            return True
        if self._signalled:
            return False
        role = child.role
        worked_s = child.last_beat_s - (child.first_beat_s or child.last_beat_s)
        self._n_failures[role.name] = 1 if worked_s >= PROVEN_S else self._n_failures[role.name] + 1
        fate = "is stuck" if status is None else f"died (signal {-status})" if status < 0 else f"died (status {status})"
        if self._n_failures[role.name] > RESTART_BUDGET:
            raise UserError(f"{role.name} {fate} after {RESTART_BUDGET} restarts in a row; giving up")
        self._say(f"{role.name} {fate}; starting another")
        self._failed |= child.failed
        self._admit_loss(child)
        role.plan.first = False
        self._children[role.name] = Child(role, self._folder, self._say)
        return False

    def _admit_loss(self, child: Child) -> None:
        if child.role.recording and child.first_beat_s:
            self._failed = True
            where = "standard output" if child.role.recording == "-" else child.role.recording
            self._say(f"some records may be missing from {where}")

    def _stop(self, wait: Callable[[float], None]) -> None:
        started_s = time.monotonic()
        for stage, allowed_s in enumerate(_STOPPED_BY_S):
            children = [child for child in self._children.values() if child.role.stage == stage]
            for child in children:
                child.ask_to_stop()
            while any(self._deserves_time(child, started_s + allowed_s) for child in children):
                wait(0.005)
                self._read_clock()
            for child in children:
                if child.status != 0 and not child.fatal:
                    self._admit_loss(child)
                child.reap()

    def _deserves_time(self, child: Child, deadline_s: float) -> bool:
        if child.status is not None or child.first_beat_s is None:
            return False
        # Only a signal puts a limit on the time that a slow reader of the recording may take.
        return time.monotonic() < deadline_s or not (self._signalled or self._is_stuck(child))


def _raise_if_fatal(child: Child) -> None:
    if child.fatal:
        status, message = child.fatal
        raise UserError(message, status)
