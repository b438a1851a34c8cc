"""FrameSender, and the private transport that it shares with the roles."""

import os
import stat
import tempfile

import cv2
import msgpack
import numpy as np
import psutil
import pytest
import zmq
from live_service import Service, stand_ins
from media_files import write_textures

from fexpr_stream import FrameSender
from fexpr_stream.runtime import messages
from fexpr_stream.runtime.folder import running_services
from fexpr_stream.runtime.transport import Endpoint, connect
from fexpr_stream.sources.demo import demo_frame


@pytest.fixture(scope="module")
def running():
    with Service("--demo") as service:
        service.receive()
        yield service


@pytest.fixture
def service(running, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(running.folder))
    return running


def analysed(service, sender, pixels, time_s):
    sender.send(pixels, time_s)
    return service.receive(where=lambda record: record["source"] != "demo")


def test_frames_of_any_layout_give_the_same_faces(service):
    colour = demo_frame(0)
    layouts = [colour, np.dstack([colour, colour[..., 0]]), np.asfortranarray(colour), colour[..., 1]]
    with FrameSender("game <b>") as sender:
        records = [analysed(service, sender, pixels, np.float32(index / 4)) for index, pixels in enumerate(layouts)]
    assert [(record["source"], record["frame"], record["time"]) for record in records] == [
        ("game <b>", index, index / 4) for index in range(4)
    ]
    assert [sorted(face["track"] for face in record["faces"]) for record in records] == [[1, 2]] * 4


def test_size_may_change_and_time_restart_and_nothing_is_not_a_face(service):
    sizes = [(1, 1), (19, 19), (479, 641), (1, 2000), (480, 640)]
    with FrameSender("odd", service.address) as sender:
        for index, size in enumerate(sizes):
            record = analysed(service, sender, np.full(size, 255 * (index % 2), np.uint8), 5 - index)
            assert (record["height"], record["width"], record["faces"]) == (*size, [])


def test_the_largest_frames_go_through(service):
    with FrameSender("huge", timeout_s=60) as sender:
        for shape in [(4320, 7680, 4), (7812, 16_384)]:
            record = analysed(service, sender, np.zeros(shape, np.uint8), 0)
            assert (record["height"], record["width"]) == shape[:2]


def test_a_frame_that_the_analyzer_refuses_is_dropped_and_explained_once(monkeypatch):
    with Service("--min-face", 12) as service, FrameSender("huge", timeout_s=60) as sender:
        monkeypatch.setattr(tempfile, "tempdir", str(service.folder))
        for count in (1, 2):
            sender.send(np.zeros((6000, 6000), np.uint8))
            service.receive("status", lambda status, n=count: status["sources"].get("huge", {}).get("dropped") == n)
        assert analysed(service, sender, demo_frame(0), 0)["frame"] == 2
        assert service.stderr().count("huge: dropping frames") == 1
        assert "starting another" not in service.stderr()


def test_a_watched_source_gives_colour_pictures_of_analysed_frames_and_results_never_do(service):
    [folder] = service.folder.glob("fexpr-stream-*")
    with zmq.Context.instance().socket(zmq.SUB) as viewer:
        viewer.subscribe(b"demo/")
        connect(viewer, Endpoint(f"ipc://{folder}/pictures"))
        assert viewer.poll(30_000)
        _, key, jpeg = viewer.recv_multipart()
    service.fresh("faces/demo/")
    [record] = [record for record in service.all() if msgpack.unpackb(key).items() <= record.items()]
    picture = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
    assert cv2.absdiff(picture, demo_frame(record["time"])).mean() < 4
    assert max(len(msgpack.packb(message)) for _, message in service.seen) < 4000


def test_a_new_sender_of_a_name_starts_a_run_and_displaces_the_old(service):
    with FrameSender("twice") as old, FrameSender("twice") as new:
        assert analysed(service, old, demo_frame(0), 0)["run"] != analysed(service, new, demo_frame(0), 0)["run"]
        with pytest.raises(ValueError, match="newer sender"):
            old.send(demo_frame(0))
    with FrameSender("demo") as sender, pytest.raises(ValueError, match="already has a source named"):
        sender.send(demo_frame(0))


