"""Floors for accuracy and for track identity, on real faces that nothing was trained on."""

import cv2
import numpy as np
import pytest
from package_faces import on_plain_ground, scenery, small_crops, talker
from staging import centre, play, staged, tracks_in

from fexpr_core import Analyzer


@pytest.mark.parametrize(("model", "least_found"), [("default", 96), ("dtc", 92)])
def test_most_of_a_hundred_people_are_found_and_few_other_things(model, least_found):
    analyzer = Analyzer(model)
    n_faces, n_false = (
        sum(bool(analyzer.image(on_plain_ground(crop, 50))) for crop in crops) for crops in small_crops()
    )
    assert n_faces >= least_found and n_false <= 4


def test_scenery_has_no_reliable_face():
    analyzer = Analyzer()
    assert not [face for picture in scenery() for face in analyzer.image(picture) if face.reliable]


def watch(frames, step=1, model="default"):
    analyzer = Analyzer(model)
    return [analyzer.frame(frames[i], i / 30) for i in range(0, len(frames), step)]


@pytest.mark.parametrize("step", [1, 3, 6, 15], ids=lambda step: f"{30 // step} fps")
def test_a_talker_is_one_track_in_every_frame(step):
    results = watch(talker(), step)
    assert tracks_in(results) == [1] * len(results)


def test_a_followed_face_is_where_a_search_finds_it():
    analyzer = Analyzer()
    for frame, (followed,) in list(zip(talker(), watch(talker())))[::10]:
        (found,) = analyzer.image(frame)
        assert followed.box == pytest.approx(found.box, abs=0.1 * found.box.height)


def hidden(frame):
    return cv2.rectangle(frame.copy(), (90, 30), (270, 240), 70, -1)


def mouth_covered(frame):
    return cv2.ellipse(frame.copy(), ((178, 168), (84, 52), 8), 150, -1)


@pytest.mark.parametrize(
    "disturb", [hidden, mouth_covered, lambda frame: frame // 2, lambda frame: np.roll(frame, 35, 1)]
)
def test_half_a_second_of_disturbance_leaves_one_track(disturb):
    results = watch([disturb(frame) if 15 <= i < 30 else frame for i, frame in enumerate(talker()[:45])])
    assert set(tracks_in(results)) == {1} and results[-1]


@pytest.mark.parametrize("fps", [5, 30])
def test_a_cut_to_another_person_at_the_same_spot_starts_a_track(fps):
    results = play(lambda t: staged((int(t >= 0.4), 320, 240, 170)), 0.8, fps)
    assert tracks_in(results) == [1] * (len(results) // 2) + [2] * (len(results) // 2)


@pytest.mark.parametrize("fps", [5, 30])
def test_two_faces_pass_each_other(fps):
    results = play(lambda t: staged((0, 100 + 150 * t, 230, 110), (1, 540 - 150 * t, 250, 120)), 3, fps)
    before, after = ([face.track for face in sorted(faces, key=centre)] for faces in (results[0], results[-1]))
    assert len(before) == 2 and after == before[::-1]
    assert all(len(set(tracks_in([faces]))) == len(faces) for faces in results)
