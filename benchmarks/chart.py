"""Draw speed against recall. Give it the lines that score.py printed for `stills` and `video`, and the SVG to write."""

import argparse
import json
from pathlib import Path

import matplotlib.pyplot as plt

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("results", type=Path)
parser.add_argument("out", type=Path)
args = parser.parse_args()

tasks = {"stills": {}, "video": {}}
for line in args.results.read_text().splitlines():
    report = json.loads(line)
    tasks["video" if "tracks" in report["reference"] else "stills"] |= report

plt.rcParams |= {"svg.fonttype": "none", "font.size": 9}
figure, panels = plt.subplots(1, 2, figsize=(9, 3.4), layout="constrained")
for panel, (task, rows) in zip(panels, tasks.items()):
    for i, (name, row) in enumerate(sorted(rows.items(), key=lambda item: item[1]["speedup"])):
        panel.scatter(row["speedup"], row["recall"], color="#d9480f" if name in ("default", "dtc") else "#4670b8")
        offset = (0, 7 if i % 2 else -13)
        panel.annotate(name, (row["speedup"], row["recall"]), offset, textcoords="offset points", ha="center")
    panel.set(title=task, xscale="log", xlabel="speed, over the reference's", ylabel="recall")
    panel.xaxis.set_major_formatter("{x:g}")
    panel.margins(0.15)
    panel.grid(alpha=0.3, which="both")
figure.savefig(args.out, metadata={"Date": None})
