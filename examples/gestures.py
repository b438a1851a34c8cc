"""React to smiles, blinks, nods and glances, in asyncio: python gestures.py [ADDRESS]"""

import asyncio
import sys

from fexpr_stream import subscribe

REACTIONS = {
    "smile_started": "Nice to see you too",
    "blink": "Blink",
    "nod": "I take that as a yes",
    "shake": "I take that as a no",
    "looked_away": "Pausing until you look back",
    "looked_back": "Carrying on",
}


async def main(address="tcp://127.0.0.1:5556"):
    async with subscribe(address, topic="gestures") as gestures:
        async for gesture in gestures:
            if reaction := REACTIONS.get(gesture.type):
                print(f"{gesture.source}, face {gesture.track}: {reaction}", flush=True)


asyncio.run(main(*sys.argv[1:]))
