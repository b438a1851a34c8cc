"""Finding the media under the command's arguments, and naming each file."""

import os
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from fexpr_core.imaging.stills import SUFFIXES as STILL_SUFFIXES
from fexpr_stream.errors import BAD_USAGE, UserError
from fexpr_stream.media import VIDEO_EXTENSIONS

from .. import names
from ..store.receipts import LaterFormatError, read_receipt

_SUFFIXES = (
    *names.TABLE_SUFFIXES.values(),
    names.ANNOTATED_VIDEO_SUFFIX,
    names.ANNOTATED_STILL_SUFFIX,
    names.THUMBNAILS_SUFFIX,
)


@dataclass
class Inputs:
    files: dict[str, Path] = field(default_factory=dict)
    """By name: the path below the deepest folder that holds every argument."""
    sequences: dict[str, tuple[Path, ...]] = field(default_factory=dict)
    """Of each of `files` that is a folder, the pictures that are its frames."""
    passed_over: Counter[str] = field(default_factory=Counter)
    """Files that are not media, by extension."""
    n_repeats: int = 0
    """Files and folders that were met again, by way of a link."""
    unreadable: dict[str, str] = field(default_factory=dict)
    """The cause, for each folder that could not be listed."""


def find_inputs(arguments: Sequence[Path], out: Path, as_sequences: bool = False) -> Inputs:
    """A file that is named is always tried; in a folder, the extension decides. Batch's own outputs are left out.

    With `as_sequences`, the pictures of each folder are one input.
    """
    paths = [absolute(argument) for argument in arguments]
    try:
        root = Path(os.path.commonpath([path if os.path.isdir(path) else path.parent for path in paths]))  # noqa: PTH112
    except ValueError:
        raise UserError("the inputs are on different drives; give each its own run and --out", BAD_USAGE) from None
    inputs, named, files, pictures = Inputs(), set(paths), [], defaultdict(list)
    for file in sorted(_walk(paths, inputs), key=lambda file: names.natural_key(str(file))):
        extension = "hidden" if file.name.startswith(".") else file.suffix.lower()
        if _is_output(file, out):
            continue
        if as_sequences and extension in STILL_SUFFIXES:
            pictures[file.parent].append(file)
        elif file in named or extension in VIDEO_EXTENSIONS or extension in STILL_SUFFIXES:
            files.append(file)
        else:
            inputs.passed_over[extension or "no extension"] += 1
    if root in pictures:
        root = root.parent  # a sequence is named after its folder
    inputs.files = {path.relative_to(root).as_posix(): path for path in [*_each_once(files, inputs), *pictures]}
    inputs.sequences = {folder.relative_to(root).as_posix(): tuple(frames) for folder, frames in pictures.items()}
    return inputs


def absolute(path: Path) -> Path:
    """Links are kept, since their names are the ones that the user chose, unless ".." may step back through one."""
    return path.resolve() if ".." in path.parts else path.absolute()


def _walk(paths: Sequence[Path], inputs: Inputs) -> set[Path]:
    """Every file that is given or in a folder. A folder is listed once, under its own name rather than a link's."""
    files = {path for path in paths if not os.path.isdir(path)}  # noqa: PTH112
    folders, links = deque(path for path in paths if path not in files), deque[Path]()
    listed: dict[str, Path] = {}
    while folders or links:
        folder = (folders or links).popleft()
        if (real := os.path.realpath(folder)) in listed:
            inputs.n_repeats += listed[real] != folder
            continue
        listed[real] = folder
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            inputs.unreadable[names.as_text(folder)] = str(error.strerror).lower()
            continue
        for entry in entries:
            if not _is_folder(entry):
                files.add(folder / entry.name)
            elif not entry.name.startswith("."):
                (links if entry.is_symlink() else folders).append(folder / entry.name)
    return files


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:
        return False


def _each_once(files: list[Path], inputs: Inputs) -> list[Path]:
    """Of the names of one file, its own, or else the first."""
    by_target: dict[str, Path] = {}
    for file in sorted(files, key=os.path.islink):
        by_target.setdefault(os.path.realpath(file), file)
    inputs.n_repeats += len(files) - len(by_target)
    return list(by_target.values())


def _is_output(file: Path, out: Path) -> bool:
    if file.name in names.OVERVIEWS:
        return os.path.realpath(file.parent) == os.path.realpath(out)
    if file.suffix == ".svg":
        return os.path.realpath(file.parent) == os.path.realpath(out / names.FIGURES)
    suffix = next((suffix for suffix in _SUFFIXES if file.name.endswith(suffix) and file.name != suffix), None)
    if suffix is None:
        return file.name.endswith(names.RECEIPT_SUFFIX)
    try:
        receipt = read_receipt(file.with_name(file.name.removesuffix(suffix)))
    except LaterFormatError:
        return True
    except OSError:
        return False
    return receipt is not None and suffix in receipt.suffixes()
