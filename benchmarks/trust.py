"""Score what fexpr_core.Analyzer says beyond a box and a label: its signals, pose, `reliable` flag and tracks.

The last line printed is one JSON object.
"""

import argparse
import itertools
import json
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from score import decode, rows

from fexpr_core import Analyzer, Model

SIGNALS = ("smile", "eyes_closed", "jaw_open", "brows_raised", "brows_lowered", "gaze_x", "gaze_y")


def largest(faces):
    return max(faces, key=lambda face: face.box[3], default=None)


def signal(face, name):
    """A face that was not found, or that lacks the signal, counts as 0."""
    return face.signals.get(name, 0.0) if face else 0.0


def auc(positives, negatives):
    return np.mean(np.sign(np.subtract.outer(positives, negatives))) / 2 + 0.5


def correlation(a, b):
    return np.corrcoef(a, b)[0, 1] if np.std(a) > 0 else 0.0


def solos(data):
    """Each clip of one person: its frames, and the teacher's row for each frame in which it found the face."""
    for clip, group in itertools.groupby(rows(data / "solo.csv"), key=lambda row: row["clip"]):
        labels = {int(row["frame"]): {key: float(v) for key, v in row.items() if key != "clip"} for row in group}
        yield clip, decode(data / clip, limit=max(labels) + 1), labels


def signals(make, data):
    """Against people's labels (eyes, smiles, pose), then against the teacher's, frame by frame within each clip."""
    analyzer = make()

    def faces(paths):
        return [largest(analyzer.image(cv2.imread(str(path)))) for path in paths]

    def values(folder, name):
        return np.array([signal(face, name) for face in faces(sorted((data / folder).iterdir()))])

    closed, opened = values("eyes/closed", "eyes_closed"), values("eyes/open", "eyes_closed")
    report = {"eyes_auc": auc(closed, opened), "eyes_accuracy": (np.mean(closed >= 0.5) + np.mean(opened < 0.5)) / 2}

    labels = rows(data / "smiles/labels.csv")
    smiles = np.array([signal(face, "smile") for face in faces(data / "smiles" / row["file"] for row in labels)])
    smiling = np.array([row["smile"] == "1" for row in labels])
    report["smile_auc"] = auc(smiles[smiling], smiles[~smiling])
    report["smile_accuracy"] = np.mean((smiles >= 0.5) == smiling)
    report["smiles_saturated"] = np.mean(smiles[smiling] > 0.95)  # a graded signal is not a switch

    labels = rows(data / "pose/labels.csv")
    poses = np.array(
        [face.pose[:2] if face else (0, 0) for face in faces(data / "pose" / row["file"] for row in labels)]
    )
    for name, found in zip(("yaw", "pitch"), poses.T):
        truth = np.array([float(row[name]) for row in labels])
        report[f"{name}_error"] = np.abs(found - truth).mean()

    pairs = defaultdict(list)
    for _, frames, labels in solos(data):
        analyzer = make()
        seen = [
            (face, labels[i])
            for i, pair in enumerate(frames)
            if (face := largest(analyzer.frame(*pair))) and i in labels
        ]
        for name in (*SIGNALS, "pitch"):
            both = np.array(
                [(face.pose[1] if name == "pitch" else signal(face, name), row[name]) for face, row in seen]
            )
            pairs[name].append(both - both.mean(0))
    return report | {f"r_{name}": correlation(*np.concatenate(parts).T) for name, parts in pairs.items()}


def cover_mouth(bgr, x, y, height):
    """A copy with a shaded patch of the cheek's colour over the mouth. x and y are the face's centre."""
    cheek = np.median(cv2.getRectSubPix(bgr, (9, 9), (x - 0.15 * height, y + 0.05 * height)), (0, 1))
    covered = bgr.copy()
    for size, shade in ((1, 0.75), (0.93, 0.9), (0.75, 1)):
        axes = round(0.36 * size * height), round(0.2 * size * height)
        cv2.ellipse(
            covered, (round(x), round(y + 0.3 * height)), axes, 10, 0, 360, (cheek * shade).tolist(), -1, cv2.LINE_AA
        )
    return covered


