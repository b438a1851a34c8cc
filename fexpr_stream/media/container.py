"""Opening a file or a URL with PyAV, and finding the pictures in it."""

import errno
import time
from pathlib import Path
from typing import cast

import av
from av.container import InputContainer
from av.format import Flags
from av.stream import Disposition

from fexpr_core.limits import MAX_PIXELS, MAX_SIDE_PX

from .errors import MediaError

SIZE_LIMIT = f"the limit is {MAX_SIDE_PX} pixels a side and {MAX_PIXELS // 10**6} megapixels"
# Decoders check this before they allocate. It has room for their padding; check_size holds the exact limit.
_DECODER_OPTIONS = {"max_pixels": str(MAX_PIXELS + 128 * MAX_SIDE_PX)}
_PICTURE_BRANDS = {"heic", "heix", "mif1", "avif"}
# FFmpeg draws text files as video.
_TEXT_FORMATS = {"tty", "bin", "xbin", "adf", "idf"}


def open_container(
    source: Path | str, timeout_s: tuple[float, float] | None = None, rtsp_transport: str = "tcp"
) -> InputContainer:
    """Open a file, given as a Path, or a URL, given as a string."""
    if isinstance(source, Path):
        # A colon in the name is not a protocol, "%d" is not a series, and a playlist cannot reach the network.
        name, options = f"file:{source}", {"protocol_whitelist": "file", "pattern_type": "none"}
        # AVI is then read by its index. Otherwise frames are timed by counting, and all after a lost one come early.
        options["fflags"] = "+sortdts"
    else:
        name, options = source, {"rtsp_transport": rtsp_transport}
    # PyAV 18 refuses tags that are not UTF-8 unless told otherwise; 19 takes them, and drops the argument.
    lenient = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
    asked_at = time.monotonic()
    try:
        return av.open(name, "r", options=options | _DECODER_OPTIONS, timeout=timeout_s, **lenient)  # type: ignore
    except av.FFmpegError as error:
        # RTSP reports a silent server as invalid data.
        cause = "timed out" if timeout_s and time.monotonic() - asked_at >= timeout_s[0] else describe(error)
    raise MediaError(cause)  # outside the handler, so that the library's error, which quotes the URL, is not attached


def describe(error: av.FFmpegError) -> str:
    """The cause of one of PyAV's errors, without the path or URL that it quotes."""
    if isinstance(error, av.ExitError) or error.errno == errno.ETIMEDOUT:
        return "timed out"
    if isinstance(error, av.InvalidDataError | av.EOFError):
        return "not a video or picture, or damaged or cut short before its index"
    cause = str(error.strerror)
    return cause[:1].lower() + cause[1:]


def video_stream(container: InputContainer) -> av.VideoStream:
    """The stream that a player would show, ready to decode on one thread."""
    streams = [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]
    if not streams or container.format.name in _TEXT_FORMATS:
        raise MediaError("no video stream")
    best = container.streams.best("video")
    stream = next((stream for stream in streams if stream is best), streams[0])
    if stream.codec_context is None:
        raise MediaError("there is no decoder for its video")
    check_size(stream.codec_context.width, stream.codec_context.height)
    # More threads would add a frame of delay each, and conceal damage differently from run to run.
    stream.codec_context.thread_count = 1
    stream.codec_context.options = dict(_DECODER_OPTIONS)
    return stream


def check_size(width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE_PX or width * height > MAX_PIXELS:
        raise MediaError(f"the picture is {width}x{height}; {SIZE_LIMIT}")


def holds_still(container: InputContainer, path: Path) -> bool:
    if path.suffix.lower() in (".mjpeg", ".mjpg"):
        return False
    return container.format.name == "image2" or container.format.name.endswith("_pipe") or _is_heif(container)


def holds_tiles(container: InputContainer) -> bool:
    return _is_heif(container) and any(stream.disposition & Disposition.dependent for stream in container.streams)


def is_unstamped(container: InputContainer) -> bool:
    """Whether its frames carry no times, so that FFmpeg would make them up."""
    return bool(container.format.flags & cast(int, Flags.no_timestamps.value)) or container.format.name.endswith(
        "_pipe"
    )


def is_joinable(container: InputContainer) -> bool:
    """Whether files of this format can be joined end to end, which restarts their timestamps."""
    return bool(container.format.flags & cast(int, Flags.ts_discont.value))


def _is_heif(container: InputContainer) -> bool:
    return container.metadata.get("major_brand") in _PICTURE_BRANDS
