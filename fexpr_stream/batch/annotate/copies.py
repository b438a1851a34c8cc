"""A copy of the input with its results drawn on."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from av.container import InputContainer, OutputContainer
from av.video.reformatter import ColorRange, Colorspace, ColorTrc, VideoReformatter

from fexpr_core.palette import Colour, palette
from fexpr_stream.media.base import Media
from fexpr_stream.media.container import open_path
from fexpr_stream.media.frame import DecodedFrame
from fexpr_stream.media.reader import VideoReader
from fexpr_stream.protocol.records import Record

from .. import names
from .drawing import draw
from .soundtrack import Soundtrack

_TICK = Fraction(1, 90_000)
_BT601 = 6  # AVCOL_SPC_SMPTE170M, which is what OpenCV converts to; untagged, a browser would take HD for BT.709
_BT2020 = 9  # AVCOL_SPC_BT2020_NCL
# The level of white paper, by ITU-R BT.2408. At full level a label would be as bright as the display can be.
_HDR_WHITE: dict[int, float] = {ColorTrc.SMPTE2084: 0.58, ColorTrc.ARIB_STD_B67: 0.75}
_X264 = {"preset": "veryfast", "crf": "22", "threads": "1"}
# B-frames would make the muxer mistake the length of a video whose frame rate varies.
_X264 |= {"bf": "0"}


@contextmanager
def open_annotated(
    media: Media, source: Path, labels: Sequence[str], draft: Callable[[str], Path]
) -> Iterator["AnnotatedStill | AnnotatedVideo"]:
    """`draft` gives the path to write for a suffix."""
    if media.is_still:
        yield AnnotatedStill(draft(names.ANNOTATED_STILL_SUFFIX), palette(labels))
        return
    with open_path(source) if isinstance(media, VideoReader) else nullcontext() as original:
        path = draft(names.ANNOTATED_VIDEO_SUFFIX)
        output = av.open(f"file:{path}", "w", "mp4", container_options={"movflags": "+faststart"})
        try:
            video = AnnotatedVideo(original, output, palette(labels), media.frame_interval_s)
            yield video
            video.finish()
        except BaseException:
            with suppress(av.FFmpegError):  # the first error is the cause
                output.close()
            raise
        output.close()


class AnnotatedStill:
    def __init__(self, path: Path, colours: dict[str, Colour]) -> None:
        self._path, self._colours = path, colours

    def write(self, frame: DecodedFrame, record: Record | None) -> None:
        bgr = np.ascontiguousarray(frame.bgr())
        if record is not None:
            draw(bgr, record, self._colours)
        self._path.write_bytes(cv2.imencode(".jpg", bgr)[1].tobytes())


class AnnotatedVideo:
    """H.264 with every frame at its own time. A frame that was not analysed shows the last results."""

    def __init__(
        self, original: InputContainer | None, output: OutputContainer, colours: dict[str, Colour], interval_s: float
    ) -> None:
        self._output, self._colours = output, colours
        rate = Fraction(1 / interval_s).limit_denominator(1001)
        self._stream = output.add_stream("libx264", rate=rate, options=_X264, time_base=_TICK)
        self._reformatter = VideoReformatter()
        sound = original and original.streams.best("audio")
        has_sound = isinstance(sound, av.AudioStream) and sound.codec_context is not None
        self._sound = Soundtrack(original, sound, output) if has_sound else None  # type: ignore[arg-type]
        self._record: Record | None = None
        self._pts = -1
        self._duration = 0

    def write(self, frame: DecodedFrame, record: Record | None) -> None:
        if self._pts < 0:
            self._take_after(frame)
        self._record = record or self._record
        picture = self._to_yuv(self._paint(frame))
        pts = max(self._pts + 1, round(frame.time / _TICK))
        self._duration = max(1, round(frame.duration / _TICK))
        picture.pts, picture.time_base, self._pts = pts, _TICK, pts
        self._encode(picture)
        if self._sound:
            self._sound.write_until(frame.time)

    def finish(self) -> None:
        self._encode(None)
        if self._sound:
            self._sound.finish()

    def _take_after(self, first: DecodedFrame) -> None:
        """The copy keeps the input's primaries and transfer curve, so that a player shows the two alike."""
        encoder, stored = self._stream.codec_context, first.stored
        encoder.width, encoder.height = first.width + first.width % 2, first.height + first.height % 2  # for 4:2:0
        encoder.colorspace, encoder.color_range = _BT2020 if stored.colorspace == _BT2020 else _BT601, ColorRange.MPEG
        encoder.color_primaries, encoder.color_trc = stored.color_primaries, stored.color_trc

    def _to_yuv(self, bgr: np.ndarray) -> av.VideoFrame:
        if self._stream.codec_context.colorspace == _BT601:
            return av.VideoFrame.from_ndarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2YUV_I420), "yuv420p")
        return self._reformatter.reformat(
            av.VideoFrame.from_ndarray(bgr, "bgr24"),
            format="yuv420p",
            dst_colorspace=Colorspace.BT2020,
            dst_color_range=ColorRange.MPEG,
            threads=1,
        )

    def _encode(self, picture: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(picture):
            packet.duration = self._duration  # the muxer uses only the last one
            self._output.mux(packet)

    def _paint(self, frame: DecodedFrame) -> np.ndarray:
        """The frame and its results, at the first frame's size; a frame of another size is fitted inside."""
        width, height = self._stream.codec_context.width, self._stream.codec_context.height
        size = (frame.width, frame.height)
        if width - frame.width not in (0, 1) or height - frame.height not in (0, 1):
            scale = min(width / frame.width, height / frame.height)
            size = (max(1, round(frame.width * scale)), max(1, round(frame.height * scale)))
        bgr = np.ascontiguousarray(frame.bgr(size))
        if self._record and (self._record["width"], self._record["height"]) == (frame.width, frame.height):
            draw(bgr, self._record, self._colours, _HDR_WHITE.get(self._stream.codec_context.color_trc, 1.0))
        if size == (width, height):
            return bgr
        left, top = (width - size[0]) // 2, (height - size[1]) // 2
        return cv2.copyMakeBorder(bgr, top, height - size[1] - top, left, width - size[0] - left, cv2.BORDER_CONSTANT)
