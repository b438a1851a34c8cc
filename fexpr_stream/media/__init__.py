"""The one reader of video files, pictures and network streams. Its names load PyAV only when first used."""

from typing import TYPE_CHECKING, Any

from .errors import MediaError

if TYPE_CHECKING:
    from .reader import DecodedFrame, Reader

__all__ = ["DecodedFrame", "MediaError", "Reader"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from . import reader

    return getattr(reader, name)
