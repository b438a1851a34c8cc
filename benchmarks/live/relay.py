"""The reference for delay.py: one hop of a bare pyzmq relay. `relay.py capture|worker|hub FROM TO`."""

import struct
import sys
import time

import zmq

role, source, target = sys.argv[1:]
context = zmq.Context()
out = context.socket(zmq.PUB if role == "hub" else zmq.PUSH)
(out.connect if role == "worker" else out.bind)(target)
if role == "capture":
    pixels = bytes(range(256)) * (640 * 480 // 256)
    while True:
        time.sleep(1 / 30 - time.monotonic() % (1 / 30))
        out.send_multipart([struct.pack("d", time.time()), pixels])
into = context.socket(zmq.PULL)
(into.connect if role == "worker" else into.bind)(source)
while True:
    if role == "worker":
        out.send(into.recv_multipart()[0].ljust(900))
    else:
        out.send_multipart([b"faces/camera0/", into.recv()])
