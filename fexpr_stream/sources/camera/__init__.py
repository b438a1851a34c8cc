"""Cameras, through OpenCV: V4L2 on Linux, DirectShow on Windows and AVFoundation on macOS."""

from .permission import ask_permission
from .reader import camera_frames

__all__ = ["ask_permission", "camera_frames"]
