"""What --fps and a spare core save on one long video. Both give the records that plain reading gives.

    python benchmarks/batch_decoding.py CLIP --inputs DIR

The cap is timed in CPU time, against analysing the same frames with every frame decoded. The spare core is timed by the
wall clock, so it needs two idle cores.
"""

import argparse
import time
from contextlib import closing
from pathlib import Path

from batch_inputs import Inputs

from fexpr_core import Model
from fexpr_stream.batch.analysis import FileAnalysis
from fexpr_stream.batch.settings import AnalysisSettings

N_FRAMES = {"480p": 900, "720p": 600, "1080p": 300}


def ratio(clock, path, model, fps, plain, quick):
    """The least of three turns each."""
    seconds, records = ([], []), []
    for _ in range(3):
        for turns, options in zip(seconds, (plain, quick)):
            start = clock()
            with closing(FileAnalysis(path, "v", model, AnalysisSettings(fps), **options)) as analysis:
                records.append([record for _, record in analysis if record])
            turns.append(clock() - start)
    assert all(each == records[0] for each in records)
    return min(seconds[0]) / min(seconds[1])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clip", type=Path, help="any video with a face, from which the inputs are made")
    parser.add_argument("--inputs", type=Path, required=True, help="where the inputs are kept between runs")
    parser.add_argument("--sizes", nargs="+", choices=N_FRAMES, default=list(N_FRAMES))
    arguments = parser.parse_args()
    inputs, model = Inputs(arguments.clip.resolve(), arguments.inputs.resolve()), Model.load("default")
    for size in arguments.sizes:
        path = inputs.video(size, N_FRAMES[size])
        capped = ratio(time.process_time, path, model, 5, {"every_frame": True}, {})
        spare = ratio(time.perf_counter, path, model, None, {}, {"n_cores": 2})
        print(
            f"{size}: --fps 5 is {capped:.2f} times as fast as decoding all; two cores {spare:.2f} times as fast as one"
        )


if __name__ == "__main__":
    main()
