"""Print every face, with nothing installed but pyzmq and msgpack: python subscriber.py [ADDRESS]"""

import sys

import msgpack
import zmq

socket = zmq.Context().socket(zmq.SUB)
socket.connect(sys.argv[1] if len(sys.argv) > 1 else "tcp://127.0.0.1:5556")
socket.subscribe("faces/")
socket.subscribe("end/")

while True:
    topic, payload = socket.recv_multipart()
    if topic == b"end/":
        break
    if topic.startswith(b"faces/"):
        record = msgpack.unpackb(payload)
        for face in record["faces"]:
            print(f"{record['source']} frame {record['frame']}: face {face['track']} {face['expression']}", flush=True)
