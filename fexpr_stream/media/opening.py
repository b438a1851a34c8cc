"""Choosing the reader for a file, an address or standard input."""

import os
import stat
import sys
from contextlib import AbstractContextManager
from itertools import chain
from pathlib import Path

from av.container import InputContainer

from fexpr_core.imaging.stills import SUFFIXES, Header, NotAPictureError, read_header

from .base import Media
from .container import holds_pictures, open_bytes, open_container, open_path
from .errors import MediaError, as_media_error
from .jpeg_stream import JPEG_START, open_jpegs, split_jpegs
from .network import Network, open_address
from .pictures import Animation, StillPicture
from .reader import VideoReader

Guard = AbstractContextManager[object] | None
"""Entered around each call of a video's decoder."""


def open_file(path: Path, stream: int | None = None, *, follows_lists: bool = False, guard: Guard = None) -> Media:
    """Reads nothing but this file, unless it `follows_lists`, and then nothing but local files."""
    with as_media_error():
        header = _picture_header(path)
    if header and not header.is_animation:
        return StillPicture(path, header)
    if header and header.format == "WEBP":  # FFmpeg reads the other animations, and through damage
        return Animation(path, header)
    container = open_path(path, follows_lists)
    if not header and path.suffix.lower() in SUFFIXES and _is_picture(container):
        container.close()  # FFmpeg would make a picture of any part of it
        raise MediaError("the picture is damaged or cut short")
    return VideoReader(container, is_file=True, stream=stream, decode_guard=guard)


def open_stream(url: str, network: Network, stream: int | None = None, guard: Guard = None) -> VideoReader:
    container = open_address(url, network)
    return VideoReader(container, is_file=False, stream=stream, timeout_s=network.timeout_s, decode_guard=guard)


def open_standard_input(stream: int | None = None, guard: Guard = None) -> VideoReader:
    """A pipe is live. A file that the shell has redirected is read as that file."""
    if is_file := stat.S_ISREG(os.fstat(0).st_mode):
        container = open_container(sys.stdin.buffer, {})
    elif os.isatty(0):
        raise MediaError("it is a terminal; pipe a video into it")
    elif not (head := os.read(0, 2**16)):
        raise MediaError("it is empty")
    else:
        blocks = chain([head], iter(lambda: os.read(0, 2**16), b""))
        # By default FFmpeg would hold the first seconds back, to study them.
        quick = {"analyzeduration": "500000", "fpsprobesize": "0"}
        container = open_jpegs(split_jpegs(blocks)) if head.startswith(JPEG_START) else open_bytes(blocks, quick)
    return VideoReader(container, is_file=is_file, stream=stream, decode_guard=guard)


def _picture_header(path: Path) -> Header | None:
    if path.suffix.lower() in (".mjpeg", ".mjpg"):
        return None
    try:
        return read_header(path)
    except NotAPictureError:
        return None


def _is_picture(container: InputContainer) -> bool:
    return holds_pictures(container) or container.metadata.get("major_brand") in ("heic", "heix", "mif1", "avif")
