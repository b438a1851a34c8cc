"""Analyzer.frame: tracks, searches and the steady expression."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from staging import centre, play, staged, tracks_in

from fexpr_core import Analyzer, Model, TimeUnitWarning
from fexpr_core.bundle import pack
from fexpr_core.detection.detector import Detector
from fexpr_core.limits import TRACK_PATIENCE_S
from fexpr_core.tracking.smoothing import SteadyExpression

HER, OTHER = (0, 200, 240, 130), (1, 470, 240, 130)


@pytest.mark.parametrize("model", ["default", "dtc"])
@pytest.mark.parametrize("fps", [5, 30])
def test_a_face_hidden_for_half_a_second_keeps_its_track(fps, model):
    results = play(lambda t: staged() if 0.4 <= t < 0.9 else staged(HER), 1.4, fps, Analyzer(model))
    assert [len(faces) for faces in results] == [not 0.4 <= i / fps < 0.9 for i in range(len(results))]
    assert set(tracks_in(results)) == {1}


def test_a_track_ends_and_its_number_is_not_used_again():
    analyzer = Analyzer()
    results = play(lambda t: staged() if 0.2 <= t < 0.4 + TRACK_PATIENCE_S else staged(HER), 2, 10, analyzer)
    assert (results[0][0].track, results[-1][0].track, analyzer.n_tracks) == (1, 2, 1)


def test_a_video_of_one_frame_a_second_keeps_its_track():
    analyzer = Analyzer()
    assert tracks_in(analyzer.frame(staged(HER), time_s) for time_s in (0.1, 1.1, 2.11, 3.09)) == [1] * 4


@pytest.mark.parametrize("fps", [5, 30])
def test_another_face_in_the_same_place_is_a_new_track(fps):
    results = play(lambda t: staged((int(t >= 0.4), *HER[1:]), (0, 500, 100, 70)), 0.8, fps)
    first, last = (sorted(faces, key=centre) for faces in (results[0], results[-1]))
    assert last[0].track == 3 and last[1].track == first[1].track
    assert all(len(faces) == 2 for faces in results)


@pytest.mark.parametrize("fps", [8, 25, 30, 60])
def test_a_new_face_is_found_within_150_ms(fps):
    for arrival in range(1, 10):
        analyzer, frames = Analyzer(), [staged(HER), staged(HER, (1, 500, 100, 60))]
        counts = [len(analyzer.frame(frames[i >= arrival], i / fps)) for i in range(arrival + 10)]
        assert (counts.index(2) - arrival + 1) / fps <= 0.15 + 1e-9


def test_a_still_picture_is_searched_seldom_and_a_dim_newcomer_at_once(monkeypatch):
    searches, search = [], Detector.search
    monkeypatch.setattr(Detector, "search", lambda *arguments: searches.append(1) or search(*arguments))
    results = play(lambda t: staged(HER, *[(1, 500, 100, 50)] * (t >= 2.5)) // 4, 2.7, 10)
    assert [len(faces) for faces in results] == [1] * 25 + [2, 2] and len(searches) == 3


def test_a_still_face_has_a_steady_box_and_a_jump_is_followed_at_once():
    random = np.random.default_rng(0)

    def frame_at(t):
        frame = staged(HER if t < 1.01 else (0, 450, 200, 130))
        return (frame + random.normal(0, 4, frame.shape[:2])[..., None]).clip(0, 255).astype(np.uint8)

    results = play(frame_at, 1.2, 30)
    assert np.std([face.box for (face,) in results[1:30]], 0).max() < 0.8
    assert centre(results[31][0]) == pytest.approx((450, 200), abs=10) and set(tracks_in(results)) == {1}


def test_one_face_going_leaves_the_others_their_tracks():
    heads, analyzer = [(i % 2, 100 + 150 * i, 240, 80) for i in range(4)], Analyzer()
    before, after = analyzer.frame(staged(*heads), 0), analyzer.frame(staged(*heads[1:]), 0.03)
    assert [face.track for face in sorted(after, key=centre)] == [face.track for face in sorted(before, key=centre)[1:]]


@pytest.mark.parametrize("roll", [0, 25, 40])
def test_nothing_is_read_from_the_frame_before(roll):
    def last_face(leftovers):
        analyzer = Analyzer()
        for i, turned in enumerate(np.linspace(0, roll, 9)):
            analyzer.frame(frame := staged((0, 320, 240, 200, turned)), i / 1000)
        for octave in analyzer._memory:
            octave[:] = leftovers
        (face,) = analyzer.frame(frame, 0.01)
        return face

    assert last_face(0) == last_face(255)


def test_a_followed_face_keeps_its_cluster():
    assert all(face.cluster is not None for faces in play(lambda t: staged(HER), 0.5, 30) for face in faces)


def test_size_and_time_may_jump():
    analyzer = Analyzer()
    steps = [(staged(HER), 5.0), (staged((0, 80, 60, 70), size=(161, 119)), 5.03), (staged(HER), 0), (staged(HER), 0)]
    assert [len(analyzer.frame(*step)) for step in steps] == [1] * 4
    with pytest.raises(ValueError, match="time_s"):
        analyzer.frame(staged(), float("nan"))


def test_image_keeps_no_state():
    analyzer, alone = Analyzer(), play(lambda t: staged(HER), 0.3, 30)
    for i, faces in enumerate(alone):
        analyzer.image(staged(OTHER, size=(700, 500)))
        assert analyzer.frame(staged(HER), i / 30) == faces


def test_nothing_of_a_replaced_model_is_reported():
    analyzer = Analyzer("dtc")
    assert max(face.cluster for face in analyzer.frame(staged(HER, OTHER), 0)) >= 3
    analyzer.model = Path(__file__).with_name("format_1.fexpr")
    faces = analyzer.frame(staged(HER, OTHER), 0.03, [(150, 175, 100, 130), (420, 175, 100, 130)])
    assert [face.cluster for face in faces] == [None, None] and {face.track for face in faces} == {1, 2}


@pytest.mark.parametrize("time_s", [None, "now", [1], 1.8e12, float("inf")])
def test_a_time_that_is_not_in_seconds_is_refused(time_s):
    with pytest.raises(ValueError, match=r"time_s must be .*in seconds"):
        Analyzer().frame(staged(), time_s)


@pytest.mark.filterwarnings("error")
def test_milliseconds_are_noticed_and_a_pause_is_not_taken_for_them():
    analyzer, frame = Analyzer(), staged(size=(64, 48))
    with pytest.warns(TimeUnitWarning, match="divide milliseconds") as caught:
        for i in range(10):
            analyzer.frame(frame, i * 33.3)
    assert len(caught) == 1 and caught[0].filename == __file__
    analyzer = Analyzer()
    for time_s in 0, 60, 60.03, 120, 180, 240:
        analyzer.frame(frame, time_s)


def test_a_new_model_keeps_the_tracks_and_brings_its_labels():
    analyzer = Analyzer()
    before = analyzer.frame(staged(HER, OTHER), 0)
    contents = analyzer.model.contents
    analyzer.model = Model.from_bytes(pack(replace(contents, labels=tuple(map(str.upper, contents.labels)))))
    assert {(face.track, face.steady_expression.upper()) for face in before} == {
        (face.track, face.steady_expression) for face in analyzer.frame(staged(HER, OTHER), 0.03)
    }
    analyzer.model = Model.load("dtc")
    assert set(tracks_in([analyzer.frame(staged(HER, OTHER), 0.06)])) == {1, 2}


def steady_labels(frames, fps, smoothing_s=0.5):
    steadier = SteadyExpression()
    return [steadier.update(list(odds), reliable, i / fps, smoothing_s) for i, (odds, reliable) in enumerate(frames)]


@pytest.mark.parametrize("fps", [5, 30, 120])
def test_smoothing_is_in_seconds(fps):
    labels = steady_labels([((1, 0), True)] * fps + [((0, 1), True)] * fps, fps)
    assert labels == sorted(labels) and labels.index(1) / fps - 1 == pytest.approx(0.4, abs=0.05)


def test_a_near_tie_does_not_flicker_and_no_smoothing_follows_each_frame():
    frames = [((0.5 + 0.06 * np.cos(i / 9), 0.5 - 0.06 * np.cos(i / 9)), True) for i in range(300)]
    assert set(steady_labels(frames, 30)) == {0}
    assert steady_labels(frames, 30, 0) == [np.argmax(odds) for odds, _ in frames]


def test_unreliable_frames_do_not_move_the_steady_expression():
    frames = [((0, 1), False)] * 5 + [((1, 0), True)] + [((0, 1), False)] * 90 + [((0, 1), True)]
    assert steady_labels(frames, 30) == [None] * 5 + [0] * 92
