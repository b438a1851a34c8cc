import random
from urllib.parse import unquote, urlsplit

import pytest

from fexpr_stream.urls import quote_password, show_url


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("rtsp://cam.local/live", "rtsp://cam.local"),
        ("rtsp://admin:se#cr/et@10.0.0.2:554/live", "rtsp://10.0.0.2:554"),
        ("rtsp://admin:p@ss@[::1]:554", "rtsp://[::1]:554"),
        ("http://cam:81/video?password=secret", "http://cam:81"),
        ("rtsp://admin:1234/56@cam/live", "rtsp://..."),
        ("http://cam/video?password=p@ss", "http://..."),
        ("admin:secret@cam", "..."),
    ],
)
def test_only_scheme_host_and_port_are_shown(url, shown):
    assert show_url(url) == shown


@pytest.mark.parametrize("url", ["rtsp://cam/a@b", "rtsp://user:p%23w@cam/x?y=z", "rtsp://user:p!w@cam", "clip.mp4"])
def test_a_proper_url_is_left_as_it_is(url):
    assert quote_password(url) == url


def test_any_password_is_hidden_and_reaches_the_library_whole():
    chance = random.Random(0)
    for _ in range(3000):
        password = "Q" + "".join(chance.choices("QQ7#/?@= &", k=chance.randrange(12)))
        url = f"rtsp://admin:{password}@cam.local:554/live"
        assert show_url(url) in ("rtsp://cam.local:554", "rtsp://...")
        parts = urlsplit(quote_password(url))
        assert (parts.hostname, unquote(parts.password)) == ("cam.local", password)
