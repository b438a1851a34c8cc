"""Cameras, against stand-ins that behave as the sources of OpenCV's three back ends do."""

import contextlib
import itertools
import logging
import struct
import sys
import threading
import time
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from live_service import wait_for

from fexpr_stream.cli.cameras import cameras
from fexpr_stream.sources.camera import ask_permission, camera_frames, listing, reader
from fexpr_stream.sources.frames import SourceError

MJPG, YUYV = (cv2.VideoWriter.fourcc(*name) for name in ("MJPG", "YUYV"))
ORANGE = (10, 120, 240)
numbers = itertools.count(300)


def jpeg(size=(64, 48), colour=ORANGE):
    noise = np.random.default_rng(0).integers(0, 9, (size[1], size[0], 1), np.uint8)
    return cv2.imencode(".jpg", noise + np.uint8(colour))[1].tobytes()


class Webcam:
    """Its raw frames come at 5 a second unless they are small. It gives the buffers, and then nothing."""

    def __init__(self, buffers=(), size=(640, 480)):
        self.buffers, self.size, self.codec = iter(buffers), list(size), YUYV
        self.is_closed = self.gives_buffers = False
        self.asked_fps = 30

    def __call__(self, *_):
        return self

    @property
    def fps(self):
        return min(self.asked_fps, 60 if self.codec == MJPG or self.size[0] <= 640 else 5)

    def isOpened(self):
        return True

    def get(self, key):
        return self.codec

    def set(self, key, value):
        if key == cv2.CAP_PROP_FOURCC:
            self.codec = value
        elif key == cv2.CAP_PROP_FPS:
            self.asked_fps = value
        elif key == cv2.CAP_PROP_CONVERT_RGB:
            self.gives_buffers = not value
        else:
            self.size[key - cv2.CAP_PROP_FRAME_WIDTH] = value
        return True

    def grab(self):
        return True

    def retrieve(self):
        if (buffer := next(self.buffers, None)) is None:
            return False, np.zeros((48, 64, 3), np.uint8)
        buffer = np.frombuffer(buffer, np.uint8)[None]
        return True, buffer if self.gives_buffers else cv2.imdecode(buffer, cv2.IMREAD_COLOR)

    def release(self):
        self.is_closed = True


class V4l2(Webcam):
    def set(self, key, value):
        self.asked_fps = self.fps  # It asks again for what it was last granted.
        return super().set(key, value)


class DirectShow(Webcam):
    def set(self, key, value):
        self.codec = YUYV  # It builds its graph anew.
        return super().set(key, value)


@pytest.fixture
def plug(monkeypatch):
    """Returns a number for the camera that no other test has used."""

    def plug(camera, platform="linux"):
        monkeypatch.setattr(cv2, "VideoCapture", camera)
        for module in ("device", "listing", "permission"):
            monkeypatch.setattr(f"fexpr_stream.sources.camera.{module}.sys", SimpleNamespace(platform=platform))
        return next(numbers)

    return plug


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(reader, "WARM_UP_S", 0.25)
    monkeypatch.setattr(reader, "SILENCE_S", 0.25)


@pytest.mark.parametrize(("platform", "kind"), [("linux", V4l2), ("win32", DirectShow)])
@pytest.mark.parametrize(
    ("own_size", "size", "fps", "granted"),
    [((1920, 1080), None, None, 30), ((640, 480), (1280, 720), 10, 30), ((640, 480), (1280, 720), 60, 60)],
)
def test_a_webcam_gives_its_full_rate(plug, platform, kind, own_size, size, fps, granted):
    camera = kind([jpeg()], own_size)
    with contextlib.closing(camera_frames(plug(camera, platform), size, fps)) as frames:
        next(frames)
    assert (tuple(camera.size), camera.fps) == (size or own_size, granted)
    wait_for(lambda: camera.is_closed)


@pytest.mark.parametrize("bad", [b"", jpeg()[:-200], bytes(600) + jpeg()[600:]], ids=["empty", "cut", "junk"])
def test_a_bad_buffer_costs_one_frame(plug, bad):
    seen = threading.Event()

    def buffers():
        yield jpeg()
        seen.wait()
        yield from (bad, jpeg(colour=(0, 0, 0)))

    with contextlib.closing(camera_frames(plug(V4l2(buffers())), None)) as frames:
        first = next(frames)
        seen.set()
        second = next(frames)
    assert (first.n_missed, second.n_missed) == (0, 1)
    assert first.picture.grey().mean() > 100 > second.picture.grey().mean()


def test_a_camera_whose_jpeg_never_decodes_gives_raw_frames(plug):
    openings = iter([V4l2(itertools.repeat(b"junk")), raw := V4l2([jpeg()])])
    with contextlib.closing(camera_frames(plug(lambda _: next(openings)), None)) as frames:
        assert next(frames).picture.width == 64
    assert raw.codec == YUYV


def test_a_large_padded_jpeg_is_read_in_silence_at_the_wanted_size(plug, capfd):
    padded = jpeg((1920, 1080))[:-2] + b"\1" * 40 + b"\xff\xd9"
    with contextlib.closing(camera_frames(plug(V4l2([padded])), (640, 480))) as frames:
        picture = next(frames).picture
    assert picture.grey((640, 360)).shape == (360, 640)
    assert picture.bgr().shape[:2] == (picture.height, picture.width) == (540, 960)
    assert picture.bgr((64, 36)).mean((0, 1)) == pytest.approx(np.add(ORANGE, 4), abs=3)
    assert not capfd.readouterr().err


