"""The discovery messages that make a source appear in Home Assistant, as a device with its sensors."""

import hashlib
import json
from collections.abc import Iterable
from typing import Any

from fexpr_stream.protocol.flatten import SIGNAL
from fexpr_stream.protocol.gestures import GESTURE_TYPES


def discovery(source: str, base: str, status_topic: str, signals: Iterable[str]) -> dict[str, bytes]:
    """Each entity's topic and configuration. `base` starts the source's own topics."""

    def reads(leaf: str, expression: str) -> dict[str, str]:
        return {"state_topic": f"{base}/{leaf}", "value_template": f"{{{{ {expression} }}}}"}

    def signal(name: str) -> dict[str, Any]:
        # A missing key renders as None, which Home Assistant shows as unknown.
        value = f"value_json.get({json.dumps(SIGNAL + name, ensure_ascii=False)})"
        return {"name": name, "state_class": "measurement", **reads("signals", value)}

    occupancy = reads("state", "'ON' if value_json.faces else 'OFF'")
    gesture = reads("gesture", "{'event_type': value_json.type, 'track': value_json.track} | tojson")
    entities: list[tuple[str, str, dict[str, Any]]] = [
        ("binary_sensor", "occupancy", {"name": "Occupancy", "device_class": "occupancy", **occupancy}),
        ("sensor", "faces", {"name": "Faces", "state_class": "measurement", **reads("state", "value_json.faces")}),
        ("sensor", "expression", {"name": "Expression", **reads("state", "value_json.expression or 'nobody'")}),
        ("event", "gesture", {"name": "Gesture", "event_types": GESTURE_TYPES, **gesture}),
        *(("sensor", SIGNAL + name, signal(name)) for name in signals),
    ]
    is_live = "{{ 'online' if value_json.state == 'live' else 'offline' }}"
    shared = {
        "device": {"identifiers": [_identifier(base)], "name": source, "model": "fexpr-stream"},
        "origin": {"name": "fexpr-stream"},
        "availability": [{"topic": status_topic}, {"topic": f"{base}/state", "value_template": is_live}],
        "availability_mode": "all",
    }
    messages = {}
    for platform, key, settings in entities:
        unique_id = _identifier(f"{base}/{key}")
        configuration = {"unique_id": unique_id, **settings, **shared}
        messages[f"homeassistant/{platform}/{unique_id}/config"] = json.dumps(configuration).encode()
    return messages


def _identifier(text: str) -> str:
    """Discovery topics take only letters, digits, - and _, and names may be any text."""
    return f"fexpr_{hashlib.sha256(text.encode()).hexdigest()[:16]}"
