"""The fexpr-train command. Each subcommand imports what it needs, so that --help is quick."""

from pathlib import Path
from typing import Any

import click
import msgspec

from fexpr_core import BundleError, PictureError
from fexpr_core.files import write_atomically

from .errors import TrainingError
from .recipe import STEPS, load_recipe

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
EITHER = click.Path(exists=True, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, path_type=Path)
NEW_FOLDER = click.Path(file_okay=False, path_type=Path)

pictures_option = click.option(
    "--pictures",
    type=click.Choice(["auto", "crops", "photos"]),
    help="Whether the labelled pictures are tight crops of a face, or photos to find it in.  [default: auto]",
)


class Commands(click.Group):
    def parse_args(self, context: click.Context, args: list[str]) -> list[str]:
        """Anything that is not a subcommand is a recipe."""
        if args and args[0] not in (*self.commands, "-h", "--help"):
            args = ["train", *args]
        return super().parse_args(context, args)

    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except (TrainingError, BundleError, PictureError) as error:
            raise click.ClickException(str(error)) from None
        except OSError as error:
            raise click.ClickException(f"{error.filename or 'a file'}: {error.strerror}") from None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
def main() -> None:
    """Make a model bundle for fexpr-stream from labelled pictures.

    \b
    Your own labels, from a folder for each, in about a minute:
      fexpr-train expressions --data my_faces --out mine.fexpr
    Everything anew, from the public data sets (recipes: default, dtc, paper, or a TOML file):
      fexpr-train default --data data --out default.fexpr

    `fexpr-train train --help` lists the options for both.
    """


@main.command()
@click.argument("recipe_name", metavar="RECIPE")
@click.option("--data", required=True, type=EITHER, help="The folder of data, or one CSV file of labels.")
@click.option("--out", required=True, type=NEW_FILE, help="The bundle to write. Its report is OUT.html.")
@click.option("--base", metavar="MODEL", help="The bundle whose detector is kept, instead of the recipe's.")
@click.option("--seed", type=click.IntRange(0, 2**31), help="The same seed, data and machine give the same bundle.")
@pictures_option
@click.option("--cache", type=NEW_FOLDER, help="Where finished steps are kept.  [default: OUT.cache]")
@click.option("--redo", type=click.Choice(STEPS), multiple=True, help="Train this step again. Repeatable.")
def train(
    recipe_name: str,
    data: Path,
    out: Path,
    base: str | None,
    seed: int | None,
    pictures: str | None,
    cache: Path | None,
    redo: tuple[str, ...],
) -> None:
    """Train by a recipe. The word `train` may be left out."""
    recipe = load_recipe(recipe_name)
    if base and not recipe.base:
        raise click.UsageError(f"the recipe {recipe_name} trains its own detector; --base goes with `expressions`")
    recipe = msgspec.structs.replace(
        recipe,
        name=recipe.name or out.stem[:100],
        base=base or recipe.base,
        seed=recipe.seed if seed is None else seed,
        data=msgspec.structs.replace(recipe.data, pictures=pictures or recipe.data.pictures),
    )
    if out.exists() and out.stat().st_size and out.suffix != ".fexpr":
        raise click.UsageError(f"{out} exists and is not named like a bundle (.fexpr), so it is not replaced")

    from .reports.report import report
    from .reports.scores import Scores
    from .reports.text import describe_scores
    from .steps.cache import Cache
    from .steps.run import Run

    run = Run(recipe, data, Cache(cache or out.with_name(f"{out.name}.cache"), redo))
    out.parent.mkdir(parents=True, exist_ok=True)
    model = run.model()
    scores = Scores.of(model, run.held)
    write_atomically(out, model.data)
    write_atomically(page := out.with_name(f"{out.name}.html"), report(model, run.held, scores, run.findings).encode())
    click.echo("\n".join(describe_scores(scores, model.labels)))
    click.echo(f"wrote {out} ({model.id}) and its report, {page}", err=True)


@main.command()
@click.argument("model_name", metavar="MODEL")
@click.option("--data", required=True, type=EITHER, help="A folder with a folder for each label, or a CSV file.")
@pictures_option
def evaluate(model_name: str, data: Path, pictures: Any) -> None:
    """Score a bundle's expressions on labelled pictures."""
    from fexpr_core import Model

    from .datasets.crops import load_crops
    from .datasets.labels import read_votes
    from .reports.scores import Scores
    from .reports.text import describe_scores

    model = Model.load(model_name)
    crops = load_crops(read_votes(data, list(model.labels)), model.reader.side, pictures or "auto", model)
    click.echo("\n".join(describe_scores(Scores.of(model, crops.clear()), model.labels)))


@main.command()
@click.argument("model_name", metavar="MODEL")
@click.option("--trace", "image", type=FILE, metavar="IMAGE", help="Follow this picture's best window through the DTC.")
@click.option("--tree", type=NEW_FILE, metavar="FILE.svg", help="Draw the DTC.")
def inspect(model_name: str, image: Path | None, tree: Path | None) -> None:
    """Show what is in a bundle."""
    from fexpr_core import Model

    from .datasets.pictures import read_pictures
    from .reports.text import describe_model, trace
    from .reports.tree import draw_tree

    model = Model.load(model_name)
    lines = trace(model, *read_pictures([image], "picture")) if image else describe_model(model)
    click.echo("\n".join(lines))
    if tree:
        tree.write_text(draw_tree(model), "utf-8")


@main.command()
@click.argument("pixels_csv", type=FILE, metavar="fer2013.csv")
@click.argument("votes_csv", type=FILE, metavar="fer2013new.csv")
@click.option("--data", required=True, type=NEW_FOLDER, help="The folder of data, which gets a ferplus folder.")
def add_ferplus(pixels_csv: Path, votes_csv: Path, data: Path) -> None:
    """Convert FER2013's pictures and FERPlus's votes."""
    from .datasets.published import convert_ferplus

    convert_ferplus(pixels_csv, votes_csv, data)


@main.command()
@click.argument("photos", type=FOLDER)
@click.option("--wider", type=FILE, metavar="BBX_GT.txt", help="WIDER FACE's list of the boxes in these photos.")
@click.option("--data", required=True, type=NEW_FOLDER, help="The folder of data, whose faces and backgrounds grow.")
def add_photos(photos: Path, wider: Path | None, data: Path) -> None:
    """Convert photos for the detector, labelled by the default bundle."""
    from fexpr_core import Analyzer

    from .datasets.published import convert_photos

    convert_photos(photos, wider, data, Analyzer(min_face_px=24))
