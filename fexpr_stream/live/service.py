"""Lays out the roles of one command, and runs them under a supervisor."""

import math
import os
import sys
import time
from pathlib import Path
from typing import Self

import zmq

from fexpr_stream.cores import n_cores
from fexpr_stream.errors import BAD_USAGE, UserError
from fexpr_stream.protocol.records import topic, unpack
from fexpr_stream.runtime.child import Role
from fexpr_stream.runtime.console import Console
from fexpr_stream.runtime.folder import Notice, PrivateFolder
from fexpr_stream.runtime.keys import server_endpoint
from fexpr_stream.runtime.listener import restore_folder
from fexpr_stream.runtime.plans import CapturePlan, HubPlan, OutputsPlan, PlayerPlan, ResultEndpoints, WorkerPlan
from fexpr_stream.runtime.supervisor import Supervisor
from fexpr_stream.runtime.transport import Endpoint, connect, is_local, new_socket
from fexpr_stream.settings.live import CaptureSettings, ResultSettings, WorkerSettings
from fexpr_stream.settings.outputs import OutputSettings

from . import roles

_SOURCES_A_WORKER = 4
_BROKEN_CHECKS = 30


class Service:
    """Add roles, then `run`. Use it in a `with`, which removes the private folder."""

    def __init__(self) -> None:
        self.folder = PrivateFolder()
        self._roles: list[Role] = []
        self._greetings: list[str] = []
        self._publish: str | None = None
        self._inbox: Endpoint | None = None
        self._statuses: zmq.Socket | None = None
        self._next_check_s = 0.0
        self._n_checks_unwell: int | None = None
        """Counts only in a command with every role, once it has worked. It stands still while that is suspended."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._statuses:
            self._statuses.close()
        self.folder.remove()

    def add_workers(self, settings: WorkerSettings, count: int, captures: list[Endpoint], hub: Endpoint) -> None:
        for number in range(1, count + 1):
            plan = WorkerPlan(settings, captures, hub, str(self.folder.path))
            self._roles.append(Role(f"worker{number}", roles.worker, plan, stage=1))

    def add_capture(
        self, settings: CaptureSettings, frames: Endpoint, hub: Endpoint, pictures: Endpoint | None, n_workers: int
    ) -> None:
        self._inbox = self.folder.endpoint("inbox")
        plan = CapturePlan(settings, os.urandom(8).hex(), frames, hub, self._inbox, pictures, n_workers)
        reads_input = any(source.file == "-" for source in settings.sources)
        self._roles.append(Role("capture", roles.capture, plan, stage=0, reads_input=reads_input))
        if not settings.sources:
            self.greet("no source was given: waiting for frames from a FrameSender. Or try --camera 0, or --demo.")

    def add_hub(
        self,
        results: ResultSettings,
        outputs: OutputSettings,
        collect: Endpoint,
        pictures: Endpoint | None,
        *,
        lead_in: bool = False,
    ) -> None:
        plan = HubPlan(self._add_outputs(results, outputs, pictures, lead_in), collect, results.jsonl)
        self._roles.append(Role("hub", roles.hub, plan, stage=2, recording=results.jsonl))

    def add_player(
        self, path: Path, loop: bool, speed: float, results: ResultSettings, outputs: OutputSettings
    ) -> None:
        plan = PlayerPlan(self._add_outputs(results, outputs, None, lead_in=True), path, loop, speed)
        self._roles.append(Role("player", roles.player, plan, stage=2))

    def greet(self, line: str) -> None:
        """Say this once the roles are up, so that a failure to start is the only line."""
        self._greetings.append(line)

    def run(self) -> int:
        """Returns the exit status, or raises UserError."""
        self._keep_folder()
        records_on_screen = sys.stdout.isatty() and any(role.recording == "-" for role in self._roles)
        console = Console(in_place=sys.stderr.isatty() and not records_on_screen)

        def when_up() -> None:
            for line in self._greetings:
                console.say(line)

        try:
            return Supervisor(self._roles, self.folder.path, console.say).run(when_up, lambda s: self._wait(s, console))
        finally:
            console.close()

    def _wait(self, seconds: float, console: Console) -> None:
        if self._statuses is None:
            time.sleep(seconds)
        elif self._statuses.poll(round(seconds * 1000)):
            console.show(status := unpack(self._statuses.recv_multipart()[1]))
            if status["workers"] and self._inbox:
                self._n_checks_unwell = 0
        if time.monotonic() > self._next_check_s:
            self._next_check_s = time.monotonic() + 1
            try:
                self._keep_folder()
                self._give_up_if_broken()
            except UserError:
                self._next_check_s = math.inf  # The supervisor still waits here, while it stops the roles.
                raise

    def _keep_folder(self) -> None:
        """Systems delete temporary files. The roles make their own sockets again."""
        restore_folder(self.folder.path)
        self.folder.keep_fresh()
        if self._inbox:
            self.folder.announce(Notice(self._publish, self._inbox))

    def _give_up_if_broken(self) -> None:
        """For whatever cuts the roles off from one another while each of them lives."""
        if self._n_checks_unwell is not None:
            self._n_checks_unwell += 1
            if self._n_checks_unwell == _BROKEN_CHECKS:
                raise UserError(f"no worker has reached the hub for {_BROKEN_CHECKS} s; giving up")

    def _add_outputs(
        self, results: ResultSettings, outputs: OutputSettings, pictures: Endpoint | None, lead_in: bool
    ) -> ResultEndpoints:
        if not (is_local(results.publish) or results.keys or results.publish_unencrypted):
            raise UserError(
                f"{results.publish} can be reached from other machines. Add --keys (see `fexpr-stream keygen`), "
                "or --publish-unencrypted to let anyone on the network read the results.",
                BAD_USAGE,
            )
        public = server_endpoint(results.publish, None if results.publish_unencrypted else results.keys, admits=("",))
        private = self.folder.endpoint("results")
        # OSC and MQTT must miss no event, and nobody a recording's start. For a camera, the web port alone can wait.
        eager = lead_in or bool(outputs.osc or outputs.mqtt)
        plan = OutputsPlan(outputs, private, str(self.folder.path), pictures, sys.stderr.isatty(), lead_in)
        self._roles.append(Role("outputs", roles.outputs, plan, stage=3, late=not eager))
        self._publish = results.publish.replace("//localhost:", "//127.0.0.1:")
        self.greet(f"publishing results on {results.publish}")
        self._statuses = new_socket(zmq.SUB)
        self._statuses.subscribe(topic("status"))
        connect(self._statuses, private)
        return ResultEndpoints(public, private, wait_for_outputs=eager, folder=str(self.folder.path))


def run_together(
    capture: CaptureSettings, worker: WorkerSettings, results: ResultSettings, outputs: OutputSettings
) -> int:
    """Every role on this machine."""
    n_workers = worker.workers or max(1, min(n_cores(), math.ceil(len(capture.sources) / _SOURCES_A_WORKER)))
    with Service() as service:
        frames, collect = service.folder.endpoint("frames"), service.folder.endpoint("collect")
        pictures = service.folder.endpoint("pictures") if outputs.preview else None
        service.add_workers(worker, n_workers, [frames], collect)
        service.add_capture(capture, frames, collect, pictures, n_workers)
        service.add_hub(results, outputs, collect, pictures, lead_in=any(source.file for source in capture.sources))
        return service.run()
