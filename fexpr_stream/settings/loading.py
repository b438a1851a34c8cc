"""Joins the TOML file and the flags into settings. Flags win."""

import difflib
import os
import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote

import msgspec

from fexpr_stream.errors import BAD_USAGE, UserError
from fexpr_stream.urls import is_url

from .live import CaptureSettings, FrameSettings, ResultSettings, SourceSettings, WorkerSettings
from .outputs import OutputSettings

MAX_FILE_BYTES = 2**20
_PATH_KEYS = ("file", "keys", "certificate", "jsonl")

_Part = TypeVar("_Part", bound=msgspec.Struct)
_Table = dict[str, Any]


class Settings(NamedTuple):
    capture: CaptureSettings
    worker: WorkerSettings
    results: ResultSettings
    outputs: OutputSettings


def load_settings(flags: _Table) -> Settings:
    """From a command's flags, named as click names them. Those that were not given are None or empty."""
    given = {key: value for key, value in flags.items() if value is not None and value != ()}
    path = given.pop("config", None)
    table = _read_file(Path(path)) if path else {}
    sources = [
        *(_source_flag(text, "camera") for text in given.pop("camera", ())),
        *(_source_flag(text, "file") for text in given.pop("source", ())),
        *([{"demo": True}] if given.pop("demo", False) else []),
    ] or table.get("source", [])
    shared, forced = (_pick(FrameSettings, values) for values in (table, given))
    table |= given | {"sources": [shared | source | forced for source in sources]}

    def part(kind: type[_Part]) -> _Part:
        try:
            return msgspec.convert(_pick(kind, table), kind)
        except msgspec.ValidationError as error:
            raise UserError(_explain(str(error), given, path), BAD_USAGE) from None

    return Settings(part(CaptureSettings), part(WorkerSettings), part(ResultSettings), part(OutputSettings))


def _source_flag(text: str, kind: str) -> _Table:
    """[NAME=]PLACE. An `=` in a URL, a folder's name or an existing file's name starts no name."""
    name, equals, place = text.partition("=")
    named = equals and not re.search(r"[/\\:]", name) and not os.path.exists(text)  # noqa: PTH110 - never raises
    place = place if named else text
    # USER:PASSWORD@HOST is a URL that lacks its scheme. Taken for a missing file, it would be quoted.
    if kind == "file" and (is_url(place) or (re.match(r"\w{2,}:.*@", place) and not os.path.exists(place))):  # noqa: PTH110
        kind = "url"
    return {kind: place} | ({"name": name} if named else {})


def _pick(kind: type[msgspec.Struct], table: _Table) -> _Table:
    return {key: table[key] for key in kind.__struct_fields__ if key in table}


def _explain(error: str, given: _Table, path: str | None) -> str:
    """One of msgspec's messages, in the user's terms."""
    cause, _, at = error.partition(" - at `$.")
    cause = cause[:1].lower() + cause[1:].replace(" | null", "")
    if not at:
        return cause
    source, key = re.fullmatch(r"(?:sources\[(\d+)\]\.?)?(.*)`", at).groups()  # type: ignore[union-attr]
    if key in given:
        return f"--{key.replace('_', '-')}: {cause}"
    return ": ".join(filter(None, (path, source and f"source {int(source) + 1}", key, cause)))


def _read_file(path: Path) -> _Table:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise ValueError("too large for a settings file; the limit is 1 MB")
        table = tomllib.loads(data.decode("utf-8-sig"))
        parts = (FrameSettings, WorkerSettings, ResultSettings, OutputSettings)
        _check_keys(table, ["source", *(key for part in parts for key in part.__struct_fields__)], "")
        sources = table.get("source", [])
        if not (isinstance(sources, list) and all(isinstance(source, dict) for source in sources)):
            raise ValueError("each source needs its own [[source]] heading, with two brackets")
        for number, source in enumerate(sources, 1):
            _check_keys(source, SourceSettings.__struct_fields__, f" in source {number}")
        for values in (table, *sources):
            _resolve(values, path.parent)
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}", BAD_USAGE) from None
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text; save it as UTF-8", BAD_USAGE) from None
    except (ValueError, RuntimeError) as error:
        raise UserError(f"{path}: {error}", BAD_USAGE) from None
    return table


def _check_keys(table: _Table, known: Iterable[str], where: str) -> None:
    known = list(known)
    for key in table:
        if key not in known:
            close = difflib.get_close_matches(key.lower(), known, 1)
            hint = f"did you mean {close[0]}?" if close else f"the keys are {', '.join(known)}"
            raise ValueError(f"unknown key {key!r}{where}; {hint}")


def _resolve(table: _Table, folder: Path) -> None:
    """Fill in the environment's secrets, and take paths from the file's own folder."""
    for key, value in table.items():
        if not isinstance(value, str):
            continue
        if key in ("url", "mqtt"):
            table[key] = re.sub(r"\$\{(\w+)\}", _variable, value)
        elif (key in _PATH_KEYS and value != "-") or (key == "model" and not value.isalnum()):
            table[key] = value if is_url(value) else str(folder / Path(value).expanduser())


def _variable(match: re.Match[str]) -> str:
    if (value := os.environ.get(match[1])) is None:
        raise ValueError(f"the environment variable {match[1]} is not set")
    # Before the @ it is a user name or a password, in which any character may stand.
    return quote(value, safe="") if re.match(r"[^/]*@", match.string[match.end() :]) else value
