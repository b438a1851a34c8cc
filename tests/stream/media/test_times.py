import av
import numpy as np
import pytest
from media_files import beep, overwrite, texture, unseekable_webm, video_packets, write_textures

from fexpr_stream.media.opening import open_file
from fexpr_stream.media.sampling import Sampler

B_FRAMES = {"bf": "3", "g": "25", "x264-params": "b-adapt=0"}


def read(path):
    with open_file(path) as reader:
        frames = list(reader)
    return reader, frames, [frame.time for frame in frames]


@pytest.mark.parametrize("name", ["v.mp4", "v.mkv", "v.ts"])
def test_variable_rate_is_neither_evened_out_nor_taken_for_loss(tmp_path, name):
    wanted = [0, 0.033, 0.066, 0.1, 0.6, 0.633, 1.5]
    reader, frames, times = read(write_textures(tmp_path / name, 7, times=wanted))
    assert times == pytest.approx(wanted, abs=1e-4)
    assert [frame.index for frame in frames] == list(range(7))
    assert reader.warnings == []


@pytest.mark.parametrize("name", ["v.mp4", "v.mkv", "v.ts", "v.flv"])
def test_a_stream_that_starts_at_ten_seconds_starts_at_zero(tmp_path, name):
    reader, _, times = read(write_textures(tmp_path / name, 10, times=10 + np.arange(10) / 25))
    assert times == pytest.approx(np.arange(10) / 25, abs=1e-4)
    assert reader.warnings == []


def test_video_that_starts_after_its_sound_keeps_its_delay(tmp_path):
    sound = ("pcm_s16le", 0, beep(3, 0, 3))
    reader, _, times = read(write_textures(tmp_path / "v.mkv", 10, times=0.8 + np.arange(10) / 25, sound=sound))
    assert times[0] == pytest.approx(0.8)
    assert reader.warnings == []  # and sound that goes on after the video is no sign of a cut


@pytest.mark.parametrize("name", ["v.mp4", "v.mkv"])
def test_a_damaged_first_keyframe_does_not_shift_the_rest(tmp_path, name):
    path = write_textures(tmp_path / name, 50, options=B_FRAMES)
    position, size = video_packets(path)[0]
    overwrite(path, position + 4, size // 2)
    reader, frames, times = read(path)
    assert (frames[0].index, times[0], reader.n_lost, frames[-1].index) == (25, 1.0, 25, 49)


def test_raw_h264_says_which_rate_it_assumed(tmp_path):
    reader, _, times = read(write_textures(tmp_path / "v.h264", 12, fps=30, options=B_FRAMES))
    assert times == pytest.approx(np.arange(12) / 30)
    assert reader.warnings == ["no timestamps: assumed 30 frames a second"]


@pytest.mark.parametrize("name", ["v.mp4", "v.mkv", "v.ts", "v.avi"])
def test_b_frames_at_the_end_are_all_there_in_order(tmp_path, name):
    reader, frames, times = read(write_textures(tmp_path / name, 13, options=B_FRAMES))
    assert times == pytest.approx(np.arange(13) / 25)
    assert (frames[-1].index, reader.warnings) == (12, [])


def test_stamps_in_decoding_order_are_no_loss(tmp_path):
    """As when raw H.264 with B-frames is copied into a container."""
    path = tmp_path / "copied.mp4"
    with av.open(write_textures(tmp_path / "v.mkv", 30, options=B_FRAMES)) as source, av.open(path, "w") as output:
        stream = output.add_stream_from_template(source.streams.video[0])
        for index, packet in enumerate(packet for packet in source.demux() if packet.size):
            packet.stream, packet.pts, packet.dts = stream, 40 * index, 40 * index
            output.mux(packet)
    reader, frames, times = read(path)
    assert ([frame.index for frame in frames], reader.n_lost) == (list(range(30)), 0)
    assert times == sorted(times)


def test_joined_streams_change_size_and_carry_on_in_time(tmp_path):
    first = write_textures(tmp_path / "a.ts", 10, options=B_FRAMES).read_bytes()
    second = write_textures(tmp_path / "b.ts", 10, size=(320, 180), options=B_FRAMES).read_bytes()
    (tmp_path / "joined.ts").write_bytes(first + second)
    reader, frames, times = read(tmp_path / "joined.ts")
    assert times == pytest.approx(np.arange(20) / 25)
    assert [frame.grey().shape for frame in frames] == [(120, 160)] * 10 + [(180, 320)] * 10
    assert reader.n_lost == 0
    assert "restart" in reader.warnings[0]


def test_a_join_to_a_much_later_recording_is_no_loss(tmp_path):
    parts = [write_textures(tmp_path / "a.ts", 7, times=start + np.arange(7) / 25).read_bytes() for start in (0, 600)]
    (tmp_path / "joined.ts").write_bytes(b"".join(parts))
    reader, frames, times = read(tmp_path / "joined.ts")
    assert (frames[-1].index, times[7], reader.n_lost) == (13, pytest.approx(600), 0)


def test_progress_needs_no_duration(tmp_path):
    (tmp_path / "v.webm").write_bytes(unseekable_webm(texture(index) for index in range(30)))
    with open_file(tmp_path / "v.webm") as reader:
        shares = [reader.progress for _ in reader]
    assert reader.duration_s is None
    assert shares == sorted(shares)
    assert shares[5] < 0.5 < 0.95 < shares[-1] <= 1
    assert reader.warnings == []


@pytest.mark.parametrize(("rate", "fps", "n_taken"), [(30, 5, 50), (30, 30, 300), (30, 100, 300), (25, 10, 100)])
def test_sampling_holds_its_rate_through_rounded_times(rate, fps, n_taken):
    sampler = Sampler(fps)
    assert sum(sampler.takes(round(7.3 + index / rate, 3)) for index in range(10 * rate)) == n_taken


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("rate", [29.97, 30])
def test_a_cap_at_the_sources_own_rate_passes_every_frame_through_jitter(rate, seed):
    generator, times = np.random.default_rng(seed), np.arange(900) / rate
    assert all(map(Sampler(30).takes, times + generator.uniform(-0.006, 0.006, 900)))
    # With no bound on the jitter, a second frame can come so soon that it cannot be told from a faster source's.
    assert all([*map(Sampler(30).takes, times + generator.normal(0, 0.004, 900))][2:])


@pytest.mark.parametrize(("rate", "fps"), [(30, 25), (30, 15), (31, 30), (60, 30), (30, 1)])
def test_a_lower_cap_holds_through_jitter(rate, fps):
    sampler, jitter = Sampler(fps), np.random.default_rng(0).uniform(-0.004, 0.004, 30 * rate)
    assert sum(map(sampler.takes, np.arange(30 * rate) / rate + jitter)) == pytest.approx(30 * fps, abs=2)


@pytest.mark.parametrize("name", ["v.mp4", "v.mkv"])
def test_a_last_frame_that_is_held_says_for_how_long(tmp_path, name):
    with av.open(write_textures(tmp_path / "a.mkv", 5)) as source, av.open(tmp_path / name, "w") as output:
        stream = output.add_stream_from_template(source.streams.video[0])
        for index, packet in enumerate(packet for packet in source.demux() if packet.size):
            packet.stream, packet.duration = stream, 9000 if index == 4 else 40
            output.mux(packet)
    assert read(tmp_path / name)[1][-1].duration == pytest.approx(9)


def test_sampling_does_not_make_up_for_a_gap():
    sampler = Sampler(2)
    assert [time for time in (0, 0.1, 5, 5.1, 5.2, 5.5) if sampler.takes(time)] == [0, 5, 5.5]
