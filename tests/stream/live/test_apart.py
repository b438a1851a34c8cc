"""capture, worker and hub as separate commands: on one machine, with keys, and across network namespaces."""

import contextlib
import json
import os
import shutil
import signal
import subprocess

import pytest
import zmq
from live_service import COMMAND, Command, Service, assert_runs_in_order, free_port, wait_for
from live_streams import Relay

from fexpr_stream.runtime import messages
from fexpr_stream.runtime.keys import client_endpoint, server_endpoint
from fexpr_stream.runtime.transport import bind, connect


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys") / "made"
    subprocess.run([*COMMAND, "keygen", folder], check=True)
    return {path.stem: path for path in folder.glob("*.key_secret")}


@contextlib.contextmanager
def peer(kind, endpoint):
    with zmq.Context.instance().socket(kind) as socket:
        if kind == zmq.SUB:
            socket.subscribe(b"")
        connect(socket, endpoint)
        yield socket


def test_keygen_keeps_secrets_private_and_replaces_none(keys):
    assert set(keys) == {"hub", "capture", "worker", "client"}
    assert all(path.stat().st_mode & 0o077 == 0 for path in keys.values())
    before = keys["hub"].read_bytes()
    again = subprocess.run([*COMMAND, "keygen", keys["hub"].parent, "new", "hub"], capture_output=True, text=True)
    assert (again.returncode, keys["hub"].read_bytes()) == (1, before)
    assert "already has a key for hub" in again.stderr


def test_roles_meet_with_no_flags_in_any_order_and_workers_join_and_leave():
    with Command("worker") as first:
        here = {"TMPDIR": str(first.folder)}
        first.says("taking frames")
        with Command("capture", "--demo", env=here) as capture:
            capture.says("offering frames")
            with Service("hub", env=here) as hub, Command("worker", env=here):
                before = hub.receive()
                hub.receive("status", lambda status: status["workers"] == 2)
                with Command("capture", "--demo", env=here) as thief:
                    assert thief.wait() == 1
                    assert "is in use" in thief.stderr()
                hub.drain()
                assert first.stop() == 0
                hub.receive("status", lambda status: status["workers"] == 1)
                assert len(hub.fresh()["faces"]) == len(before["faces"]) == 2
                capture.process.kill()
                assert hub.state("demo", "down")["detail"] == "its capture node is silent"
    assert_runs_in_order(hub.all())


@pytest.mark.parametrize("arguments", [["worker"], ["capture", "--demo"]])
def test_a_role_with_no_peer_stops_when_asked(arguments):
    with Command(*arguments) as command:
        command.says("frames")
        assert command.stop(signal.SIGINT) == 0


def test_keys_decide_who_may_do_what_and_a_silent_relay_is_survived(keys, tmp_path):
    subprocess.run([*COMMAND, "keygen", tmp_path, "worker"], check=True)
    for name in ("hub", "capture"):
        shutil.copy(keys[name].with_suffix(".key"), tmp_path)
    stranger = tmp_path / "worker.key_secret"
    frames_port, collect_port = free_port(), free_port()
    frames, collect = f"tcp://127.0.0.1:{frames_port}", f"tcp://127.0.0.1:{collect_port}"

    def takes_frames(member):
        with peer(zmq.DEALER, client_endpoint(frames, member, "capture")) as socket:
            socket.send(messages.encode(messages.Ready(0)))
            return bool(socket.poll(800))

    with (
        Relay(frames_port) as frames_relay,
        Relay(collect_port) as collect_relay,
        Service("hub", "--listen", collect, "--keys", keys["hub"], "--publish-unencrypted") as hub,
        Command(
            "capture", "--demo", "--fps", 10, "--listen", frames, "--hub", collect, "--keys", keys["capture"]
        ) as cap,
        Command(
            *("worker", "--keys", keys["worker"]),
            *("--capture", f"capture=tcp://127.0.0.1:{frames_relay.port}"),
            *("--hub", f"tcp://127.0.0.1:{collect_relay.port}"),
        ),
    ):
        hub.receive()
        frames_relay.go_silent()
        collect_relay.go_silent()
        assert [takes_frames(member) for member in (None, stranger, keys["client"])] == [False] * 3
        cap.says("refused a peer")
        shutil.copy(tmp_path / "worker.key", keys["hub"].with_name("worker-new.key"))
        wait_for(lambda: takes_frames(stranger))
        hub.fresh()
    assert_runs_in_order(hub.all())


