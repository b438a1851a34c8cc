"""How right a study's counts and times are, on real faces.

    python benchmarks/study_accuracy.py DATA/benchmark [--parts staged blinks heads] [--model M]

staged  Recordings spliced from real clips, with smiles and absences at known times, through the real command.
blinks  Blinks against those in the teacher's `eyes_closed` in solo.csv.
heads   Lists every nod, shake and look away in the clips, to be checked by eye.
"""

import argparse
import itertools
import sys
import tempfile
from pathlib import Path
from statistics import median

import cv2
import numpy as np
from score import decode, rows

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from batch_rig import batch
from media_files import write_video
from study_rig import read_numbers

from fexpr_stream import read_records
from fexpr_stream.protocol.gestures import GestureFinder
from fexpr_stream.sources.demo import portraits

FPS = 30
SCRIPT = [("rest", 4), ("smile", 2), ("rest", 3), ("away", 3), ("rest", 3), ("smile", 30), ("rest", 30), ("smile", 2)]
TEACHERS_RISE, LONGEST_BLINK_S, BLINK_LEEWAY_S = 0.25, 0.6, 0.1


def to_and_fro(frames):
    return itertools.cycle(frames + frames[-2:0:-1])


def performers(data):
    """Each one's frames at rest, those in which a smile grows, and those in which it lasts."""
    for actor in ("M030", "W009"):  # they talk throughout, and a smile is cut in
        (neutral,), (happy,) = (data.glob(f"acted/{label}/*{actor}*") for label in ("neutral", "happy"))
        yield actor, [bgr for bgr, _ in decode(neutral, 60)], [], [bgr for bgr, _ in decode(happy, 60)]
    frames = [bgr for bgr, _ in decode(data / "validation/pyfeat_single_face.mp4", 72)]
    yield "validation", frames[:17], frames[17:24], frames[24:]  # model-labelled: the lips first move in frame 17


def recording(rest, growing, smiling):
    """The script's frames, with a smiling photo on the wall."""
    photo = cv2.resize(portraits()[1], (160, 160), interpolation=cv2.INTER_AREA)
    parts = {"rest": to_and_fro(rest), "away": itertools.repeat(np.full_like(rest[0], 110))}
    for part, seconds in SCRIPT:
        n_frames = seconds * FPS
        frames = parts.get(part) or [*growing, *itertools.islice(to_and_fro(smiling), n_frames - 2 * len(growing))]
        for frame in itertools.islice(itertools.chain(frames, growing[::-1]), n_frames):
            wall = cv2.copyMakeBorder(frame, 0, len(frame) % 2, 0, 200 + frame.shape[1] % 2, cv2.BORDER_CONSTANT)
            wall[20:180, -180:-20] = photo
            yield wall


def staged(data, model):
    ends_s = itertools.accumulate(seconds for _, seconds in SCRIPT)
    onsets_s = [end_s - seconds for (part, seconds), end_s in zip(SCRIPT, ends_s) if part == "smile"]
    usable_s = sum(seconds for part, seconds in SCRIPT if part != "away")
    with tempfile.TemporaryDirectory() as folder:
        for name, *frames in performers(data):
            write_video(Path(folder, "in", f"{name}.mp4"), recording(*frames), fps=FPS)
        batch(Path(folder, "in"), "--out", folder, "--main-face", "--model", model, "--workers", 1)
        smiles = [row for row in read_numbers(Path(folder, "episodes.csv")) if row["kind"] == "smile"]
        for row in read_numbers(Path(folder, "people.csv")):
            starts_s = [smile["start"] for smile in smiles if smile["source"] == row["source"]]
            error_s = max(min((abs(start_s - s) for start_s in starts_s), default=np.inf) for s in onsets_s)
            yield (
                f"{row['source']}: {len(starts_s)} smiles of {len(onsets_s)}, the worst onset {error_s:.2f} s off; "
                f"usable time {row['usable_seconds'] / usable_s - 1:+.1%} off"
            )


def episodes(records):
    found = []
    finder = GestureFinder(lambda track, episode: found.append((track, episode)))
    for record in records:
        finder.feed(record)
    return found


def teachers_blinks(closed, times_s):
    """Runs of frames well over the clip's median that are brief, and have open eyes on both sides."""
    bar = median(closed.values()) + TEACHERS_RISE
    for is_closed, run in itertools.groupby(sorted(closed), lambda frame: closed[frame] >= bar):
        frames = list(run)
        start_s, end_s = times_s[frames[0]], times_s[frames[-1]]
        if is_closed and {frames[0] - 1, frames[-1] + 1} <= closed.keys() and end_s - start_s <= LONGEST_BLINK_S:
            yield start_s, end_s


def blinks(data, model):
    n_theirs = n_ours = n_both = 0
    for clip, group in itertools.groupby(rows(data / "solo.csv"), lambda row: row["clip"]):
        closed = {int(row["frame"]): float(row["eyes_closed"]) for row in group}
        records = list(itertools.islice(read_records(data / clip, model=model), max(closed) + 1))
        ours = [episode for _, episode in episodes(records) if episode.kind == "blink"]
        n_ours += len(ours)
        for start_s, end_s in teachers_blinks(closed, [record["time"] for record in records]):
            n_theirs += 1
            if same := [
                one for one in ours if start_s - BLINK_LEEWAY_S <= one.end and one.start <= end_s + BLINK_LEEWAY_S
            ]:
                ours.remove(same[0])
                n_both += 1
    yield f"blinks: precision {n_both / max(n_ours, 1):.2f} of {n_ours}, recall {n_both / n_theirs:.2f} of {n_theirs}"


def heads(data, model):
    for path in sorted([*data.glob("clips/*"), *data.glob("acted/*/*")]):
        for track, one in episodes(itertools.islice(read_records(path, model=model), 900)):
            if one.kind in ("nod", "shake", "look_away"):
                yield f"{path.name}, track {track}: {one.kind} from {one.start:.2f} to {one.end:.2f} s, {one.peak:.0f}°"


def main():
    parts = {"staged": staged, "blinks": blinks, "heads": heads}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=parts, default=["staged", "blinks"])
    parser.add_argument("--model", default="default")
    arguments = parser.parse_args()
    for part in arguments.parts:
        for line in parts[part](arguments.data, arguments.model):
            print(line, flush=True)


if __name__ == "__main__":
    main()
