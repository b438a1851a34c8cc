"""Run batch on a folder of awkward files, and hold its tables against the folder's expected.csv.

    python benchmarks/batch_awkward.py FOLDER

expected.csv has, for each file: frames, the upright width and height, the faces in the first frame, and the last
frame's time. A file with 0 frames must be reported as failed. Exits with 1 if any file differs.
"""

import argparse
import csv
import subprocess
import sys
import tempfile
from pathlib import Path


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def differences(expected, out, summary):
    table = out / f"{expected['file']}.csv"
    if expected["frames"] == "0" or not table.exists():
        refused = summary["status"] == "failed" and not table.exists()
        return [] if refused and expected["frames"] == summary["frames"] else [f"{summary['status']} {summary['note']}"]
    found = rows(table)
    seen = {
        "frames": len({row["frame"] for row in found}),
        "width": int(found[0]["width"]),
        "height": int(found[0]["height"]),
        "faces": int(found[0]["n_faces"]),
        "last_time": float(found[-1]["time"]),
    }
    wrong = [
        f"{key} {value}, not {expected[key]}"
        for key, value in seen.items()
        if abs(value - float(expected[key])) > 0.0051
    ]
    return wrong + [summary["note"]] * (summary["frames_lost"] != "0")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    expected, n_right = rows(folder / "expected.csv"), 0
    with tempfile.TemporaryDirectory() as out:
        subprocess.run([sys.executable, "-m", "fexpr_stream", "batch", folder, "--out", out], stdout=subprocess.DEVNULL)
        summary = {row["source"]: row for row in rows(Path(out, "summary.csv"))}
        for row in expected:
            wrong = differences(row, Path(out), summary[row["file"]])
            n_right += not wrong
            print(f"{row['file']}: {'; '.join(wrong) or 'ok'}")
    print(f"{n_right} of {len(expected)} files as expected")
    return int(n_right < len(expected))


if __name__ == "__main__":
    sys.exit(main())
