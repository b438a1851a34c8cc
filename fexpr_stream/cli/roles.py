"""The commands that run the roles apart, and the one that makes their keys."""

from pathlib import Path
from typing import Any

import click

from fexpr_stream.errors import BAD_USAGE, UserError
from fexpr_stream.live.service import Service
from fexpr_stream.runtime.folder import meeting_point
from fexpr_stream.runtime.keys import client_endpoint, make_keys, server_endpoint
from fexpr_stream.runtime.transport import Endpoint
from fexpr_stream.settings.live import check_address
from fexpr_stream.settings.loading import load_settings
from fexpr_stream.settings.outputs import output_options

from . import options

_HERE = "[default: a private socket on this machine]"
_hub_option = click.option("--hub", "hub_address", metavar="ADDRESS", help=f"The hub's --listen address.  {_HERE}")


@click.command(short_help="Run the capture node alone.")
@options.source_options
@click.option("--listen", metavar="ADDRESS", help=f"Where workers come for frames.  {_HERE}")
@_hub_option
@options.keys_option
@options.config_option
def capture(listen: str | None, hub_address: str | None, **flags: Any) -> None:
    """Read the sources, and hand their frames to the workers that connect. Roles may start in any order."""
    settings = load_settings(flags)
    keys = settings.results.keys
    frames = server_endpoint(_address(listen, "frames", keys), keys, admits=("worker",))
    with Service() as service:
        service.add_capture(settings.capture, frames, _hub(hub_address, keys), pictures=None, n_workers=1)
        service.greet(f"offering frames to workers on {frames.address}")
        raise SystemExit(service.run())


@click.command(short_help="Run workers alone.")
@click.option(
    "--capture",
    "captures",
    multiple=True,
    metavar="[NAME=]ADDRESS",
    help=f"A capture node's --listen address, after its key's name unless that is `capture`. Repeatable.  {_HERE}",
)
@_hub_option
@options.worker_options
@options.keys_option
@options.config_option
def worker(captures: tuple[str, ...], hub_address: str | None, **flags: Any) -> None:
    """Analyse frames from capture nodes, and send the records to the hub. Workers may join and leave at any time."""
    settings = load_settings(flags)
    keys = settings.results.keys
    endpoints = []
    for text in captures or ("",):
        name, address = text.split("=", 1) if "=" in text.partition("://")[0] else ("capture", text)
        endpoints.append(client_endpoint(_address(address, "frames", keys), keys, name))
    with Service() as service:
        service.add_workers(settings.worker, settings.worker.workers or 1, endpoints, _hub(hub_address, keys))
        service.greet(f"taking frames from {', '.join(endpoint.address for endpoint in endpoints)}")
        raise SystemExit(service.run())


@click.command(short_help="Run the hub and its outputs alone.")
@click.option("--listen", metavar="ADDRESS", help=f"Where workers and capture nodes report.  {_HERE}")
@options.results_options
@options.jsonl_option
@output_options
@options.config_option
def hub(listen: str | None, **flags: Any) -> None:
    """Join the workers' records into one results socket, with events, status and the other outputs."""
    settings = load_settings(flags)
    keys = settings.results.keys
    collect = server_endpoint(_address(listen, "collect", keys), keys, admits=("worker", "capture"))
    with Service() as service:
        service.add_hub(settings.results, settings.outputs, collect, pictures=None)
        service.greet(f"taking records on {collect.address}")
        raise SystemExit(service.run())


@click.command(short_help="Make keys for a service on several machines.")
@click.argument("folder", type=click.Path(path_type=Path))
@click.argument("names", nargs=-1)
def keygen(folder: Path, names: tuple[str, ...]) -> None:
    """Write NAME.key and NAME.key_secret into FOLDER for each of NAMES (default: hub capture worker client).

    Give each machine its own .key_secret file, and every .key file beside it: those are its allow-list. Only names that
    start with `worker` may take frames, and only those and `capture` may feed the hub. Any name may read results.
    """
    members = list(dict.fromkeys(names)) or ["hub", "capture", "worker", "client"]
    make_keys(folder, members)
    click.echo(f"wrote keys for {', '.join(members)} in {folder}", err=True)


def _hub(address: str | None, keys: str | None) -> Endpoint:
    return client_endpoint(_address(address, "collect", keys), keys, "hub")


def _address(address: str | None, default: str, keys: str | None) -> str:
    if not address:
        return meeting_point(default)
    try:
        check_address(address)
    except ValueError as error:
        raise UserError(str(error), BAD_USAGE) from None
    # Even on loopback, where any user of the machine could connect.
    if address.startswith("tcp://") and keys is None:
        raise UserError(f"{address} needs --keys, since others can reach it. See `fexpr-stream keygen`.", BAD_USAGE)
    return address