def unreadable(make, data):
    """The share of pictures with a face called reliable: high for `clear` and `closed_eyes`, low for the others."""
    analyzer = make()

    def trusted(picture, roll=0):
        face = largest(analyzer.image(picture))
        return bool(face and face.reliable and not (roll and abs((face.pose[2] - roll + 180) % 360 - 180) < 45))

    def pictures(pattern):
        return [cv2.imread(str(path)) for path in sorted(data.glob(pattern))]

    clear = pictures("smiles/*.jpg")[:400] + pictures("portraits/*/*.jpg")
    boxes = [(picture, face.box) for picture in clear if (face := largest(analyzer.image(picture)))]
    masked = pictures("masked/*.jpg")
    return {
        "clear": np.mean([trusted(picture) for picture in clear]),
        "closed_eyes": np.mean([trusted(picture) for picture in pictures("eyes/closed/*.jpg")]),
        "masked": np.mean([trusted(picture) for picture in masked]),
        "masked_found": np.mean([bool(analyzer.image(picture)) for picture in masked]),
        "covered": np.mean([trusted(cover_mouth(picture, x + w / 2, y + h / 2, h)) for picture, (x, y, w, h) in boxes]),
        "turned_and_misread": np.mean([trusted(np.rot90(p, -turns), 90 * turns) for p in clear for turns in (1, 2, 3)]),
    }


def placed(bgr, x, y, height, shift=(0, 0)):
    """The face at one spot and size, as a call's speaker view shows it."""
    scale = 170 / height
    move = np.float32([[scale, 0, 320 + shift[0] - scale * x], [0, scale, 230 + shift[1] - scale * y]])
    return cv2.warpAffine(bgr, move, (640, 480), borderMode=cv2.BORDER_REPLICATE)


def tracks(make, data):
    """`merged`: two people in turn at one spot got one track. `split`: one person, disturbed, got more than one."""
    random = np.random.default_rng(0)

    def ids(frames, step=1):
        analyzer = make()
        return [{face.track for face in analyzer.frame(frame, i * step / 30)} for i, frame in enumerate(frames)]

    people = []
    for path in sorted(data.glob("portraits/neutral/*.jpg")):  # one studio, and one framing
        drift = random.normal(0, 0.5, (15, 2)).cumsum(0)
        people.append([placed(cv2.imread(str(path)), 160, 160, 160, shift) for shift in drift])
    split = defaultdict(list)
    for clip, pairs, labels in solos(data):
        spot = [np.median([row[key] for row in labels.values()]) for key in ("x", "y", "height")]
        frames = [placed(frame, *spot) for frame, _ in pairs]
        if clip.startswith("clips"):
            people.append(frames[:15])
        before, during, after = frames[:15], frames[15:30], frames[30:45]
        scenes = {
            "covered": before + [cover_mouth(frame, 320, 230, 170) for frame in during] + after,
            "hidden": before
            + [cv2.rectangle(frame.copy(), (190, 90), (450, 370), (70, 70, 70), -1) for frame in during]
            + after,
            "dimmed": before + [frame // 2 for frame in during + after],
            "bumped": before + [np.roll(frame, 50, 1) for frame in during + after],
        }
        for name, scene in scenes.items():
            split[name].append(len(set().union(*ids(scene))) != 1)
        split["sparse"].append(len(set().union(*ids(frames[::6], step=6))) != 1)
    merged = [bool((seen := ids(a + b))[14] & seen[-1]) for a, b in itertools.pairwise(people)]
    return {"merged": np.mean(merged), "split": np.mean(list(split.values()))} | {
        f"split_{k}": np.mean(v) for k, v in split.items()
    }


def main():
    tasks = {task.__name__: task for task in (signals, unreadable, tracks)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=tasks)
    parser.add_argument("data", type=Path, help="the unpacked benchmark folder")
    parser.add_argument("--model", default="default", help="a bundle's name or path")
    args = parser.parse_args()

    model = Model.load(args.model)
    report = tasks[args.task](lambda: Analyzer(model), args.data)
    print(json.dumps({"fexpr": {key: round(float(value), 4) for key, value in report.items()}}))


if __name__ == "__main__":
    main()
