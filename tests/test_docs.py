"""The README and the pages about the library and the trainer say what is so."""

import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import msgspec
import pytest
from fexpr_trainer import recipe
from fexpr_trainer.cli import main as fexpr_train
from live_service import Service

PROJECT = Path(__file__).parents[1]
PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (PROJECT / page).read_text("utf-8"), re.DOTALL)


def test_the_librarys_example_runs():
    (program,) = blocks("docs/library.md", "python")
    assert "happy" in subprocess.check_output([sys.executable, "-c", program], text=True)


def test_the_readmes_subscriber_hears_the_demo():
    (program,) = blocks("README.md", "python")
    with Service("--demo", "--no-preview") as service:
        command = [sys.executable, "-u", "-c", program.replace("tcp://127.0.0.1:5556", service.address)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as subscriber:
            assert "happy" in subscriber.stdout.readline() + subscriber.stdout.readline()
            subscriber.kill()


def test_the_trainers_commands_parse():
    lines = [
        line
        for page in ("README.md", "docs/training.md", "docs/teaching.md")
        for block in blocks(page, "sh")
        for line in block.split("\n")
    ]
    commands = [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("fexpr-train ")]
    assert len(commands) > 5
    for name, *arguments in commands:
        if name in recipe.shipped_recipes():
            name, arguments = "train", [name, *arguments]
        command = fexpr_train.commands[name]
        given, extra, _ = command.make_parser(command.context_class(command)).parse_args(arguments)
        assert not extra and all(isinstance(given.get(each.name), str) for each in command.params if each.required)


def test_every_key_of_a_recipe_is_explained():
    page = (PROJECT / "docs/training.md").read_text("utf-8")
    keys = {field.name for section in recipe.Section.__subclasses__() for field in msgspec.structs.fields(section)}
    assert len(keys) > 30 and {key for key in keys if f"`{key}`" not in page and f"`[{key}]`" not in page} == set()


def test_the_install_without_opencv_lists_every_other_dependency():
    wanted = tomllib.loads((PROJECT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    listed = blocks("docs/install.md", "sh")[0].splitlines()[-1].split()[3:]
    assert listed == [re.split("[>=]", name)[0] for name in wanted if "opencv" not in name and ";" not in name]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in headings]
