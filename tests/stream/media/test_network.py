"""Cameras that browsers accept, and whom TLS trusts."""

import base64
import random
import ssl
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice

import cv2
import pytest
from live_streams import write_certificate
from media_files import texture, write_textures

from fexpr_stream.media import MediaError, tls
from fexpr_stream.media.jpeg_stream import split_jpegs
from fexpr_stream.media.network import Network
from fexpr_stream.media.opening import open_stream

JPEGS = [cv2.imencode(".jpg", texture(index))[1].tobytes() for index in range(6)]
PASSWORD = "Basic " + base64.b64encode(b"me:hunter#2").decode()


@contextmanager
def web_server(answer, certificate=None):
    """`answer(path)` gives a status, headers and blocks. It asks for a password, and lists what it was asked."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            server.asked.append(self.path)
            allowed = self.headers["Authorization"] == PASSWORD
            status, headers, blocks = (
                answer(self.path) if allowed else (401, {"WWW-Authenticate": 'Basic realm="x"'}, [])
            )
            self.send_response(status)
            for header in (headers | {"Transfer-Encoding": "chunked", "Connection": "close"}).items():
                self.send_header(*header)
            with suppress(OSError):
                self.end_headers()
                for block in (*blocks, b""):
                    self.wfile.write(b"%x\r\n%s\r\n" % (len(block), block))

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.handle_error = [], lambda *_: None
        server.url = f"http{'s' * bool(certificate)}://me:hunter%232@127.0.0.1:{server.server_port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, certificate.with_suffix(".key"))
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def read(url, n_frames=6, certificate=None):
    with open_stream(url, Network((30, 30), certificate=certificate, poll_interval_s=0.001)) as reader:
        return [frame.grey() for frame in islice(reader, n_frames)]


def assert_are_the_jpegs(pictures, first=0):
    for index, picture in zip(range(first, 6), pictures, strict=True):
        assert cv2.absdiff(picture, cv2.cvtColor(texture(index), cv2.COLOR_BGR2GRAY)).mean() < 4


@pytest.mark.parametrize(
    "part",
    [
        b"Content-Type: image/jpeg\r\nContent-Length: %(n)d\r\n\r\n%(jpeg)s\r\n--frame\r\n",
        b"\r\n--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %(n)d\r\n\r\n%(jpeg)s",
        b"%(jpeg)s",
    ],
    ids=["no first boundary", "regular", "bare"],
)
def test_motion_jpeg_however_it_is_framed(part):
    blocks = [part % {b"n": len(jpeg), b"jpeg": jpeg} for jpeg in JPEGS]
    with web_server(lambda _: (200, {"Content-Type": "multipart/x-mixed-replace;boundary=frame"}, blocks)) as server:
        assert_are_the_jpegs(read(server.url))


@pytest.mark.parametrize("path", ["/snapshot.jpg", "/capture?size=1"])
def test_an_address_that_gives_one_jpeg_is_polled_until_it_fails(path):
    jpegs, pictures = [JPEGS[0], *JPEGS], []  # the first answer only shows what kind of address it is

    def answer(_):
        return (200, {"Content-Type": "image/jpeg"}, [jpegs.pop(0)]) if jpegs else (503, {}, [])

    with web_server(answer) as server, open_stream(server.url + path, Network((30, 30), poll_interval_s=0)) as reader:
        with pytest.raises(MediaError, match="503"):
            pictures.extend(frame.grey() for frame in reader)
        assert not reader.is_still
    assert_are_the_jpegs(pictures)


def test_a_page_is_no_camera():
    with web_server(lambda _: (200, {}, [b"<html>log in"])) as server, pytest.raises(MediaError, match="not a video"):
        read(server.url)


@pytest.mark.parametrize("seed", range(20))
def test_jpegs_are_split_wherever_the_blocks_end(seed):
    generator = random.Random(seed)
    thumbnail = b"\xff\xe1" + (len(JPEGS[1]) + 2).to_bytes(2) + JPEGS[1]
    jpegs = [JPEGS[0][:2] + thumbnail + JPEGS[0][2:], JPEGS[2], JPEGS[3][:3000], JPEGS[4]]
    data = b"--x\r\n" + jpegs[0] + b"\xff\xff" + jpegs[1] + jpegs[2] + jpegs[3]
    cuts = sorted({0, *generator.sample(range(len(data)), generator.choice([0, 9, 3000])), len(data) - 1, len(data)})
    assert list(split_jpegs(data[start:end] for start, end in zip(cuts, cuts[1:]))) == jpegs  # noqa: RUF007


def test_a_jpeg_that_never_ends_is_refused():
    with pytest.raises(MediaError, match="limit of 64 MB"):
        list(split_jpegs([JPEGS[0][:2000], *[bytes(2**20)] * 65]))


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    """An authority; a server and a stranger that it signed; and two cameras that signed their own."""
    folder = tmp_path_factory.mktemp("certificates")
    signed = "-CA authority.pem -CAkey authority.key -addext basicConstraints=CA:FALSE -addext subjectAltName="
    kinds = {"authority": [""], "server": [signed + "IP:127.0.0.1"], "stranger": [signed + "DNS:x.test"]}
    return {name: write_certificate(folder, name, *kinds.get(name, [])) for name in (*kinds, "camera", "other")}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    video = write_textures(tmp_path_factory.mktemp("site") / "v.ts", 6).read_bytes()
    playlist = b"#EXTM3U\r\n#EXT-X-TARGETDURATION:1\r\n#EXTINF:1,\r\n%s\r\n#EXT-X-ENDLIST\r\n"
    pages = {"/v.ts": video, "/real/v.ts": video, "/real/v.m3u8": playlist % b"v.ts", "/p.jpg": JPEGS[0]}

    def answer(path):
        if path.startswith("/far.m3u8?"):
            return 200, {}, [playlist % path.partition("?")[2].encode()]
        return (302, {"Location": "/real/v.m3u8"}, []) if path == "/v.m3u8" else (200, {}, [pages[path]])

    return answer


@pytest.fixture
def system(monkeypatch, certificates):
    """The system trusts the test's authority."""
    monkeypatch.setenv("SSL_CERT_FILE", str(certificates["authority"]))
    tls._system_bundle.cache_clear()
    yield
    tls._system_bundle.cache_clear()


