"""A source's state inside the capture node, whatever its library does."""

import queue
import threading

import numpy as np
import pytest
from live_service import wait_for

from fexpr_stream.live.capture import producer as module
from fexpr_stream.live.capture.feed import Feed
from fexpr_stream.settings.live import SourceSettings
from fexpr_stream.sources.frames import ArrayPicture, SourceError, SourceFrame

FRAME = SourceFrame(ArrayPicture(np.zeros((4, 4), np.uint8)), 0.0)


class Scripted(module.Producer):
    """Each opening reads frames, or an error, from a queue of its own."""

    def __init__(self):
        source, go = SourceSettings(name="door", url="rtsp://127.0.0.1/"), threading.Event()
        go.set()
        self.waiting, self.openings = {}, queue.Queue()
        super().__init__(source, Feed("door", source, self.waiting), go, Feed.put)
        self.start()

    def _frames(self, n_failures):
        self.openings.put((n_failures, script := queue.Queue()))
        while isinstance(item := script.get(), SourceFrame):
            yield item
        raise item


def test_a_read_that_hangs_is_down_and_then_opened_again(monkeypatch):
    producer = Scripted()
    _, hung = producer.openings.get()
    hung.put(FRAME)
    first = wait_for(lambda: producer.waiting.get(producer.feed))
    monkeypatch.setattr(module, "_SILENT_S", 0)
    assert producer.news(*producer.review()) == "door: it gives no pictures"
    monkeypatch.setattr(module, "_HUNG_S", 0)
    assert producer.review()[0] == "down"
    monkeypatch.undo()
    producer.openings.get()[1].put(FRAME)
    wait_for(lambda: producer.waiting[producer.feed].opening > first.opening)
    assert producer.review() == ("live", "")


@pytest.mark.parametrize(("gives_frame", "expected"), [((0, 0, 0), [0, 1, 2]), ((0, 1, 0), [0, 1, 0])])
def test_a_source_is_told_how_many_tries_in_a_row_timed_out(monkeypatch, gives_frame, expected):
    monkeypatch.setattr(module, "FIRST_RETRY_S", 0)
    producer, counts = Scripted(), []
    for n_frames in gives_frame:
        n_failures, script = producer.openings.get()
        counts.append(n_failures)
        for item in [FRAME] * n_frames + [SourceError("it timed out")]:
            script.put(item)
    assert counts == expected
