"""The real command, with real processes."""

import hashlib
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from urllib.parse import unquote

import psutil
import pytest
from batch_rig import (
    BLANK,
    batch,
    bundle,
    contents,
    fault_env,
    read_csv,
    run_config,
    stalled_pid,
    write_faces,
    write_still,
)
from browser import chromium
from live_service import COMMAND, Command, is_alive, wait_for
from media_files import overwrite, png_claiming, write_textures, write_video

from fexpr_stream.batch.jobs import Job, Outcome
from fexpr_stream.batch.run import pool

MARKUP = "<img src=x onerror=alert(1)>.mp4"
MANUAL = Path(__file__).parents[3] / "docs" / "batch.md"

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses signals, and names that Windows refuses")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    recorded = "2021-03-04T05:06:07.000000Z"
    write_faces(folder / "a/s.mp4", 30, prepare=lambda stream: stream.container.metadata.update(creation_time=recorded))
    write_faces(folder / "a/s.mov", start_s=2)
    write_video(folder / "b/s.mp4", [BLANK] * 5)
    write_faces(folder / MARKUP, start_s=4)
    write_still(folder / "=photo.jpg")
    damaged = write_textures(folder / "damaged.mkv", 100, options={"g": "25"})
    overwrite(damaged, damaged.stat().st_size // 2, 20_000)
    (folder / "cut.mp4").write_bytes((folder / "a/s.mp4").read_bytes()[:20_000])
    (folder / "bomb.png").write_bytes(png_claiming(16_000, 16_000))
    (folder / "notes.txt").write_text("participant 3 was late")
    return folder


@pytest.fixture(scope="module")
def first_run(study, tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    return out, batch(study, "--out", out, "--report", "--annotate", "--workers", 1, status=1)


def test_bad_files_are_named_and_the_rest_finish(first_run):
    out, stderr = first_run
    assert "failed: cut.mp4: not a video or picture, or damaged or cut short" in stderr
    assert re.search("failed: bomb.png: .*128 megapixels", stderr)
    assert "warning: damaged.mkv: frames lost to damage" in stderr
    assert "6 done, 0 up to date, 2 failed, 1 passed over as not media (1 .txt)" in stderr
    assert {"a/s.mp4.csv", "a/s.mov.csv", "b/s.mp4.csv"} < set(contents(out))
    assert not (out / "cut.mp4.csv").exists()


def test_the_summary_agrees_with_the_tables(first_run, study):
    out, _ = first_run
    summary = read_csv(out / "summary.csv")
    by_source = {row["source"]: row for row in summary}
    assert {source: row["status"] for source, row in by_source.items()} == {
        **dict.fromkeys(["a/s.mp4", "a/s.mov", MARKUP, "'=photo.jpg"], "ok"),
        **dict.fromkeys(["b/s.mp4", "damaged.mkv"], "no_faces"),
        **dict.fromkeys(["cut.mp4", "bomb.png"], "failed"),
    }
    assert int(by_source["damaged.mkv"]["frames"]) == 100 - int(by_source["damaged.mkv"]["frames_lost"]) < 100

    tracks = [row for row in summary if row["source"] == "a/s.mp4"]
    assert len(tracks) == 2
    for track in tracks:
        rows = [row for row in read_csv(out / "a/s.mp4.csv") if row["track"] == track["track"]]
        labels = [row["steady_expression"] for row in rows if row["reliable"] == "1"]
        assert (track["first_time"], track["last_time"]) == (rows[0]["time"], rows[-1]["time"])
        assert float(track["coverage"]) == pytest.approx(len(rows) / 30, abs=1e-5)
        assert float(track[f"share_{labels[0]}"]) == pytest.approx(labels.count(labels[0]) / len(labels), abs=1e-5)
        assert track["model_sha256"] == hashlib.sha256(bundle()).hexdigest()
        assert track["input_sha256"] == hashlib.sha256((study / "a/s.mp4").read_bytes()).hexdigest()
        assert (track["version"], track["created"][:19]) == (version("fexpr-stream"), "2021-03-04T05:06:07")


def test_output_is_the_same_for_any_number_of_workers(first_run, study, tmp_path):
    batch(study, "--out", tmp_path, "--report", "--annotate", "--workers", 3, status=1)
    assert contents(tmp_path) == contents(first_run[0])


def test_a_spare_core_changes_nothing_and_the_summary_covers_earlier_runs(first_run, study, tmp_path):
    batch(study / "damaged.mkv", "--out", tmp_path, "--annotate", "--workers", 2)
    for name in ("damaged.mkv.csv", "damaged.mkv.annotated.mp4", "damaged.mkv.fexpr.json"):
        assert (tmp_path / name).read_bytes() == (first_run[0] / name).read_bytes()
    assert "2 different models, settings or releases" in batch(study / "a", "--out", tmp_path, "--fps", 5)
    assert {row["source"] for row in read_csv(tmp_path / "summary.csv")} == {"damaged.mkv", "s.mp4", "s.mov"}
    assert "results from another file" in batch(study / "b", "--out", tmp_path, status=1)
    statuses = [row["status"] for row in read_csv(tmp_path / "summary.csv") if row["source"] == "s.mp4"]
    assert statuses == ["ok", "ok", "failed"]


def test_the_report_shows_who_is_who_only_with_annotate_and_its_links_lead_to_files(first_run, study, tmp_path):
    out = shutil.copytree(first_run[0], tmp_path / "out")
    with chromium() as browser:
        page = browser.new_page()
        page.goto((out / "report.html").as_uri())
        assert page.locator("h3").all_text_contents() == [MARKUP, "a/s.mov", "a/s.mp4"]
        assert page.locator(".person img").evaluate_all("all => all.map(one => one.naturalWidth)") == [80] * 6
        links = page.locator("a:not([href^='#'])").evaluate_all("all => all.map(one => one.getAttribute('href'))")
    assert {f"{MARKUP}.csv", "a/s.mp4.annotated.mp4", "people.csv"} < set(map(unquote, links)) < set(contents(out))
    assert "1 up to date" in batch(study / MARKUP, "--out", out)
    assert "base64" not in (out / "report.html").read_text(encoding="utf-8")


def test_writing_beside_the_inputs_reads_no_output_and_replaces_no_input(tmp_path):
    original = write_faces(tmp_path / "s.mp4").read_bytes()
    batch(".", "--out", ".", "--annotate", "--report", cwd=tmp_path)
    assert "0 done, 1 up to date, 0 failed;" in batch(".", "--out", ".", "--annotate", cwd=tmp_path)
    assert (tmp_path / "s.mp4").read_bytes() == original
    batch(write_faces(tmp_path / "later.mp4"), "--out", tmp_path)
    assert "later.mp4" in (tmp_path / "report.html").read_text(encoding="utf-8")
    (tmp_path / "summary.csv").write_text("my,own\n")
    assert "batch did not write it" in batch(".", "--out", ".", status=2, cwd=tmp_path)


def test_a_file_that_crashes_its_process_costs_only_itself(tmp_path):
    write_faces(tmp_path / "in/poison.mp4", 20)
    write_faces(tmp_path / "in/fine.mp4")
    env = fault_env(tmp_path / "faults")
    stderr = batch(tmp_path / "in", "--out", tmp_path / "out", "--workers", 1, env=env, status=1)
    assert "failed: poison.mp4: its process crashed (segmentation fault)" in stderr
    assert [row["status"] for row in read_csv(tmp_path / "out/summary.csv")] == ["ok", "ok", "failed"]


@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_a_stopped_run_leaves_no_child_and_resumes(tmp_path, name):
    write_faces(tmp_path / "in/first.mp4", 20)
    write_faces(tmp_path / "in/stall.mp4")
    arguments = (tmp_path / "in", "--out", tmp_path / "out", "--workers", 1)
    with Command("batch", *arguments, env=fault_env(tmp_path / "faults")) as command:
        wait_for(lambda: stalled_pid(tmp_path / "faults"))
        children = psutil.Process(command.process.pid).children()
        assert command.stop(getattr(signal, name)) != 0
        wait_for(lambda: not any(map(is_alive, children)))
        assert "Traceback" not in command.stderr()
    assert not (tmp_path / "out/stall.mp4.csv").exists()
    assert "1 done, 1 up to date" in batch(*arguments)
    assert len(read_csv(tmp_path / "out/stall.mp4.csv")) == 20
    assert list((tmp_path / "out/.fexpr-work").glob("run-*")) == []


def test_a_file_that_hangs_its_process_costs_only_itself(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", fault_env(tmp_path / "faults")["PYTHONPATH"])
    jobs = [Job(name, write_faces(tmp_path / name, 2), None) for name in ("before.mp4", "stuck.mp4", "after.mp4")]
    statuses = []
    with run_config(tmp_path / "out") as config:
        for news in pool.run_locally([replace(job, config=config) for job in jobs], 1):
            if isinstance(news, Outcome):
                statuses.append((news.status, *news.messages))
                monkeypatch.setattr(pool, "STUCK_AFTER_S", 1 if news.name == "before.mp4" else 600)
    assert statuses == [("done",), ("failed", "reading it got no further for 1 s"), ("done",)]


def test_a_locked_folder_or_a_pipe_costs_only_itself(tmp_path):
    for name in ("fine.png", "unsearchable/p.png", "unsearchable/deeper/p.png", "unlisted/p.png"):
        write_still(tmp_path / "in" / name)
    os.mkfifo(tmp_path / "in/pipe.mp4")
    unprivileged = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    if unprivileged and (not shutil.which("setpriv") or subprocess.run([*unprivileged, "true"]).returncode):
        pytest.skip("root cannot give up its rights here")
    modes = {tmp_path / "in/unsearchable": 0o644, tmp_path / "in/unlisted": 0}
    for folder, mode in modes.items():
        folder.chmod(mode)
    stderr = batch("in", "in/unlisted/p.png", "--out", "out", status=1, prefix=unprivileged, cwd=tmp_path)
    for folder in modes:
        folder.chmod(0o700)
    assert (stderr.count("permission denied"), stderr.count("pipe.mp4: not a regular file")) == (4, 1)
    assert "1 done, 0 up to date, 5 failed" in stderr


def test_a_folder_of_pictures_is_one_video(tmp_path):
    for number in range(1, 13):
        write_still(tmp_path / f"clip/frame_{number}.png", BLANK if number == 10 else None)
    (tmp_path / "clip/frame_3.png").write_bytes(b"")
    arguments = (tmp_path / "clip", "--out", tmp_path / "out", "--sequence", 10, "--rotate", 0)
    assert "frames lost to damage: 1, such as frame_3.png" in batch(*arguments, "--annotate")
    rows = read_csv(tmp_path / "out/clip.csv")
    assert {float(row["time"]): row["n_faces"] for row in rows} == {
        index / 10: "0" if index == 9 else "2" for index in range(12) if index != 2
    }
    assert {row["track"] for row in rows} == {"1", "2", ""}
    assert (tmp_path / "out/clip.annotated.mp4").exists()
    assert "1 up to date" in batch(*arguments)
    batch(*arguments, "--fps", 2)
    assert sorted({int(row["frame"]) for row in read_csv(tmp_path / "out/clip.csv")}) == [0, 5, 10]
    write_still(tmp_path / "clip/frame_3.png")
    assert "1 done" in batch(*arguments, "--fps", 2)


def test_ctrl_c_while_a_worker_starts_is_one_line(tmp_path):
    env = fault_env(tmp_path / "faults") | {"HOLD_START": "1"}
    with Command("batch", write_still(tmp_path / "p.png"), "--out", tmp_path, env=env) as command:
        worker = wait_for(lambda: stalled_pid(tmp_path / "faults"))
        command.process.send_signal(signal.SIGSTOP)  # so that it cannot kill the worker before that has complained
        os.killpg(command.process.pid, signal.SIGINT)
        if sys.platform == "linux":  # the signal is held, not delivered
            assert "ShdPnd:\t0000000000000002" in Path(f"/proc/{worker}/status").read_text()
        assert command.stop(signal.SIGCONT) == 130
        assert command.stderr().split() == "stopped. Finished files are kept: run again to go on".split()  # noqa: SIM905


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce these")
@pytest.mark.parametrize("limit", ["-n 10", "-v 300000"])
def test_too_few_files_or_too_little_memory_is_one_line(tmp_path, limit):
    limited = ["sh", "-c", f'ulimit {limit}; exec "$@"', "sh"]
    (line,) = batch(write_still(tmp_path / "p.png"), "--out", tmp_path, status=1, prefix=limited).splitlines()
    assert "open files" in line


@pytest.fixture
def small_disk(tmp_path):
    """A folder with room for the bundle and little else."""
    folder, size = tmp_path / "disk", len(bundle()) + 24_000
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", folder]
    if sys.platform != "linux" or os.geteuid() or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs the right to mount a small file system")
    yield folder
    subprocess.run(["umount", folder], check=True)


@pytest.mark.parametrize("option", ["--format=csv", "--format=parquet", "--annotate"])
def test_a_full_disk_is_one_clear_line(tmp_path, small_disk, option):
    if "parquet" in option:
        pytest.importorskip("pyarrow")
    stderr = batch(write_faces(tmp_path / "v.mp4", 150), "--out", small_disk, option, status=1)
    assert re.fullmatch(r"fexpr-stream: the disk that holds \S+ is full\..*\n", stderr)
    assert [path.name for path in small_disk.iterdir()] == [".fexpr-work"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.mp4"], "does not exist"),
        (["."], "found no video or picture, 1 passed over"),
        ([".", "--fps", "nan"], "fps must be a number above 0"),
        ([".", "--region", "a=1,2"], "is not NAME=X,Y,WIDTH,HEIGHT"),
        ([".", "--model", "notes.txt"], "cannot load the model notes.txt"),
    ],
)
def test_bad_usage_is_one_line_and_writes_nothing(tmp_path, arguments, cause):
    (tmp_path / "notes.txt").write_text("words")
    (line,) = batch(*arguments, "--out", "out", status=2, cwd=tmp_path).splitlines()
    assert cause in line
    assert not (tmp_path / "out").exists()


def test_a_missing_extra_names_its_install_command(tmp_path):
    (tmp_path / "pyarrow.py").write_text("raise ModuleNotFoundError(name='pyarrow')")
    env = {"PYTHONPATH": os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))}
    assert "[parquet]" in batch(tmp_path, "--out", tmp_path, "--format", "parquet", env=env, status=2)


