"""What every reader of frames has."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Self

from .frame import DecodedFrame

FALLBACK_FPS = 25.0


class Media(ABC):
    """The frames of one file or stream, to be iterated once. Iterating raises MediaError."""

    is_still = False
    created: str | None = None
    """When it says that it was recorded."""
    frame_interval_s = 1 / FALLBACK_FPS
    progress = 0.0
    """The share of a file that has been read."""
    n_lost = 0
    """Frames that damage took."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:  # noqa: B027 - most hold nothing open
        pass

    @abstractmethod
    def __iter__(self) -> Iterator[DecodedFrame]: ...

    @property
    def warnings(self) -> list[str]:
        """What has been assumed, passed over or found damaged so far."""
        return []
