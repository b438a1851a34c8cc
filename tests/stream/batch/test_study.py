"""The three tables, from made-up records whose right figures are known."""

import random
import shutil
import tracemalloc

import pytest
from made_up_records import LABELS, during, face, record, records
from pytest import approx
from study_rig import Study, cells, store, store_records

from fexpr_stream.batch.design import Design
from fexpr_stream.batch.study import cache

LEFT, RIGHT = (100.0, 80.0, 100.0, 120.0), (440.0, 80.0, 100.0, 120.0)
HALVES = ["host=0,0,50%,100%", "guest=50%,0,50%,100%"]
SEGMENTS = "segment,start,end\nrest,0,4\nfunny,4,10\n"


def participant(t, **more):
    """Smiles from 5 to 7 s, blinks at 1, 2 and 8 s, and is covered from 9 s."""
    smiling, blinking = during(t, (5, 7)), during(t, (1, 1.2), (2, 2.2), (8, 8.2))
    more |= {"unreliable_reason": "covered"} if t >= 9 else {}
    return face(label="happy" if smiling else "neutral", smile=0.1 + 0.7 * smiling, eyes_closed=0.9 * blinking, **more)


def test_segments_are_counted_and_compared_with_the_baseline(tmp_path):
    store(tmp_path, participant)
    study = Study(tmp_path, SEGMENTS + "late,6,10\n", "Rest")
    columns = ("seconds", "present_seconds", "usable_seconds", "share_happy", "n_smiles", "smile_seconds", "n_blinks")
    assert cells(study.people, "person", "segment", *columns) == [
        ("1", "all", 10, 10, 9, 0.222222, 1, 2, 3),
        ("1", "rest", 4, 4, 4, 0, 0, 0, 2),
        ("1", "funny", 6, 6, 5, 0.4, 1, 2, 1),
        ("1", "late", 4, 4, 3, 0.333333, 0, 1, 1),
    ]
    assert cells(study.people[1:3], "mean_smile", "change_smile", "change_p_happy") == [(0.1, 0, 0), (0.38, 0.28, 0.28)]
    assert cells(study.episodes, "kind", "start", "duration", "peak") == [
        *[("neutral", 0, 5, 0.8), ("blink", 1, 0.2, 0.9), ("blink", 2, 0.2, 0.9), ("happy", 5, 2, 0.8)],
        *[("smile", 5, 2, 0.8), ("neutral", 7, 2, 0.8), ("blink", 8, 0.2, 0.9)],
    ]
    assert study.cautions == []


def test_a_frame_counts_for_as_long_as_it_is_shown(tmp_path):
    held = face(steady_expression="happy")  # the smoothing has had one frame in which to follow
    store_records(tmp_path, [*records(lambda t: face(label="happy"), 1), record(30, 1, [held])], 10)
    study = Study(tmp_path)
    assert cells(study.summary + study.people, "share_happy", "usable_seconds") == [(0.1, 10)] * 2


def test_frames_lost_to_damage_are_no_ones_time(tmp_path):
    store_records(tmp_path, [one for one in records(participant, 9) if not 3 <= one["time"] < 5], 9, n_lost=60)
    assert cells(Study(tmp_path).people, "present_seconds") == approx([7], abs=1e-4)


def test_shares_and_spells_follow_the_steady_label_without_its_lag(tmp_path):
    def talker(t):
        own = "happy" if 3 <= t < 6 else "sad" if round(t * 30) % 7 == 1 and not 6 <= t < 7 else "neutral"
        return face(label=own, steady_expression="happy" if 3.5 <= t < 6.5 else "neutral")

    store(tmp_path, talker)
    study = Study(tmp_path)
    assert cells(study.summary + study.people, "share_happy", "share_sad") == [(0.3, 0)] * 2
    assert study.times("happy") == [(3, 6)]


def test_what_cannot_be_counted_is_empty_and_not_zero(tmp_path):
    store(tmp_path, participant, fps=5, source="a slow.mp4")
    store(tmp_path, lambda t: face(unreliable_reason="small", steady_expression=""), source="b small.mp4")
    store(tmp_path, lambda t: face(signals={}), source="c plain.mp4", signals=())
    study = Study(tmp_path)
    assert cells(study.people, "n_smiles", "n_blinks", "share_sad") == [(1, None, 0), (None,) * 3, (None, None, 0)]
    assert study.times("blink") == []