@pytest.mark.parametrize("path", ["/v.ts", "/v.m3u8", "/p.jpg"])
@pytest.mark.parametrize(("shown", "named"), [("server", None), ("server", "authority"), ("camera", "camera")])
def test_a_trusted_server_is_read(system, certificates, site, shown, named, path):
    with web_server(site, certificates[shown]) as server:
        assert len(read(server.url + path, certificate=certificates.get(named))) == 6


@pytest.mark.parametrize(
    ("shown", "named"), [("camera", None), ("stranger", None), ("stranger", "authority"), ("other", "camera")]
)
def test_an_untrusted_server_is_sent_nothing(system, certificates, site, shown, named):
    with (
        web_server(site, certificates[shown]) as server,
        pytest.raises(MediaError, match=r"not trusted.*--certificate"),
    ):
        read(server.url + "/v.ts", certificate=certificates.get(named))
    assert server.asked == []


def test_nor_is_one_that_a_playlist_names(system, certificates, site):
    with web_server(site, certificates["server"]) as near, web_server(site, certificates["camera"]) as far:
        with pytest.raises(MediaError, match="not trusted"):
            read(f"{near.url}/far.m3u8?https://127.0.0.1:{far.server_port}/v.ts")
        assert far.asked == []


@pytest.mark.parametrize(("text", "cause"), [(None, "no such file"), ("words", "not in PEM form")])
def test_a_bad_certificate_file_is_named(tmp_path, text, cause):
    if text:
        (tmp_path / "c.pem").write_text(text)
    with web_server(None) as server, pytest.raises(MediaError, match=rf"c\.pem: .*{cause}"):
        read(server.url.replace("http", "https"), certificate=tmp_path / "c.pem")
