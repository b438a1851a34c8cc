"""What the user asks of the live service, checked. Flags and the TOML file both end up here."""

import re
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from fexpr_core.limits import DEFAULT_SMOOTHING_S, MAX_SIDE_PX, SMALLEST_MIN_FACE_PX
from fexpr_stream.protocol.records import DEFAULT_ADDRESS
from fexpr_stream.urls import is_url, show_url

from .standard_streams import as_dash

MAX_SOURCES = 256
MAX_WORKERS = 64
MAX_NAME_LENGTH = 64

Fps = Annotated[float, Meta(gt=0, le=1000)]
MinFace = Annotated[int, Meta(ge=SMALLEST_MIN_FACE_PX, le=MAX_SIDE_PX)]
Rotate = Literal[0, 90, 180, 270]

_NAME = re.compile(rf"[^/\x00-\x1f\x7f-\x9f\ud800-\udfff]{{1,{MAX_NAME_LENGTH}}}")
_SIZE = re.compile(r"\s*([1-9][0-9]{0,4})\s*[xX\u00d7]\s*([1-9][0-9]{0,4})\s*")
_ADDRESS = re.compile(r"tcp://(?:[\w.*-]+|\[[0-9A-Fa-f:.]+\]):([0-9]{1,5})|ipc://[^@*\x00][^\x00]*")


def check_name(name: str) -> None:
    """A slash would let one source's topic match another's. The name is not quoted, since it may be a mistyped URL."""
    if not _NAME.fullmatch(name):
        raise ValueError(f"a source's name is 1 to {MAX_NAME_LENGTH} characters, with no slash or control character")


def check_address(address: str) -> None:
    match = _ADDRESS.fullmatch(address)
    if not match or not 0 < int(match[1] or 1) < 2**16:
        raise ValueError(f"{address!r} is not an address like tcp://127.0.0.1:5556 or ipc:///path/to/socket")


def parse_size(size: str | None) -> tuple[int, int] | None:
    if size is None:
        return None
    if not (match := _SIZE.fullmatch(size)):
        raise ValueError(f"size {size!r} is not like 1280x720")
    return int(match[1]), int(match[2])


class FrameSettings(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """What can be set for one source, or for all."""

    fps: Fps | None = None
    size: str | None = None
    min_face: MinFace | None = None
    rotate: Rotate = 0
    loop: bool = False
    rtsp_transport: Literal["tcp", "udp"] = "tcp"
    certificate: str | None = None
    stream: Annotated[int, Meta(ge=1, le=1000)] | None = None

    def __post_init__(self) -> None:
        parse_size(self.size)


class SourceSettings(FrameSettings, kw_only=True):
    name: str | None = None
    camera: Annotated[int, Meta(ge=0, le=9999)] | str | None = None
    file: str | None = None
    url: str | None = None
    demo: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if sum(place is not None for place in (self.camera, self.file, self.url)) + self.demo != 1:
            raise ValueError("a source needs exactly one of camera, file, url and demo")
        if self.url is not None and not is_url(self.url):
            raise ValueError("url must start like rtsp:// or http://")
        if isinstance(self.camera, str) and self.camera.isdecimal():
            self.camera = int(self.camera)
        if any(isinstance(place, str) and "://" in place for place in (self.camera, self.file)):
            raise ValueError("a network camera is given as --source URL, or as url in the settings file")
        self.file = self.file and as_dash(self.file, 0)
        if self.file == "-" and self.loop:
            raise ValueError("standard input cannot be looped")
        if self.name is not None:
            check_name(self.name)

    @property
    def shown(self) -> str:
        """Where the frames come from, with no password."""
        if self.file == "-":
            return "standard input"
        return show_url(self.url) if self.url else self.file or ("demo" if self.demo else f"camera {self.camera}")

    @property
    def default_name(self) -> str:
        if self.demo:
            return "demo"
        if self.url:
            return "stream0"
        if self.file == "-":
            return "stdin"
        if isinstance(self.camera, int):
            return f"camera{self.camera}"
        stem = Path(self.file or str(self.camera)).stem
        return "".join(letter if _NAME.match(letter) else "_" for letter in stem)[: MAX_NAME_LENGTH - 4] or "file"


class CaptureSettings(FrameSettings, kw_only=True):
    """The inherited fields treat the frames of a FrameSender."""

    sources: list[SourceSettings] = []

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.sources) > MAX_SOURCES:
            raise ValueError(f"{len(self.sources)} sources; the limit is {MAX_SOURCES}")
        cameras = [source.camera for source in self.sources if source.camera is not None]
        if twice := [camera for camera in cameras if cameras.count(camera) > 1]:
            raise ValueError(f"camera {twice[0]} is given twice")
        if sum(source.file == "-" for source in self.sources) > 1:
            raise ValueError("standard input is given twice")
        taken: set[str] = set()
        for source in self.sources:
            if source.name in taken:
                raise ValueError(f"two sources are named {source.name!r}")
            if source.name is not None:
                taken.add(source.name)
        for source in self.sources:
            name, count = source.default_name, 0
            while source.name is None:
                if name not in taken:
                    source.name = name
                    taken.add(name)
                count += 1
                name = f"stream{count}" if source.url else f"{source.default_name}-{count + 1}"


class WorkerSettings(msgspec.Struct, kw_only=True):
    workers: Annotated[int, Meta(ge=1, le=MAX_WORKERS)] | None = None
    model: str = "default"
    smoothing: Annotated[float, Meta(ge=0, le=3600)] = DEFAULT_SMOOTHING_S


class ResultSettings(msgspec.Struct, kw_only=True):
    publish: str = DEFAULT_ADDRESS
    keys: str | None = None
    publish_unencrypted: bool = False
    jsonl: str | None = None

    def __post_init__(self) -> None:
        check_address(self.publish)
        self.jsonl = self.jsonl and as_dash(self.jsonl, 1)
