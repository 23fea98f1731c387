"""A step of the wall clock, as libfaketime shows it to the daemons alone."""

import time
from pathlib import Path

import pytest
from harness import GATE, ending, instant, is_alive

LIBRARY = next(Path("/usr/lib").glob("**/faketime/libfaketimeMT.so.1"), None)
pytestmark = [
    pytest.mark.skipif(LIBRARY is None, reason="needs libfaketime"),
    pytest.mark.unsanitized("libfaketime crashes in a sanitizer's allocator"),
]

DAY = 24 * 3600


def stepped(seconds):
    return {
        "LD_PRELOAD": str(LIBRARY),
        "FAKETIME": f"{seconds:+}",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
    }


@pytest.mark.parametrize("step", [DAY, -DAY])
@pytest.mark.parametrize("daemons", [("agent",), ("site", "agent")], ids="+".join)
def test_a_job_survives_a_step_and_a_restart(site, step, daemons):
    job = site.running("-t", "10", text=f"{GATE}; exit 7")
    site.crash(*daemons)
    site.run("up", env=stepped(step))
    greeting = (site.home / "agent.log").read_text().splitlines()[-1]
    assert round((instant(greeting.split()[0]) - time.time()) / DAY) == step / DAY

    site.run("submit", "--wait", "--", "true")
    assert (site.state(job), is_alive(site.pid_of(job))) == ("running", True)
    site.open_gate()
    record = site.finish(job)
    assert (ending(record), record["attempts"]) == (("failed", "exit_code", 7), 1)
    assert record["end_time"] >= record["start_time"]
    assert record["usage"]["run_time_ms"] < 600_000