def test_a_region_is_one_person_made_of_the_frames_in_it(tmp_path):
    def call(t):
        guest = [face(10 + int(t // 4), box=RIGHT)] if t % 4 < 2 and t < 16 else []
        return [face(box=LEFT if t < 16 else RIGHT, label="happy", smile=0.9 * (t >= 15)), *guest]

    store(tmp_path, call, 20, regions=[*HALVES, "lost=700,0,100,100"])
    study = Study(tmp_path)
    assert cells(study.people, "person", "usable_seconds", "share_happy", "smile_seconds") == [
        *[("host", 16, 1, 1), ("guest", 12, 0.333333, 4), ("lost", 0, None, None)]
    ]
    assert study.times("smile") == [(15, 16), (16, 20)]
    assert study.cautions == ["half or more of the region lost is outside the 640x480 picture: v.mp4"]


def test_the_main_face_is_one_row_without_photos_or_passers_by(tmp_path):
    def room(t):
        faces = [face(9, "happy", (400.0, 20.0, 160.0, 200.0), smile=0.9, still=t >= 8)] * (not 24 <= t < 26)
        if t >= 26:  # the photo was hidden for a moment
            faces[0] = faces[0] | {"track": 8, "still": False}
        faces += [face(1 if t < 10 else 2)] * (not 10 <= t < 15)
        faces += [face(3, "sad", (300.0, 300.0, 50.0, 60.0))] * (10.5 <= t < 14.5)  # behind, while the seat is empty
        faces += [face(4, "sad", (60 * t - 1000, 40.0, 130.0, 160.0))] * (17 <= t < 21)  # in front
        return faces

    store(tmp_path, room, 30)
    study = Study(tmp_path, main_face=True)
    assert cells(study.people, "person", "usable_seconds", "share_neutral", "n_smiles") == [("main", 25, 1, 0)]
    assert cells(study.summary, "track", "still") == [(1, 0), (2, 0), (3, 0), (4, 0), (8, 1), (9, 1)]
    assert cells(Study(tmp_path).people, "person") == ["1", "2", "3", "4"]


def test_a_frozen_tile_is_not_usable_from_the_moment_that_it_froze(tmp_path):
    store(tmp_path, lambda t: face(still=23 <= t < 30, smile=0.9 * during(t, (15, 30))), 40, fps=15)
    study = Study(tmp_path)
    assert cells(study.people + study.summary, "usable_seconds", "mean_smile") == [(25, 0)] * 2
    assert study.times("smile") == []


def test_a_files_own_segments_replace_the_common_ones_and_trouble_is_named(tmp_path):
    for source in ("day1/p10.mp4", "day1/p2.mp4", "day1/p3.mp4"):
        store(tmp_path, participant, source=source)
    rows = [
        ",trial,1,2",
        ",Trial,1.5,3",
        ",trial,5,6",
        "P2,trial,8,12",
        r"study\day1\p2.mp4,rest,0,1",
        "p10.mp4,rest,9,10",
        "p4,rest,0,1",
    ]
    study = Study(tmp_path, "\n".join(["source,segment,start,end", *rows]), "rest")
    trials = [row for row in study.people if row["segment"] == "trial"]
    assert cells(trials, "source", "seconds", "change_smile") == [
        ("day1/p2.mp4", 2, 0),
        ("day1/p3.mp4", 3, None),
        ("day1/p10.mp4", 3, None),
    ]
    assert study.cautions == [
        "segments run past the end of the recording, and are cut short (trial): day1/p2.mp4",
        "the baseline rest is not given, so changes are empty, for: day1/p3.mp4",
        "someone has no usable time in the baseline rest, so their changes are empty: day1/p10.mp4",
        "segments are given for a source that is not among the results: p4",
    ]


def test_a_source_is_found_however_its_accents_are_stored():
    assert Design(segments={"ZO\u00cb": {"rest": [(0, 1)]}}).segments_of("zoe\u0308.mov") == {"rest": [(0, 1)]}


@pytest.mark.parametrize(
    ("rows", "baseline", "cause"),
    [
        ("rest,0,1", "calm", "the baseline 'calm' is not a segment in .*, which has rest"),
        ("rest,2,1", None, "line 2: rest must end after it starts"),
        ("All,0,1", None, "`all` is the whole file"),
        (",0,1", None, "line 2 names no segment"),
    ],
)
def test_a_wrong_design_is_refused(tmp_path, rows, baseline, cause):
    (path := tmp_path / "s.csv").write_text(f"segment,start,end\n{rows}")
    with pytest.raises(ValueError, match=cause):
        Design.read(False, path, baseline)


def test_every_format_gives_the_same_tables_and_users_names_stay_text(tmp_path):
    pytest.importorskip("pyarrow")
    labels, signals = ("neutral", "smile", "=sad"), ("smile", "p_smile", "@mine")

    def own(t):
        label = labels[int(t) % 3]
        readings = {
            "probabilities": dict(zip(labels, (0.5, 0.3, 0.2))),
            "signals": dict(zip(signals, (t > 5, 0.25, 0.75))),
        }
        return participant(t) | readings | {"expression": label, "steady_expression": label}

    studies = []
    for table in ("csv", "jsonl", "parquet"):
        store(
            tmp_path / table,
            lambda t: own(t) | {"signals": {k: float(v) for k, v in own(t)["signals"].items()}},
            table=table,
            labels=labels,
            signals=signals,
            regions=["-左=0,0,50%,100%"],
        )
        studies.append(vars(Study(tmp_path / table, "segment,start,end\n+1,0,3")))
    assert studies[0] == studies[1] == studies[2]
    columns = ("person", "segment", "share_=sad", "mean_p_smile", "mean_s_p_smile", "mean_@mine")
    assert cells(studies[0]["people"][1:], *columns) == [("'-左", "'+1", 0.333333, 0.3, 0.25, 0.75)]
    assert set(cells(studies[0]["episodes"], "kind")) == {"neutral", "steady_smile", "'=sad", "smile"}


def test_a_table_is_read_once_for_a_design_and_never_if_it_was_edited(tmp_path, monkeypatch):
    store(tmp_path, participant)
    first = Study(tmp_path, SEGMENTS)
    with monkeypatch.context() as patch:
        patch.delattr(cache, "read_records")
        assert Study(tmp_path, SEGMENTS, "rest").episodes == first.episodes
    shutil.rmtree(tmp_path / ".fexpr-work")
    assert vars(Study(tmp_path, SEGMENTS)) == vars(first)
    table = tmp_path / "v.mp4.csv"
    table.write_bytes(table.read_bytes().replace(b"0.8", b"0.7"))
    assert cells(Study(tmp_path).summary, "note") == ["its table is missing or was changed; run batch on it again"]
    assert list((tmp_path / ".fexpr-work/measures").iterdir()) == []


@pytest.mark.parametrize("seed", range(3))
def test_totals_agree_with_a_plain_sum_over_frames(tmp_path, seed):
    rng, frames, time_s = random.Random(seed), [], 0.0
    for frame in range(2500):
        tracks = [track for track in (1, 2) if rng.random() < 0.8]
        state = {"unreliable_reason": "blurred"} if rng.random() < 0.2 else {}
        faces = [
            face(n, rng.choice(LABELS), (LEFT, RIGHT)[(n + frame // 700) % 2], smile=rng.random(), **state)
            for n in tracks
        ]
        frames.append(record(frame, time_s, faces))
        time_s = round(time_s + rng.choice([0, 0.02, 0.04, 0.1]), 6)
    segments = {f"s{n}": sorted(round(rng.uniform(0, time_s), 2) for _ in "ab") for n in range(4)}
    store_records(tmp_path, frames, time_s, regions=HALVES)
    study = Study(tmp_path, "\n".join(["segment,start,end", *(f"{name},{a},{b}" for name, (a, b) in segments.items())]))
    assert len(study.people) == 10
    for row in study.people:
        start_s, end_s = segments.get(row["segment"], (0, time_s))
        held = [
            (max(min(until, end_s) - max(one["time"], start_s), 0), each)
            for one, until in zip(frames, [*(one["time"] for one in frames[1:]), time_s])
            for each in one["faces"]
            if each["region"] == row["person"] and each["reliable"]
        ]
        usable_s = sum(seconds for seconds, _ in held)
        sad_s = sum(seconds for seconds, each in held if each["steady_expression"] == "sad")
        smile = sum(seconds * each["signals"]["smile"] for seconds, each in held)
        expected = (usable_s, sad_s / usable_s, smile / usable_s)
        assert cells([row], "usable_seconds", "share_sad", "mean_smile")[0] == approx(expected, abs=1e-5)


def test_a_tracks_usual_position_and_region_ignore_a_brief_excursion(tmp_path):
    store(tmp_path, lambda t: face(box=RIGHT if t < 5 else LEFT), 30, regions=HALVES)
    assert cells(Study(tmp_path).summary, "box_x", "region") == [(100, "host")]


def test_memory_is_flat_over_100_000_frames_with_faces_coming_and_going(tmp_path):
    peaks = []
    for n_frames in (10_000, 100_000):
        out = tmp_path / str(n_frames)
        frames = records(
            lambda t: face(1 + int(t // 30), smile=0.9 * (t % 30 > 25)) if t % 30 > 20 else None, n_frames / 30
        )
        store_records(out, frames, n_frames / 30)
        tracemalloc.start()
        try:
            study = Study(out, main_face=True)
            peaks.append(tracemalloc.get_traced_memory()[1])
        finally:
            tracemalloc.stop()
    assert cells(study.people, "n_smiles") == [111]
    assert peaks[1] < peaks[0] + 500_000
