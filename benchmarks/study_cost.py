"""What a study's tables and report cost: their share of batch's CPU time, their memory, and a large report's opening.

    python benchmarks/study_cost.py CLIP --inputs DIR [--parts time memory report]

CLIP is any video with one face. `report` needs Playwright and Chromium.
"""

import argparse
import hashlib
import shutil
import tempfile
import time
import tracemalloc
from pathlib import Path
from unittest.mock import patch

from batch_inputs import FPS, Inputs
from live.rig import clip  # which puts the tests' folder on the path
from study_rig import store_records

from fexpr_core import Model
from fexpr_stream import read_records
from fexpr_stream.batch import names
from fexpr_stream.batch.design import Design
from fexpr_stream.batch.jobs import Job, RunConfig
from fexpr_stream.batch.overviews import write_overviews
from fexpr_stream.batch.run import task
from fexpr_stream.batch.settings import AnalysisSettings
from fexpr_stream.batch.store.results import work_folder

DESIGN = Design(True, {"": {f"trial {n}": [(5.0 * n, 5.0 * n + 5)] for n in range(6)}}, "trial 0")


def cpu_s(function, *arguments, **options):
    start_s = time.process_time()
    function(*arguments, **options)
    return time.process_time() - start_s


def analyse(paths, out, table="csv"):
    """The CPU seconds of the workers' job without the study's part."""
    bundle = Model.load("default").data
    with work_folder(out) as work, patch.object(task, "measure_ahead"):
        config = RunConfig(out, work, hashlib.sha256(bundle).hexdigest(), "0", AnalysisSettings(), table, False, 1)
        config.bundle.write_bytes(bundle)
        return sum(cpu_s(task.process, Job(path.name, path, config)) for path in paths)


def study(out, design=DESIGN, report=False):
    with work_folder(out) as work:
        return cpu_s(write_overviews, out, work, design, {}, report=report, thumbnails=False)


def added_time(inputs):
    cases = {f"{size}, 1 face": [inputs.video(size, 1800)] for size in ("240p", "720p")}
    cases["720p, 10 faces"] = [clip((1280, 720), 10, 30)]
    cases["300 pictures"] = sorted(inputs.images(300).iterdir())
    for title, paths in cases.items():
        with tempfile.TemporaryDirectory() as folder:
            batch_s = analyse(paths, out := Path(folder))
            design = Design(False, DESIGN.segments, DESIGN.baseline)
            tables_s, report_s = study(out, design), study(out, design, report=True)
            yield f"{title}: the tables add {tables_s / batch_s:.1%} to {batch_s:.1f} s; the report {report_s:.2f} s"


def memory(inputs):
    """The stored table of 1,000 frames, repeated."""
    for n_repeats in (10, 100):
        with tempfile.TemporaryDirectory() as folder:
            repeated(inputs, out := Path(folder), n_repeats)
            tracemalloc.start()
            study(out)
            yield f"{1000 * n_repeats} frames: a peak of {tracemalloc.get_traced_memory()[1] / 1e6:.1f} MB"
            tracemalloc.stop()


def repeated(inputs, out, n_repeats):
    records = list(read_records(inputs.video("240p", 1000, with_gaps=True)))
    n_tracks, model = max(face["track"] for record in records for face in record["faces"]), Model.load("default")

    def frames():
        for frame in range(1000 * n_repeats):
            n, record = frame // 1000, records[frame % 1000]
            faces = [face | {"track": face["track"] + n * n_tracks} for face in record["faces"]]
            yield record | {"frame": frame, "time": frame / FPS, "faces": faces}

    store_records(out, frames(), 1000 * n_repeats / FPS, labels=model.labels, signals=[s.name for s in model.signals])


def large_report(inputs):
    from playwright.sync_api import sync_playwright

    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        analyse([video := inputs.video("240p", 900)], out := Path(folder))
        for n in range(499):
            for suffix in (".csv", names.RECEIPT_SUFFIX):
                (out / f"p{n}.mp4{suffix}").hardlink_to(out / f"{video.name}{suffix}")
        writing_s = study(out, report=True)
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        start_s = time.perf_counter()
        page.goto((out / names.REPORT).as_uri())
        opening_s, size_mb = time.perf_counter() - start_s, (out / names.REPORT).stat().st_size / 1e6
        yield f"500 recordings: {size_mb:.1f} MB, written in {writing_s:.1f} s, loaded in {opening_s:.1f} s"


def main():
    parts = {"time": added_time, "memory": memory, "report": large_report}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clip", type=Path)
    parser.add_argument("--inputs", type=Path, required=True, help="where the inputs are kept between runs")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    for part in arguments.parts:
        for line in parts[part](Inputs(arguments.clip.resolve(), arguments.inputs.resolve())):
            print(line, flush=True)


if __name__ == "__main__":
    main()
