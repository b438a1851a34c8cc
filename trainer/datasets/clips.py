"""Reads the frames of labelled clips."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from math import inf
from pathlib import Path
from typing import NamedTuple

from fexpr_core import PictureError
from fexpr_core.imaging.stills import read_header
from fexpr_core.toolkit import Pixels
from fexpr_stream.media import VIDEO_EXTENSIONS, MediaError

from ..errors import TrainingError

FPS = 10


class Span(NamedTuple):
    start_s: float = 0.0
    end_s: float = inf


def is_clip(path: Path) -> bool:
    if path.suffix.lower() == ".gif":
        with suppress(OSError, PictureError):  # it is named when it is read as a picture
            return read_header(path).is_animation
        return False
    return path.suffix.lower() in VIDEO_EXTENSIONS


def read_frames(path: Path, spans: Sequence[Span], missed: list[str]) -> Iterator[tuple[float, Pixels, list[int]]]:
    """Up to FPS frames a second that are shown within the spans: the time, the grey pixels, and the spans' indices.

    Damage is added to `missed`.
    """
    from fexpr_stream.media.opening import open_file  # PyAV is loaded only if there is a clip
    from fexpr_stream.media.sampled import SampledFile

    last_end_s = max(span.end_s for span in spans)
    try:
        clip = SampledFile(lambda: open_file(path), FPS)
        try:
            for frame, _ in clip:
                if frame.time >= last_end_s:
                    return
                if within := [i for i, span in enumerate(spans) if span.start_s <= frame.time < span.end_s]:
                    yield frame.time, frame.grey(), within
        finally:
            missed += [f"{path} ({warning})" for warning in clip.media.warnings]
            clip.media.close()
    except MediaError as error:
        raise TrainingError(f"cannot read {path} ({error})") from None
    length_s, last_start_s = clip.last.time + clip.last.duration, max(span.start_s for span in spans)
    if last_start_s > length_s:
        raise TrainingError(f"{path} is {length_s:.1f} s long, but a row starts at {last_start_s:g} s")
