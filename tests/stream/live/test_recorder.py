"""--jsonl loses nothing, or fails loudly."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from live_service import Service
from media_files import write_textures

from fexpr_stream.errors import UserError
from fexpr_stream.live.hub import recorder
from fexpr_stream.settings.loading import load_settings


def test_a_file_that_is_not_a_recording_is_left_alone(tmp_path):
    clip = write_textures(tmp_path / "clip.mp4", 2)
    before = clip.read_bytes()
    with pytest.raises(UserError, match="not a recording"):
        recorder.Recorder(str(clip))
    assert clip.read_bytes() == before


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_ends_the_service_with_its_cause():
    with Service("--demo", "--jsonl", "/dev/full") as service:
        assert service.wait() == 1
        assert "No space left" in service.stderr().splitlines()[-1]
        service.until_end()


def test_a_reader_that_never_reads_is_an_error_before_memory_runs_out(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "MAX_BACKLOG_BYTES", 2**20)
    os.mkfifo(tmp_path / "pipe")
    stalled = recorder.Recorder(str(tmp_path / "pipe"))
    stalled.add({"padding": "x" * 2**22})
    assert stalled.still_wanted()
    stalled.add({"padding": "x" * 2**22})
    with pytest.raises(UserError, match="not keeping up"):
        stalled.still_wanted()
    with (tmp_path / "pipe").open("rb") as late_reader:
        assert len(json.loads(late_reader.readline())["padding"]) == 2**22


def test_a_slow_reader_delays_no_subscriber_and_gets_every_record(tmp_path):
    clip = write_textures(tmp_path / "clip.mp4", 5, fps=10)
    read_end, write_end = os.pipe()
    os.set_blocking(write_end, False)
    os.write(write_end, b" " * 2**22)  # Fills the pipe.
    os.set_blocking(write_end, True)
    with Service("--source", clip, "--jsonl", "-", stdout=write_end) as service, os.fdopen(read_end, "rb") as pipe:
        os.close(write_end)
        service.until_end()
        with pytest.raises(subprocess.TimeoutExpired):
            service.wait(2)
        assert [json.loads(line) for line in pipe] == service.all() != []
        assert service.wait() == 0


@pytest.mark.skipif(not Path("/dev/stdout").exists(), reason="needs /dev/stdout")
def test_a_standard_stream_named_by_path_works_or_is_refused():
    with Service("--demo", "--jsonl", "/dev/stdout") as service:
        service.receive()
        assert service.stop() == 0
        assert json.loads(service.stdout().splitlines()[0])["source"] == "demo"
    for path in ("/dev/stderr", "/dev/fd/63"):
        with pytest.raises(UserError, match="- for standard output"):
            load_settings({"jsonl": path})


def test_a_file_on_standard_input_is_recorded_on_standard_output(tmp_path):
    clip = write_textures(tmp_path / "clip.mp4", 3, fps=2)
    with clip.open("rb") as file, Service("--source", "-", "--jsonl", "-", stdin=file) as service:
        assert service.wait() == 0
        assert {json.loads(line)["source"] for line in service.stdout().splitlines()} == {"stdin"}
