"""Reads which pictures and clips show which expressions: a folder for each label, or a CSV of labels or of votes."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, compress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fexpr_core.limits import MAX_LABELS, MAX_NAME_CHARS
from fexpr_core.spreadsheet import TIME_COLUMNS, Row, SheetError

from ..errors import TrainingError
from .clips import Span, is_clip
from .pictures import LeftOut, files_under, is_picture, some
from .table import read_table

COLUMNS = {
    "label": ("label", "expression", "emotion", "class"),
    "person": ("person", "subject", "participant"),
    **TIME_COLUMNS,
}
NO_EXPRESSION = ("unknown", "not_a_face")

_ABOUT_TIME = re.compile(r"start|begin|onset|^(from|to)\b|\bend|time|duration|frame", re.IGNORECASE)


class Item(NamedTuple):
    """A picture, a clip, or a stretch of a clip."""

    file: Path
    span: Span | None = None
    person: str = ""


@dataclass(frozen=True)
class Votes:
    items: list[Item]
    labels: tuple[str, ...]
    shares: NDArray[np.float32]
    """(n_items, n_labels): each label's share of all the votes, so a row may add up to less than one."""
    left_out: tuple[LeftOut, ...] = ()

    def column(self, label: str) -> int | None:
        return next((i for i, name in enumerate(self.labels) if folded(name) == folded(label)), None)

    def only(self, wanted: Sequence[str]) -> "Votes":
        """An item is left out if most of its votes are for a label that is not wanted."""
        if tuple(wanted) == self.labels:
            return self
        shares = np.zeros((len(self.items), len(wanted)), np.float32)
        for i, column in enumerate(map(self.column, wanted)):
            if column is not None:
                shares[:, i] = self.shares[:, column]
        kept = shares.max(1) >= self.shares.max(1)
        if not kept.any():
            raise TrainingError(
                f"the data has the labels {some(self.labels)}, and none of {some(wanted)}. "
                "--map OLD=NEW gives a label another name"
            )
        left_out = self.left_out
        if others := Counter(self.labels[i] for i in self.shares.argmax(1)[~kept]):
            what = f"{others.total()} of {len(kept)} pictures or clips, which have another label"
            left_out += (LeftOut(what, [f"{label} ({count})" for label, count in others.most_common()]),)
        return Votes(list(compress(self.items, kept)), tuple(wanted), shares[kept], left_out)

    def at_most(self, most: int, seed: int) -> "Votes":
        if len(self.items) <= most:
            return self
        kept = np.sort(evenly(self.shares.argmax(1), most, seed))
        more = LeftOut(f"{len(self.items) - most} pictures or clips of the commonest labels, past the {most} needed")
        return Votes([self.items[i] for i in kept], self.labels, self.shares[kept], (*self.left_out, more))


def evenly(classes: NDArray[np.intp], most: int, seed: int) -> NDArray[np.intp]:
    """The indices of at most so many, with as many of each class as there can be."""
    turns = np.random.default_rng(seed).random(len(classes))
    for i in np.unique(classes):
        turns[classes == i] = turns[classes == i].argsort()
    return turns.argsort(kind="stable")[:most]


def read_votes(source: Path, wanted: Sequence[str] | None = None, renames: Mapping[str, str] = {}) -> Votes:
    """The labels for a model: those that are wanted, or else all that are an expression."""
    votes = read_every_label(source, renames)
    labels = wanted or [name for name in votes.labels if name.lower() not in NO_EXPRESSION]
    if unprintable := [
        repr(label) for label in labels if not (0 < len(label) <= MAX_NAME_CHARS and label.isprintable())
    ]:
        raise TrainingError(
            f"{source}: a label must be 1 to {MAX_NAME_CHARS} printable characters: {some(unprintable)}"
        )
    if not 2 <= len(labels) <= MAX_LABELS:
        advice = ". Add one for the same faces doing other things, such as `rest`" * (len(labels) == 1)
        raise TrainingError(f"{source} has {len(labels)} labels ({some(labels)}), but needs 2 to {MAX_LABELS}{advice}")
    return votes.only(labels)


def read_every_label(source: Path, renames: Mapping[str, str] = {}) -> Votes:
    """`renames` gives labels other names. Those that get the same name become one."""
    if source.is_dir() and (source / "labels.csv").exists():
        source = source / "labels.csv"
    if not source.exists():
        raise TrainingError(f"{source} does not exist")
    try:
        votes = _from_folders(source) if source.is_dir() else _from_table(read_table(source, COLUMNS))
    except SheetError as error:
        raise TrainingError(str(error)) from None
    return _renamed(votes, renames) if renames else votes


def folded(name: str) -> str:
    """Names that differ only in case, in a closing full stop, or in how an accent is stored, are one."""
    return unicodedata.normalize("NFKC", name).casefold().removesuffix(".")


