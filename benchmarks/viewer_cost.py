"""What watching the preview costs the subscribers: python benchmarks/viewer_cost.py [-- SERVICE FLAGS]

One service runs throughout. Each round has a spell with nobody watching, one with a viewer that takes every picture and
draws none (the service's own share, as with a browser on another machine), one with a WebSocket client that has
stalled, and one with the page in Chromium on the same cores. Needs the `test` extra.
"""

import argparse
import asyncio
import contextlib
import multiprocessing
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import aiohttp
import numpy as np
import psutil
from playwright.sync_api import sync_playwright

from fexpr_stream import subscribe


def nobody(url, token, sources, ready, done):
    ready.set()
    done.wait()


def picture_taker(url, token, sources, ready, done):
    async def watch():
        async with aiohttp.ClientSession() as session, session.ws_connect(f"{url}pictures") as ws:
            await ws.send_str(token)
            await ws.receive_str()
            while not done.is_set():
                for source in sources:
                    await ws.send_str(source)
                await ws.receive_bytes()
                ready.set()

    asyncio.run(watch())


def stalled_client(url, token, sources, ready, done):
    async def stall():
        async with aiohttp.ClientSession() as session, session.ws_connect(f"{url}ws"):
            nobody(url, token, sources, ready, done)  # Blocks the loop, so nothing is read.

    asyncio.run(stall())


def chromium_page(url, token, sources, ready, done):
    with sync_playwright() as driver:
        flags = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
        page = driver.chromium.launch(executable_path=shutil.which("chromium"), args=flags).new_page()
        page.goto(f"{url}#token={token}")
        page.wait_for_selector(".source")
        ready.set()
        while not done.is_set():
            page.wait_for_timeout(500)


@contextlib.contextmanager
def watching(viewer, *arguments):
    context = multiprocessing.get_context("spawn")
    ready, done = context.Event(), context.Event()
    process = context.Process(target=viewer, args=(*arguments, ready, done))
    process.start()
    try:
        if not ready.wait(30):
            raise SystemExit(f"{viewer.__name__} did not start")
        yield
    finally:
        done.set()
        process.join()


def measure(address, seconds, family):
    """Each record's delay from capture to this subscriber, in ms, and the service's share of one core."""
    delays_ms = []
    with subscribe(address, timeout_s=10) as results:
        settled_s = time.monotonic() + 0.5
        while time.monotonic() < settled_s:
            next(results)
        before_s = sum(sum(process.cpu_times()[:2]) for process in family)
        while time.monotonic() < settled_s + seconds:
            captured_at = next(results).captured_at
            delays_ms.append(1000 * (time.time() - captured_at))
    return delays_ms, (sum(sum(process.cpu_times()[:2]) for process in family) - before_s) / seconds


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=6)
    parser.add_argument("flags", nargs="*", default=["--demo"])
    options = parser.parse_args()
    viewers = [nobody, picture_taker, stalled_client, *([chromium_page] if shutil.which("chromium") else [])]
    spells = {viewer: [] for viewer in viewers}
    address, port = f"tcp://127.0.0.1:{free_port()}", free_port()
    command = [sys.executable, "-m", "fexpr_stream", *options.flags, "--publish", address, "--preview-port", str(port)]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, env={**os.environ, "XDG_CONFIG_HOME": folder}, stderr=subprocess.DEVNULL) as service,
    ):
        try:
            with subscribe(address, topic="status", timeout_s=30) as statuses:
                sources = next(list(status.sources) for status in statuses if any(Path(folder).rglob("preview-token")))
            token = next(Path(folder).rglob("preview-token")).read_text().strip()
            family = [psutil.Process(service.pid), *psutil.Process(service.pid).children()]
            for _ in range(options.rounds):
                for viewer in viewers:
                    with watching(viewer, f"http://127.0.0.1:{port}/", token, sources):
                        spells[viewer].append(measure(address, options.seconds, family))
            outputs = next(process for process in family if "outputs" in process.cmdline())
            print(f"outputs process: {outputs.memory_full_info().pss / 1e6:.0f} MB proportional set size")
        finally:
            service.terminate()

    print(f"{'viewer':16}{'records':>8}{'median ms':>11}{'ratio':>7}{'p99 ms':>8}{'service CPU':>13}")
    delays = {viewer: np.concatenate([delays_ms for delays_ms, _ in spells[viewer]]) for viewer in viewers}
    for viewer in viewers:
        median, p99 = np.percentile(delays[viewer], [50, 99])
        ratio, cpu = median / np.median(delays[nobody]), np.mean([cpu for _, cpu in spells[viewer]])
        print(f"{viewer.__name__:16}{len(delays[viewer]):8}{median:11.2f}{ratio:7.2f}{p99:8.2f}{cpu:13.0%}")


if __name__ == "__main__":
    main()
