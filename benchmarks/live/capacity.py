"""How many H.264 sources at 30 fps the service holds with under 1% dropped."""

import argparse
import statistics
from collections import Counter

from rig import FPS, clip, cpu_s, memory_mb, playing, report, settle, spread, watch

from fexpr_stream.settings.live import MAX_SOURCES

SIZES = {480: ((640, 480), 28), 1080: ((1920, 1080), 8)}
"""Each with the first number to try."""


def trial(size, n_sources, seconds):
    """Returns the share dropped. It counts the records that arrive, and does not trust the service's own figure."""
    with playing(clip(size, seconds=60), n_sources) as service:
        settle(service, 2)
        before_s = cpu_s(service)
        records = watch(service, seconds)
        cpu_percent = 100 * (cpu_s(service) - before_s) / seconds
        pss_mb = memory_mb(service)
    counts = sorted(Counter(record["source"] for record in records).values())
    counts = [0] * (n_sources - len(counts)) + counts
    dropped = max(0.0, 1 - len(records) / (n_sources * FPS * seconds))
    delays = [record["delay_ms"] for record in records]
    report(
        size=size,
        sources=n_sources,
        dropped_percent=round(100 * dropped, 2),
        delay_ms=spread(delays),
        delay_ms_by_half=[
            round(statistics.median(half), 1) for half in (delays[: len(delays) // 2], delays[len(delays) // 2 :])
        ],
        fps_least_median_most=[
            round(count / seconds, 1) for count in (counts[0], statistics.median(counts), counts[-1])
        ],
        cpu_percent=round(cpu_percent),
        pss_mb=round(pss_mb),
    )
    return dropped if statistics.median(delays) < 200 else 1.0


def most_held(size, first_guess, seconds):
    held, failed, count = 0, None, first_guess
    while held < MAX_SOURCES and (failed is None or failed - held > max(1, held // 16)):
        if trial(size, count, seconds) < 0.01:
            held = count
        else:
            failed = count
        count = min(held + max(1, held // 4), MAX_SOURCES) if failed is None else (held + failed) // 2
    return held


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=6)
    parser.add_argument("--height", type=int, choices=SIZES, default=480)
    parser.add_argument("--sources", type=int, help="Try only this many.")
    parser.add_argument("--overload", action="store_true", help="Then run four times the most that were held.")
    arguments = parser.parse_args()
    size, first_guess = SIZES[arguments.height]
    if arguments.sources:
        trial(size, arguments.sources, arguments.seconds)
        return
    held = most_held(size, first_guess, arguments.seconds)
    report(size=size, most_held=held)
    if arguments.overload and held:
        trial(size, min(4 * held, MAX_SOURCES), 3 * arguments.seconds)


if __name__ == "__main__":
    main()
