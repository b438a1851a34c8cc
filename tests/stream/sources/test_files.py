"""Files as live sources, through the real command."""

import json
import subprocess
import threading
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from live_service import Service, assert_runs_in_order, stand_ins
from media_files import overwrite, texture, unseekable_webm, video_packets, write_textures, write_video

from fexpr_stream.settings.live import FrameSettings
from fexpr_stream.sources import video
from fexpr_stream.sources.demo import demo_frame


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """One run over several files at once."""
    folder = tmp_path_factory.mktemp("files")
    blank = np.zeros((480, 640, 3), np.uint8)
    write_video(folder / "faces.mp4", [demo_frame(0)] * 3 + [blank] * 3 + [demo_frame(0)] * 3, fps=5)
    write_textures(folder / "uneven.mkv", 5, times=[10, 10.2, 10.4, 11, 11.5])
    write_textures(folder / "a/s.mp4", 2, fps=5, prepare=lambda stream: stream.set_display_rotation(90))
    write_textures(folder / "b/s.mp4", 2, fps=5)
    damaged = write_textures(folder / "damaged.mp4", 20, fps=10, options={"g": "5"})
    overwrite(damaged, *video_packets(damaged)[7])
    (folder / "cut.mp4").write_bytes((folder / "faces.mp4").read_bytes()[:2000])
    names = ["faces.mp4", "uneven.mkv", "a/s.mp4", "b/s.mp4", "damaged.mp4", "cut.mp4", "absent.mp4"]
    (folder / "out.jsonl").write_text('{"earlier": "line, cut sh')
    sources = [word for name in names for word in ("--source", folder / name)]
    with Service(*sources, "--jsonl", folder / "out.jsonl") as service:
        service.until_end()
        service.wait()
        service.recording = (folder / "out.jsonl").read_text().splitlines()
        yield service


def test_every_frame_has_a_record_with_or_without_faces(played):
    records = played.all("faces/faces/")
    assert [record["frame"] for record in records] == list(range(9))
    assert [len(record["faces"]) for record in records] == [2, 2, 2, 0, 0, 0, 2, 2, 2]
    assert_runs_in_order(played.all())


def test_a_file_plays_at_the_times_that_a_player_shows(played):
    records = played.all("faces/uneven/")
    assert [record["time"] for record in records] == pytest.approx([0, 0.2, 0.4, 1, 1.5])


def test_files_of_one_name_stay_apart_and_upright(played):
    sizes = {(record["source"], record["width"], record["height"]) for record in played.all("faces/s")}
    assert sizes == {("s", 120, 160), ("s-2", 160, 120)}


def test_damage_is_reported_and_a_bad_file_fails_alone(played):
    assert played.all("faces/damaged/")[-1]["time"] == pytest.approx(1.9)
    lines = played.stderr().splitlines()
    assert any(line.startswith("damaged:") and "damage" in line[8:] for line in lines)
    assert [sum(name in line for line in lines) for name in ("cut.mp4", "absent.mp4")] == [1, 1]
    assert played.process.returncode == 1


def test_faces_leave_and_subscribers_hear_of_each_end(played):
    topics = [topic for topic, _ in played.seen]
    kinds = [event["type"] for event in played.all("events/faces/")]
    assert kinds.count("entered") == kinds.count("left") >= 2
    last_word = max(index for index, topic in enumerate(topics) if topic in ("faces/faces/", "events/faces/"))
    assert last_word < topics.index("end/faces/") < topics.index("end/")
    assert topics.count("end/uneven/") == 1
    assert played.all("status")[-1]["sources"]["faces"].items() >= {"state": "ended", "frames": 9, "dropped": 0}.items()


def test_the_recording_adds_every_record_to_what_was_there(played):
    assert played.recording[0] == '{"earlier": "line, cut sh'
    assert [json.loads(line) for line in played.recording[1:]] == played.all()


