"""The dispatcher, with the test as its workers."""

import time

import numpy as np
import pytest
import zmq

from fexpr_stream.live.capture import dispatch
from fexpr_stream.live.capture.feed import Feed
from fexpr_stream.runtime import messages
from fexpr_stream.runtime.shared_pixels import open_shared
from fexpr_stream.runtime.transport import Endpoint
from fexpr_stream.settings.live import FrameSettings
from fexpr_stream.sources.frames import ArrayPicture, SourceFrame

PICTURE = ArrayPicture(np.zeros((4, 4), np.uint8))


class Rig:
    def __init__(self, address):
        self.address, self.waiting, self.workers = address, {}, []
        self.dispatcher = dispatch.Dispatcher(Endpoint(address), self.waiting, messages.Rejects(), lambda *_: None)

    def feed(self, name, **settings):
        feed = Feed(name, FrameSettings(**settings), self.waiting)
        feed.state = "live"
        return feed

    def join(self):
        self.workers.append(zmq.Context.instance().socket(zmq.DEALER))
        self.workers[-1].connect(self.address)
        self.say(self.workers[-1], messages.Ready(1))
        return self.workers[-1]

    def say(self, worker, ready):
        worker.send(messages.encode(ready))
        self.dispatcher.hear()

    def work(self, worker, n_tracks=0):
        """Answer until nothing more comes. Returns the frames."""
        frames = []
        self.dispatcher.hand_out()
        while worker.poll(0):
            message, _ = messages.read_for_worker(worker.recv_multipart())
            batch = getattr(message, "frames", [])
            frames += batch
            self.say(worker, messages.Ready(1, message.ticket, [n_tracks] * len(batch)))
            self.dispatcher.hand_out()
        return frames

    def shoot(self, *feeds):
        for feed in feeds:
            feed.put(SourceFrame(PICTURE, time.monotonic()))


@pytest.fixture
def rig(request, monkeypatch):
    monkeypatch.setattr(dispatch, "_BALANCE_S", 0)
    rig = Rig(f"inproc://{request.node.name}")
    yield rig
    for socket in (rig.dispatcher.socket, *rig.workers):
        socket.close(0)


def test_only_the_newest_frame_waits_and_a_fast_source_cannot_jump_the_line(rig):
    fast, slow = rig.feed("fast"), rig.feed("slow")
    rig.shoot(fast, slow, fast, fast)
    assert [(frame.source, frame.frame) for frame in rig.work(rig.join())] == [("fast", 2), ("slow", 0)]
    assert (fast.n_analysed, fast.n_dropped, slow.n_analysed, slow.n_dropped) == (1, 2, 1, 0)


@pytest.mark.parametrize(("n_tracks", "n_dropped", "moves"), [(0, 0, True), (1, 0, False), (1, 20, True)])
def test_a_source_moves_to_an_idler_worker_only_without_tracks_or_when_starved(rig, n_tracks, n_dropped, moves):
    feeds = rig.feed("a"), rig.feed("b")
    busy = rig.join()
    rig.shoot(*feeds)
    runs = {frame.run for frame in rig.work(busy, n_tracks)}
    rig.shoot(*feeds * (1 + n_dropped))
    rig.work(busy, n_tracks)
    idle = rig.join()
    rig.dispatcher.pulse()
    rig.shoot(*feeds)
    stayed, moved = rig.work(busy, n_tracks), rig.work(idle)
    assert (len(stayed), len(moved)) == ((1, 1) if moves else (2, 0))
    assert {frame.run for frame in stayed} <= runs
    assert not {frame.run for frame in moved} & runs


def test_a_frame_that_a_worker_never_answers_is_counted_and_blocks_nothing(rig):
    feed, worker = rig.feed("a"), rig.join()
    rig.shoot(feed)
    rig.dispatcher.hand_out()
    worker.recv_multipart()
    rig.shoot(feed)
    rig.dispatcher.pulse()
    assert [frame.frame for frame in rig.work(worker)] == [1]
    assert (feed.n_analysed, feed.n_dropped) == (1, 1)


def test_frames_that_the_rate_cap_passes_over_are_neither_numbered_nor_dropped(rig):
    feed, worker = rig.feed("a", fps=10), rig.join()
    numbers = []
    for index, n_missed in [(0, 0), (1, 0), (3, 1), (4, 0), (12, 7)]:
        feed.put(SourceFrame(PICTURE, index / 30, n_missed))
        numbers += [frame.frame for frame in rig.work(worker)]
    assert (numbers, feed.n_dropped) == ([0, 1, 4], 2)


@pytest.mark.parametrize(
    ("is_file", "fps", "first", "n_dropped"), [(True, None, 6, 15), (True, 10, 2, 5), (False, None, 0, 0)]
)
def test_a_file_counts_what_it_lost_before_its_first_frame_and_after_its_last(rig, is_file, fps, first, n_dropped):
    feed = Feed("a", FrameSettings(fps=fps), rig.waiting, is_file=is_file)
    feed.put(SourceFrame(PICTURE, 6 / 30, n_missed=6))
    [frame] = rig.work(rig.join())
    for index in (7, 8) if fps else ():
        feed.put(SourceFrame(PICTURE, index / 30))
    feed.miss(9 * is_file)
    assert (frame.frame, feed.n_dropped) == (first, n_dropped)


@pytest.mark.parametrize("shares", [False, True])
def test_frames_gather_while_a_worker_is_busy_and_each_keeps_its_own_pixels(rig, shares):
    rig.dispatcher._is_near = True
    feeds, worker = [rig.feed(name) for name in "abc"], rig.join()
    rig.dispatcher.pulse()
    ping, _ = messages.read_for_worker(worker.recv_multipart())
    if shares and not ping.memory:
        pytest.skip("needs Linux")
    memory, shared = (ping.memory, open_shared(ping.memory)) if shares else (None, None)
    rig.say(worker, messages.Ready(16, memory=memory))

    def send(feed, shade, side=4, urgent=False):
        feed.put(SourceFrame(ArrayPicture(np.full((side, side), shade, np.uint8)), 0))
        rig.dispatcher.hand_out(urgent=urgent)

    def shades(parts):
        return [
            np.unique(np.frombuffer(pixels, np.uint8)).tolist() for pixels in messages.read_for_worker(parts, shared)[1]
        ]

    send(feeds[0], 1)
    send(feeds[1], 2)
    first = worker.recv_multipart()
    assert not worker.poll(0)
    send(feeds[2], 3, side=4200, urgent=True)  # Too large for the shared memory.
    second = worker.recv_multipart()
    assert (shades(first), shades(second)) == ([[1]], [[2], [3]])
    assert (len(first), len(second)) == ((1, 2) if shares else (2, 3))
    rig.say(worker, messages.Ready(16, ping.ticket + 2, [0, None], memory))
    assert [(feed.n_analysed, feed.n_dropped) for feed in feeds] == [(0, 1), (1, 0), (0, 1)]
