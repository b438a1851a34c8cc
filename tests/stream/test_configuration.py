"""Flags and the settings file."""

import random
import re
from pathlib import Path

import pytest

from fexpr_stream.errors import UserError
from fexpr_stream.settings.loading import load_settings

EXAMPLE = Path(__file__).parents[2] / "config" / "service.toml"


@pytest.fixture
def load(tmp_path):
    def load(text, **flags):
        (tmp_path / "s.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_settings({"config": str(tmp_path / "s.toml"), **flags})

    return load


@pytest.fixture
def whole_example(monkeypatch):
    """The example with every commented setting switched on."""
    monkeypatch.setenv("DOOR_PASSWORD", "a/b#c%41")
    monkeypatch.setenv("MQTT_PASSWORD", "x")
    return re.sub(r"(?m)^# (?=\w+ = |\[\[)", "", EXAMPLE.read_text())


def test_every_line_of_the_example_works(load, whole_example, tmp_path):
    assert [source.name for source in load(EXAMPLE.read_text()).capture.sources] == ["desk"]
    settings = load(whole_example)
    desk, door, rehearsal = settings.capture.sources
    assert (desk.fps, desk.min_face, door.fps, door.min_face) == (30, 48, 10, 32)
    assert door.url == "rtsp://viewer:a%2Fb%23c%2541@door.local:554/stream1"
    assert (rehearsal.file, rehearsal.loop) == (str(tmp_path / "clips" / "rehearsal.mp4"), True)
    assert (settings.worker.model, settings.outputs.osc) == ("default", "127.0.0.1:9000")


def test_a_file_saved_on_windows_reads_the_same(load, whole_example):
    assert load(whole_example.replace("\n", "\r\n").encode("utf-8-sig")) == load(whole_example)


def test_flags_win(load, whole_example):
    settings = load(whole_example, fps=2.0, loop=False, preview=False, workers=None, camera=())
    assert {(source.fps, source.loop) for source in settings.capture.sources} == {(2, False)}
    assert (settings.outputs.preview, settings.worker.workers) == (False, 2)
    [source] = load(whole_example, demo=True).capture.sources
    assert (source.name, source.fps) == ("demo", 30)


def test_sources_are_named_apart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("x=1.mp4").touch()
    texts = (
        "a/s.mp4",
        "b/s.mp4",
        "s-2=c.mov",
        "x=1.mp4",
        "a/y=1.mp4",
        "rtsp://h/?a=b",
        "door=rtsp://h/?a=b",
        "http://h",
    )
    sources = load_settings({"source": texts, "camera": ("0", "top=1", "/dev/video2")}).capture.sources
    names = ["camera0", "top", "video2", "s", "s-3", "s-2", "x=1", "y=1", "stream0", "door", "stream1"]
    assert [source.name for source in sources] == names
    assert [source.camera for source in sources[:3]] == [0, 1, "/dev/video2"]
    assert sources[-3].url == sources[-2].url == "rtsp://h/?a=b"


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        ("wokers = 2", {}, "unknown key 'wokers'; did you mean workers?"),
        ("[[source]]\ncamera = 0\nmin-face = 20", {}, "'min-face' in source 1; did you mean min_face?"),
        ("[source]\ncamera = 0", {}, "two brackets"),
        ("[[source]]\nname = 'a'", {}, "source 1: a source needs exactly one of"),
        ("[[source]]\ncamera = 0\nfps = 'fast'", {}, "source 1: fps: expected `float`, got `str`"),
        ("[[source]]\nurl = 'rtsp://a:${NO_SUCH_VARIABLE}@h'", {}, "NO_SUCH_VARIABLE is not set"),
        ("[[source]]\nurl = 'admin:secret@h'", {}, "must start like rtsp://"),
        ("[[source]]\nurl = rtsp://admin:secret@h", {}, "line 2"),
        ("[[source]]\nname = 'a/b'\ncamera = 0", {}, "no slash"),
        ("[[source]]\ndemo = true\n" * 257, {}, "the limit is 256"),
        ("#" * 2**21, {}, "too large"),
        ("fps = 1".encode("utf-16"), {}, "save it as UTF-8"),
        ("", {"camera": ("a=0", "a=1")}, "two sources are named 'a'"),
        ("", {"camera": ("0", "0")}, "camera 0 is given twice"),
        ("", {"camera": ("rtsp://admin:secret@h",)}, "--source URL"),
        ("", {"source": ("admin:secret@10.0.0.2/live",)}, "must start like rtsp://"),
        ("", {"demo": True, "fps": 0.0}, "--fps: expected `float` > 0"),
        ("", {"fps": float("nan")}, "--fps"),
        ("", {"min_face": 2}, "--min-face: expected `int` >= 12"),
        ("", {"size": "big"}, "not like 1280x720"),
        ("", {"publish": "5556"}, "not an address like"),
        ("", {"publish": "tcp://127.0.0.1:99999"}, "not an address like"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_mistake_is_named(load, text, flags, cause):
    with pytest.raises(UserError) as refusal:
        load(text, **flags)
    assert cause in str(refusal.value)
    assert "secret" not in str(refusal.value)
    assert refusal.value.status == 2


def test_a_fuzzed_file_is_read_or_refused_in_one_line(load, whole_example, n_fuzz_cases):
    chance = random.Random(0)
    lines = [line.partition(" #")[0] for line in whole_example.splitlines() if line and not line.startswith("#")]
    values = [
        "-1",
        "1e999",
        "nan",
        "''",
        '"\\u0000"',
        "'~nobody/x.y'",
        "[]",
        "[[1]]",
        "{a = 1}",
        "true",
        "2020-01-01",
        "9" * 30,
    ]
    refusals = []
    for _ in range(3 * n_fuzz_cases):
        damaged = list(lines)
        at = chance.randrange(len(lines))
        key = lines[at].partition("=")[0]
        damaged[at] = chance.choice([f"{key} = {chance.choice(values)}"] * 3 + [lines[at][:-2], chance.choice(lines)])
        try:
            load("\n".join(damaged))
        except UserError as error:
            refusals.append(str(error))
    assert len(refusals) > n_fuzz_cases
    assert not any("\n" in refusal for refusal in refusals)
