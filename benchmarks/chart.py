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
    for i, name in enumerate(tasks["video"] | tasks["stills"]):
        if row := rows.get(name):
            marker = "D" if name in ("default", "dtc") else "o"
            panel.scatter(row["speedup"], row["recall"], color=f"C{i}", marker=marker, label=name)
    panel.set(title=task, xscale="log", xlabel="speed, over the reference's", ylabel="recall")
    panel.xaxis.set_major_formatter("{x:g}")
    panel.margins(0.08)
    panel.grid(alpha=0.3, which="both")
figure.legend(*panels[1].get_legend_handles_labels(), loc="outside right center")
figure.savefig(args.out, metadata={"Date": None})
