"""Times and names as the report writes them."""

import re
from unicodedata import east_asian_width

_LETTER_PX = 6.8  # a generous mean, at the figures' 12 px


def clock(time_s: float, n_decimals: int = 0) -> str:
    minutes, seconds = divmod(round(time_s, n_decimals), 60)
    hours, minutes = divmod(int(minutes), 60)
    start = f"{hours}:{minutes:02}" if hours else str(minutes)
    return f"{start}:{seconds:0{3 + n_decimals if n_decimals else 2}.{n_decimals}f}"


def counted(n: int, noun: str, plural: str = "") -> str:
    return f"{n:,} {noun if n == 1 else plural or noun + 's'}"


def width_px(text: str) -> float:
    """An estimate, since the reader's browser chooses the font."""
    return _LETTER_PX * sum(
        1.8 if east_asian_width(letter) in "WF" else 1.25 if letter.isupper() else 1 for letter in text
    )


def wrapped(text: str, most_px: float) -> list[str]:
    """SVG breaks no lines. This breaks at a space where there is one."""
    lines, line, line_px = [], "", 0.0
    for letter in text:
        if line_px + width_px(letter) > most_px:
            head, space, tail = line.rpartition(" ")
            lines.append(head + space or tail)
            line = tail if space else ""
            line_px = width_px(line)
        line, line_px = line + letter, line_px + width_px(letter)
    return [*lines, line]


def recorded(created: str) -> str:
    """A file's own tag, which may be any text."""
    return re.sub(r"^(\d{4}-\d\d-\d\d)T(\d\d:\d\d:\d\d)(?:\.\d+)?Z$", r"\1 \2 UTC", created)
