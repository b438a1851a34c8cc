"""Roles that die or stick, and the ways in which the service ends."""

import os
import signal
import time

import pytest
from live_service import Service, assert_runs_in_order, is_alive, stand_ins, wait_for

from fexpr_stream.runtime.supervisor import RESTART_BUDGET


def test_each_role_is_replaced_when_it_dies_and_results_resume():
    with Service("--demo") as service:
        service.child("outputs")
        for role in ("worker", "capture", "hub", "outputs"):
            before = service.fresh()
            victim = service.child(role)
            victim.kill()
            wait_for(lambda victim=victim, role=role: service.children(role) not in ([], [victim]), 2)
            after = service.fresh()
            # Tracks live in the worker, so they outlast a hub.
            assert (after["run"] == before["run"]) == (role in ("hub", "outputs"))
        assert service.stop() == 0
        assert service.stderr().count("died (signal 9); starting another") == 4
    assert_runs_in_order(service.all())


def test_stuck_roles_are_replaced_and_their_faces_leave():
    with Service("--demo", "--fps", 10) as service:
        entered = service.receive("events")
        service.child("worker").suspend()
        left = service.receive("events", lambda event: event["type"] == "left")
        assert left["run"] == entered["run"]
        service.fresh()
        victims = [service.child(role) for role in ("capture", "hub")]
        for victim in victims:
            victim.suspend()
        wait_for(lambda: not any(map(is_alive, victims)))
        service.fresh()
        assert service.stderr().count("is stuck; starting another") == 3
    assert_runs_in_order(service.all())


def test_the_command_gives_up_when_the_restart_budget_is_spent():
    with Service("--demo", env=stand_ins(crash="worker")) as service:
        assert service.wait() == 1
        assert service.stderr().count("starting another") == RESTART_BUDGET
        assert "giving up" in service.stderr().splitlines()[-1]
        service.until_end()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_everything_ends_within_two_seconds_even_with_a_busy_worker(how):
    with Service("--demo", env=stand_ins(analysis_s=1.0)) as service:
        service.receive()
        service.child("outputs")
        children = service.children()
        asked_s = time.monotonic()
        status = service.stop(how)
        wait_for(lambda: not any(map(is_alive, children)))
        assert time.monotonic() - asked_s < 2
        assert status == (-how if how == signal.SIGKILL else 0)
        assert not list(service.folder.glob("fexpr-stream-*"))
        assert "Traceback" not in service.stderr()
        service.until_end()


def test_ctrl_c_during_start_up_is_quiet():
    with Service("--demo") as service:
        service.child("hub")
        os.killpg(service.process.pid, signal.SIGINT)
        assert service.wait() == 0
        assert "Traceback" not in service.stderr()


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_to_the_whole_group_ends_it_in_order(how):
    with Service("--demo") as service:
        service.receive("events")
        os.killpg(service.process.pid, how)
        assert service.wait() == 0
        service.until_end()
        assert "starting another" not in service.stderr()
    assert [event["type"] for event in service.all("events")].count("left") == 2


def test_a_recording_that_may_have_lost_records_says_so(tmp_path):
    with Service("--demo", "--jsonl", tmp_path / "out.jsonl") as service:
        service.receive()
        service.child("hub").kill()
        service.says("some records may be missing")
        service.fresh()
        assert service.stop() == 1


def test_a_source_moves_off_a_dead_worker_and_others_stay(tmp_path):
    (tmp_path / "two.toml").write_text("fps = 10\n" + "[[source]]\ndemo = true\n" * 2)
    with Service("--config", tmp_path / "two.toml", "--workers", 2) as service:
        service.receive("status", lambda status: status["workers"] == 2)
        topics = ("faces/demo/", "faces/demo-2/")
        before = [service.fresh(topic)["run"] for topic in topics]
        service.child("worker2").kill()
        service.says("worker2 died")
        after = [service.fresh(topic)["run"] for topic in topics]
    assert sum(old == new for old, new in zip(before, after)) == 1
