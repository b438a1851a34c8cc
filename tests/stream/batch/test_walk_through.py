"""docs/study.md's walk-through, on recordings staged from a real clip, through the real command."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from batch_rig import batch
from media_files import write_video
from package_faces import talker
from staging import staged
from study_rig import cells, read_numbers

MANUAL = (Path(__file__).parents[3] / "docs/study.md").read_text(encoding="utf-8")
FPS = 15
SMILES = {"p1.mp4": [(5, 7)], "p2.mp4": [(4.4, 5.6), (7.4, 9)]}
AWAY = (11, 13)


def block(language):
    return re.findall(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)[0]


def recording(smiles):
    """A man talks, and is away for a while. The smiles are a portrait's, cut in, which also hangs on the wall."""
    wall, smiling = staged((0, 80, 120, 80), size=(160, 288)), staged((0, 170, 130, 115), size=(352, 288))
    clip = talker()[:54] + talker()[53::-1]
    for frame in range(14 * FPS):
        time_s, seat = frame / FPS, cv2.cvtColor(clip[2 * frame % len(clip)], cv2.COLOR_GRAY2BGR)
        if any(start_s <= time_s < end_s for start_s, end_s in smiles):
            seat = smiling
        yield np.hstack([np.full_like(seat, 110) if AWAY[0] <= time_s < AWAY[1] else seat, wall])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("walk")
    for name, smiles in SMILES.items():
        write_video(folder / "study" / name, recording(smiles), fps=FPS)
    (folder / "stimuli.csv").write_text(block("csv"))
    assert "warning" not in batch(*shlex.split(block("sh"))[2:], cwd=folder)
    return folder


def test_counts_are_exact_onsets_within_a_fifth_of_a_second_and_usable_time_within_two_percent(folder):
    people = [row for row in read_numbers(folder / "results/people.csv") if row["segment"] == "all"]
    assert cells(people, "source", "person", "n_smiles") == [("p1.mp4", "main", 1), ("p2.mp4", "main", 2)]
    assert cells(people, "usable_seconds") == pytest.approx([12, 12], rel=0.02)
    smiles = [row for row in read_numbers(folder / "results/episodes.csv") if row["kind"] == "smile"]
    assert np.array(cells(smiles, "start", "end")) == pytest.approx(np.vstack(list(SMILES.values())), abs=0.2)
    assert sum(cells(read_numbers(folder / "results/summary.csv"), "still")) == 2
    assert (folder / re.search(r"`(results/figures/.*?)`", MANUAL)[1]).exists()


@pytest.mark.parametrize("language", ["python", "r"])
def test_the_analysis_finds_the_smiles_in_the_funny_segment(folder, language):
    if language == "python":
        pytest.importorskip("pandas")
    elif not shutil.which("Rscript"):
        pytest.skip("R is not installed")
    (folder / f"analysis.{language}").write_text(block(language))
    program = sys.executable if language == "python" else "Rscript"
    printed = subprocess.check_output([program, f"analysis.{language}"], cwd=folder, text=True)
    change, n_smiles = map(float, re.search(r"funny +(\S+) +(\S+)", printed).groups())
    assert (change > 0.15, n_smiles) == (True, 1.5)


def test_another_design_decodes_nothing(folder):
    shutil.copytree(folder / "results", folder / "again")
    assert "0 done, 2 up to date, 0 failed; 0 frames" in batch("study", "--out", "again", cwd=folder)
    people = read_numbers(folder / "again/people.csv")
    assert set(cells(people, "segment")) == {"all"}
    assert sum(n or 0 for n in cells(people, "n_smiles")) == 3


def test_the_manual_names_every_column(folder):
    for table in ("people.csv", "episodes.csv"):
        for column in read_numbers(folder / "results" / table)[0]:
            assert f"`{re.sub('^(mean|change)_.*', 'mean_NAME', re.sub('^share_.*', 'share_LABEL', column))}`" in MANUAL
