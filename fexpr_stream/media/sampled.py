"""Reading a file as fast as it can be read, with the output of reading it plainly."""

from collections.abc import Callable, Iterator
from itertools import islice

from .base import Media
from .frame import DecodedFrame, TimedFrame
from .pictures import PictureSequence
from .reader import VideoReader
from .sampling import Sampler
from .shortcuts import ShortcutError, frames_with_shortcuts


class SampledFile:
    """Yields the frames that `fps` takes, each with True; with `every_frame`, the others too, with False."""

    def __init__(self, open_media: Callable[[], Media], fps: float | None, *, every_frame: bool = False) -> None:
        self._open, self._fps, self._every_frame = open_media, fps, every_frame
        self.media = open_media()
        self.n_frames = 0
        self.last = TimedFrame(0, 0.0, 0.0)

    def __iter__(self) -> Iterator[tuple[DecodedFrame, bool]]:
        try:
            yield from self._sampled(self._with_shortcuts())
        except ShortcutError:
            pass
        else:
            return
        self.media.close()
        self.media = self._open()
        yield from self._sampled(iter(self.media))

    def _with_shortcuts(self) -> Iterator[TimedFrame]:
        media, fps = self.media, None if self._every_frame else self._fps
        if isinstance(media, VideoReader):
            return frames_with_shortcuts(media, fps)
        return media.frames(fps) if isinstance(media, PictureSequence) else iter(media)

    def _sampled(self, frames: Iterator[TimedFrame]) -> Iterator[tuple[DecodedFrame, bool]]:
        sampler = Sampler(self._fps, recorded=True)
        for frame in islice(frames, self.n_frames):  # those that were given before a shortcut failed
            sampler.takes(frame.time)
        for frame in frames:
            taken = sampler.takes(frame.time)
            if taken and not isinstance(frame, DecodedFrame):
                raise ShortcutError
            self.n_frames, self.last = self.n_frames + 1, frame
            if isinstance(frame, DecodedFrame) and (taken or self._every_frame):
                yield frame, taken
