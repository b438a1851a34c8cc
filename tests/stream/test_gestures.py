import math
import random
from dataclasses import asdict

import pytest
from made_up_records import during, face, record, records, waves
from package_faces import talker

from fexpr_core import Analyzer
from fexpr_stream.protocol.events import EventFinder
from fexpr_stream.protocol.gestures import ENDS, GestureFinder


def find(faces_at, length_s=10, fps=30):
    """The gestures, and the episodes."""
    episodes = []
    finder = GestureFinder(lambda _, episode: episodes.append(episode))
    gestures = [gesture for one in records(faces_at, length_s, fps) for gesture in finder.feed(one)]
    return gestures + finder.close(), episodes


def types(gestures):
    return [gesture["type"] for gesture in gestures]


def noise(size, seed=0):
    rng = random.Random(seed)
    return lambda: rng.gauss(0, size)


@pytest.mark.parametrize("fps", [10, 25, 60])
@pytest.mark.parametrize("rest", [0.0, 0.2, 0.45])
def test_a_smile_is_dated_from_its_onset_whatever_the_face_at_rest(rest, fps):
    jitter = noise(0.015)
    _, episodes = find(lambda t: face(smile=rest + (0.9 - rest) * during(t, (3, 6), ramp_s=0.5) + jitter()), fps=fps)
    (smile,) = episodes
    assert (smile.start, smile.end, smile.peak) == pytest.approx((3, 6, 0.9), abs=0.2)


def test_a_smile_is_announced_within_a_fifth_of_a_second_with_an_events_keys():
    (started, ended), _ = find(lambda t: face(smile=0.8 * during(t, (3, 6))))
    assert (started["type"], started["start"], ended["type"], ended["start"]) == ("smile_started", 3, "smile_ended", 3)
    assert 3 < started["time"] <= 3.15
    assert started.keys() == EventFinder().feed(record(0, 0, [face()]))[0].keys() | {"start"}


def test_a_grimace_starts_no_smile_and_does_not_cut_one():
    def grimacing(time_s):
        angry = 0.7 * during(time_s, (1, 3)) + 0.7 * during(time_s, (6, 7))
        smile = 0.8 * during(time_s, (1, 3)) + 0.8 * during(time_s, (5, 9))
        return face(smile=smile, probabilities={"angry": angry, "happy": 1 - angry})

    _, (smile,) = find(grimacing)
    assert (smile.start, smile.end) == pytest.approx((5, 9), abs=0.05)


def test_someone_who_comes_in_smiling_is_smiling():
    _, (smile,) = find(lambda t: face(smile=0.85))
    assert (smile.start, smile.end) == pytest.approx((0, 10), abs=0.05)


def test_smiling_speech_is_one_smile_and_neutral_speech_is_none():
    assert types(find(lambda t: face(smile=0.5 + 0.45 * math.sin(7 * t)), 30)[0]) == ["smile_started", "smile_ended"]
    assert find(lambda t: face(smile=0.35 * waves(t, 0, 90, 3) + 0.5 * (round(t * 30) % 50 == 0)), 30)[0] == []


@pytest.mark.parametrize("fps", [15, 30, 60])
@pytest.mark.parametrize("rest", [0.03, 0.5])
def test_blinks_are_counted_for_wide_and_narrow_eyes(rest, fps):
    blinks, jitter = [(1, 1.2), (1.5, 1.8), (4, 4.25)], noise(0.02)
    gestures, _ = find(lambda t: face(eyes_closed=rest + 0.4 * during(t, *blinks, ramp_s=0.06) + jitter()), fps=fps)
    assert types(gestures) == ["blink"] * 3
    assert [gesture["start"] for gesture in gestures] == pytest.approx([1, 1.5, 4], abs=0.1)


def test_a_blink_of_one_frame_counts_and_one_within_a_squint_keeps_its_own_onset():
    _, episodes = find(
        lambda t: face(eyes_closed=0.7 * during(t, (1, 1.03)) + 0.2 * during(t, (3, 6)) + 0.5 * during(t, (3.3, 3.5)))
    )
    assert [episode.start for episode in episodes] == pytest.approx([1, 3.3], abs=0.04)


def test_eyes_that_stay_closed_or_lowered_are_no_blink():
    jitter = noise(0.02)
    assert find(lambda t: face(eyes_closed=0.9 * during(t, (1, 4)) + 0.5 * during(t, (6, 8)) + jitter()))[0] == []


@pytest.mark.parametrize("fps", [15, 30, 60])
def test_nodding_is_one_nod_and_shaking_is_one_shake(fps):
    jitter = noise(0.4)

    def moving(t):
        return face(pitch=-15 * waves(t, 1, 3) - 15 * waves(t, 8, 1) + jitter(), yaw=20 * waves(t, 5, 2) + jitter())

    _, episodes = find(moving, fps=fps)
    assert [episode.kind for episode in episodes] == ["nod", "shake", "nod"]
    assert [time for one in episodes for time in (one.start, one.end)] == pytest.approx([1, 2.5, 5, 6, 8, 8.5], abs=0.2)


