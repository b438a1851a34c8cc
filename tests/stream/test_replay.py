import made_up_records
import pytest
from live_service import Command, Service, assert_runs_in_order, free_port, wait_for
from output_rig import face, get, plain, record, web_port, write_recording

from fexpr_stream.live.hub.player import pace


@pytest.mark.parametrize(
    ("records", "steps"),
    [
        ([record(n, time=t, run=None) for n, t in enumerate([10, 10.1, 13.1, 1000])], [0, 0.1, 3, 60]),
        (
            [
                record(0, source="a", time=0, captured_at=500),
                record(0, source="b", time=70, captured_at=500.1),
                record(1, source="a", time=0.2, captured_at=500.3),
                record(1, source="b", time=70.1, captured_at=500.2),
                record(2, source="a", time=0.4, captured_at=500.4),
            ],
            [0, 0.1, 0.2, 0, 0.1],
        ),
        ([record(0, run=run, captured_at=at) for run, at in [("r1", 5), ("r2", 9000), ("r2", 9001)]], [0, 0, 1]),
        ([record(n, source=name, run=None) for name in "ab" for n in (0, 2)], [0, 0.2, 0, 0.2]),
        ([record(n, captured_at=at) for n, at in enumerate([500, 540, 540.1, 520, 520.1])], [0, 0.1, 0.1, 0, 0.1]),
    ],
    ids=["batch", "two live sources", "appended next day", "joined batch files", "a clock that was set"],
)
def test_pace(records, steps):
    assert [step_s for step_s, _ in pace(records)] == pytest.approx(steps)


def test_every_record_is_published_with_events_and_the_end(tmp_path):
    records = [record(n, face(1, "sad" if n < 10 else "happy"), source="day1/s.mp4", run=None) for n in range(41)]
    with Service("replay", write_recording(tmp_path / "r.jsonl", records), "--speed", 2) as service:
        port = web_port(service.stderr)
        wait_for(lambda: get(port, "/status")[0] == 200)
        service.until_end()
        assert service.wait() == 0
        assert service.all() == plain(records)
        assert [event["type"] for event in service.all("events")] == ["entered", "changed", "left"]
        assert service.all("status")[0]["sources"]["day1/s.mp4"]["state"] == "live"


def test_gestures_are_published_between_entered_and_left_and_a_smile_ends_with_the_recording(tmp_path):
    smiling = made_up_records.records(lambda t: made_up_records.face(smile=0.8 * made_up_records.during(t, (3, 99))), 5)
    with Service("replay", write_recording(tmp_path / "r.jsonl", smiling), "--speed", 10) as service:
        service.until_end()
    told = [(topic.split("/")[0], one["type"]) for topic, one in service.seen if "track" in one]
    assert told == [
        ("events", "entered"),
        ("gestures", "smile_started"),
        ("gestures", "smile_ended"),
        ("events", "left"),
    ]


def test_each_turn_of_a_loop_is_a_new_run(tmp_path):
    with Service(
        "replay", write_recording(tmp_path / "r.jsonl", [record(0, face()), record(1, face())]), "--loop"
    ) as service:
        records = service.take(6)
        assert service.stop() == 0
        service.until_end()
    assert_runs_in_order(records)
    assert [one["run"] for one in records[::2]] == ["r1", "r1-2", "r1-3"]


def test_a_player_that_replaces_a_killed_one_starts_a_new_run_and_ends_the_old(tmp_path):
    path = write_recording(tmp_path / "r.jsonl", [record(n, face()) for n in range(1000)])
    with Service("replay", path) as service:
        service.receive("present", lambda present: present["open"])
        service.child("player").kill()
        service.receive("events", lambda event: event["run"] != "r1")
    assert_runs_in_order(service.all())
    assert [event["type"] for event in service.all("events")] == ["entered", "left", "entered"]


def test_a_bad_line_ends_the_replay_in_order(tmp_path):
    path = write_recording(tmp_path / "r.jsonl", [record(0, face()), {"schema": 1}, record(1)])
    with Service("replay", path) as service:
        service.until_end()
        assert service.wait() == 1
        assert [event["type"] for event in service.all("events")] == ["entered", "left"]
        assert "line 2 is not a record" in service.stderr().splitlines()[-1]


@pytest.mark.parametrize(("text", "cause"), [("", "holds no records"), ("a,b\n1,2\n", "line 1"), (None, "not exist")])
def test_what_is_no_recording_is_refused_in_one_line(tmp_path, text, cause):
    if text is not None:
        (tmp_path / "r").write_text(text)
    with Command(
        "replay", tmp_path / "r", "--publish", f"tcp://127.0.0.1:{free_port()}", "--preview-port", 0
    ) as command:
        assert command.wait() != 0
        (line,) = command.stderr().splitlines()
    assert cause in line
