"""`fexpr-stream batch`."""

from contextlib import suppress
from pathlib import Path

import click

from fexpr_core import BundleError
from fexpr_core.limits import DEFAULT_SMOOTHING_S, MAX_SIDE_PX, SMALLEST_MIN_FACE_PX
from fexpr_stream.batch.design import Design
from fexpr_stream.batch.libraries import loading_libraries
from fexpr_stream.batch.names import TABLE_SUFFIXES, as_text
from fexpr_stream.batch.regions import Region
from fexpr_stream.batch.settings import AnalysisSettings
from fexpr_stream.cores import n_cores
from fexpr_stream.errors import BAD_USAGE, UserError, require_extra

_EXAMPLES = """\b
Examples:
  fexpr-stream batch study --out results
  fexpr-stream batch study --out results --report \\
      --main-face --segments stimuli.csv --baseline rest
  fexpr-stream batch call.mp4 --out results --annotate --report \\
      --region host=0,0,50%,100% --region guest=50%,0,50%,100%
"""


@click.command(epilog=_EXAMPLES, short_help="Turn recorded videos and pictures into tables.")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(readable=False, path_type=Path))
@click.option(
    "--out", required=True, metavar="DIR", type=click.Path(file_okay=False, path_type=Path), help="Where results go."
)
@click.option(
    "--format",
    "table",
    type=click.Choice(list(TABLE_SUFFIXES)),
    default="csv",
    show_default=True,
    help="The format of each file's table.",
)
@click.option("--fps", type=float, metavar="N", help="Analyse at most N frames a second.  [default: every frame]")
@click.option("--rotate", type=click.Choice([0, 90, 180, 270]), default=0, help="Turn every input clockwise.")
@click.option("--sequence", type=float, metavar="FPS", help="Read each folder's pictures as the frames of one video.")
@click.option("--stream", type=int, metavar="N", help="Read the Nth video stream of a file that has several.")
@click.option(
    "--region",
    "regions",
    multiple=True,
    metavar="NAME=X,Y,W,H",
    help="Name the faces in a rectangle, in pixels or percent. Repeatable.",
)
@click.option("--main-face", is_flag=True, help="Count one person in each file: the largest face that stays and lives.")
@click.option(
    "--segments",
    type=click.Path(readable=False, path_type=Path),
    metavar="FILE",
    help="A CSV file with the columns segment, start and end, and source if the files differ.",
)
@click.option("--baseline", metavar="SEGMENT", help="Also give each mean less that person's mean in this segment.")
@click.option("--annotate", is_flag=True, help="Also write a copy of each file with boxes and labels drawn on.")
@click.option("--report", is_flag=True, help="Also write report.html, with curves for each person, and figures/.")
@click.option(
    "--model", default="default", show_default=True, metavar="NAME_OR_PATH", help="A shipped bundle, or a .fexpr file."
)
@click.option(
    "--min-face",
    type=click.IntRange(SMALLEST_MIN_FACE_PX, MAX_SIDE_PX),
    metavar="PX",
    help="The height of the smallest face to find. Larger is faster.  [default: 24 in video, 48 in pictures]",
)
@click.option(
    "--smoothing",
    type=float,
    default=DEFAULT_SMOOTHING_S,
    show_default=True,
    metavar="SECONDS",
    help="How slowly steady_expression follows the face.",
)
@click.option("--workers", type=click.IntRange(min=1), metavar="N", help="Cores to use.  [default: all]")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster, whose workers see the same paths.")
@click.pass_context
def batch(
    context: click.Context,
    paths: tuple[Path, ...],
    out: Path,
    table: str,
    fps: float | None,
    rotate: int,
    sequence: float | None,
    stream: int | None,
    regions: tuple[str, ...],
    main_face: bool,
    segments: Path | None,
    baseline: str | None,
    annotate: bool,
    report: bool,
    model: str,
    min_face: int | None,
    smoothing: float,
    workers: int | None,
    scheduler: str | None,
) -> None:
    """Find faces and expressions in videos, pictures and folders of them.

    Writes a table for each file, with a row for each face in each frame. Beside them, people.csv has a row for each
    person and segment, episodes.csv one for each smile, blink or other episode, and summary.csv one for each track.
    Run it again to go on after a stop: it skips what is up to date. Exit status 1 means that some file failed.
    """
    try:
        settings = AnalysisSettings(
            fps, min_face, smoothing, tuple(map(Region.parse, regions)), rotate, sequence, stream
        )
        design = Design.read(main_face, segments, baseline)
    except ValueError as error:
        raise UserError(str(error), BAD_USAGE) from None
    for path in paths:
        with suppress(OSError):  # that input will fail, and the others finish
            if not path.exists():
                raise UserError(f"{as_text(path)} does not exist", BAD_USAGE)
    if scheduler and workers:
        raise UserError("--workers is for this machine; with --scheduler, the cluster decides", BAD_USAGE)
    if scheduler:
        require_extra("distributed", "cluster")
    if table == "parquet":
        require_extra("pyarrow", "parquet")

    with loading_libraries():
        from fexpr_core import Model  # --help should not wait for the libraries
        from fexpr_stream.batch.run.main import Request, run_batch

        try:
            bundle = Model.load(model).data
        except BundleError as error:
            raise UserError(str(error), BAD_USAGE) from None
    context.exit(
        run_batch(
            Request(paths, out, bundle, settings, table, annotate, report, workers or n_cores(), scheduler, design)
        )
    )