def test_a_talkers_tosses_of_the_head_are_no_nod():
    assert find(lambda t: face(pitch=20 * waves(t, 3, 2)))[0] == []


@pytest.mark.parametrize("seed", range(3))
def test_the_jitter_of_a_small_or_dim_face_is_no_gesture_and_hides_no_clear_one(seed):
    degrees, lids = noise(2.5, seed), noise(0.06, seed)

    def dim(t):
        closed = 0.2 + 0.7 * during(t, (10, 10.2)) + lids()
        return face(pitch=degrees() - 25 * waves(t, 20, 2), yaw=degrees(), eyes_closed=closed)

    assert types(find(dim, 30)[0]) == ["blink", "nod"]


def test_swaying_turning_and_a_glance_aside_are_no_nod_or_shake():
    def moving(t):
        return face(pitch=12 * waves(t, 0, 2, 0.3) - 12 * during(t, (8, 12), ramp_s=0.3), yaw=15 * waves(t, 14, 1))

    assert find(moving, 16)[0] == []


@pytest.mark.parametrize("usual_yaw", [0, 30])
def test_a_look_away_is_measured_from_where_the_person_usually_looks(usual_yaw):
    def looking(t):
        away = during(t, (4, 7), ramp_s=0.3)
        return face(yaw=usual_yaw + 18 * away, gaze_x=0.6 * away)

    gestures, (look,) = find(looking)
    assert types(gestures) == ["looked_away", "looked_back"]
    assert (look.start, look.end) == pytest.approx((4, 7), abs=0.2)


def test_a_head_turned_too_far_to_read_looks_away_and_one_that_turns_to_the_camera_does_not():
    _, (look,) = find(lambda t: face(yaw=70, unreliable_reason="turned") if 3 <= t < 8 else face())
    assert (look.kind, look.start, look.end) == ("look_away", 3, 8)
    assert find(lambda t: face(yaw=40 * (t < 1)))[0] == []


@pytest.mark.parametrize("state", [{"unreliable_reason": "covered"}, {"still": True}])
def test_a_face_that_cannot_be_read_or_is_still_starts_nothing_and_ends_its_smile(state):
    assert find(lambda t: face(smile=during(t, (3, 4)), **state if t > 2 else {}))[0] == []
    (_, ended), (smile,) = find(lambda t: face(smile=0.9, **state if t > 2 else {}))
    assert (smile.end, ended["time"] < 3.1) == (2, True)


def test_a_real_talker_blinks_and_makes_no_other_gesture():
    """Model-labelled: he blinks in frames 42, 92 and 112, and never smiles."""
    analyzer = Analyzer()
    gestures, _ = find(lambda t: [*map(asdict, analyzer.frame(talker()[round(30 * t)], t))], 4)
    assert types(gestures) == ["blink"] * 3
    assert [gesture["start"] for gesture in gestures] == pytest.approx([42 / 30, 92 / 30, 112 / 30], abs=0.1)


def test_records_of_the_first_release_are_followed():
    old = {key: value for key, value in face().items() if key not in ("signals", "still", "unreliable_reason")}
    assert types(find(lambda t: old | {"pose": (40 * (t > 5), 0, 0)})[0]) == ["looked_away", "looked_back"]


@pytest.mark.parametrize("seed", range(5))
def test_every_start_gets_one_end_before_its_face_leaves(seed):
    rng, finder, events = random.Random(seed), GestureFinder(), EventFinder()
    going, n_starts, now_s, run, faces = set(), 0, 0.0, 0, {}

    def check(gestures, happened):
        nonlocal n_starts
        for gesture in gestures:
            key = gesture["source"], gesture["track"]
            assert gesture["start"] <= gesture["time"]
            if gesture["type"] in ENDS:
                assert (*key, ENDS[gesture["type"]]) not in going
                going.add((*key, ENDS[gesture["type"]]))
                n_starts += 1
            elif gesture["type"] in ENDS.values():
                going.remove((*key, gesture["type"]))
        left = {(event["source"], event["track"]) for event in happened if event["type"] == "left"}
        assert not left & {key[:2] for key in going}
        assert going == {(s, one["track"], ENDS[one["type"]]) for s in "ab" for one in finder.ongoing(s)}

    states = [{}, {}, {}, {"still": True}, {"unreliable_reason": "turned"}, {"unreliable_reason": "covered"}]
    for frame in range(3000):
        now_s += rng.choices([0, 0.05, 3], [5, 200, 1])[0]
        run += rng.random() < 0.003
        check(finder.expire(now_s), events.expire(now_s))
        if rng.random() < 0.1:
            track = rng.randrange(3)
            faces[track] = face(track, smile=rng.random(), yaw=rng.uniform(-60, 60), **rng.choice(states))
            faces.pop(rng.randrange(9), None)
        one = record(frame, now_s, list(faces.values()), rng.choice("ab"), str(run))
        check(finder.feed(one, now_s), events.feed(one, now_s))
    check(finder.close(), events.close())
    assert not going and n_starts > 30