def _renamed(votes: Votes, renames: Mapping[str, str]) -> Votes:
    if absent := [old for old in renames if votes.column(old) is None]:
        raise TrainingError(f"cannot map {some(absent)}: the data has the labels {some(votes.labels)}")
    new_names = {votes.column(old): new for old, new in renames.items()}
    names = [new_names.get(i, label) for i, label in enumerate(votes.labels)]
    spellings = {folded(name): name for name in reversed(names)}
    keys = sorted(spellings)
    merge = np.array([[folded(name) == key for key in keys] for name in names], np.float32)
    return Votes(votes.items, tuple(spellings[key] for key in keys), votes.shares @ merge, votes.left_out)


def _from_folders(root: Path) -> Votes:
    """A folder inside a label's folder is a person."""
    folders = [path for path in sorted(root.iterdir()) if path.is_dir() and not path.name.startswith((".", "__"))]
    folders = [path for path in folders if path.suffix != ".cache"]  # ours, if the bundle is written here
    if not folders:
        raise TrainingError(f"{root} holds neither a folder for each label nor a labels.csv")
    pairs, others = [], []
    for folder in folders:
        for file in files_under(folder):
            if is_picture(file) or is_clip(file):
                *parents, _ = file.relative_to(folder).parts
                pairs.append((Item(file, person=folded(parents[0]) if parents else ""), folder.name))
            else:
                others.append(str(file))
    used = {label for _, label in pairs}
    if empty := [str(folder) for folder in folders if folder.name not in used]:
        raise TrainingError(f"there are no pictures in {some(empty)}, and no clips")
    left_out = LeftOut("files that are not named like pictures or clips", others)
    return _one_vote_each(pairs, (left_out,) if others else ())


def _from_table(rows: Iterator[Row]) -> Votes:
    first = next(rows)
    rows = chain([first], rows)
    if "label" in first.cells:
        return _one_vote_each([(_item(row), _label(row)) for row in rows])
    names = [name for name in first.cells if name not in ("file", *COLUMNS)]
    if not 0 < len(names) <= MAX_LABELS + len(NO_EXPRESSION):
        raise TrainingError(f"{first.place}: there must be a `label` column, or votes for up to {MAX_LABELS} labels")
    items, counts = [], []
    for row in rows:
        items.append(_item(row))
        try:
            counts.append(votes := np.array([row.number(name, 0) for name in names], np.float32))
        except SheetError as error:
            raise TrainingError(f"{error}. Without a `label` column, every other column is read as votes") from None
        if not votes.any() or votes.min() < 0:
            raise TrainingError(f"there are no votes, or negative ones, in {row.place}")
    return Votes(items, tuple(names), _shares(np.array(counts)))


def _label(row: Row) -> str:
    if not row.cells["label"]:
        raise TrainingError(f"there is no label in {row.place}")
    return row.cells["label"]


def _item(row: Row) -> Item:
    file, cells, span = row.file, row.cells, None
    if is_clip(file) and not TIME_COLUMNS.keys() <= cells.keys():
        if timed := [name for name in cells if _ABOUT_TIME.search(name)]:
            raise TrainingError(
                f"{row.place}: a stretch of a clip needs `start` and `end` in seconds, not {some(timed)}"
            )
    elif (cells.get("start") or cells.get("end")) and (is_clip(file) or not is_picture(file)):
        span = Span(row.seconds("start"), row.seconds("end"))
        if span.end_s <= span.start_s:
            raise TrainingError(f"{row.place} must end after it starts")
    return Item(file, span, folded(cells.get("person", "")))


def _one_vote_each(pairs: Iterable[tuple[Item, str]], left_out: tuple[LeftOut, ...] = ()) -> Votes:
    """A label takes its commonest spelling. An item that is listed twice has two votes."""
    rows: dict[Item, int] = {}
    votes = [(rows.setdefault(item, len(rows)), name) for item, name in pairs]
    spellings: dict[str, str] = {}
    for name, _ in Counter(name for _, name in votes).most_common():
        spellings.setdefault(folded(name), name)
    if len(spellings) > MAX_LABELS:
        raise TrainingError(f"there are {len(spellings)} different labels; the limit is {MAX_LABELS}")
    columns = {key: i for i, key in enumerate(sorted(spellings))}
    counts = np.zeros((len(rows), len(columns)), np.float32)
    for row, name in votes:
        counts[row, columns[folded(name)]] += 1
    return Votes(list(rows), tuple(spellings[key] for key in columns), _shares(counts), left_out)


def _shares(counts: NDArray[np.float32]) -> NDArray[np.float32]:
    counts /= counts.sum(1, keepdims=True)
    return counts
