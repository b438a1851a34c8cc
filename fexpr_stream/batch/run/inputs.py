"""Finding the media under the command's arguments, and naming each file."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from fexpr_stream.errors import BAD_USAGE, UserError

from .. import names
from ..store.receipts import LaterFormatError, read_receipt

STILL_EXTENSIONS = frozenset(
    ".avif .bmp .heic .heif .jfif .jp2 .jpe .jpeg .jpg .pbm .pgm .png .pnm .ppm .tga .tif .tiff .webp".split()  # noqa: SIM905
)
VIDEO_EXTENSIONS = frozenset(
    """.264 .265 .3g2 .3gp .apng .asf .avi .dav .divx .dv .f4v .flv .gif .h264 .h265 .hevc .ivf .m2t .m2ts .m2v .m4v
    .mjpeg .mjpg .mkv .mod .mov .mp4 .mpeg .mpg .mts .mxf .nut .ogv .qt .rm .rmvb .tod .ts .vob .webm .wmv .wtv
    .y4m""".split()  # noqa: SIM905
)
_SUFFIXES = (*names.TABLE_SUFFIXES.values(), names.ANNOTATED_VIDEO_SUFFIX, names.ANNOTATED_STILL_SUFFIX)


@dataclass
class Inputs:
    files: dict[str, Path] = field(default_factory=dict)
    """By name: the path below the deepest folder that holds every argument."""
    passed_over: Counter[str] = field(default_factory=Counter)
    """Files that are not media, by extension."""
    unreadable: dict[str, str] = field(default_factory=dict)
    """The cause, for each folder that could not be listed."""


def find_inputs(arguments: Sequence[Path], out: Path) -> Inputs:
    """A file that is named is always tried; in a folder, the extension decides. Batch's own outputs are left out."""
    paths = [absolute(argument) for argument in arguments]
    try:
        root = Path(os.path.commonpath([path if path.is_dir() else path.parent for path in paths]))
    except ValueError:
        raise UserError("the inputs are on different drives; give each its own run and --out", BAD_USAGE) from None
    inputs, passed_over = Inputs(), {}
    for path in paths:
        for file in _walk(path, inputs) if path.is_dir() else [path]:
            if _is_output(file, out):
                continue
            extension = "hidden" if file.name.startswith(".") else file.suffix.lower()
            if file is path or extension in VIDEO_EXTENSIONS or extension in STILL_EXTENSIONS:
                inputs.files[file.relative_to(root).as_posix()] = file
            else:
                passed_over[file] = extension or "no extension"
    inputs.passed_over.update(passed_over.values())
    return inputs


def absolute(path: Path) -> Path:
    """Links are kept, since their names are the ones that the user chose, unless ".." may step back through one."""
    return path.resolve() if ".." in path.parts else path.absolute()


def _walk(top: Path, inputs: Inputs) -> Iterator[Path]:
    def note(error: OSError) -> None:
        inputs.unreadable[names.as_text(error.filename)] = str(error.strerror).lower()

    for folder, subfolders, files in os.walk(top, onerror=note, followlinks=True):
        here = Path(folder)
        real = here.resolve()
        if here != top and any(real == parent.resolve() for parent in here.parents):
            subfolders.clear()  # a link back to a folder above
            continue
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        yield from (here / name for name in sorted(files))


def _is_output(file: Path, out: Path) -> bool:
    if file.name in (names.SUMMARY, names.REPORT):
        return file.parent.resolve() == out.resolve()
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
