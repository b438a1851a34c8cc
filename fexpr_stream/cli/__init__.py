"""The `fexpr-stream` command. With no subcommand it runs the live service."""

import pkgutil
import sys
from typing import Any, NoReturn

import click

from fexpr_stream.errors import BAD_USAGE, UserError
from fexpr_stream.settings.outputs import output_options
from fexpr_stream.urls import hide_urls

from . import options

_SUBCOMMANDS = {
    "batch": "fexpr_stream.batch.command:batch",
    "listen": "fexpr_stream.cli.listen:listen",
    "replay": "fexpr_stream.cli.replay:replay",
    "capture": "fexpr_stream.cli.roles:capture",
    "worker": "fexpr_stream.cli.roles:worker",
    "hub": "fexpr_stream.cli.roles:hub",
    "keygen": "fexpr_stream.cli.roles:keygen",
}


class _LazyGroup(click.Group):
    """Imports a subcommand only when it is wanted."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_SUBCOMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _SUBCOMMANDS:
            ctx.fail(f"No such command {cmd_name!r}. A file or stream is given as --source FILE_OR_URL.")
        command: click.Command = pkgutil.resolve_name(_SUBCOMMANDS[cmd_name])
        return command


@click.group(
    cls=_LazyGroup,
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
    from fexpr_stream.live.service import run_together
    from fexpr_stream.settings.loading import load_settings

    raise SystemExit(run_together(*load_settings(flags)))


def main() -> NoReturn:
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
    sys.exit(status)
