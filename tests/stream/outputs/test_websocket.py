import asyncio
import json
import socket

import aiohttp
import pytest
from live_service import PATIENCE_S, Service, free_port, wait_for
from media_files import write_video
from output_rig import Outputs, face, get, plain, record, smile_and_blink, status, write_recording

from fexpr_stream.live.hub.publisher import Publisher
from fexpr_stream.sources.demo import portraits


def with_session(scenario):
    async def main():
        async with asyncio.timeout(2 * PATIENCE_S), aiohttp.ClientSession() as session:
            return await scenario(session)

    return asyncio.run(main())


async def rest_of(ws):
    return [json.loads(message.data) async for message in ws]


def test_each_client_gets_what_it_chose_then_a_clean_close(tmp_path):
    async def scenario(session):
        paths = ["ws", "?source=b%20c", "ws?topic=events&topic=status&topic=end&source=a"]
        clients = [await session.ws_connect(outputs.url + path) for path in paths]
        for one in sent:
            outputs.hub.record(one)
        outputs.hub.status(status({"a": "live"}))
        outputs.hub.end()
        everything, chosen, others = await asyncio.gather(*map(rest_of, clients))
        assert everything == plain(sent)
        assert chosen == plain(sent[1:])
        assert [message["type"] for message in others] == ["entered", "status", "left", "end"]
        assert [ws.close_code for ws in clients] == [1000] * 3

    sent = [record(0, face(), source="a"), record(0, face(), source="b c")]
    with Outputs(tmp_path, preview=False) as outputs:
        assert get(outputs.port, "/ws?topic=face")[0] == get(outputs.port, "/ws?sources=a")[0] == 400
        with_session(scenario)
        assert outputs.finish() == 0


def test_a_late_client_first_hears_what_is_going_on_and_a_lost_hub_ends_it(tmp_path):
    async def scenario(session):
        async def kinds(ws, count):
            return [(await ws.receive_json())["type"] for _ in range(count)]

        early = await session.ws_connect(outputs.url + "ws?topic=gestures")
        outputs.hub.play(smile_and_blink())
        assert await kinds(early, 2) == ["blink", "smile_started"]
        late = await session.ws_connect(outputs.url + "ws?topic=events&topic=gestures")
        assert await kinds(late, 2) == ["entered", "smile_started"]
        Publisher(outputs.hub.socket).tick()
        assert await kinds(late, 2) == ["smile_ended", "left"]
        outputs.hub.end()
        assert await rest_of(late) == []

    with Outputs(tmp_path) as outputs:
        with_session(scenario)


@pytest.mark.parametrize("command", ["replay", "--source"])
def test_a_client_that_was_waiting_gets_a_recording_from_its_start(tmp_path, command):
    async def scenario(session):
        while True:
            try:
                return await rest_of(await session.ws_connect(f"http://127.0.0.1:{port}/ws"))
            except aiohttp.ClientConnectionError:
                await asyncio.sleep(0.05)

    port, recording = free_port(), write_recording(tmp_path / "r.jsonl", [record(n, face()) for n in range(2)])
    if command == "--source":
        recording = write_video(tmp_path / "v.mp4", portraits()[:1] * 2, fps=1)
    with Service(command, recording, "--preview-port", port):
        assert [one["frame"] for one in with_session(scenario)] == [0, 1]


