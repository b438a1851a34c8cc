"""`fexpr-stream cameras`."""

import click

from fexpr_stream.errors import UserError


@click.command()
def cameras() -> None:
    """List the cameras, by the number that --camera takes."""
    from fexpr_stream.sources.camera.listing import list_cameras, unlisted_advice  # brings NumPy

    found, advice = list_cameras(), unlisted_advice()
    if found is None:
        raise UserError("listing cameras needs OpenCV 5.1 or later. Upgrade it, or try --camera 0, 1 and so on.")
    if not found:
        raise UserError(f"no camera was found. {advice or 'Plug one in, or try --demo.'}")
    for number, name in found.items():
        click.echo(f"{number}\t{name}")
    if advice:
        click.echo(advice, err=True)
