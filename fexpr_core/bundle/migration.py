"""Brings the members of an earlier format's file into today's form."""

from typing import Any

from ..errors import require
from ..limits import MAX_LABELS
from ..nets.face_net import REFINE_OUTPUTS, SCREEN_OUTPUTS
from ..nets.reading_net import identity_head


def from_format_1(manifest: dict[str, Any], members: dict[str, bytes]) -> None:
    """Format 1 had no signals, and its expression net gave the labels' logits with no head."""
    declared = {"screen": {"outputs": list(SCREEN_OUTPUTS)}, "refine": {"outputs": list(REFINE_OUTPUTS)}}
    networks: dict[str, Any] = {name: declared[name] for name in manifest["nets"] if name != "expression"}
    if "expression" in manifest["nets"]:
        require(len(manifest["labels"]) <= MAX_LABELS, f"it has more than {MAX_LABELS} labels")
        head = identity_head(len(manifest["labels"]))
        members |= {"reading.onnx": members["expression.onnx"], "head.bin": head.astype("<f4").tobytes()}
        manifest["shapes"]["head"] = head.shape
        networks["reading"] = {"measures": [], "thresholds": None}
    manifest |= {"format": 2, "signals": [], "networks": networks, "provenance": None}
