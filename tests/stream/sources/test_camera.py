"""Cameras, with a stand-in behind OpenCV's interface."""

from itertools import pairwise

from live_service import Service, assert_runs_in_order, stand_ins


def test_a_missing_camera_is_one_line(tmp_path):
    with Service("--camera", 3, env=stand_ins(cameras=tmp_path)) as service:
        assert service.wait() == 1
        [line] = service.stderr().splitlines()
    assert "camera 3 did not open" in line
    assert "--demo" in line


def test_cameras_come_and_go_without_disturbing_each_other(tmp_path):
    (tmp_path / "0").touch()
    (tmp_path / "1").touch()
    (tmp_path / "2").write_text("600")
    (tmp_path / "4").touch()
    cameras = ["--camera", 0, "--camera", "hung=4", "--camera", "desk=1", "--camera", "slow=2", "--camera", "late=3"]
    with Service(*cameras, "--size", "480x360", "--fps", 10, env=stand_ins(cameras=tmp_path)) as service:
        before = service.receive("faces/desk/")
        assert (before["width"], before["height"], len(before["faces"])) == (480, 360, 2)

        service.receive("faces/hung/")
        (tmp_path / "4.hung").touch()
        (tmp_path / "1").unlink()
        assert "camera 1" in service.state("desk", "down")["detail"]
        (tmp_path / "3").touch()
        if not any(event["type"] == "left" for event in service.all("events/desk/")):
            service.receive("events/desk/", lambda event: event["type"] == "left")
        (tmp_path / "1").touch()
        assert service.fresh("faces/desk/")["run"] != before["run"]
        service.fresh("faces/late/")

        service.says("slow: still waiting for camera 2")
        service.state("slow", "opening")
        assert "stopped answering" in service.state("hung", "down")["detail"]
        (tmp_path / "4.hung").unlink()
        service.fresh("faces/hung/")
        assert service.stop() == 0
    assert len({record["run"] for record in service.all("faces/camera0/")}) == 1
    assert_runs_in_order(service.all())


def test_a_slow_worker_gets_fresh_frames_and_the_sources_share_it(tmp_path):
    for name in "012":
        (tmp_path / name).touch()
    cameras = ["--camera", 0, "--camera", 1, "--camera", 2]
    with Service(*cameras, "--size", "160x120", env=stand_ins(cameras=tmp_path, analysis_s=0.2)) as service:
        service.take(3)
        records = service.take(12)
        sources = service.receive("status")["sources"]
    for name, counts in sources.items():
        own = [record["frame"] for record in records if record["source"] == name]
        assert 3 <= len(own) <= 5
        # From a queue, here or in the driver, the frames would have come one after another.
        assert all(later - earlier > 1 for earlier, later in pairwise(own))
        assert counts["dropped"] > counts["frames"] > 0
