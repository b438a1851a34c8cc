"""`fexpr-stream listen`: a running service's messages, on standard output."""

import itertools
import sys
from pathlib import Path

import click

from fexpr_stream.client.subscription import TOPICS, subscribe
from fexpr_stream.errors import BAD_USAGE, UserError
from fexpr_stream.protocol.records import DEFAULT_ADDRESS, to_json


@click.command()
@click.argument("address", default=DEFAULT_ADDRESS)
@click.option(
    "--topic",
    type=click.Choice(TOPICS),
    multiple=True,
    default=["faces"],
    help="faces: a record a frame (the default). events: a face entered, changed or left. gestures: it blinked, "
    "smiled or moved its head. status: rates, once a second. Repeatable.",
)
@click.option("--source", metavar="NAME", multiple=True, help="Only this source. Repeatable.")
@click.option("--newest", is_flag=True, help="Skip to the newest record when the output is read slowly.")
@click.option("--count", metavar="N", type=click.IntRange(min=1), help="Stop after this many messages.")
@click.option("--timeout", metavar="SECONDS", type=click.FloatRange(min=0), help="Fail after this long with none.")
@click.option("--keys", type=click.Path(path_type=Path), help="Your .key_secret file, for a service that has keys.")
def listen(
    address: str,
    topic: tuple[str, ...],
    source: tuple[str, ...],
    newest: bool,
    count: int | None,
    timeout: float | None,
    keys: Path | None,
) -> None:
    """Print a running service's results, one JSON object a line.

    ADDRESS is the service's --publish address, tcp://127.0.0.1:5556 unless given. This waits for a service that has
    not started yet, and stops when the service ends.
    """
    try:
        messages = subscribe(address, topic=topic, source=source, newest=newest, timeout_s=timeout, keys=keys)
    except ValueError as error:
        raise UserError(str(error), BAD_USAGE) from None
    with messages:
        click.echo(f"listening to {address}", err=True)
        try:
            for message in itertools.islice(messages, count):
                sys.stdout.buffer.write(to_json(message) + b"\n")
                sys.stdout.buffer.flush()
        except TimeoutError as error:
            raise UserError(f"{error}. Is fexpr-stream running, and publishing there?") from None
        except ValueError as error:
            raise UserError(f"cannot read what {address} sends: {error}") from None
