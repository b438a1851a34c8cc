"""What keeps an answer from being confidently wrong: cuts, photos, small faces and pictures on their sides."""

from itertools import pairwise

import cv2
import numpy as np
import pytest
from package_faces import on_plain_ground, small_crops, talker
from staging import play, staged, tracks_in

from fexpr_core import Analyzer, Hints
from fexpr_core.limits import STILL_AFTER_S


def test_a_cut_between_people_in_one_light_and_on_one_ground_starts_a_track():
    """The people all have the same broad light and shade, and differ only in their features."""
    crops, n_merged = small_crops()[0][:31].astype(np.float32), 0
    shade = cv2.GaussianBlur(crops.mean(0), (0, 0), 2)
    people = [(shade + crop - cv2.GaussianBlur(crop, (0, 0), 2)).clip(0, 255).astype(np.uint8) for crop in crops]
    for pair in pairwise(on_plain_ground(person, 70) for person in people):
        *_, before, after = play(lambda t, pair=pair: pair[t > 0.49], 0.53, 30)
        n_merged += bool(set(tracks_in([before])) & set(tracks_in([after])))
    assert n_merged <= 2


def test_a_video_that_stalls_and_jumps_keeps_its_track():
    assert set(tracks_in(play(lambda t: talker()[round(30 * t) // 5 * 5], 4, 30))) == {1}


def filmed(picture, random):
    """By a shaking camera, with noise and compression."""
    matrix = cv2.getRotationMatrix2D((176, 144), random.normal(0, 0.7), random.normal(1, 0.005))
    matrix[:, 2] += random.normal(0, 2, 2)
    frame = cv2.warpAffine(picture, matrix, (352, 288), borderMode=cv2.BORDER_REPLICATE) * random.normal(0.9, 0.02)
    frame = (frame + random.normal(0, 4, frame.shape)).clip(0, 255).astype(np.uint8)
    return cv2.imdecode(cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, 40])[1], cv2.IMREAD_GRAYSCALE)


def test_a_photo_is_still_until_it_comes_to_life():
    random, analyzer = np.random.default_rng(0), Analyzer()
    results = play(lambda t: filmed(talker()[max(round(30 * (t - 10)), 0)], random), 11, 8, analyzer)
    stills = [face.still for (face,) in results]
    assert stills.index(True) == STILL_AFTER_S * 8 and all(stills[64:80]) and not stills[-1]
    assert results[70][0].reliable


def test_a_person_who_only_blinks_is_never_still():
    awake = talker()[20]
    blinking, (face,) = awake.copy(), Analyzer().image(awake)
    for x, y in np.int32(face.landmarks[:2]):
        blinking[y - 6 : y + 5, x - 12 : x + 12] = awake[y + 9 : y + 20, x - 12 : x + 12]
    random = np.random.default_rng(0)
    results = play(lambda t: filmed(blinking if t % 5 > 4.84 else awake, random), 12, 13)
    assert not any(face.still for (face,) in results)


@pytest.mark.parametrize("freezes", [False, True])
def test_a_person_who_stops_moving_is_still_only_if_the_picture_freezes(freezes):
    random, last = np.random.default_rng(0), talker()[0]

    def frame_at(t):
        return talker()[119 - abs(round(30 * t) - 119)] if t < 7.9 else last if freezes else filmed(last, random)

    results = play(frame_at, 18, 4)
    assert [face.still for face in results[-1]] == [freezes] and not results[4 * 12][0].still


def test_one_frame_that_is_held_is_not_still():
    analyzer = Analyzer()
    assert not any(analyzer.frame(talker()[0], time_s)[0].still for time_s in (0, 0.1, 9, 9.1))


def gallery(n_across, size, height):
    centres = [
        (size[0] * (i + 0.5) / n_across, size[1] * (j + 0.5) / n_across) for i, j in np.ndindex(n_across, n_across)
    ]
    return staged(*[(i % 2, x, y, height) for i, (x, y) in enumerate(centres)], size=size)


@pytest.mark.parametrize("model", ["default", "dtc"])
def test_a_gallery_of_small_faces_is_found_at_once_and_kept(model):
    frame = gallery(5, (640, 360), 27)
    results = play(lambda t: frame, 0.4, 15, Analyzer(model))
    assert all(len(faces) == 25 for faces in results) and len(set(tracks_in(results))) == 25


@pytest.mark.parametrize("arrival_s", [0.1, 1.0, 1.9])
def test_a_small_newcomer_is_found_within_two_seconds(arrival_s):
    frames = staged((0, 200, 240, 130)), staged((0, 200, 240, 130), (1, 500, 100, 24))
    *_, (_, small) = (
        sorted(faces, key=lambda face: face.track)
        for faces in play(lambda t: frames[t >= arrival_s], arrival_s + 2, 10)
    )
    assert (small.unreliable_reason, small.steady_expression) == ("small", "")


def test_a_floor_that_hides_faces_is_named_with_one_that_finds_them():
    frame, analyzer = gallery(3, (640, 360), 40), Analyzer(min_face_px=80)
    assert analyzer.frame(frame, 0) == [] and analyzer.hints == analyzer.diagnose(frame)
    assert len(Analyzer(min_face_px=analyzer.hints.smaller_face_px).frame(frame, 0)) == 9
    analyzer = Analyzer(min_face_px=80)
    assert analyzer.frame(staged((0, 200, 240, 130)), 0) and analyzer.hints == Hints()


@pytest.mark.parametrize("n_turns", [1, 2, 3])
def test_a_video_on_its_side_is_noticed_until_a_face_is_upright(n_turns):
    analyzer, upright = Analyzer(), staged((0, 320, 240, 130))
    play(lambda t: np.rot90(upright if t > 0.2 else staged(), n_turns), 1, 10, analyzer)
    assert analyzer.hints == analyzer.diagnose(np.rot90(upright, n_turns)) == Hints(rotate=90 * n_turns)
    assert analyzer.frame(upright, 1) and analyzer.hints == analyzer.diagnose(upright) == Hints()
