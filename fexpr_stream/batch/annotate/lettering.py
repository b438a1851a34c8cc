"""Text in any script, from whichever of the machine's fonts has its letters."""

import os
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import groupby
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from fexpr_stream.media.orientation import Pixels

_FOLDERS = (
    *("/usr/share/fonts", "/usr/local/share/fonts", "~/.local/share/fonts", "~/.fonts"),
    *("/System/Library/Fonts", "/Library/Fonts", "~/Library/Fonts"),
    *("$WINDIR/Fonts", "$LOCALAPPDATA/Microsoft/Windows/Fonts"),
)
_STYLED = ("bold", "italic", "oblique", "light", "thin", "black", "mono", "serif", "condensed")
_NO_LETTER = "\U0010ffff"
_PROBE_PX = 16


@lru_cache(maxsize=512)
def lettering(words: tuple[str, ...], size_px: int) -> Pixels:
    """How much ink each pixel of a line takes, from 0 to 255."""
    runs = [(text, _font(path, size_px)) for word in words for text, path in (*_runs(word), ("  ", None))][:-1]
    width = sum(font.getlength(text) for text, font in runs)
    image = Image.new("L", (round(width + 0.5 * size_px), round(1.4 * size_px)))
    pen, x = ImageDraw.Draw(image), 0.25 * size_px
    for text, font in runs:
        pen.text((x, round(1.05 * size_px)), text, 255, font, anchor="ls")
        x += font.getlength(text)
    return np.asarray(image)


def font_warnings(words: Iterable[str]) -> list[str]:
    spelt = next((word for word in words if "".join(text for text, _ in _runs(word)) != word), None)
    return [f"no font here has the letters of {spelt}, so the copy has their codes: install one"] if spelt else []


@cache
def _runs(word: str) -> list[tuple[str, Path | None]]:
    """The word in parts, each with its font's file, or None for Pillow's own. A letter that none has is spelt out."""
    if word.isascii():
        return [(word, None)]
    if whole := _font_with(word):  # one font can join letters, and order those that run from the right
        return [(word, whole)]
    parts = groupby(word, lambda letter: None if letter.isascii() else _font_with(letter))
    return [("".join(map(str if path else _spelt, letters)), path) for path, letters in parts]


def _spelt(letter: str) -> str:
    return letter if letter.isascii() else f"[U+{ord(letter):04X}]"


@cache
def _font_with(text: str) -> Path | None:
    for path in _font_files():
        try:
            font = ImageFont.truetype(path, _PROBE_PX, layout_engine=ImageFont.Layout.BASIC)
            missing = bytes(font.getmask(_NO_LETTER))
            if all(letter.isspace() or bytes(font.getmask(letter)) != missing for letter in text):
                return path
        except OSError:  # damaged, or made of bitmaps
            continue
    return None


@cache
def _font_files() -> list[Path]:
    """Plain styles first."""
    folders = (Path(os.path.expandvars(folder)).expanduser() for folder in _FOLDERS)
    files = (
        path for folder in folders for path in folder.rglob("*") if path.suffix.lower() in (".ttf", ".otf", ".ttc")
    )
    return sorted(
        files, key=lambda path: (sum(style in path.stem.lower() for style in _STYLED), "Sans" not in path.stem, path)
    )


@lru_cache(maxsize=64)
def _font(path: Path | None, size_px: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.truetype(path, size_px) if path else ImageFont.load_default(size_px)
