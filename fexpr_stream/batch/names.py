"""The names of what batch writes."""

import os
import re

SUMMARY = "summary.csv"
REPORT = "report.html"
PEOPLE = "people.csv"
EPISODES = "episodes.csv"
FIGURES = "figures"
OVERVIEWS = (SUMMARY, REPORT, PEOPLE, EPISODES)
WORK_FOLDER = ".fexpr-work"

# Each follows the input's whole name, extension included.
RECEIPT_SUFFIX = ".fexpr.json"
ANNOTATED_VIDEO_SUFFIX = ".annotated.mp4"
ANNOTATED_STILL_SUFFIX = ".annotated.jpg"
THUMBNAILS_SUFFIX = ".faces.json"
TABLE_SUFFIXES = {"csv": ".csv", "jsonl": ".jsonl", "parquet": ".parquet"}


def as_text(path: str | os.PathLike[str]) -> str:
    """A path that can go into UTF-8 output, even if its bytes are in some other encoding."""
    return os.fsencode(path).decode("utf-8", "backslashreplace")


def natural_key(name: str) -> tuple[list[str | int], str]:
    """Sorts as people count: frame_2 before frame_10."""
    parts = re.split(r"([0-9]{1,99})", name.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], name
