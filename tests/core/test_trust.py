"""What keeps an answer from being confidently wrong: cuts, photos, small faces and pictures on their sides."""

from dataclasses import replace
from itertools import pairwise

import cv2
import numpy as np
import pytest
from package_faces import on_plain_ground, scenery, small_crops, talker
from staging import play, staged, tracks_in

from fexpr_core import Analyzer, Hints, Model
from fexpr_core.bundle import pack
from fexpr_core.limits import STILL_AFTER_S
from fexpr_core.toolkit import MEASURES, Detector, Picture


def test_a_cut_between_people_in_one_light_and_on_one_ground_starts_a_track():
    """The people all have the same broad light and shade, and differ only in their features."""
    crops, n_merged = small_crops()[0][:31].astype(np.float32), 0
    shade = cv2.GaussianBlur(crops.mean(0), (0, 0), 2)
    people = [(shade + crop - cv2.GaussianBlur(crop, (0, 0), 2)).clip(0, 255).astype(np.uint8) for crop in crops]
    for pair in pairwise(on_plain_ground(person, 70) for person in people):
        *_, before, after = play(lambda t, pair=pair: pair[t > 0.49], 0.53, 30)
        n_merged += bool(set(tracks_in([before])) & set(tracks_in([after])))
    assert n_merged <= 2


def covered(frame, landmarks):
    """With a piece of a photo of a cup over two of the face's landmarks."""
    x, y = np.mean(Analyzer().image(frame)[0].landmarks[landmarks], 0).astype(int)
    frame = frame.copy()
    frame[y - 22 : y + 22, x - 48 : x + 48] = scenery()[2][140:184, 130:226, 1] // 3 + 110
    return frame


@pytest.mark.parametrize("landmarks", [slice(0, 2), slice(3, 5)], ids=["eyes", "mouth"])
def test_a_covered_face_is_unreliable_and_keeps_its_track_and_steady_expression(landmarks):
    frames = [covered(frame, landmarks) if 15 <= i < 30 else frame for i, frame in enumerate(talker()[:39])]
    results = play(lambda t: frames[round(30 * t)], 1.3, 30)
    before, during = results[14][0], [face for faces in results[15:30] for face in faces]
    assert set(tracks_in(results)) == {1} and before.reliable and results[-1][0].reliable
    assert "covered" in {face.unreliable_reason for face in during} and not any(face.reliable for face in during)
    assert {face.steady_expression for face in during} == {before.steady_expression}


def test_faces_on_their_sides_and_heads_are_hardly_ever_reliable():
    analyzer, pictures = Analyzer(), [on_plain_ground(crop, 60) for crop in small_crops()[0]]
    faces = [face for picture in pictures for turns in (1, 2, 3) for face in analyzer.image(np.rot90(picture, turns))]
    assert sum(face.reliable for face in faces) <= 3


def test_a_large_picture_asks_more_of_a_face():
    """The bar is put just under the face's score, which then will do only where there are few places for a mistake."""
    small, contents = on_plain_ground(small_crops()[0][0], 64), Model.load("default").contents
    (face,) = Analyzer(min_face_px=48).image(small)
    bar = max(1 - 4 * (1 - face.score) - 1e-6, contents.face_net.keep_score)
    settings = replace(contents.face_net, find_score=bar, start_score=bar)
    analyzer = Analyzer(Model.from_bytes(pack(replace(contents, face_net=settings))), min_face_px=48)
    large = np.pad(small, ((0, 3000), (0, 4000)), "edge")
    assert [analyzer.image(picture)[0].unreliable_reason for picture in (small, large)] == [None, "doubtful"]


def test_the_reading_net_alone_cannot_keep_a_track_alive():
    """Its head is made to see one face everywhere, while the face fades too slowly for any one frame to show it."""
    face, gravel, model = talker()[0], scenery()[5][:288, :352, 0], Model.load("default")
    contents, head, n_measures = model.contents, model.contents.reading.head.copy(), len(MEASURES)
    crop = contents.framing.crops(Picture(face), Detector(model, None).search(Picture(face)), model.reader.side)
    head[-1, -n_measures:] += model.reader.features(crop)[0] @ head[:-1, -n_measures:]
    head[:-1, -n_measures:] = 0
    analyzer = Analyzer(Model.from_bytes(pack(replace(contents, reading=replace(contents.reading, head=head)))))
    results = play(lambda t: cv2.addWeighted(face, max(1 - t / 2, 0), gravel, min(t / 2, 1), 0), 3, 30, analyzer)
    assert results[0] and not results[-1]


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
