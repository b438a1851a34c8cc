"""Picture files as frames: a still, an animation, or a folder's pictures in order."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path

import av

from fexpr_core.imaging.stills import Header, read_animation, read_still

from .base import Media
from .errors import MediaError, as_media_error
from .frame import DecodedFrame, TimedFrame
from .sampling import is_sparse, slot_of


class StillPicture(Media):
    is_still = True

    def __init__(self, path: Path, header: Header) -> None:
        self._path, self._n_pictures, self.created = path, header.n_pictures, header.taken_at

    def __iter__(self) -> Iterator[DecodedFrame]:
        yield _frame(self._path, 0, 0.0, 0.0)

    @property
    def warnings(self) -> list[str]:
        return [f"it holds {self._n_pictures} pictures, and only one was read"] if self._n_pictures > 1 else []


class Animation(Media):
    def __init__(self, path: Path, header: Header) -> None:
        self._path, self._n_frames, self.created = path, header.n_pictures, header.taken_at

    def __iter__(self) -> Iterator[DecodedFrame]:
        time_s = 0.0
        with as_media_error():
            for index, (duration_s, bgr) in enumerate(read_animation(self._path)):
                self.frame_interval_s, self.progress = duration_s, (index + 1) / self._n_frames
                stored = av.VideoFrame.from_ndarray(bgr, "bgr24")
                yield DecodedFrame(index, time_s, duration_s, stored.width, stored.height, stored)
                time_s += duration_s


class PictureSequence(Media):
    """A picture that cannot be read is a lost frame, and the others keep their times."""

    def __init__(self, paths: Sequence[Path], fps: float) -> None:
        self._paths, self.frame_interval_s = paths, 1 / fps
        self._first_loss = ""

    def __iter__(self) -> Iterator[DecodedFrame]:
        return (frame for frame in self.frames(None) if isinstance(frame, DecodedFrame))

    def frames(self, fps: float | None) -> Iterator[TimedFrame]:
        """The pictures that a `Sampler(fps)` will not take may be left unread."""
        interval_s, origin_s, last_slot = self.frame_interval_s, None, None
        for index, path in enumerate(self._paths):
            time_s, self.progress = index * interval_s, (index + 1) / len(self._paths)
            elapsed_s = 0.0 if origin_s is None else time_s - origin_s
            slot = slot_of(elapsed_s, fps) if fps and is_sparse(fps, interval_s) else index
            if slot == last_slot:
                yield TimedFrame(index, time_s, interval_s)
                continue
            try:
                frame = _frame(path, index, time_s, interval_s)
            except MediaError as error:
                self.n_lost, self._first_loss = self.n_lost + 1, self._first_loss or f"{path.name}: {error}"
                continue
            origin_s, last_slot = time_s if origin_s is None else origin_s, slot
            yield frame
        if origin_s is None:
            raise MediaError(self._first_loss)

    @property
    def warnings(self) -> list[str]:
        return [f"frames lost to damage: {self.n_lost}, such as {self._first_loss}"] if self.n_lost else []


def _frame(path: Path, index: int, time_s: float, duration_s: float) -> DecodedFrame:
    grey, in_colour = _read(path, colour=False), cache(partial(_read, path, colour=True))
    return DecodedFrame(index, time_s, duration_s, grey.width, grey.height, grey, in_colour=in_colour)


def _read(path: Path, colour: bool) -> av.VideoFrame:
    with as_media_error():
        return av.VideoFrame.from_ndarray(read_still(path, colour=colour), "bgr24" if colour else "gray")
