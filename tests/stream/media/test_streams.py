import gc
import socket
import threading
import traceback
import weakref
from contextlib import contextmanager, suppress
from itertools import count, islice
from types import SimpleNamespace

import av
import cv2
import pytest
from media_files import beep, texture, write_textures

from fexpr_stream.media import MediaError, timeline
from fexpr_stream.media.network import Network
from fexpr_stream.media.opening import open_file, open_stream

OK = b"HTTP/1.1 200 OK\r\n\r\n"


@contextmanager
def serving(reply, then_hang=False, then_repeat=b""):
    """Answers one request on loopback, and yields a URL with secrets in it."""
    done = threading.Event()

    def serve():
        with suppress(OSError), listener.accept()[0] as connection:
            connection.recv(4096)
            connection.sendall(reply)
            while then_repeat and not done.wait(0.02):
                connection.sendall(then_repeat)
            if then_hang:
                done.wait()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"http://me:hunter2@127.0.0.1:{listener.getsockname()[1]}/hunter2?key=hunter2"
        done.set()


@pytest.mark.parametrize(
    ("reply", "cause"), [(b"", "timed out"), (b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n", "404")]
)
def test_a_failed_open_names_the_cause_and_no_secret(reply, cause):
    with serving(reply, then_hang=True) as url, pytest.raises(MediaError, match=cause) as raised:
        open_stream(url, Network((1, 1)))
    assert "hunter2" not in "".join(traceback.format_exception(raised.value))
    assert raised.value.__context__ is None


@pytest.mark.parametrize("name", ["v.ts", "v.flv", "v.mkv"])
def test_a_stream_that_goes_silent_times_out(tmp_path, name):
    data = write_textures(tmp_path / name, 200).read_bytes()
    frames = []
    with serving(OK + data[:-5000], then_hang=True) as url, open_stream(url, Network((20, 0.5))) as reader:
        with pytest.raises(MediaError, match="timed out"):
            frames.extend(reader)
        assert len(frames) > 150


def test_mjpeg_over_http_is_timed_by_arrival(monkeypatch):
    monkeypatch.setattr(timeline, "time", SimpleNamespace(perf_counter=count(100, 7).__next__))
    jpeg = cv2.imencode(".jpg", texture())[1].tobytes()
    part = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n" % (len(jpeg), jpeg)
    header = b"HTTP/1.1 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=frame\r\n\r\n"
    with serving(header + part * 500, then_hang=True) as url, open_stream(url, Network((20, 20))) as reader:
        frames = [frame for _, frame in zip(range(400), reader)]
    assert not reader.is_still
    assert [frame.time for frame in frames] == [7 * index for index in range(400)]  # not FFmpeg's 25 a second


@pytest.mark.parametrize(("not_before_s", "resumes_at"), [(0, 25), (1.5, 50)])
def test_skipping_resumes_at_a_keyframe_and_is_no_loss(tmp_path, not_before_s, resumes_at):
    path = write_textures(tmp_path / "v.mkv", 60, options={"g": "25", "bf": "2", "x264-params": "b-adapt=0"})
    frames = []
    with open_file(path) as reader:
        for frame in reader:
            frames.append(frame)
            if frame.index == 4:
                reader.skip_to_keyframe(not_before_s)
    assert [frame.index for frame in frames] == [*range(5), *range(resumes_at, 60)]
    assert frames[5].time == pytest.approx(resumes_at / 25)
    assert (reader.n_skipped, reader.n_lost, reader.frame_interval_s) == (resumes_at - 5, 0, pytest.approx(0.04))


@pytest.mark.parametrize(("keyframe_every", "indices"), [(1000, [*range(60)]), (40, [*range(5), *range(40, 60)])])
def test_a_skip_takes_the_last_keyframe_there_is_and_with_none_drops_nothing(tmp_path, keyframe_every, indices):
    path, seen = write_textures(tmp_path / "v.mkv", 60, options={"g": str(keyframe_every)}), []
    with open_file(path) as reader:
        for frame in reader:
            seen.append(frame.index)
            if frame.index == 4:
                reader.skip_to_keyframe(100)
    assert (seen, reader.n_skipped) == (indices, 60 - len(indices))


def test_a_stream_whose_sound_outlasts_its_video_times_out(tmp_path):
    path = write_textures(tmp_path / "v.flv", 150, sound=("aac", 0, beep(9, 0, 9)))
    with av.open(path) as container:
        last_sound = [packet.pos for packet in container.demux(audio=0) if packet.size][-2:]
    data, frames = path.read_bytes(), []
    with serving(OK + data[: last_sound[1]], then_repeat=data[slice(*last_sound)]) as url:  # noqa: SIM117
        with open_stream(url, Network((20, 1))) as reader, pytest.raises(MediaError, match="waiting for a picture"):
            frames.extend(reader)
    assert len(frames) > 140


def test_a_playlist_on_disk_does_not_reach_the_network(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        segment = f"http://127.0.0.1:{listener.getsockname()[1]}/a.ts"
        (tmp_path / "v.m3u8").write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{segment}\n#EXT-X-ENDLIST\n")
        with pytest.raises(MediaError):
            open_file(tmp_path / "v.m3u8", follows_lists=True)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize("n_frames", [0, 2, None])
def test_a_closed_reader_is_freed_at_once(tmp_path, n_frames):
    path = write_textures(tmp_path / "v.mp4", 5)
    gc.disable()
    try:
        with open_file(path) as reader:
            list(islice(reader, n_frames))
        reader = weakref.ref(reader)
        assert reader() is None
    finally:
        gc.enable()
