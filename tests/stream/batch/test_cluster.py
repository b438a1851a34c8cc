"""A real Dask scheduler, with two worker processes."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress

import pytest
from batch_rig import batch, contents, fault_env, read_csv, stalled_pid, write_faces
from live_service import Command, free_port, wait_for

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses signals")


@pytest.fixture
def cluster(tmp_path):
    """Yields the scheduler's process and address."""
    env = os.environ | fault_env(tmp_path / "faults") | {"DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "1"}
    file, processes = tmp_path / "scheduler.json", []

    def start(*arguments):
        common = [
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
            "--scheduler-file",
            file,
        ]
        command = [sys.executable, "-m", "dask", *arguments, *common]
        processes.append(subprocess.Popen(command, env=env, stderr=subprocess.DEVNULL, start_new_session=True))

    def address():
        with suppress(OSError, ValueError):
            return json.loads(file.read_text())["address"]

    try:
        start("scheduler", "--port", "0")
        wait_for(address, 60)
        start("worker", "--nworkers", "2", "--nthreads", "1", "--local-directory", tmp_path / "dask")
        with distributed.Client(address(), set_as_default=False) as client:
            client.wait_for_workers(2, timeout=90)
        yield processes[0], address()
    finally:
        for process in processes:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def test_a_cluster_survives_a_killed_worker_and_a_poisonous_file(cluster, tmp_path):
    scheduler, address = cluster
    for start_s, name in enumerate(["a", "b", "stall", "c", "d"]):
        write_faces(tmp_path / f"in/{name}.mp4", start_s=start_s)
    arguments = (tmp_path / "in", "--out", tmp_path / "out", "--scheduler", address)
    with Command("batch", *arguments) as command:
        os.kill(wait_for(lambda: stalled_pid(tmp_path / "faults"), 90), signal.SIGKILL)
        assert command.wait(90) == 0
    batch(tmp_path / "in", "--out", tmp_path / "local")
    assert contents(tmp_path / "out") == contents(tmp_path / "local")

    write_faces(tmp_path / "in/poison.mp4")
    stderr = batch(*arguments, status=1)
    assert "failed: poison.mp4: it crashed every worker" in stderr
    assert "0 done, 5 up to date, 1 failed" in stderr
    assert [row["source"] for row in read_csv(tmp_path / "out/summary.csv") if row["note"]] == ["poison.mp4"]

    (tmp_path / "faults/stalled").unlink()
    with Command("batch", tmp_path / "in/stall.mp4", *arguments[1:], "--fps", 5) as command:
        wait_for(lambda: stalled_pid(tmp_path / "faults"), 90)
        scheduler.kill()
        assert command.wait(90) == 1
        assert command.stderr() == "fexpr-stream: lost the scheduler. Finished files are kept: run again to go on\n"


def test_an_address_that_is_no_scheduler_is_one_line(tmp_path):
    arguments = (write_faces(tmp_path / "v.mp4"), "--out", tmp_path, "--scheduler", f"tcp://127.0.0.1:{free_port()}")
    (line,) = batch(*arguments, status=1).splitlines()
    assert "no Dask scheduler at" in line