def test_a_sender_carries_on_through_a_restart_of_the_capture_node(service):
    with FrameSender("steady", timeout_s=30) as sender:
        before = analysed(service, sender, demo_frame(0), 0)
        service.child("capture").kill()
        assert analysed(service, sender, demo_frame(0), 1)["run"] != before["run"]


def test_the_end_of_the_last_file_does_not_stop_the_service_under_a_sender(tmp_path, monkeypatch):
    clip = write_textures(tmp_path / "clip.mp4", 10, fps=5)
    with Service("--source", clip) as service, FrameSender("game", timeout_s=30) as sender:
        monkeypatch.setattr(tempfile, "tempdir", str(service.folder))
        sender.send(demo_frame(0))
        service.receive("end/clip/")
        service.receive("status")
        sender.send(demo_frame(0))
        assert service.receive()["frame"] == 1
        assert service.stop() == 0


@pytest.mark.parametrize(
    ("pixels", "time_s", "cause"),
    [
        (np.zeros((9, 9), np.float32), 0, "float32"),
        (np.zeros((9, 9, 2), np.uint8), 0, r"\(9, 9, 2\)"),
        (np.zeros((0, 9), np.uint8), 0, "9x0"),
        (np.zeros((1, 20_000), np.uint8), 0, "the limit is"),
        (np.zeros((8000, 8000, 3), np.uint8), 0, "128 MB"),
        (np.zeros((9, 9), np.uint8), float("nan"), "nan"),
    ],
)
def test_a_bad_frame_is_refused_by_its_cause(pixels, time_s, cause):
    with pytest.raises(ValueError, match=cause):
        FrameSender("game").send(pixels, time_s)


def test_with_no_service_the_error_says_to_start_one(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(TimeoutError, match="Start one"):
        FrameSender("game", timeout_s=0.1).send(demo_frame(0))


def test_by_default_nothing_listens_beyond_loopback_and_frames_are_private(service):
    service.says("preview")
    processes = [psutil.Process(service.process.pid), *service.children()]
    listening = [each.laddr for process in processes for each in process.net_connections() if each.status == "LISTEN"]
    assert len(listening) >= 2
    assert {address.ip for address in listening} <= {"127.0.0.1", "::1"}
    assert not service.child("capture").net_connections()
    [folder] = service.folder.glob("fexpr-stream-*")
    for path in (folder, folder / "frames", folder / "inbox", folder / "pictures"):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0


@pytest.mark.parametrize(("name", "no_ipc"), [("видео é", False), ("long" * 30, False), ("plain", True)])
def test_any_temporary_folder_works_and_so_does_no_ipc(name, no_ipc, monkeypatch):
    with tempfile.TemporaryDirectory() as parent:
        folder = os.path.join(parent, name)  # noqa: PTH118
        os.mkdir(folder)  # noqa: PTH102
        monkeypatch.setattr(tempfile, "tempdir", folder)
        with Service(env={"TMPDIR": folder, **stand_ins(no_ipc=no_ipc)}) as service:
            with FrameSender("game", timeout_s=30) as sender:
                assert len(analysed(service, sender, demo_frame(0), 0)["faces"]) == 2
            [notice] = running_services()
            assert notice.inbox.address.startswith("tcp" if no_ipc or len(name) > 100 else "ipc")
            if notice.inbox.curve:
                with zmq.Context.instance().socket(zmq.DEALER) as keyless:
                    keyless.linger = 0
                    keyless.connect(notice.inbox.address)
                    keyless.send_multipart([messages.encode(messages.Offer("x", 1, 0, 1, 1, 1, 1)), b"\0"])
                    assert not keyless.poll(300)
            assert service.stop() == 0
