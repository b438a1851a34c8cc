"""The preview page's files, with one module that tells it what the service's Python defines."""

import contextlib
import json
from importlib.resources import files
from pathlib import Path

from fexpr_core.palette import LABEL_COLOURS, UNRELIABLE, colour_at, css
from fexpr_stream.protocol.gestures import ENDS, GESTURE_TYPES

from .picture_token import token_path
from .pictures import ACCEPTED, NO_PICTURES, WRONG_TOKEN

_N_OTHER_COLOURS = 64


def page_files() -> dict[str, bytes]:
    token_file = token_path()
    with contextlib.suppress(ValueError, RuntimeError):  # Anyone on the machine can read the page.
        token_file = "~" / token_file.relative_to(Path.home())
    service = {
        "colors": {
            "labels": {label: css(colour) for label, colour in LABEL_COLOURS.items()},
            "others": [css(colour_at(place)) for place in range(_N_OTHER_COLOURS)],
            "unreliable": css(UNRELIABLE),
        },
        "gestures": GESTURE_TYPES,
        "ends": ENDS,
        "tokenFile": str(token_file),
        "accepted": ACCEPTED,
        "wrongToken": WRONG_TOKEN,
        "noPictures": NO_PICTURES,
    }
    stored = {file.name: file.read_bytes() for file in (files(__package__) / "page").iterdir()}
    return stored | {"service.js": f"export default {json.dumps(service)};\n".encode()}
