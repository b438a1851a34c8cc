"""A video stream's packets, through damage and silence."""

import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from itertools import chain

import av
from av.container import InputContainer

from .container import describe
from .errors import MediaError

_MAX_ERRORS = 100
_MAX_BYTES_AHEAD = 64 * 2**20
_MAX_WAIT_AHEAD_S = 3.0


class Demuxer:
    """`note` is given each packet of any stream, or None for a part of a file that could not be parsed."""

    def __init__(
        self,
        container: InputContainer,
        video_index: int,
        note: Callable[[av.Packet | None], None],
        is_file: bool,
        timeout_s: tuple[float, float] | None,
    ) -> None:
        self.waited_s = 0.0
        """Time spent waiting for packets, which tells a slow source from a slow decoder."""
        self._container, self._video_index, self._note, self._is_file = container, video_index, note, is_file
        self._read_timeout_s = timeout_s[1] if timeout_s else None
        # The first picture may have to wait for a keyframe.
        self._picture_due_s = max(timeout_s) if timeout_s else None
        self._ahead: deque[av.Packet] = deque()
        self._packets = self._read()

    def __iter__(self) -> Iterator[av.Packet]:
        while (packet := self._ahead.popleft() if self._ahead else next(self._packets, None)) is not None:
            yield packet

    def close(self) -> None:
        """Lets go of the reader, which would otherwise keep its decoder until the next garbage collection."""
        self._packets.close()
        self._ahead.clear()
        self._note = lambda _: None

    def note_picture(self) -> None:
        """A stream must go on giving pictures, whatever else it sends."""
        if self._read_timeout_s is not None:
            self._picture_due_s = self.waited_s + self._read_timeout_s

    def drop_to_keyframe(self, is_far_enough: Callable[[av.Packet], bool]) -> int:
        """Drop the packets before the first keyframe that is far enough, and count them.

        If none comes soon, the last keyframe will do. With no keyframe nothing is dropped, since nothing that followed
        could be decoded.
        """
        give_up_s, n_bytes, n_dropped = self.waited_s + _MAX_WAIT_AHEAD_S, 0, 0
        for place, packet in enumerate(chain(list(self._ahead), self._read_ahead())):
            n_bytes += packet.size
            if packet.is_keyframe:
                n_dropped = place
                if is_far_enough(packet):
                    break
            if n_bytes > _MAX_BYTES_AHEAD or self.waited_s > give_up_s:
                break
        for _ in range(n_dropped):
            self._ahead.popleft()
        return n_dropped

    def _read_ahead(self) -> Iterator[av.Packet]:
        for packet in self._packets:
            self.note_picture()
            self._ahead.append(packet)
            yield packet

    def _read(self) -> Generator[av.Packet, None, None]:
        """In a file, the demuxer is started again after a part that it cannot parse."""
        n_errors = 0
        while n_errors < _MAX_ERRORS:
            try:
                asked_at = time.perf_counter()
                for packet in self._container.demux():
                    if packet.size:
                        self.waited_s += time.perf_counter() - asked_at
                        self._note(packet)
                        if packet.stream_index == self._video_index:
                            yield packet
                        if self._picture_due_s is not None and self.waited_s > self._picture_due_s:
                            raise MediaError("timed out waiting for a picture")
                        asked_at, n_errors = time.perf_counter(), 0
                # Some demuxers take a read that timed out for the end of the stream.
                if self._read_timeout_s is None or time.perf_counter() - asked_at < 0.98 * self._read_timeout_s:
                    return
                cause = "timed out"
            except IndexError:
                return  # PyAV, at the end, on a stream that appeared after the header
            except av.FFmpegError as error:
                if self._is_file and not isinstance(error, OSError | av.ExitError):
                    self._note(None)
                    n_errors += 1
                    continue
                cause = describe(error)
            raise MediaError(cause)
