import random

import pytest
from output_rig import face, record

from fexpr_stream.protocol.events import SILENCE_S, EventFinder


def story(records):
    finder = EventFinder()
    return [(e["frame"], e["type"], e["track"], e["expression"]) for one in records for e in finder.feed(one)]


def test_a_held_smile_is_one_event():
    records = [record(n, face(1, "neutral" if n < 5 else "happy")) for n in range(50)]
    for one in records[::2]:
        one["faces"][0]["expression"] = "sad"
    assert story(records) == [(0, "entered", 1, "neutral"), (5, "changed", 1, "happy")]


@pytest.mark.parametrize("fps", [5, 30])
def test_a_face_hidden_for_half_a_second_stays_and_one_gone_for_longer_leaves(fps):
    times = [n / fps for n in range(5 * fps)]
    records = [record(n, *([face()] if t < 1 or 1.5 < t <= 2 else []), time=t) for n, t in enumerate(times)]
    assert story(records) == [(0, "entered", 1, "happy"), (3 * fps + 1, "left", 1, "happy")]


def test_unreliable_frames_raise_nothing_and_keep_the_track():
    labels = ["sad"] * 3 + ["happy"] + ["sad"] * 30 + ["happy"]
    records = [record(n, face(1, label, reliable=label == "happy")) for n, label in enumerate(labels)]
    assert story(records) == [(3, "entered", 1, "happy")]


def test_a_face_that_never_entered_never_leaves():
    assert story([record(0, face(reliable=False), face(None)), record(50)]) == []


def test_a_new_run_ends_the_old_tracks_first():
    finder = EventFinder()
    finder.feed(record(7, face()))
    events = finder.feed(record(8, face(), run="r2"))
    assert [(e["type"], e["run"]) for e in events] == [("left", "r1"), ("entered", "r2")]


def test_only_the_silent_source_loses_its_faces():
    finder = EventFinder()
    finder.feed(record(0, face(), source="dead"), now_s=100)
    finder.feed(record(0, face(), source="alive"), now_s=101)
    assert finder.expire(100 + SILENCE_S - 0.1) == []
    assert [(e["type"], e["source"]) for e in finder.expire(100 + SILENCE_S + 0.1)] == [("left", "dead")]
    assert finder.tracks() == {"alive": [1]}


def test_a_slow_source_keeps_its_faces_once_its_pace_is_known():
    finder, events = EventFinder(), []
    for second in range(60):
        if second % 5 == 0 and second <= 30:
            events += [(second, e["type"]) for e in finder.feed(record(second, face(), time=second), second)]
        events += [(second, e["type"]) for e in finder.expire(second)]
    assert events[-2:] == [(5, "entered"), (41, "left")]


def test_tracks_are_forgotten_over_a_long_run():
    finder = EventFinder()
    for n in range(100_000):
        finder.feed(record(n, face(n // 5)))
    assert len(finder.tracks()["cam"]) <= 3


@pytest.mark.parametrize("seed", range(10))
def test_events_tell_a_consistent_story(seed):
    rng, finder, events, run = random.Random(seed), EventFinder(), [], 0
    for n in range(500):
        run += rng.random() < 0.02
        faces = [face(t, rng.choice(["happy", "sad"]), reliable=rng.random() < 0.7) for t in range(4)]
        events += finder.feed(record(n, *rng.sample(faces, rng.randrange(3)), source=rng.choice("ab"), run=str(run)))
    inside = {}
    for event in events + finder.close():
        key = event["source"], event["run"], event["track"]
        before = inside.pop(key, None)
        if event["type"] == "left":
            assert event["expression"] == before
        else:
            assert event["previous"] == before != event["expression"]
            assert (before is None) == (event["type"] == "entered")
            inside[key] = event["expression"]
    assert len(events) > 100
    assert not inside
