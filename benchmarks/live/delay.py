"""Delay from capture to subscriber, less the Analyzer's own time, beside a bare pyzmq relay with the same hops."""

import argparse
import os
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import msgpack
import zmq
from rig import Service, cpu_s, memory_mb, report, settle, spread

from live_service import free_port  # isort: skip

HERE = Path(__file__).parent


def arrivals(socket, seconds):
    found, end_s = [], time.monotonic() + seconds
    while time.monotonic() < end_s:
        _, payload = socket.recv_multipart()
        found.append((time.time(), payload))
    return found


def ours(folder, camera, seconds):
    path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(HERE / "probe")]))
    with Service("--camera", camera, env={"PYTHONPATH": path, "LAPS": f"{folder}/laps"}) as service:
        settle(service)
        service.socket.unsubscribe(b"")
        service.socket.subscribe(b"faces/")
        arrivals(service.socket, 0.2)
        before_s = cpu_s(service)
        records = [(at, msgpack.unpackb(payload)) for at, payload in arrivals(service.socket, seconds)]
        cost = 100 * (cpu_s(service) - before_s) / seconds, memory_mb(service)
    lines = Path(folder, "laps").read_text().splitlines()[:-1]
    laps = dict(map(float, line.split()) for line in lines)
    whole = [(at - record["captured_at"], laps[record["time"]]) for at, record in records if record["time"] in laps]
    return [1000 * delay for delay, _ in whole], [1000 * (delay - lap) for delay, lap in whole], cost


def bare(folder, seconds):
    hops = ["-", f"ipc://{folder}/frames", f"ipc://{folder}/collect", f"tcp://127.0.0.1:{free_port()}"]
    relays = [
        subprocess.Popen([sys.executable, HERE / "relay.py", role, *hops[index : index + 2]])
        for index, role in enumerate(["capture", "worker", "hub"])
    ]
    try:
        with zmq.Context.instance().socket(zmq.SUB) as socket:
            socket.subscribe(b"faces/")
            socket.connect(hops[-1])
            arrivals(socket, 1.5)
            return [1000 * (at - struct.unpack_from("d", payload)[0]) for at, payload in arrivals(socket, seconds)]
    finally:
        for relay in relays:
            relay.kill()
            relay.wait()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--rounds", type=int, default=2)
    arguments = parser.parse_args()
    whole, net, costs, reference = ([], []), ([], []), {}, []
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(arguments.rounds):
            for camera in (0, 1):
                with_analysis, without, costs[camera] = ours(folder, camera, arguments.seconds)
                whole[camera].extend(with_analysis)
                net[camera].extend(without)
            reference += bare(folder, arguments.seconds)
    report(bare_relay_ms=spread(reference), frames=len(reference))
    for camera, kind in enumerate(["colour", "grey"]):
        report(
            camera=kind,
            whole_ms=spread(whole[camera]),
            less_analyzer_ms=spread(net[camera]),
            ratio=round(spread(net[camera])["median"] / spread(reference)["median"], 2),
            cpu_percent=round(costs[camera][0], 1),
            pss_mb=round(costs[camera][1]),
        )


if __name__ == "__main__":
    main()
