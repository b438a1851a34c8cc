"""Opening an address: with FFmpeg where it can, and with our own client where it would fail or not verify."""

import io
import re
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from urllib.parse import urljoin

from av.container import InputContainer

from . import tls
from .container import FormatError, all_formats_but, open_container
from .errors import MediaError
from .jpeg_stream import JPEG_START, MAX_JPEG_BYTES, open_jpegs, split_jpegs
from .web import WebClient, blocks_of

_PLAYLIST_START = b"#EXTM3U"
_PLAYLIST_ADDRESS = re.compile(r'^[^#\s].*?(?=\s*$)|(?<=URI=")[^"]+', re.MULTILINE)
_MAX_SEGMENT_BYTES = 4 * MAX_JPEG_BYTES
_MAX_HEAD_BYTES = 4096


@dataclass(frozen=True)
class Network:
    timeout_s: tuple[float, float]
    """For opening, and for each read."""
    rtsp_transport: str = "tcp"
    certificate: Path | None = None
    poll_interval_s: float = 0.1
    """Between requests to an address that gives one picture."""


def open_address(url: str, network: Network) -> InputContainer:
    scheme = url.partition(":")[0].lower()
    # A plain address may redirect to one with TLS.
    options = {"rtsp_transport": network.rtsp_transport} | tls.ffmpeg_options(network.certificate)
    own = None
    if scheme in tls.PORTS and network.certificate:
        own = tls.check_server(url, network.certificate, network.timeout_s[0])
        options |= {"verifyhost": own.name} if own else {}
    # FFmpeg passes no TLS option on to a playlist's segments.
    ours = ("image2", "jpeg_pipe", "hls") if scheme.startswith("http") else ()
    try:
        return open_container(url, options | {"format_whitelist": all_formats_but(*ours)}, network.timeout_s)
    except FormatError:
        if not ours or (container := _open_ourselves(url, network, options, own)) is None:
            raise
        return container
    except MediaError as error:
        if scheme in tls.PORTS and not network.certificate and str(error) != "timed out":
            tls.check_server(url, None, network.timeout_s[0])  # FFmpeg says only "input/output error"
        raise


def _open_ourselves(
    url: str, network: Network, options: dict[str, str], own: tls.OwnCertificate | None
) -> InputContainer | None:
    client = WebClient(url, tls.python_context(own or network.certificate))
    blocks, head = blocks_of(client.get(client.url, network.timeout_s[0])), b""
    for block in blocks:
        head += block
        if JPEG_START in head[:_MAX_HEAD_BYTES] and not head.startswith(_PLAYLIST_START):
            return open_jpegs(_pictures(client, chain([head], blocks), network))
        if len(head) > _MAX_HEAD_BYTES:
            break
    if not head.removeprefix(b"\xef\xbb\xbf").startswith(_PLAYLIST_START):
        return None

    def fetch(address: str, _: int, asked: dict[str, str]) -> io.BytesIO:
        try:
            return io.BytesIO(_playlist_part(client, address, asked | options, network))
        except MediaError as error:  # a live playlist goes on after a missing segment; silence ends it
            failures.append(error)
            return io.BytesIO()

    failures: deque[MediaError] = deque(maxlen=1)
    try:
        return open_container(client.url, {"http_persistent": "0"}, network.timeout_s, "hls", fetch)
    except FormatError as error:
        raise failures[0] if failures else error from None


def _pictures(client: WebClient, blocks: Iterator[bytes], network: Network) -> Iterator[bytes]:
    """The JPEGs of an answer. Where it has only one, of each further answer too."""
    while True:
        due_s, n_pictures = time.monotonic() + network.poll_interval_s, 0
        for picture in split_jpegs(blocks):
            n_pictures += 1
            yield picture
        if n_pictures != 1:
            return
        time.sleep(max(0.0, due_s - time.monotonic()))
        blocks = blocks_of(client.get(client.url, network.timeout_s[0], {"Cache-Control": "no-cache"}))


def _playlist_part(client: WebClient, url: str, options: dict[str, str], network: Network) -> bytes:
    """A playlist, a key or a segment."""
    if url.startswith("crypto+http"):
        with open_container(url, options, network.timeout_s, "data") as decrypted:
            return _joined(map(bytes, decrypted.demux()))
    span = {"Range": f"bytes={options['offset']}-{int(options['end_offset']) - 1}"} if "end_offset" in options else {}
    response = client.get(url, network.timeout_s[0], span)
    data = _joined(blocks_of(response))
    if not data.startswith(_PLAYLIST_START):
        return data
    # FFmpeg cannot know where a redirection led.
    return _PLAYLIST_ADDRESS.sub(lambda name: urljoin(response.url, name[0]), data.decode(errors="replace")).encode()


def _joined(blocks: Iterator[bytes]) -> bytes:
    data = bytearray()
    for block in blocks:
        data += block
        if len(data) > _MAX_SEGMENT_BYTES:
            raise MediaError("a segment is too large")
    return bytes(data)
