import tracemalloc

import pytest

from fexpr_stream.batch.tables.writers import open_table
from fexpr_stream.batch.tracks import Tracks


def record(frame, *faces, fps=10):
    return {"source": "v", "frame": frame, "time": frame / fps, "width": 9, "height": 9, "model": "m", "faces": faces}


def face(track=1, label="happy", reliable=True, x=10.0, **more):
    return {
        "track": track,
        "box": (x, 20.0, 30.0, 40.0),
        "expression": label,
        "steady_expression": label,
        "reliable": reliable,
        "probabilities": {label: 1.0},
        **dict.fromkeys(("score", "pose", "landmarks", "cluster")),
        **more,
    }


def summarise(records):
    tracks = Tracks()
    for one in records:
        tracks.add(one)
    return tracks.summaries()


def test_unreliable_frames_count_as_seen_but_not_in_the_shares():
    faces = [face()] * 10 + [face(label="sad", reliable=False)] * 10 + [face(label="angry")] * 5
    (track,) = summarise(record(frame, one) for frame, one in enumerate(faces))
    assert (track.n_frames, track.counts) == (25, {"happy": 10, "angry": 5})
    assert track.timeline == [(0, 1, "happy"), (1, 2, None), (2, 2.4, "angry")]


def test_a_hidden_face_leaves_a_gap_in_the_timeline_and_sparse_frames_do_not():
    (track,) = summarise(record(frame, *[face()] * (not 10 <= frame < 15)) for frame in range(20))
    assert track.timeline == [(0, 0.9, "happy"), (1.5, 1.9, "happy")]
    tracks = summarise(record(frame, face(), *[face(2)] * (frame == 2), fps=0.2) for frame in range(4))
    assert [track.timeline for track in tracks] == [[(0, 15, "happy")], [(10, 10, "happy")]]


def test_the_usual_position_and_region_ignore_a_brief_excursion():
    faces = [face(x=500.0, region="b")] * 400 + [face(region="a")] * 2000
    (track,) = summarise(record(frame, one) for frame, one in enumerate(faces))
    assert (track.box, track.region) == ((10, 20, 30, 40), "a")


def test_a_long_timeline_is_coarsened():
    def label(frame):
        return "sad" if frame >= 15_000 or frame % 20 == 0 else "happy"

    (track,) = summarise(record(frame, face(label=label(frame))) for frame in range(20_000))
    assert track.timeline == [(0, 1500, "happy"), (1500, 1999.9, "sad")]


def test_memory_is_flat_over_100_000_frames_with_faces_coming_and_going(tmp_path):
    tracks, table = Tracks(), open_table("csv", tmp_path / "t.csv", ["happy"], False, [])
    used = []
    tracemalloc.start()
    try:
        for frame in range(100_000):
            one = record(frame, face(), *[face(2 + frame // 1000)] * (frame % 1000 < 100), fps=30)
            tracks.add(one)
            if frame % 10 == 0:
                table.write(one)
            if frame in (9_999, 99_999):
                used.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
        table.close()
    assert len(tracks.summaries()) == 101
    assert used[1] == pytest.approx(used[0], abs=200_000)
