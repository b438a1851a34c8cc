"""The names of what batch writes."""

import os

SUMMARY = "summary.csv"
REPORT = "report.html"
WORK_FOLDER = ".fexpr-work"

# Each follows the input's whole name, extension included.
RECEIPT_SUFFIX = ".fexpr.json"
ANNOTATED_VIDEO_SUFFIX = ".annotated.mp4"
ANNOTATED_STILL_SUFFIX = ".annotated.jpg"
TABLE_SUFFIXES = {"csv": ".csv", "jsonl": ".jsonl", "parquet": ".parquet"}


def as_text(path: str | os.PathLike[str]) -> str:
    """A path that can go into UTF-8 output, even if its bytes are in some other encoding."""
    return os.fsencode(path).decode("utf-8", "backslashreplace")
