"""The flags that the live commands share. One that is not given stays None, so that the settings file can speak."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from fexpr_core.limits import DEFAULT_SMOOTHING_S
from fexpr_stream.protocol.records import DEFAULT_ADDRESS

_Command = TypeVar("_Command", bound=Callable[..., Any])


def _together(*options: Callable[[Any], Any]) -> Callable[[_Command], _Command]:
    def decorate(command: _Command) -> _Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


source_options = _together(
    click.option("--camera", multiple=True, metavar="[NAME=]N", help="A camera, by number or device path. Repeatable."),
    click.option(
        "--source",
        multiple=True,
        metavar="[NAME=]FILE_OR_URL",
        help="A video file, played at its own pace, an RTSP or HTTP stream, or - for standard input. Repeatable.",
    ),
    click.option("--demo", is_flag=True, default=None, help="Two moving portraits, for trying it without a camera."),
    click.option("--loop/--no-loop", default=None, help="Play files over and over, in place of ending."),
    click.option("--fps", type=float, metavar="N", help="Analyse at most this many frames a second of each source."),
    click.option("--size", metavar="WxH", help="Ask cameras for this size, and shrink larger pictures to fit it."),
    click.option("--stream", type=int, metavar="N", help="Read the Nth video stream of a source that has several."),
    click.option("--certificate", metavar="FILE", help="Trust this PEM file, such as a camera's own, for TLS."),
    click.option("--rotate", type=click.Choice([0, 90, 180, 270]), help="Turn the pictures clockwise, in degrees."),
    click.option("--min-face", type=int, metavar="PX", help="Pass over faces lower than this, which saves time."),
)

worker_options = _together(
    click.option("--model", metavar="NAME_OR_PATH", help="default, dtc, or a bundle, reloaded when its file changes."),
    click.option(
        "--smoothing",
        type=float,
        metavar="SECONDS",
        help=f"How long steady_expression takes to follow a change.  [default: {DEFAULT_SMOOTHING_S}]",
    ),
    click.option("--workers", type=int, metavar="N", help="Analysing processes.  [default: 1, more for many sources]"),
)

keys_option = click.option(
    "--keys",
    metavar="FILE",
    help="This member's .key_secret file, from keygen. Turns on encryption and the allow-list.",
)

results_options = _together(
    click.option("--publish", metavar="ADDRESS", help=f"Where results are published.  [default: {DEFAULT_ADDRESS}]"),
    keys_option,
    click.option(
        "--publish-unencrypted", is_flag=True, default=None, help="Let anyone who can reach that address read results."
    ),
)

jsonl_option = click.option("--jsonl", metavar="PATH_OR_-", help="Also append every record to this JSON Lines file.")

config_option = click.option("--config", metavar="FILE", help="Settings in TOML. Flags win over it.")