def test_the_rate_cap_needs_no_header_and_each_loop_is_a_run(tmp_path):
    times = [index / 50 for index in range(50)]
    path = tmp_path / "browser.webm"
    path.write_bytes(unseekable_webm([texture(index) for index in range(50)], times=times, fps=1000))
    with Service("--source", f"clip={path}", "--fps", 4, "--loop", "--size", "80x80") as service:
        records = service.take(5)
        assert service.stop() == 0
    assert [record["frame"] for record in records] == [0, 1, 2, 3, 0]
    assert [record["time"] for record in records] == pytest.approx([0, 0.26, 0.5, 0.76, 0])
    assert records[0]["run"] == records[3]["run"] != records[4]["run"]
    assert (records[0]["source"], records[0]["width"], records[0]["height"]) == ("clip", 80, 60)


def test_a_looped_photo_is_one_run(tmp_path):
    cv2.imwrite(str(tmp_path / "photo.png"), demo_frame(0))
    with Service("--source", tmp_path / "photo.png", "--loop") as service:
        records = service.take(5)
    assert {(record["run"], len(record["faces"])) for record in records} == {(records[0]["run"], 2)}
    assert records[-1]["time"] > records[0]["time"]


def test_a_slow_decoder_skips_ahead_and_counts_what_it_skipped(tmp_path):
    path = write_textures(tmp_path / "clip.mp4", 100, options={"g": "5"})
    with Service("--source", path, env=stand_ins(decode_s=0.15)) as service:
        service.until_end()
        assert service.wait() == 0
        assert "fell behind" in service.stderr()
    assert len(service.all()) < 60
    assert service.all("status")[-1]["sources"]["clip"]["dropped"] > 20


def test_records_on_standard_output_stop_quietly_when_the_reader_does():
    with Service("--demo", "--jsonl", "-", stdout=subprocess.PIPE) as service:
        with service.process.stdout as lines:
            assert len(json.loads(lines.readline())["faces"]) == 2
        assert service.wait() == 0
        assert "Traceback" not in service.stderr()


@pytest.mark.parametrize(("name", "settings"), [("v.mjpeg", {"codec": "mjpeg", "pix_fmt": "yuvj420p"}), ("v.h264", {})])
def test_a_pipe_is_read_as_it_comes_and_ends_with_its_writer(tmp_path, name, settings):
    data = write_video(tmp_path / name, [demo_frame(0, (320, 240))] * 10, **settings).read_bytes()
    closing = threading.Event()

    def write(pipe):
        with pipe:
            while not closing.wait(0.3):
                pipe.write(data)
                pipe.flush()

    with Service("--source", "-", stdin=subprocess.PIPE) as service:
        threading.Thread(target=write, args=(service.process.stdin,), daemon=True).start()
        service.receive("faces/stdin/", lambda record: len(record["faces"]) == 2)
        closing.set()
        service.until_end()
        assert service.wait() == 0


def test_every_frame_of_a_pipe_that_is_full_at_the_start_is_analysed_or_counted(tmp_path):
    with Service("--source", "-", stdin=subprocess.PIPE) as service:
        with service.process.stdin as pipe:
            pipe.write(write_textures(tmp_path / "v.ts", 8).read_bytes())
        service.until_end()
    assert len(service.all()) + service.all("status")[-1]["sources"]["stdin"]["dropped"] == 8


def test_frames_are_held_until_their_time_and_those_cut_off_are_counted(tmp_path, monkeypatch):
    clock = SimpleNamespace(now_s=0.0, perf_counter=lambda: clock.now_s)
    clock.sleep = lambda length_s: setattr(clock, "now_s", clock.now_s + length_s)
    monkeypatch.setattr(video, "time", clock)
    path = write_textures(tmp_path / "v.mkv", 40, fps=10)
    path.write_bytes(path.read_bytes()[: video_packets(path)[20][0]])
    (go := threading.Event()).set()
    frames = video.video_frames("v", path, FrameSettings(), go)
    for index in range(20):
        assert next(frames).time_s == pytest.approx(index / 10) == clock.now_s
    with pytest.raises(StopIteration, match=r"^20$"):
        next(frames)
