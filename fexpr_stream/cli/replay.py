"""`fexpr-stream replay`: publishes a recording at its own pace, through every output."""

import math
from pathlib import Path
from typing import Any

import click

from fexpr_stream.errors import BAD_USAGE, UserError
from fexpr_stream.live.service import Service
from fexpr_stream.protocol.recording import read_jsonl
from fexpr_stream.settings.loading import load_settings
from fexpr_stream.settings.outputs import output_options

from .options import results_options


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--loop", is_flag=True, help="Play it over and over.")
@click.option("--speed", metavar="TIMES", type=click.FloatRange(0.01, 1000), default=1.0, help="2 is twice as fast.")
@results_options
@output_options
def replay(file: Path, loop: bool, speed: float, **flags: Any) -> None:
    """Publish a recording as if it were live, to build an app without a camera.

    FILE is JSON Lines, from `--jsonl`, `listen` or `batch --format jsonl`. Events and status are made afresh. A
    recording holds no pictures, so the preview shows boxes alone.
    """
    settings = load_settings(flags)
    if math.isnan(speed):
        raise UserError("--speed must be a number", BAD_USAGE)
    if not file.is_file():
        raise UserError(f"{file} is not a plain file. Save the recording first.", BAD_USAGE)
    if next(read_jsonl(file), None) is None:
        raise UserError(f"{file} holds no records")
    with Service() as service:
        service.add_player(file.resolve(), loop, speed, settings.results, settings.outputs)
        raise SystemExit(service.run())
