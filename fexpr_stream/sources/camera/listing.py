"""Which cameras there are, and the likely reason why one of them does not work."""

import os
import struct
import sys
from dataclasses import dataclass
from typing import Literal

from ..frames import opencv

PI_COMMAND = "rpicam-vid -t 0 -n --width 640 --height 480 --codec mjpeg --flush -o - | fexpr-stream --source -"
_PI_ADVICE = f"A Raspberry Pi's camera module is read with `{PI_COMMAND}`"
_GROUP_ADVICE = "This user may not open video devices: join the group `video`, and log in again."

# From linux/videodev2.h.
_NODE_PATH, _N_NODES = "/dev/video{}", 256
_VIDIOC_QUERYCAP, _CAPABILITY = 0x80685600, struct.Struct("16s32s36xII12x")
_CAPTURES, _NEEDS_MEDIA_CONTROLLER, _HAS_DEVICE_CAPS = 0x1 | 0x1000, 0x20000000, 0x80000000
# These claim to capture, but only libcamera can drive them.
_PI_CAMERA_PORTS, _PI_IMAGE_PROCESSORS = ("unicam", "rp1-cfe"), ("bcm2835-isp", "pispbe")


@dataclass(frozen=True)
class _Node:
    kind: Literal["camera", "pi", "forbidden", "other"]
    name: str = ""


def list_cameras() -> dict[int, str] | None:
    """The name of each, by the number that opens it. None if this OpenCV is too old to tell."""
    if sys.platform == "linux":
        return {number: node.name for number, node in enumerate(_nodes()) if node.kind == "camera"}
    cv2 = opencv()
    if not hasattr(cv2.videoio_registry, "enumerateDevices"):
        return _mac_cameras() if sys.platform == "darwin" else None
    back_end = cv2.CAP_DSHOW if sys.platform == "win32" else cv2.CAP_ANY
    return {device.cam_idx: device.cam_name for device in cv2.videoio_registry.enumerateDevices(back_end)}


def unlisted_advice() -> str | None:
    """About cameras that are there, but that `list_cameras` cannot offer."""
    kinds = {node.kind for node in _nodes()} if sys.platform == "linux" else set()
    return _PI_ADVICE if "pi" in kinds else _GROUP_ADVICE if "forbidden" in kinds else None


def why_not_open(camera: int | str) -> str:
    """The rest of a sentence."""
    if sys.platform == "linux":
        kind = _probe(_NODE_PATH.format(camera) if isinstance(camera, int) else camera).kind
        if kind == "camera":
            return ". Another program may have it."
        if kind in ("pi", "forbidden"):
            return f". {_PI_ADVICE if kind == 'pi' else _GROUP_ADVICE}"
    found = list_cameras()
    if found is None or camera in found:
        return ". Check that no other program has it, and that the privacy settings allow it; or try --demo."
    if found:
        names = ", ".join(f"{number} ({name})" for number, name in found.items())
        return f"; cameras found: {names}. Try --camera {min(found)}, or --demo."
    return f"; no camera was found. {unlisted_advice() or 'Plug one in, or try --demo.'}"


def why_no_frames() -> str:
    """The rest of a sentence, about a camera that did open. V4L2 does not open a busy one; the others do."""
    if sys.platform == "linux":
        return f". On a crowded USB bus, try a smaller --size. {_PI_ADVICE}"
    return ". Another program may have it, or the privacy settings may forbid it."


def _mac_cameras() -> dict[int, str]:
    """In OpenCV's order. Its own list came with 5.1, which needs macOS 15."""
    from AVFoundation import AVCaptureDevice, AVMediaTypeMuxed, AVMediaTypeVideo

    kinds = AVMediaTypeVideo, AVMediaTypeMuxed
    devices = [device for kind in kinds for device in AVCaptureDevice.devicesWithMediaType_(kind)]
    return dict(enumerate(device.localizedName() for device in sorted(devices, key=lambda each: each.uniqueID())))


def _nodes() -> list[_Node]:
    return [_probe(_NODE_PATH.format(number)) for number in range(_N_NODES)]


def _probe(path: str) -> _Node:
    """Codecs, image processors and each webcam's metadata are video nodes too. Asking disturbs no other program."""
    import fcntl

    try:
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as node:
            answer = fcntl.ioctl(node, _VIDIOC_QUERYCAP, bytes(_CAPABILITY.size))
    except PermissionError:
        return _Node("forbidden")
    except OSError:
        return _Node("other")
    *texts, of_device, of_node = _CAPABILITY.unpack(answer)
    driver, name = (text.partition(b"\0")[0].decode(errors="replace") for text in texts)
    abilities = of_node if of_device & _HAS_DEVICE_CAPS else of_device
    if driver in _PI_CAMERA_PORTS:
        return _Node("pi")
    if not abilities & _CAPTURES or abilities & _NEEDS_MEDIA_CONTROLLER or driver in _PI_IMAGE_PROCESSORS:
        return _Node("other")
    return _Node("camera", name or path)
