"""JPEGs that follow one another, with anything or nothing between them."""

from collections.abc import Iterable, Iterator

from av.container import InputContainer

from .container import open_bytes
from .errors import MediaError

JPEG_START, _END = b"\xff\xd8\xff", b"\xff\xd9"
_START_OF_SCAN = 0xDA
MAX_JPEG_BYTES = 64 * 2**20


def split_jpegs(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Each picture as soon as its last byte has come. FFmpeg's own parser waits for the start of the next."""
    data, n_searched = bytearray(), 0
    for block in blocks:
        data += block
        while (start := data.find(JPEG_START)) >= 0:
            del data[:start]
            place = max(_scan_start(data), n_searched)
            end, restart = data.find(_END, place), data.find(JPEG_START, place)
            if restart >= 0 and not 0 <= end < restart:
                length = restart  # it was cut short; the decoder will count it
            elif end >= 0:
                length = end + len(_END)
            else:
                n_searched = len(data) - len(JPEG_START) if place < len(data) else 0
                break
            yield bytes(data[:length])
            del data[:length]
            n_searched = 0
        else:
            del data[: -len(JPEG_START)]
        if len(data) > MAX_JPEG_BYTES:
            raise MediaError(f"a picture is over the limit of {MAX_JPEG_BYTES // 2**20} MB")


def open_jpegs(pictures: Iterable[bytes]) -> InputContainer:
    """The pictures as Motion JPEG in its regular form."""
    header = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n"
    parts = (header % len(picture) + picture + b"\r\n" for picture in pictures)
    return open_bytes(parts, {"probesize": "32", "fpsprobesize": "0"}, "mpjpeg")


def _scan_start(data: bytearray) -> int:
    """Where the header's segments end. They may hold a thumbnail, with an end of its own."""
    place = 2
    while place + 4 <= len(data):
        if data[place] != 0xFF or data[place + 1] in (_START_OF_SCAN, *_END[1:], JPEG_START[1]):
            return place
        place += 1 if data[place + 1] == 0xFF else 2 + int.from_bytes(data[place + 2 : place + 4])
    return len(data)
