"""macOS lets a program use a camera only once the user has agreed. OpenCV asks, but fails without waiting."""

import logging
import sys
import time

from ..frames import SourceError, opencv

log = logging.getLogger(__name__)

_UNDECIDED, _ALLOWED = 0, 3  # AVAuthorizationStatus


def ask_permission(camera: int | str) -> None:
    """Bring up the dialog, if it is due. OpenCV can do that only from the main thread."""
    if _status() == _UNDECIDED:
        opencv().VideoCapture(camera).release()


def wait_for_permission(camera: int | str) -> None:
    """For as long as the dialog is up. Raises SourceError if the answer is no."""
    if _status() == _UNDECIDED:
        log.info("macOS is asking whether camera %s may be used: waiting for your answer in its dialog", camera)
    while (status := _status()) == _UNDECIDED:
        time.sleep(0.2)
    if status != _ALLOWED:
        raise SourceError(
            f"macOS does not let this program use camera {camera}. Allow your terminal under "
            "System Settings > Privacy & Security > Camera, and open the terminal again."
        )


def _status() -> int:
    if sys.platform != "darwin":
        return _ALLOWED
    import AVFoundation

    return AVFoundation.AVCaptureDevice.authorizationStatusForMediaType_(AVFoundation.AVMediaTypeVideo)