@pytest.mark.parametrize(
    ("platform", "camera", "advice"),
    [
        ("win32", DirectShow(), "no frames. Another program"),
        ("linux", V4l2(), "no frames.*rpicam-vid"),
        ("linux", V4l2(itertools.repeat(b"junk")), "only damaged frames"),
    ],
)
def test_a_camera_without_pictures_is_down_and_not_black(plug, monkeypatch, platform, camera, advice):
    monkeypatch.setattr(reader, "WARM_UP_S", 1)
    with pytest.raises(SourceError, match=advice):
        next(camera_frames(plug(camera, platform), None))


def test_a_camera_that_is_slow_to_start_gets_longer_each_time(plug, impatient):
    def slow(*_):
        return V4l2(time.sleep(0.6) or jpeg() for _ in itertools.count())

    number = plug(slow)
    for _ in range(12):
        with contextlib.suppress(SourceError), contextlib.closing(camera_frames(number, None)) as frames:
            assert next(frames).picture.width == 64
            return
    pytest.fail("it never got long enough")


def test_hung_readers_do_not_pile_up(plug, impatient):
    freed, opened = threading.Event(), []

    def hanging(*_):
        opened.append(V4l2(freed.wait() and jpeg() for _ in itertools.count()))
        return opened[-1]

    number = plug(hanging)
    for _ in range(reader.MAX_HUNG_READERS + 2):
        with pytest.raises(SourceError):
            next(camera_frames(number, None))
    assert len(opened) == reader.MAX_HUNG_READERS
    freed.set()
    wait_for(lambda: all(camera.is_closed for camera in opened))
    with contextlib.closing(camera_frames(number, None)) as frames:
        assert next(frames).picture.width == 64


@pytest.mark.parametrize(("answer", "works"), [(3, True), (2, False)], ids=["allowed", "denied"])
def test_a_mac_waits_for_the_answer_to_its_dialog(plug, monkeypatch, caplog, answer, works):
    statuses, openings = itertools.chain([0] * 4, itertools.repeat(answer)), []
    device = SimpleNamespace(authorizationStatusForMediaType_=lambda _: next(statuses))
    monkeypatch.setitem(sys.modules, "AVFoundation", SimpleNamespace(AVCaptureDevice=device, AVMediaTypeVideo="vide"))
    number = plug(lambda _: openings.append(threading.current_thread()) or Webcam([jpeg()]), "darwin")
    ask_permission(number)
    assert openings == [threading.main_thread()]
    with caplog.at_level(logging.INFO), contextlib.closing(camera_frames(number, None)) as frames:
        if works:
            assert next(frames).picture.width == 64
        else:
            with pytest.raises(SourceError, match="System Settings"):
                next(frames)
    assert "waiting for your answer" in caplog.text and len(openings) == 1 + works


def test_a_mac_with_an_older_opencv_lists_its_cameras_by_their_ids(plug, monkeypatch):
    def devices(names):
        return [SimpleNamespace(uniqueID=name.lower, localizedName=name.title) for name in names]

    kinds = {"AVMediaTypeVideo": ["webcam", "built in"], "AVMediaTypeMuxed": ["camcorder"]}
    module = SimpleNamespace(AVCaptureDevice=SimpleNamespace(devicesWithMediaType_=devices), **kinds)
    monkeypatch.setitem(sys.modules, "AVFoundation", module)
    monkeypatch.delattr(cv2.videoio_registry, "enumerateDevices", raising=False)
    plug(Webcam(), "darwin")
    assert CliRunner().invoke(cameras).output == "0\tBuilt In\n1\tCamcorder\n2\tWebcam\n"


@pytest.fixture
def nodes(tmp_path, monkeypatch):
    """Makes video nodes, each a file that holds its answer to VIDIOC_QUERYCAP."""
    monkeypatch.setattr(pytest.importorskip("fcntl"), "ioctl", lambda node, *_: node.read())
    monkeypatch.setattr(listing, "_NODE_PATH", f"{tmp_path}/video{{}}")
    monkeypatch.setattr(listing, "sys", SimpleNamespace(platform="linux"))

    def add(number, driver, name, abilities):
        answer = struct.pack("16s32s32s6I", driver.encode(), name.encode(), b"usb", 1, 0x84A00001, abilities, 0, 0, 0)
        (tmp_path / f"video{number}").write_bytes(answer)

    add(1, "uvcvideo", "Metadata", 0x04A00000)
    add(10, "bcm2835-codec", "Decoder", 0x04204000)
    add(14, "bcm2835-isp", "Processor", 0x04200001)
    add(20, "isys", "Raw sensor port", 0x24200001)
    return add


def test_only_real_cameras_are_listed(nodes):
    assert "no camera was found" in str(CliRunner().invoke(cameras).exception)
    nodes(2, "uvcvideo", "HD Webcam C270", 0x04200001)
    nodes(11, "v4l2 loopback", "OBS Virtual Camera", 0x05200003)
    assert CliRunner().invoke(cameras).output == "2\tHD Webcam C270\n11\tOBS Virtual Camera\n"
    assert "2 (HD Webcam C270), 11 (OBS Virtual Camera). Try --camera 2" in listing.why_not_open(1)
    assert "Another program" in listing.why_not_open(2)


def test_a_pis_camera_module_is_not_blamed_on_another_program(nodes):
    nodes(0, "unicam", "unicam", 0x25A00001)
    for message in (str(CliRunner().invoke(cameras).exception), listing.why_not_open(0), listing.why_not_open(3)):
        assert listing.PI_COMMAND in message and "Another" not in message