def test_results_with_keys_reach_only_those_on_the_list(keys):
    with (
        Service("--demo", "--keys", keys["hub"]) as service,
        peer(zmq.SUB, client_endpoint(service.address, keys["client"], "hub")) as member,
    ):
        assert member.poll(30_000)
        assert not service.socket.poll(300)


def test_malformed_and_oversized_messages_are_dropped_and_counted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("s")
    frames, collect, bad = (f"ipc://{folder}/{name}" for name in "fcb")
    header = messages.encode(
        messages.Batch(1, [messages.Frame("feed", 0, "bad", "run", 0, 0.0, 1.0, 640, 480, None, 0)])
    )
    for_worker = [[b""], [header], [header, bytes(100)], [header, bytes(640 * 480), b""], [header, bytes(129 * 2**20)]]
    for_others = [
        [b"junk"],
        [messages.encode(messages.Analysed("feed", 0, {"source": "x"}))],
        [bytes(5 * 2**20)],
        [b"two", b"parts"],
    ]
    with (
        Service("hub", "--listen", collect) as hub,
        Command("capture", "--demo", "--fps", 10, "--listen", frames, "--hub", collect) as capture,
        Command("worker", "--capture", frames, "--capture", bad, "--hub", collect) as worker,
        zmq.Context.instance().socket(zmq.ROUTER) as bad_capture,
        peer(zmq.DEALER, client_endpoint(frames, None, "")) as bad_worker,
        peer(zmq.PUSH, client_endpoint(collect, None, "")) as bad_reporter,
    ):
        hub.receive()
        bind(bad_capture, server_endpoint(bad, None, ()))
        assert bad_capture.poll(30_000)
        address = bad_capture.recv_multipart()[0]
        for parts in for_worker:
            bad_capture.send_multipart([address, *parts])
        for parts in for_others:
            bad_worker.send_multipart(parts)
            bad_reporter.send_multipart(parts)
        hub.receive("status", lambda status: status["malformed"] == len(for_worker) + 2 * len(for_others))
        hub.fresh()
        assert {record["source"] for record in hub.all()} == {"demo"}
        for command in (hub, capture, worker):
            assert command.stderr().count("malformed") == 1
            assert "starting another" not in command.stderr()


@pytest.fixture
def two_machines():
    """Two network namespaces joined by a cable, at 10.77.0.1 and 10.77.0.2. Yields the prefix that runs in each."""
    names = [f"fexpr{os.getpid()}{side}" for side in "ab"]
    if not shutil.which("ip") or subprocess.run(["ip", "netns", "add", names[0]], capture_output=True).returncode:
        pytest.skip("needs root and iproute2")
    try:
        steps = [f"netns add {names[1]}", f"-n {names[0]} link add cable type veth peer name cable netns {names[1]}"]
        for number, name in enumerate(names, 1):
            steps += [f"-n {name} address add 10.77.0.{number}/24 dev cable"]
            steps += [f"-n {name} link set {device} up" for device in ("cable", "lo")]
        for step in steps:
            subprocess.run(["ip", *step.split()], check=True)
        yield [("ip", "netns", "exec", name) for name in names]
    finally:
        for name in names:
            subprocess.run(["ip", "netns", "delete", name], check=False)


def test_across_two_network_namespaces(two_machines, keys):
    here, there = two_machines
    frames, collect, results = (f"tcp://10.77.0.1:{port}" for port in (5560, 5561, 5556))
    with (
        Command("worker", "--capture", frames, "--hub", collect, "--keys", keys["worker"], prefix=there),
        Command("listen", results, "--keys", keys["client"], prefix=there) as listener,
        Command("capture", "--demo", "--listen", frames, "--hub", collect, "--keys", keys["capture"], prefix=here),
        Command("hub", "--listen", collect, "--publish", results, "--keys", keys["hub"], prefix=here) as hub,
    ):
        wait_for(lambda: listener.stdout().count("\n") > 10)
        assert hub.stop() == 0
        assert listener.wait() == 0
        records = [json.loads(line) for line in listener.stdout().splitlines()]
    assert_runs_in_order(records)
    assert len(records[-1]["faces"]) == 2
