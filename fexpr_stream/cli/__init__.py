"""The `fexpr-stream` command. With no subcommand it runs the live service."""

import io
import os
import sys
from typing import Any, NoReturn

import click

from fexpr_stream.errors import BAD_USAGE, FAILED, UserError, is_closed_pipe
from fexpr_stream.live.service import run_together
from fexpr_stream.settings.loading import load_settings
from fexpr_stream.settings.outputs import output_options
from fexpr_stream.urls import hide_urls

from . import cameras, listen, options, replay, roles
from .batch import batch


class _Group(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in self.commands:
            ctx.fail(f"No such command {cmd_name!r}. A file or stream is given as --source FILE_OR_URL.")
        return self.commands[cmd_name]


@click.group(
    cls=_Group,
    commands=[
        batch,
        cameras.cameras,
        listen.listen,
        replay.replay,
        roles.capture,
        roles.worker,
        roles.hub,
        roles.keygen,
    ],
    invoke_without_command=True,
    subcommand_metavar="[COMMAND ...]",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@options.source_options
@options.worker_options
@options.results_options
@options.jsonl_option
@output_options
@options.config_option
@click.version_option(package_name="fexpr-stream")
@click.pass_context
def root(context: click.Context, /, **flags: Any) -> None:
    """Find faces and their expressions in live video, and publish them for other programs.

    \b
      fexpr-stream --demo                      try it, with no camera
      fexpr-stream --camera 0                  a camera, with a preview in the browser
      fexpr-stream listen                      in another terminal: print the results
      fexpr-stream batch videos --out results  recordings, as fast as they can be read
    """
    if context.invoked_subcommand:
        if any(value not in (None, ()) for value in flags.values()):
            context.fail(f"Options go after the command: fexpr-stream {context.invoked_subcommand} --help")
        return
    raise SystemExit(run_together(*load_settings(flags)))


def main() -> NoReturn:
    # macOS would warn in each process that loads both PyAV and OpenCV.
    os.environ.setdefault("OBJC_DEBUG_DUPLICATE_CLASSES", "NO")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A pipe on Windows would otherwise take only the letters of its code page.
            stream.reconfigure(encoding="utf-8" if sys.platform == "win32" else None, errors="backslashreplace")
    try:
        status = root.main(prog_name="fexpr-stream", standalone_mode=False)
    except UserError as error:
        click.echo(f"fexpr-stream: {error}", err=True)
        status = error.status
    except click.ClickException as error:
        # click quotes what it could not understand, which may be a URL with a password.
        hint = " See --help." if error.exit_code == BAD_USAGE else ""
        click.echo(f"fexpr-stream: {hide_urls(error.format_message())}{hint}", err=True)
        status = error.exit_code
    except click.Abort:
        status = 130
    except OSError as error:
        if not is_closed_pipe(error):
            raise
        os._exit(FAILED)  # As click does for a closed pipe elsewhere. Flushing it again would only fail again.
    sys.exit(status)