def test_a_stalled_client_gets_the_newest_and_every_event_and_others_lose_nothing(tmp_path):
    n_frames = 3000

    async def scenario(session):
        stalled = await session.ws_connect(outputs.url + "ws?topic=faces&topic=events")
        transport = stalled._response.connection.transport
        transport.pause_reading()
        healthy = await session.ws_connect(outputs.url + "ws")
        for n in range(n_frames):
            outputs.hub.record(record(n, face(1, "happy" if n // 500 % 2 else "sad")))
            assert (await healthy.receive_json())["frame"] == n
        transport.resume_reading()
        messages = [await stalled.receive_json()]
        while messages[-1]["frame"] < n_frames - 1:
            messages.append(await stalled.receive_json())
        assert len(messages) < n_frames / 4
        assert [one["frame"] for one in messages if "type" in one] == list(range(0, n_frames, 500))

    with Outputs(tmp_path) as outputs:
        with_session(scenario)


def test_a_stalled_client_does_not_hold_up_the_exit(tmp_path):
    async def scenario(session):
        stalled = await session.ws_connect(outputs.url + "ws")
        stalled._response.connection.transport.pause_reading()
        for n in range(1000):
            outputs.hub.record(record(n, face()))
        outputs.hub.end()
        assert outputs.finish() == 0

    with Outputs(tmp_path) as outputs:
        with_session(scenario)


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    with Outputs(tmp_path_factory.mktemp("home"), allow_origin=("https://App.example:443/page",)) as outputs:
        yield outputs


def handshake(outputs, path="ws", **headers):
    async def scenario(session):
        try:
            async with session.ws_connect(outputs.url + path, headers=headers):
                return 101
        except aiohttp.WSServerHandshakeError as error:
            return error.status

    return with_session(scenario)


@pytest.mark.parametrize(
    "origin",
    ["http://localhost:8000", "https://127.0.0.1", "http://[::1]:3", "http://a.localhost", "https://app.example"],
)
def test_local_pages_and_named_sites_may_read(guarded, origin):
    assert handshake(guarded, Origin=origin) == 101
    assert get(guarded.port, "/metrics", Origin=origin)[1]["Access-Control-Allow-Origin"] == origin


@pytest.mark.parametrize(
    "origin",
    ["http://app.example", "https://app.example:8", "http://localhost.example", "http://127.0.0.1.example", "http://["],
)
def test_other_sites_are_refused_with_one_hint(guarded, origin):
    assert handshake(guarded, Origin=origin) == handshake(guarded, "pictures", Origin=origin) == 403
    assert get(guarded.port, "/status", Origin=origin)[0] == 403
    hints = wait_for(lambda: [line for line in guarded.log.splitlines() if f"'{origin}'" in line])
    assert len(hints) == 1
    assert "--allow-origin" in hints[0]


def test_a_page_with_no_origin_of_its_own_is_refused(guarded):
    assert handshake(guarded, Origin="null") == 403
    wait_for(lambda: "python -m http.server" in guarded.log)


def test_another_name_for_this_machine_is_refused(guarded):
    for path in ("/", "/status", "/metrics", "/main.js"):
        assert get(guarded.port, path, Host=f"site.example:{guarded.port}")[0] == 403
    assert handshake(guarded, Host="site.example") == 403
    assert get(guarded.port, "/", Host="localhost:9999")[0] == 200  # As through an SSH tunnel.


def test_bad_requests_get_an_answer_and_no_traceback(guarded):
    with socket.create_connection(("127.0.0.1", guarded.port), PATIENCE_S) as client:
        client.sendall(b"\x16\x03\x01 not HTTP\r\n\r\n")
        assert b" 400 " in client.recv(100)
    assert get(guarded.port, "/ws")[0] == 400
    assert get(guarded.port, "/..%2Fweb.py")[0] == 404
    assert "Traceback" not in guarded.log


@pytest.mark.parametrize("first", ["", "0" * 32, "é", b"\0"])
def test_pictures_need_the_token(guarded, first):
    async def scenario(session):
        ws = await session.ws_connect(guarded.url + "pictures")
        await (ws.send_str(first) if isinstance(first, str) else ws.send_bytes(first))
        assert await rest_of(ws) == []
        return ws.close_code

    assert with_session(scenario) == 4401
    assert not guarded.pictures.socket.poll(0)


def test_pictures_are_asked_for_only_while_watched_and_joined_to_their_own_record(tmp_path):
    async def scenario(session):
        async def pair():
            line, _, jpeg = (await ws.receive_bytes()).partition(b"\n")
            return json.loads(line), jpeg

        assert not outputs.pictures.socket.poll(100)
        results = await session.ws_connect(outputs.url + "ws")
        ws = await session.ws_connect(outputs.url + "pictures")
        await ws.send_str(outputs.token)
        assert await ws.receive_str() == "accepted"
        await ws.send_str("cam")
        outputs.pictures.subscribed("cam/")
        for n in (1, 2, 3):
            outputs.hub.record(record(n, face(n)))
            await results.receive()
        outputs.send_picture(2, b"of another run", run="r0")
        outputs.send_picture(2, b"second\n")
        assert await pair() == (plain(record(2, face(2))), b"second\n")

        await ws.send_str("cam")
        await ws.send_str("next")
        outputs.pictures.subscribed("next/")
        outputs.send_picture(5, b"early")
        await asyncio.sleep(0.05)
        for n in (4, 5):
            outputs.hub.record(record(n))
        assert await pair() == (plain(record(5)), b"early")
        await ws.close()
        assert {outputs.pictures.socket.recv(), outputs.pictures.socket.recv()} == {b"\0cam/", b"\0next/"}

    with Outputs(tmp_path) as outputs:
        with_session(scenario)