def test_a_terminal_shows_rate_and_time_left(tmp_path):
    import pty
    import termios

    near, far = pty.openpty()
    termios.tcsetwinsize(far, (24, 100))
    command = [*COMMAND, "batch", write_faces(tmp_path / "v.mp4"), "--out", tmp_path]
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=far, check=True)
    shown = os.read(near, 2**16).decode()
    os.close(near)
    os.close(far)
    assert re.search(r"1/1 files 100%.* 00:00 left, \d+ frames/s", shown)


def test_the_manuals_examples_run_and_it_lists_every_column(tmp_path, study, first_run):
    pytest.importorskip("pandas")
    manual = MANUAL.read_text(encoding="utf-8")
    write_faces(tmp_path / "study/day1/s.mp4")
    shutil.copy(study / "a/s.mp4", tmp_path / "call.mp4")
    commands = re.findall(r"^fexpr-stream batch (.*)", manual.replace("\\\n", ""), re.MULTILINE)
    for command in commands:
        if "--scheduler" not in command:
            batch(*shlex.split(command, comments=True), cwd=tmp_path)
    programs = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    assert commands
    assert programs
    subprocess.run([sys.executable, "-c", "\n".join(programs)], cwd=tmp_path, check=True)

    for table in (first_run[0] / "summary.csv", first_run[0] / "a/s.mp4.csv"):
        columns = {re.sub(r"^(p|share)_.*", r"\1_LABEL", name) for name in read_csv(table)[0]}
        columns = {re.sub(r"^(s|mean)_.*", r"\1_NAME", name) for name in columns}
        assert {name for name in columns if f"`{name}`" not in manual and f"`{name[:-1]}x`" not in manual} == set()
