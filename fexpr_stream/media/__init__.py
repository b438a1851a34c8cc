"""The one reader of video files, pictures and network streams. `opening` is the way in, and loads PyAV."""

from .errors import MediaError

__all__ = ["MediaError"]
