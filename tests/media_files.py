"""Makes the video and picture files that tests read."""

import io
import random
import struct
import zlib
from fractions import Fraction

import av
import numpy as np

MILLISECOND = Fraction(1, 1000)


def texture(index=0, size=(160, 120)):
    """A BGR picture that drifts with `index` and has enough detail to fill packets."""
    width, height = size
    coarse = np.random.default_rng(0).integers(0, 256, (height // 4 + 1, width // 4 + 1, 3), np.uint8)
    picture = np.roll(coarse.repeat(4, 0).repeat(4, 1)[:height, :width], index, axis=1)
    picture[: height // 4] = np.random.default_rng(index).integers(0, 256, (height // 4, width, 3))
    return picture


def write_video(
    path,
    pictures,
    times=None,
    *,
    fps=25,
    codec="libx264",
    pix_fmt="yuv420p",
    options=None,
    container=None,
    container_options=None,
    sound=None,
    prepare=None,
):
    """Encode BGR pictures, at `times` in seconds or else at `fps`.

    `sound` is (codec, start in seconds, mono float samples at 48 kHz). `prepare(stream)` may set tags.
    """
    defaults = {
        "libx264": {"preset": "ultrafast", "crf": "18"},
        "libx265": {"preset": "ultrafast", "x265-params": "log-level=none:pools=none"},
        "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8"},
    }
    if hasattr(path, "parent"):
        path.parent.mkdir(parents=True, exist_ok=True)
    target = f"file:{path}" if hasattr(path, "parent") else path
    with av.open(target, "w", container, container_options=container_options) as output:
        tick = MILLISECOND if times is not None else Fraction(1, fps)
        stream = output.add_stream(codec, rate=fps, options=defaults.get(codec, {}) | (options or {}), time_base=tick)
        stream.codec_context.pix_fmt, stream.codec_context.thread_count = pix_fmt, 1
        if prepare:
            prepare(stream)
        audio = output.add_stream(sound[0], rate=48_000, layout="mono") if sound else None
        for index, picture in enumerate(pictures):
            if index == 0:
                stream.codec_context.height, stream.codec_context.width = picture.shape[:2]
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "bgr24")
            frame = frame.reformat(format=pix_fmt, dst_color_range=stream.codec_context.color_range or None)
            frame.pts, frame.time_base = index if times is None else round(times[index] / tick), tick
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
        if audio:
            frame = av.AudioFrame.from_ndarray(np.asarray(sound[2], np.float32)[None], "fltp", "mono")
            frame.sample_rate, frame.time_base, frame.pts = 48_000, Fraction(1, 48_000), round(sound[1] * 48_000)
            output.mux(audio.encode(frame))
            output.mux(audio.encode(None))
    return path


def write_textures(path, n_frames=50, size=(160, 120), **settings):
    return write_video(path, (texture(index, size) for index in range(n_frames)), **settings)


def unseekable_webm(pictures, **settings):
    """The bytes of a WebM as a browser records it: with no duration and no index."""

    class Pipe:
        def __init__(self):
            self.data = io.BytesIO()
            self.write = self.data.write

    pipe = Pipe()
    write_video(pipe, pictures, codec="libvpx-vp9", container="webm", container_options={"live": "1"}, **settings)
    return pipe.data.getvalue()


def beep(length_s, start_s, end_s):
    times = np.arange(round(length_s * 48_000)) / 48_000
    return 0.5 * np.sin(2 * np.pi * 440 * times) * ((start_s <= times) & (times < end_s))


def overwrite(path, start, length, seed=0):
    data = bytearray(path.read_bytes())
    data[start : start + length] = random.Random(seed).randbytes(length)
    path.write_bytes(data)


def video_packets(path):
    """The position and size of each packet."""
    with av.open(f"file:{path}") as container:
        return [(packet.pos, packet.size) for packet in container.demux(video=0) if packet.size]


def with_exif_orientation(jpeg, orientation):
    exif = b"Exif\0\0II*\0" + struct.pack("<IHHHIHHI", 8, 1, 0x112, 3, 1, orientation, 0, 0)
    return jpeg[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + jpeg[2:]


def png_claiming(width, height):
    """A few bytes whose header describes a colour picture of any size."""

    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(bytes(1000))) + chunk(b"IEND", b"")
