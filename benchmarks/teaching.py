"""How well what is taught carries to other people. Each task prints JSON.

live     teaches a signal from one actor's two clips onto a running service, and shows that service 51 other people
clips    teaches each acted expression from each actor's two clips, and scores it on FERPlus's test faces
labels   teaches four labels from 400 FERPlus validation faces, and scores them on 800 others
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from fexpr_trainer.datasets.crops import load_crops
from fexpr_trainer.datasets.labels import read_votes
from fexpr_trainer.scores import SignalScores
from fexpr_trainer.steps.evaluation import evaluate
from score import decode

from fexpr_core import Analyzer, Model
from fexpr_stream import FrameSender

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from live_service import Service

ACTORS = "M030", "W009"
ACTED = "happy", "surprise", "angry", "sad", "disgust"
GROUPS = {"neutral": "calm", "happy": "glad", "surprise": "startled", "fear": "startled"}
GROUPS |= dict.fromkeys(("sad", "angry", "disgust", "contempt"), "upset")


def teach(rows, out, *options):
    """Through the real command. Returns its seconds of CPU time."""
    table, before = write_table(rows, out.with_suffix(".csv")), os.times()
    command = [sys.executable, "-c", "from fexpr_trainer.cli import main; main()", "expressions"]
    subprocess.run(
        [*command, "--data", table, "--out", out, "--base", args.base, *options], check=True, capture_output=True
    )
    return round(sum(os.times()[2:4]) - sum(before[2:4]), 1)


def write_table(rows, path):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("file", "label"), *rows])
    return path


def two_clips(actor, expression):
    folders = {"taught": expression, "rest": "neutral"}
    return [(next(args.data.glob(f"benchmark/acted/{name}/*{actor}*")), label) for label, name in folders.items()]


def figures(values, wanted):
    scores = SignalScores(("taught",), np.array(values)[:, None], np.array(wanted)[:, None])
    return {"accuracy": round(scores.accuracy, 3), "auc": round(scores.each[0].auc, 3)}


def frame_cost(model, base, frames):
    """The CPU time of a frame over the base's, taking turns."""
    spent = np.zeros((2, 20))
    for turn in range(spent.shape[1]):
        for i in turn % 2, 1 - turn % 2:
            analyzer, start = Analyzer((model, base)[i]), time.thread_time()
            for pair in frames:
                analyzer.frame(*pair)
            spent[i, turn] = time.thread_time() - start
    return round(np.median(spent[0] / spent[1]), 3)


def live(folder):
    portraits = sorted(args.data.glob("benchmark/portraits/*/*.jpg"))
    (path := folder / "watched.fexpr").write_bytes(Model.load(args.base).data)
    with Service("--model", path, "--no-preview") as service, FrameSender("people", service.address) as sender:
        tempfile.tempdir = str(service.folder)  # where the sender looks for the service
        clock = iter(range(0, 10**6, 2))

        def shown(portrait):
            sender.send(cv2.imread(str(portrait)), time_s=(time_s := next(clock)))
            return service.receive(where=lambda record: record["time"] == time_s)

        service.receive("status")
        first = shown(portraits[0])
        assert "taught" not in first["faces"][0]["signals"]
        for actor in ACTORS:
            cpu_s = teach(clips := two_clips(actor, "happy"), path, "--beside")
            model = Model.load(path)
            while shown(portraits[0])["model"] != model.id:
                time.sleep(0.1)
            records = list(map(shown, portraits))
            assert {record["run"] for record in records} == {first["run"]}
            values = [record["faces"][0]["signals"]["taught"] if record["faces"] else 0 for record in records]
            result = figures(values, [portrait.parent.name == "smiling" for portrait in portraits])
            cost = frame_cost(model, Model.load(args.base), decode(clips[0][0], limit=60))
            yield {"actor": actor, "pictures": len(values), **result, "teaching_cpu_s": cpu_s, "frame_cost": cost}


def clips(folder):
    test = load_crops(
        read_votes(args.data / "ferplus/test.csv"), Model.load(args.base).reader.side, "crops", None
    ).clear()
    for expression in ACTED:
        faces = test[np.isin(test.classes, [test.labels.index(name) for name in (expression, "neutral")])]
        for actor in ACTORS:
            teach(two_clips(actor, expression), path := folder / "mine.fexpr", "--beside")
            model = Model.load(path)
            column = [signal.name for signal in model.signals].index("taught")
            values = [each.signals[column] for each in model.reader.read(faces.pixels)]
            wanted = faces.classes == test.labels.index(expression)
            yield {"expression": expression, "actor": actor, "faces": len(values), **figures(values, wanted)}


def labels(folder):
    votes = read_votes(args.data / "ferplus/validation.csv")
    clear = [(item.file, votes.labels[row.argmax()]) for item, row in zip(votes.items, votes.shares) if row.max() > 0.5]
    rows = [(file, GROUPS[label]) for file, label in clear]
    cpu_s = teach(rows[:400], path := folder / "mine.fexpr")
    _, scores = evaluate(Model.load(path), write_table(rows[400:1200], folder / "others.csv"), "crops", {})
    measures = "accuracy", "commonest", "mean_recall", "calibration_error"
    yield {name: round(getattr(scores, name), 3) for name in measures} | {"teaching_cpu_s": cpu_s}


TASKS = {task.__name__: task for task in (live, clips, labels)}
parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("task", choices=TASKS)
parser.add_argument("data", type=lambda text: Path(text).resolve(), help="the folder that holds benchmark and ferplus")
parser.add_argument("--base", default="default")
args = parser.parse_args()
with tempfile.TemporaryDirectory() as scratch:
    for line in TASKS[args.task](Path(scratch)):
        print(json.dumps(line), flush=True)
