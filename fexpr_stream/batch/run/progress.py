"""Progress on standard error: bars in a terminal, and an occasional line in a log."""

import os
import sys
import time
from pathlib import Path

from tqdm import tqdm

from ..jobs import Outcome, Progress
from ..names import as_text

_LOG_EVERY_S = 30
_MAX_FILE_BARS = 8
_FORMAT = "{desc} {percentage:3.0f}%|{bar}| {remaining} left{postfix}"


def say(line: str) -> None:
    """Print a line above the bars."""
    tqdm.write(_printable(line), sys.stderr)


def show_path(path: Path) -> None:
    """Name an output on standard output. A reader that has gone is no failure of the run."""
    try:
        print(as_text(path), flush=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python's own flush at exit would fail


def _printable(text: str) -> str:
    """A file's name must not be able to command the terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


class ProgressBars:
    """Work is measured in bytes, since a header's frame count or duration may be missing or false."""

    def __init__(self, sizes: dict[str, int]) -> None:
        self._sizes = {name: max(size, 1) for name, size in sizes.items()}
        self._n_bytes = sum(self._sizes.values())
        self._n_bytes_done = self._n_files = self._n_frames = 0
        self._running: dict[str, Progress] = {}
        self._started_at = self._logged_at = time.monotonic()
        self._in_terminal = sys.stderr.isatty()
        self._bars: dict[str, tqdm] = {}
        self._total = self._new_bar(f"0/{len(sizes)} files", self._n_bytes)

    def update(self, news: Progress | Outcome) -> None:
        if isinstance(news, Progress):
            self._running[news.name] = news
            self._show_file(news)
        else:
            self._finish_file(news)
        self._show_total()

    def close(self) -> None:
        for bar in (*self._bars.values(), self._total):
            bar.close()

    def _new_bar(self, title: str, total: float) -> tqdm:
        return tqdm(
            desc=title,
            total=total,
            bar_format=_FORMAT,
            leave=False,
            dynamic_ncols=True,
            smoothing=0,
            miniters=0,
            disable=not self._in_terminal,
        )

    def _finish_file(self, outcome: Outcome) -> None:
        self._running.pop(outcome.name, None)
        if outcome.name in self._bars:
            self._bars.pop(outcome.name).close()
        self._n_files += 1
        self._n_frames += outcome.n_frames
        if outcome.status == "done":
            self._n_bytes_done += self._sizes[outcome.name]
        else:
            self._n_bytes -= self._sizes[outcome.name]  # it took no time, and must not flatter the estimate

    def _show_file(self, news: Progress) -> None:
        if self._in_terminal and news.name not in self._bars and len(self._bars) < _MAX_FILE_BARS:
            self._bars[news.name] = self._new_bar(f"  {_printable(news.name)[-40:]}", 1.0)
        if (bar := self._bars.get(news.name)) is not None:
            bar.set_postfix_str(f"{news.n_frames} frames", refresh=False)
            bar.update(min(news.share, 1.0) - bar.n)

    def _show_total(self) -> None:
        now = time.monotonic()
        elapsed_s = max(now - self._started_at, 1e-3)
        running = self._running.values()
        n_bytes = self._n_bytes_done + sum(int(min(news.share, 1.0) * self._sizes[news.name]) for news in running)
        title = f"{self._n_files}/{len(self._sizes)} files"
        rate = f"{(self._n_frames + sum(news.n_frames for news in running)) / elapsed_s:.0f} frames/s"
        if self._in_terminal:
            self._total.total = max(self._n_bytes, 1)
            self._total.set_description_str(title, refresh=False)
            self._total.set_postfix_str(rate, refresh=False)
            self._total.update(n_bytes - self._total.n)
        elif now - self._logged_at >= _LOG_EVERY_S and n_bytes:
            self._logged_at = now
            say(f"{title}, {rate}, {tqdm.format_interval(elapsed_s * (self._n_bytes / n_bytes - 1))} left")
