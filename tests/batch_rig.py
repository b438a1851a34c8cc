"""Runs batch, as the real command or one file at a time in this process, and makes videos with faces."""

import csv
import functools
import hashlib
import io
import os
import subprocess
import zipfile
from contextlib import contextmanager

import cv2
import numpy as np
from live_service import COMMAND
from media_files import write_video

from fexpr_core import Model
from fexpr_stream.batch.jobs import Job, RunConfig
from fexpr_stream.batch.run.task import process
from fexpr_stream.batch.settings import AnalysisSettings
from fexpr_stream.batch.store.results import work_folder
from fexpr_stream.sources.demo import demo_frame

SIZE = (480, 360)
BLANK = np.full((SIZE[1], SIZE[0], 3), 110, np.uint8)

# Loaded by every Python process that has it on its path. It stands in for a decoder's crash and for a slow disk.
_FAULTS = """
import multiprocessing, os, pathlib, sys, time

def hook(event, arguments):
    if event == "open" and str(arguments[0]).endswith("poison.mp4") and multiprocessing.parent_process():
        os.kill(os.getpid(), 11)
    if event == "open" and str(arguments[0]).endswith("stuck.mp4") and multiprocessing.parent_process():
        time.sleep(600)
    if event == "os.rename" and str(arguments[1]).endswith("stall.mp4.csv"):
        marker = pathlib.Path(__file__).with_name("stalled")
        if not marker.exists():
            marker.write_text(str(os.getpid()))
            time.sleep(600)

sys.addaudithook(hook)
if "HOLD_START" in os.environ and "--multiprocessing-fork" in sys.orig_argv:
    pathlib.Path(__file__).with_name("stalled").write_text(str(os.getpid()))
    time.sleep(600)
"""


def fault_env(folder):
    """Here poison.mp4 crashes its worker, stuck.mp4 hangs it, and stall.mp4 does so once, at its end."""
    folder.mkdir()
    (folder / "sitecustomize.py").write_text(_FAULTS)
    return {"PYTHONPATH": os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))}


def stalled_pid(folder):
    marker = folder / "stalled"
    return marker.exists() and int(marker.read_text() or 0)


def batch(*arguments, status=0, env=None, cwd=None, prefix=()):
    """Run the command, check its exit status, and return its standard error."""
    done = subprocess.run(
        [*prefix, *COMMAND, "batch", *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        env=os.environ | (env or {}),
        cwd=cwd,
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done.stderr


@functools.cache
def bundle(comment=b""):
    """The default bundle. With a comment, it is another model as far as its hash can tell."""
    file = io.BytesIO(Model.locate("default").read_bytes())
    if comment:
        with zipfile.ZipFile(file, "a") as archive:
            archive.comment = comment
    return file.getvalue()


@contextmanager
def run_config(out, *, table="csv", annotate=False, model=None, n_cores=1, **settings):
    data = model or bundle()
    with work_folder(out) as work:
        sha256 = hashlib.sha256(data).hexdigest()
        config = RunConfig(out, work, sha256, "0", AnalysisSettings(**settings), table, annotate, n_cores)
        config.bundle.write_bytes(data)
        yield config


def run_file(path, out, **options):
    """The outcome of the task for one file."""
    with run_config(out, **options) as config:
        return process(Job(path.name, path, config))


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def faces(time_s=0.0):
    """Two faces, one in each half."""
    return demo_frame(time_s, SIZE)


def write_faces(path, n_frames=10, start_s=0.0, **settings):
    return write_video(path, (faces(start_s + index / 25) for index in range(n_frames)), **settings)


def write_still(path, picture=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, faces() if picture is None else picture)[1].tobytes())
    return path
