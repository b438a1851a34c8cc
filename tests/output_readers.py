"""The programs at the far end of OSC and MQTT."""

import contextlib
import getpass
import json
import os
import queue
import re
import select
import shutil
import socket
import threading
import time

import pytest
from live_service import PATIENCE_S, wait_for
from output_rig import running
from pythonosc.osc_packet import OscPacket

MOSQUITTO = shutil.which("mosquitto", path=os.pathsep.join([os.environ["PATH"], "/usr/sbin"]))
needs_mosquitto = pytest.mark.skipif(MOSQUITTO is None, reason="mosquitto is not installed")


class OscReceiver:
    """Keeps the last value at each address, as a patch does."""

    def __init__(self, udp):
        self.udp = udp
        self.address = f"localhost:{udp.getsockname()[1]}"
        self.values = {}
        self.largest = 0
        self.events = []

    def until(self, address, *values):
        deadline_s = time.monotonic() + PATIENCE_S
        while self._read().get(f"/fexpr/{address}") != list(values):
            assert time.monotonic() < deadline_s, f"{address} never became {values}"

    def drain(self):
        while select.select([self.udp], [], [], 0)[0]:
            self._read()

    def _read(self):
        datagram = self.udp.recv(65536)
        self.largest = max(self.largest, len(datagram))
        news = {timed.message.address: timed.message.params for timed in OscPacket(datagram).messages}
        self.values.update(news)
        for address, values in news.items():
            if re.search("(entered|left)$|/gesture/", address):
                self.events.append((address.rpartition("/")[2], *values[:2]))
        return news

    def __getitem__(self, address):
        return self.values[f"/fexpr/{address}"]


@contextlib.contextmanager
def osc_receiver():
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        udp.settimeout(PATIENCE_S)
        yield OscReceiver(udp)


@contextlib.contextmanager
def broker(folder, port, rules="allow_anonymous true"):
    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    settings = folder / "mosquitto.conf"
    settings.write_text(f"user {getpass.getuser()}\nlog_dest none\nlistener {port} 127.0.0.1\n{rules}\n")
    with running(MOSQUITTO, "-c", settings):
        wait_for(listens)
        yield


@contextlib.contextmanager
def watching(port):
    """Yields a function that returns the next message on a topic."""
    paho = pytest.importorskip("paho.mqtt.client")
    inboxes, subscribed = {}, threading.Event()
    client = paho.Client(paho.CallbackAPIVersion.VERSION2)
    client.on_message = lambda _, __, message: inboxes.setdefault(message.topic, queue.Queue()).put(message)
    client.on_subscribe = lambda *_: subscribed.set()
    client.connect("127.0.0.1", port)
    client.subscribe("#", qos=1)
    client.loop_start()
    assert subscribed.wait(PATIENCE_S)

    def next_on(topic):
        return inboxes.setdefault(topic, queue.Queue()).get(timeout=PATIENCE_S)

    next_on.inboxes = inboxes
    yield next_on
    client.disconnect()
    client.loop_stop()


def json_on(next_on, topic, where=lambda message: True):
    while not where(message := json.loads(next_on(topic).payload)):
        pass
    return message
