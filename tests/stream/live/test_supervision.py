"""Roles that die or stick, and the ways in which the service ends."""

import os
import shutil
import signal
import tempfile
import time

import pytest
from live_service import PATIENCE_S, Service, assert_balanced, assert_runs_in_order, is_alive, stand_ins, wait_for

from fexpr_stream import FrameSender
from fexpr_stream.runtime.supervisor import RESTART_BUDGET, STUCK_S
from fexpr_stream.sources.demo import demo_frame


def test_each_role_is_replaced_when_it_dies_and_results_resume():
    with Service("--demo") as service:
        service.child("outputs")
        for role in ("worker", "capture", "hub", "outputs"):
            before = service.fresh()
            service.receive(
                "present", lambda present, run=before["run"]: [one["run"] for one in present["open"]][-2:] == [run] * 2
            )
            victim = service.child(role)
            victim.kill()
            wait_for(lambda victim=victim, role=role: service.children(role) not in ([], [victim]))
            after = service.fresh()
            # Tracks live in the worker, so they outlast a hub.
            assert (after["run"] == before["run"]) == (role in ("hub", "outputs"))
        assert service.stop() == 0
        assert service.stderr().count("died (signal 9); starting another") == 4
        service.until_end()
    assert_balanced(message for topic, message in service.seen if topic.startswith(("events", "gestures")))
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


def test_the_command_gives_up_when_the_restart_budget_is_spent(tmp_path):
    with Service("--demo", env=stand_ins(crash="worker", crash_once=str(tmp_path / "heard"))) as service:
        service.receive("status")  # or the service could end before this subscriber has joined
        (tmp_path / "heard").touch()
        assert service.wait() == 1
        assert service.stderr().count("starting another") == RESTART_BUDGET
        assert "giving up" in service.stderr().splitlines()[-1]
        service.until_end()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_everything_ends_even_with_a_worker_that_never_finishes(how):
    with Service("--demo", env=stand_ins(analysis_s=1000)) as service:
        service.receive("status", lambda status: status["workers"])
        service.child("outputs")
        children = service.children()
        status = service.stop(how)
        wait_for(lambda: not any(map(is_alive, children)))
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


def test_the_service_outlives_its_private_folder(monkeypatch):
    with Service("--demo", "--fps", 10) as service, FrameSender("game", timeout_s=PATIENCE_S) as sender:
        service.receive()
        [folder] = service.folder.glob("fexpr-stream-*")
        shutil.rmtree(folder, ignore_errors=True)
        service.child("worker").kill()
        service.says("worker1 died")
        service.fresh()
        monkeypatch.setattr(tempfile, "tempdir", str(service.folder))
        sender.send(demo_frame(0))
        service.receive("faces/game/")
        assert folder.stat().st_mode & 0o077 == 0
        assert service.stop() == 0


def test_a_private_folder_that_cannot_be_made_again_ends_the_service():
    with Service("--demo", "--fps", 10) as service:
        service.receive()
        [folder] = service.folder.glob("fexpr-stream-*")
        folder.chmod(0o777)
        assert service.wait() == 1
        assert str(folder) in service.stderr().splitlines()[-1]
        service.until_end()


def test_roles_that_live_but_cannot_reach_each_other_end_the_service():
    with Service("--demo", "--fps", 10, env=stand_ins(give_up_s=4)) as service:
        service.says("fps | delay")
        [folder] = service.folder.glob("fexpr-stream-*")
        (folder / "no socket").touch()
        (folder / "no socket").replace(folder / "collect")
        service.child("worker").kill()
        assert service.wait() == 1
        assert "no worker has reached the hub" in service.stderr().splitlines()[-1]


def test_a_suspended_service_carries_on_with_the_same_processes():
    with Service("--demo", "--fps", 10) as service:
        service.receive("events")
        os.killpg(service.process.pid, signal.SIGSTOP)
        time.sleep(STUCK_S + 0.5)
        os.killpg(service.process.pid, signal.SIGCONT)
        service.fresh()
        assert service.stop() == 0
        assert "starting another" not in service.stderr()
        service.until_end()
    assert_balanced(service.all("events"))
