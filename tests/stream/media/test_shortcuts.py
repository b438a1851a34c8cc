"""Frames left undecoded under a cap change nothing but the time taken."""

import random
import zlib
from functools import partial

import numpy as np
import pytest
from media_files import overwrite, write_textures

from fexpr_stream.media import MediaError
from fexpr_stream.media.opening import open_file
from fexpr_stream.media.reader import VideoReader
from fexpr_stream.media.sampled import SampledFile
from fexpr_stream.media.sampling import Sampler

H264 = {"options": {"preset": "veryfast", "bf": "3", "g": "25", "x264-params": "b-adapt=0"}}
HEVC = {"codec": "libx265", "options": {"x265-params": "log-level=none:pools=none:bframes=3:b-adapt=0:keyint=25"}}
UNEVEN_TIMES = np.cumsum(np.random.default_rng(0).choice([0.01, 0.04, 0.04, 0.19, 0.3], 60))
KINDS = {
    "h264.mp4": H264,
    "h264.mkv": H264,
    "h264.ts": H264,
    "hevc.mp4": HEVC,
    "uneven.mp4": H264 | {"times": UNEVEN_TIMES},
    "vp9.webm": {"codec": "libvpx-vp9"},
}


@pytest.fixture(scope="module", params=KINDS)
def video(request, tmp_path_factory):
    return write_textures(tmp_path_factory.mktemp("in") / request.param, 60, **KINDS[request.param])


def mark(frame):
    return frame.index, frame.time, zlib.crc32(frame.grey())


def plainly(path, fps):
    sampler = Sampler(fps, recorded=True)
    with open_file(path) as media:
        frames = list(media)
    return [mark(frame) for frame in frames if sampler.takes(frame.time)], len(frames), frames[-1].time, media.warnings


def quickly(path, fps):
    file = SampledFile(partial(open_file, path), fps)
    marks = [mark(frame) for frame, _ in file]
    file.media.close()
    return marks, file.n_frames, file.last.time, file.media.warnings


@pytest.mark.parametrize("fps", [None, 5, 7, 0.5, 20])
def test_the_same_frames_come(video, fps):
    assert quickly(video, fps) == plainly(video, fps)


def test_the_same_frames_come_through_damage(video, tmp_path, n_fuzz_cases):
    generator, path, n_damaged = random.Random(2), tmp_path / video.name, 0
    for seed in range(n_fuzz_cases // 25):
        path.write_bytes(video.read_bytes())
        overwrite(path, generator.randrange(path.stat().st_size * 9 // 10), generator.choice([1, 30, 9000]), seed)
        try:
            wanted = plainly(path, 5)
        except MediaError:
            continue
        n_damaged += wanted != plainly(video, 5)
        found = quickly(path, 5)
        # Where HEVC's decoder misses damage, it leaves whatever its buffer held.
        n_fields = 2 if video.name == "hevc.mp4" else 3
        assert [marks[:n_fields] for marks in found[0]] == [marks[:n_fields] for marks in wanted[0]]
    assert n_damaged


@pytest.mark.parametrize("name", ["h264.mp4", "h264.mkv", "hevc.mp4"])
def test_frames_that_nothing_refers_to_are_not_decoded(tmp_path, monkeypatch, name):
    packets, decode = [], VideoReader.decode
    monkeypatch.setattr(VideoReader, "decode", lambda self, packet: packets.append(packet) or decode(self, packet))
    marks, n_frames, _, _ = quickly(write_textures(tmp_path / name, 60, **KINDS[name]), 2)
    assert (len(marks), n_frames) == (5, 60)
    assert len(packets) < 42
