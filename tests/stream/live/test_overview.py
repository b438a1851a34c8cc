"""What the hub makes of records and reports, and the line that shows it."""

import time

import pytest

from fexpr_stream.live.hub.overview import Overview
from fexpr_stream.live.hub.source import OVERDUE_S
from fexpr_stream.protocol.records import make_record
from fexpr_stream.runtime import messages
from fexpr_stream.runtime.console import status_line


def analysed(serial, feed="f", age_s=0.0, hint=""):
    at = time.time() - age_s
    record = make_record([], source="cam", frame=0, time=0, width=1, height=1, model="m", run=f"{at}", captured_at=at)
    return messages.Analysed(feed, serial, record, hint)


def report(node="one", feed="f", counts=(0, 0, 0, 0), **states):
    """`counts` are of frames offered, answered, analysed and dropped."""
    sources = {name: messages.SourceReport(feed, state, "", *counts) for name, state in states.items()}
    return messages.CaptureReport(node, 0, sources)


@pytest.fixture
def overview():
    overview = Overview()
    overview.hear(report(cam="live"), 0)
    return overview


def shown(overview, now_s, *keys):
    return [overview.status(now_s)["sources"]["cam"][key] for key in keys]


def test_order_does_not_depend_on_the_wall_clock_and_a_straggler_counts_as_dropped(overview):
    arrivals = [analysed(0), analysed(2, age_s=20), analysed(1), analysed(3, age_s=20)]
    assert [overview.admits(one, 0) for one in arrivals] == [True, True, False, True]
    overview.hear(report(cam="live", counts=(4, 4, 4, 0)), 0)
    assert shown(overview, 0, "frames", "dropped") == [3, 1]


def test_records_from_a_capture_node_that_was_replaced_are_not_published(overview):
    overview.hear(report(feed="new", cam="live"), 0)
    assert [overview.admits(analysed(*one), 0) for one in [(0, "new"), (90, "f"), (1, "new")]] == [True, False, True]


def test_a_source_is_live_only_while_its_frames_become_records(overview):
    assert shown(overview, 0, "state") == ["opening"]
    overview.admits(analysed(0), 0)
    for now_s, n_offered, state in [(60, 1, "live"), (61, 2, "live"), (61.1 + OVERDUE_S, 99, "down")]:
        overview.hear(report(cam="live", counts=(n_offered, 1, 1, 0)), now_s)
        assert shown(overview, now_s, "state") == [state]
    overview.admits(analysed(98), now_s)
    assert shown(overview, now_s, "state", "frames", "dropped") == ["live", 2, 97]


def test_a_new_hub_carries_on_the_counts():
    overview = Overview()
    overview.hear(report(cam="live", counts=(100, 90, 80, 19)), 0)
    overview.admits(analysed(99), 0)
    assert shown(overview, 0, "state", "frames", "dropped") == ["live", 81, 19]


@pytest.mark.parametrize("arrives", [True, False])
def test_an_end_waits_for_the_last_record_or_counts_it_as_dropped(overview, arrives):
    overview.hear(report(cam="ended", counts=(1, 1, 1, 0)), 0)
    assert overview.newly_ended(1) == []
    if arrives:
        overview.admits(analysed(0), 1)
    assert [overview.newly_ended(1 if arrives else 1 + OVERDUE_S) for _ in "12"] == [["cam"], []]
    assert shown(overview, 1, "frames", "dropped") == [arrives, not arrives]


def test_status_joins_capture_nodes_and_forgets_a_source_that_is_withdrawn():
    overview = Overview()
    overview.hear(report(cam="live", game="live"), 0)
    overview.hear(report("two", door="down", counts=(6, 0, 0, 6)), 0)
    overview.hear(report(cam="live"), 0)
    overview.hear(messages.WorkerReport("worker", 2, "default@1234"), 0)
    overview.admits(analysed(0, age_s=0.5), 0)
    status = overview.status(0)
    assert (list(status["sources"]), status["workers"], status["malformed"]) == (["cam", "door"], 1, 2)
    assert status["sources"]["cam"]["delay_ms"] >= 500
    status["sources"]["cam"] |= {"fps": 29.8, "delay_ms": 1.23, "faces": 2}
    assert status_line(status) == "1 down, 1 live | 30 fps | delay 1.2 ms | dropped 6 | faces 2 | default@1234"


def test_one_name_on_two_capture_nodes_is_pointed_out(caplog):
    overview = Overview()
    for node in "ababab":
        overview.hear(report(node, node, camera0="live"), 0)
    assert caplog.text.count("two capture nodes") == 1
