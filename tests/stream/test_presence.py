import random

import pytest

from fexpr_stream.protocol.gestures import ENDS
from fexpr_stream.protocol.presence import Presence


def message(kind, track=1, expression="happy", frame=0, source="cam", **more):
    about = {"schema": 1, "source": source, "run": "r", "frame": frame, "time": frame / 10, "previous": None}
    return about | {"type": kind, "track": track, "expression": expression} | more


def kinds(messages):
    return [one["type"] for one in messages]


def follow(state, told):
    """A reader that accepts nothing out of turn."""
    starts = {end: start for start, end in ENDS.items()}
    for one in told:
        kind, key = one["type"], (one["source"], one["track"])
        assert (key in state) != (kind == "entered")
        face = state.setdefault(key, {"expression": one["expression"]})
        if kind == "left":
            assert list(state.pop(key)) == ["expression"]
        elif kind == "changed":
            assert one["previous"] == face["expression"] != one["expression"]
            face["expression"] = one["expression"]
        elif kind in ENDS:
            assert kind not in face
            face[kind] = one["start"]
        elif kind in starts:
            del face[starts[kind]]


def test_an_unbroken_series_passes_as_it_is():
    series = [
        message("entered"),
        message("smile_started", frame=1, start=0.05),
        message("changed", expression="sad", frame=2, previous="happy"),
        message("blink", frame=3, start=0.2),
        message("smile_ended", frame=4, start=0.05),
        message("left", expression="sad", frame=5),
    ]
    presence = Presence()
    assert [presence.hear(one) for one in series] == [[one] for one in series]
    assert presence.open() == []


def test_gaps_are_filled_and_extra_keys_last():
    presence = Presence()
    assert presence.hear(message("left")) == presence.hear(message("smile_ended", start=0.0)) == []
    assert kinds(presence.hear(message("looked_away", start=0.0, slot=2))) == ["entered", "looked_away"]
    assert (presence.hear(message("entered")), presence.faces("cam")) == ([], {1: "happy"})
    ends = presence.hear(message("left", frame=9))
    assert [(one["type"], one["frame"], one["slot"]) for one in ends] == [("looked_back", 9, 2), ("left", 9, 2)]


@pytest.mark.parametrize("seed", range(5))
def test_a_reader_stays_balanced_through_losses_and_crashes(tmp_path, seed):
    chance, path = random.Random(seed), tmp_path / "told"
    hub, relay, truth, heard = Presence(), Presence(path), {}, {}
    for frame in range(1500):
        kind = chance.choice(["entered", "changed", "left", "blink", *ENDS, *ENDS.values()])
        more = {} if kind in ("entered", "changed", "left") else {"start": frame / 10}
        for one in hub.hear(
            message(kind, chance.randrange(3), chance.choice("xyz"), frame, chance.choice("ab"), **more)
        ):
            follow(truth, [one])
            if chance.random() < 0.7:
                follow(heard, relay.hear(one))
        if seed and chance.random() < 0.02:
            with path.open("ab") as file:
                file.write(b'{"torn')
            relay = Presence(path)
        if chance.random() < 0.1:
            follow(heard, relay.settle(hub.open()))
            assert heard == truth
    follow(heard, Presence(path).settle([]))
    assert heard == {}
    assert Presence(path).open() == []


def test_a_folder_that_is_gone_costs_no_message(tmp_path):
    assert kinds(Presence(tmp_path / "gone" / "told").hear(message("entered"))) == ["entered"]
