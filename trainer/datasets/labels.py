"""Reads which pictures show which expressions: a folder for each class, or a CSV of labels or of votes."""

import unicodedata
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..errors import TrainingError
from .pictures import pictures_under, some
from .table import Row, read_table

LABEL_COLUMNS = ("label", "expression", "emotion", "class")
NO_EXPRESSION = ("unknown", "not_a_face")


@dataclass(frozen=True)
class Votes:
    files: list[Path]
    labels: tuple[str, ...]
    shares: NDArray[np.float32]
    """(n_files, n_labels): each label's share of all the votes, so a row may add up to less than one."""


def read_votes(source: Path, wanted: list[str] | None = None) -> Votes:
    """A picture is left out if most of its votes are for no expression, or for one that is not wanted."""
    if source.is_dir() and (source / "labels.csv").exists():
        source = source / "labels.csv"
    if not source.exists():
        raise TrainingError(f"{source} does not exist")
    files, names, counts = _from_folders(source) if source.is_dir() else _from_table(read_table(source))
    labels = wanted or [name for name in names if name.lower() not in NO_EXPRESSION]
    if unprintable := [repr(label) for label in labels if len(label) > 100 or not label.isprintable()]:
        raise TrainingError(f"{source}: a label must be at most 100 printable characters: {some(unprintable)}")
    if not 2 <= len(labels) <= 256:
        raise TrainingError(f"{source} has {len(labels)} labels ({some(labels)}), but a model needs 2 to 256")
    columns = {_key(name): i for i, name in enumerate(names)}
    chosen = [columns.get(_key(label), len(names)) for label in labels]
    shares = np.pad(counts / counts.sum(1, keepdims=True), ((0, 0), (0, 1)))
    kept = shares[:, chosen].max(1) >= shares.max(1)
    if not kept.any():
        raise TrainingError(f"{source} has the labels {some(names)}, and no picture of {some(labels)}")
    return Votes([file for file, keep in zip(files, kept) if keep], tuple(labels), shares[kept][:, chosen])


def _key(label: str) -> str:
    return unicodedata.normalize("NFKC", label).casefold()


def _from_folders(root: Path) -> tuple[list[Path], list[str], NDArray[np.float32]]:
    folders = [path for path in sorted(root.iterdir()) if path.is_dir() and not path.name.startswith((".", "__"))]
    folders = [path for path in folders if path.suffix != ".cache"]  # ours, if the bundle is written here
    if not folders:
        raise TrainingError(f"{root} holds neither a folder for each label nor a labels.csv")
    pictures = {folder: pictures_under(folder) for folder in folders}
    if empty := [str(folder) for folder, files in pictures.items() if not files]:
        raise TrainingError(f"there are no pictures in {some(empty)}")
    return _one_vote_each([(file, folder.name) for folder, files in pictures.items() for file in files])


def _from_table(rows: list[Row]) -> tuple[list[Path], list[str], NDArray[np.float32]]:
    names = list(rows[0].cells)
    if column := next((name for name in names if name.lower() in LABEL_COLUMNS), None):
        if blank := [row.place for row in rows if not row.cells[column]]:
            raise TrainingError(f"there is no label in {some(blank)}")
        return _one_vote_each([(row.picture, row.cells[column]) for row in rows])
    try:
        counts = np.array([[row.number(name, 0) for name in names] for row in rows], np.float32)
    except TrainingError as error:
        raise TrainingError(f"{error}. Without a `label` column, every other column is read as votes") from None
    if faults := [row.place for row, votes in zip(rows, counts) if not votes.any() or votes.min() < 0]:
        raise TrainingError(f"there are no votes, or negative ones, in {some(faults)}")
    return [row.picture for row in rows], names, counts


def _one_vote_each(pairs: list[tuple[Path, str]]) -> tuple[list[Path], list[str], NDArray[np.float32]]:
    """Labels that differ only in case are one, in its commonest spelling. A file that is listed twice has two votes."""
    spellings: dict[str, str] = {}
    for name, _ in Counter(name for _, name in pairs).most_common():
        spellings.setdefault(_key(name), name)
    if len(spellings) > 256:
        raise TrainingError(f"there are {len(spellings)} different labels; the limit is 256")
    columns = {key: i for i, key in enumerate(sorted(spellings))}
    rows = {file: i for i, file in enumerate(dict(pairs))}
    counts = np.zeros((len(rows), len(columns)), np.float32)
    for file, name in pairs:
        counts[rows[file], columns[_key(name)]] += 1
    return list(rows), [spellings[key] for key in columns], counts
