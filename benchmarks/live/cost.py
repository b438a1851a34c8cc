"""Start-up time, and the cost of one live H.264 source from 240p to 4K with 0 to 50 faces."""

import argparse
import statistics
import time

from rig import Service, clip, cpu_s, crowds, memory_mb, playing, report, settle, spread, watch


def first_result_s(*flags):
    started_s = time.monotonic()
    with Service(*flags) as service:
        service.receive()
        return time.monotonic() - started_s


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=3)
    seconds = parser.parse_args().seconds
    paths = {case: clip(*case) for case in crowds()}
    for flags in (["--demo"], ["--source", paths[(640, 480), 1]], ["--source", paths[(3840, 2160), 1]]):
        times = [first_result_s(*flags) for _ in range(5)]
        report(command=str(flags[-1]), first_result_s=round(statistics.median(times), 2), worst=round(max(times), 2))
    for (size, n_faces), path in paths.items():
        with playing(path) as service:
            settle(service, 0.3)
            before_s = cpu_s(service)
            records = watch(service, seconds)
            report(
                size=size,
                faces=n_faces,
                found=statistics.median(len(record["faces"]) for record in records),
                fps=round(len(records) / seconds, 1),
                cpu_percent=round(100 * (cpu_s(service) - before_s) / seconds),
                delay_ms=spread([record["delay_ms"] for record in records]),
                pss_mb=round(memory_mb(service)),
            )


if __name__ == "__main__":
    main()
