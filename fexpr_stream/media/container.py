"""Opening a container with PyAV, and finding the video in it."""

import time
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any, cast

import av
from av.container import InputContainer
from av.format import Flags
from av.stream import Disposition

from fexpr_core.imaging.size import check_size
from fexpr_core.limits import MAX_PIXELS, MAX_SIDE_PX

from .errors import MediaError, as_media_error, cause_of

# Decoders check this before they allocate. It has room for their padding; check_size holds the exact limit.
_DECODER_OPTIONS = {"max_pixels": str(MAX_PIXELS + 128 * MAX_SIDE_PX)}
# FFmpeg draws text files as video.
_TEXT_FORMATS = {"tty", "bin", "xbin", "adf", "idf"}
# Each of these opens other files or addresses.
_LIST_FORMATS = ("concat", "hls", "dash", "imf", "sdp", "vobsub", "mlv", "avisynth", "vapoursynth")
_LIST_MARKS = (b"ffconcat", b"#EXTM3U", b"<MPD", b"v=0")
_NOT_SHOWN = Disposition.attached_pic | Disposition.timed_thumbnails


class FormatError(MediaError):
    """The bytes are of no format that was allowed."""


def open_container(
    source: Any,
    options: dict[str, str],
    timeout_s: tuple[float, float] | None = None,
    format_name: str | None = None,
    io_open: Callable[..., Any] | None = None,
) -> InputContainer:
    """`source` is an address or a file object. Unless `options` say otherwise, it may not be a list of others."""
    if format_name is None:
        options = {"format_whitelist": all_formats_but(*_LIST_FORMATS)} | options
    # PyAV 18 refuses tags that are not UTF-8 unless told otherwise; 19 takes them, and drops the argument.
    lenient: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
    asked_at = time.monotonic()
    try:
        return av.open(
            source, "r", format_name, options | _DECODER_OPTIONS, timeout=timeout_s, io_open=io_open, **lenient
        )
    except av.FFmpegError as error:
        if timeout_s and time.monotonic() - asked_at >= timeout_s[0]:  # RTSP reports a silent server as invalid data
            refusal = MediaError("timed out")
        else:
            refusal = (FormatError if _is_unreadable(error) else MediaError)(describe(error))
    raise refusal  # outside the handler, so that the library's error, which quotes the URL, is not attached


def open_path(path: Path, follows_lists: bool = False) -> InputContainer:
    # A colon in the name is not a protocol, "%d" is not a series, and a playlist cannot reach the network.
    options = {"protocol_whitelist": "file", "pattern_type": "none"}
    # AVI is then read by its index. Otherwise frames are timed by counting, and all after a lost one come early.
    options["fflags"] = "+sortdts"
    if follows_lists:
        options["format_whitelist"] = all_formats_but()
    try:
        return open_container(f"file:{path}", options)
    except FormatError:
        with as_media_error(), path.open("rb") as file:
            head = file.read(256)
        if not follows_lists and b"\0" not in head and any(mark in head for mark in _LIST_MARKS):
            raise MediaError("it is a list of other files; give those files themselves") from None
        raise


def open_bytes(blocks: Iterable[bytes], options: dict[str, str], format_name: str | None = None) -> InputContainer:
    return open_container(_BlockFile(blocks), options, format_name=format_name)


class _BlockFile:
    """A file whose `read` gives what has come, without waiting for more."""

    def __init__(self, blocks: Iterable[bytes]) -> None:
        self._blocks, self._rest = iter(blocks), memoryview(b"")

    def read(self, n_bytes: int) -> bytes:
        rest = self._rest or memoryview(next(self._blocks, b""))
        self._rest = rest[n_bytes:]
        return bytes(rest[:n_bytes])


@cache
def all_formats_but(*names: str) -> str:
    return ",".join(av.formats_available.difference(names))


def describe(error: av.FFmpegError) -> str:
    """The cause of one of PyAV's errors, without the path or URL that it quotes."""
    if isinstance(error, av.ExitError):
        return "timed out"
    if _is_unreadable(error):
        return "not a video or picture, or damaged or cut short before its index"
    return cause_of(OSError(error.errno, error.strerror))


def _is_unreadable(error: av.FFmpegError) -> bool:
    return isinstance(error, av.InvalidDataError | av.EOFError | av.ArgumentError)


def video_streams(container: InputContainer) -> list[av.VideoStream]:
    return [stream for stream in container.streams.video if not stream.disposition & _NOT_SHOWN]


def video_stream(container: InputContainer, number: int | None) -> av.VideoStream:
    """The stream of that number, from 1, or else the one that a player would show, ready to decode on one thread."""
    if not (streams := video_streams(container)) or container.format.name in _TEXT_FORMATS:
        raise MediaError("no video stream")
    if number and number > len(streams):
        raise MediaError(f"there is no video stream {number}; it has {len(streams)}")
    best = streams[number - 1] if number else container.streams.best("video")
    stream = next((stream for stream in streams if stream is best), streams[0])
    if stream.codec_context is None:
        raise MediaError("there is no decoder for its video")
    with as_media_error():
        check_size(stream.codec_context.width, stream.codec_context.height)
    # More threads would add a frame of delay each, and conceal damage differently from run to run.
    stream.codec_context.thread_count = 1
    stream.codec_context.options = dict(_DECODER_OPTIONS)
    return stream


def holds_pictures(container: InputContainer) -> bool:
    return container.format.name == "image2" or container.format.name.endswith("_pipe")


def is_unstamped(container: InputContainer) -> bool:
    """Whether its frames carry no times, so that FFmpeg would make them up."""
    return bool(container.format.flags & cast(int, Flags.no_timestamps.value)) or container.format.name.endswith(
        "_pipe"
    )


def is_joinable(container: InputContainer) -> bool:
    """Whether files of this format can be joined end to end, which restarts their timestamps."""
    return bool(container.format.flags & cast(int, Flags.ts_discont.value))
