"""What the hub makes of records and reports, and the line that shows it."""

import time

from fexpr_stream.live.hub.overview import Overview
from fexpr_stream.protocol.records import make_record
from fexpr_stream.runtime import messages
from fexpr_stream.runtime.console import status_line


def record(run, age_s, source="cam"):
    at = time.time() - age_s
    return make_record([], source=source, frame=0, time=0, width=1, height=1, model="m", run=run, captured_at=at)


def report(node, **states):
    return messages.CaptureReport(
        node, 0, {name: messages.SourceReport(state, "", 10, 3) for name, state in states.items()}
    )


def test_a_straggler_from_an_earlier_run_is_not_published():
    overview = Overview()
    arrivals = [("old", 5), ("new", 1), ("old", 4.9), ("new", 0.9)]
    assert [overview.admits(record(*arrival)) for arrival in arrivals] == [True, True, False, True]


def test_status_joins_capture_nodes_and_forgets_a_source_that_is_withdrawn():
    overview = Overview()
    overview.hear(report("one", cam="live", game="live"))
    overview.hear(report("two", door="down"))
    overview.hear(report("one", cam="live"))
    overview.hear(messages.WorkerReport("worker", 2, "default@1234"))
    overview.admits(record("run", 0.5))
    status = overview.status()
    assert (list(status["sources"]), status["workers"], status["malformed"]) == (["cam", "door"], 1, 2)
    assert status["sources"]["cam"]["delay_ms"] >= 500
    status["sources"]["cam"] |= {"fps": 29.8, "delay_ms": 1.23, "faces": 2}
    assert status_line(status) == "1 down, 1 live | 30 fps | delay 1.2 ms | dropped 6 | faces 2 | default@1234"


def test_one_name_on_two_capture_nodes_is_pointed_out(caplog):
    overview = Overview()
    for node in "ababab":
        overview.hear(report(node, camera0="live"))
    assert caplog.text.count("two capture nodes") == 1
