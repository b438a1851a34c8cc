"""Print a line whenever a face enters, changes its expression or leaves: python events.py [ADDRESS]"""

import sys

from fexpr_stream import subscribe

address = sys.argv[1] if len(sys.argv) > 1 else "tcp://127.0.0.1:5556"

for event in subscribe(address, topic="events"):
    print(f"{event.source}: face {event.track} {event.type} ({event.expression})", flush=True)
