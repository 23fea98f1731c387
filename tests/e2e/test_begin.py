"""Jobs that wait for a time."""

import pytest
from harness import instant, pick


def test_a_job_starts_at_its_begin_time_even_after_a_restart(site):
    record = site.json("submit", "--begin", "now+1s", "--", "true")
    site.crash("site")
    site.run("up")
    started = site.finish(record["id"])["start_time"]
    assert instant(started) >= instant(record["begin_time"])


def test_the_begin_time_is_a_reason_at_once_and_can_be_changed(site):
    record = site.json("submit", "--begin", "2099-01-01T09:00", "--", "true")
    assert pick(record, "state", "reason") == ("pending", "begin_time")
    assert site.json("why", "1")["expected_start_time"] == "2099-01-01T09:00:00.000Z"
    assert "expected to start at 2099-01-01 09:00:00\n" in site.out("why", "1")
    site.run("update", "1", "--begin", "now")
    assert site.finish("1")["state"] == "completed"


# In 2036, Berlin's clocks go forward on 30 March and back on 26 October.
@pytest.mark.parametrize(
    ("local", "stored"),
    [
        ("2036-03-30T01:30", "2036-03-30T00:30"),
        ("2036-03-30T02:30", "2036-03-30T01:30"),
        ("2036-03-30T12:00", "2036-03-30T10:00"),
        ("2036-10-26T02:30", "2036-10-26T00:30"),
        ("2036-10-26T12:00", "2036-10-26T11:00"),
    ],
)
def test_a_begin_time_on_the_day_the_clocks_change(site, local, stored):
    job = site.submit("--begin", local, "--", "true", env={"TZ": "Europe/Berlin"})
    assert site.show(job)["begin_time"] == f"{stored}:00.000Z"
