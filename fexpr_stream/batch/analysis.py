"""From the frames of one file to its records."""

import logging
import os
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

from fexpr_core import Analyzer, Model
from fexpr_core.limits import DEFAULT_SMOOTHING_S
from fexpr_stream.media import DecodedFrame, MediaError, Reader
from fexpr_stream.media.orientation import Pixels
from fexpr_stream.media.sampling import Sampler
from fexpr_stream.protocol.records import Record, make_record

from .names import as_text
from .regions import Region, region_of
from .settings import AnalysisSettings

_FRAMES_AHEAD = 4

log = logging.getLogger(__name__)


def read_records(
    path: str | os.PathLike[str],
    *,
    model: str | Path | Model = "default",
    fps: float | None = None,
    min_face_px: int | None = None,
    smoothing_s: float = DEFAULT_SMOOTHING_S,
    regions: Iterable[str] = (),
) -> Iterator[Record]:
    """Analyse a video or a picture, and yield a record for each frame, as `fexpr-stream batch` would write it.

    Each region is "NAME=X,Y,WIDTH,HEIGHT". Raises MediaError if the file cannot be read, and logs a warning for
    frames lost or a frame rate assumed.
    """
    settings = AnalysisSettings(fps, min_face_px, smoothing_s, tuple(map(Region.parse, regions)))
    file = Path(path)
    try:
        with Reader(file) as reader:
            for _, record in analyse(reader, as_text(file.name), model, settings):
                if record is not None:
                    yield record
    except MediaError as error:
        raise MediaError(f"{file}: {error}") from None
    for warning in reader.warnings:
        log.warning("%s: %s", file, warning)


def analyse(
    reader: Reader, source: str, model: str | Path | Model, settings: AnalysisSettings, decode_ahead: bool = False
) -> Generator[tuple[DecodedFrame, Record | None], None, None]:
    """Every frame, with its record if `settings.fps` takes it. Close this before the reader."""
    analyzer = Analyzer(model, settings.min_face_px, settings.smoothing_s)
    model_id = analyzer.model.id
    frames = _sampled(reader, Sampler(settings.fps))
    with closing(_ahead(frames) if decode_ahead and not reader.is_still else frames) as frames:
        for frame, grey in frames:
            if grey is None:
                yield frame, None
                continue
            faces = analyzer.image(grey) if reader.is_still else analyzer.frame(grey, frame.time)
            record = make_record(
                faces,
                source=source,
                frame=frame.index,
                time=round(frame.time, 6),
                width=frame.width,
                height=frame.height,
                model=model_id,
            )
            if reader.is_still:
                _number_faces(record)
            if settings.regions:
                _name_regions(record, settings.regions)
            yield frame, record


def _sampled(reader: Reader, sampler: Sampler) -> Generator[tuple[DecodedFrame, Pixels | None], None, None]:
    for frame in reader:
        yield frame, frame.grey() if sampler.takes(frame.time) else None


def _ahead(
    frames: Iterator[tuple[DecodedFrame, Pixels | None]],
) -> Generator[tuple[DecodedFrame, Pixels | None], None, None]:
    """The same frames, decoded by a second thread. Unlike the decoder's own threads, it cannot change a pixel."""
    with ThreadPoolExecutor(1) as decoder:
        coming = deque(decoder.submit(next, frames, None) for _ in range(_FRAMES_AHEAD))
        while (frame := coming.popleft().result()) is not None:
            coming.append(decoder.submit(next, frames, None))
            yield frame


def _number_faces(record: Record) -> None:
    """A still has no tracks, so its faces are numbered from the left: (frame, track) is then a key in every table."""
    record["faces"].sort(key=lambda face: face["box"])
    for number, face in enumerate(record["faces"], 1):
        face["track"] = number


def _name_regions(record: Record, regions: tuple[Region, ...]) -> None:
    faces: Any = record["faces"]
    for face in faces:
        face["region"] = region_of(face["box"], record["width"], record["height"], regions)
