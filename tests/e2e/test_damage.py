"""A store that something else has damaged."""

import contextlib
import sqlite3

import pytest
from harness import is_alive, pick, until


def damage(site, statement):
    site.run("down")
    with contextlib.closing(sqlite3.connect(site.home / "site/site.db")) as store, store:
        assert store.execute(statement).rowcount == 1


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE jobs SET record = substr(record, 1, 40) WHERE id = 2",
        "UPDATE job_terms SET terms = 'nonsense' WHERE job = 2",
        "UPDATE job_terms SET terms = json_set(terms, '$.request.nodes', 0) WHERE job = 2",
        "DELETE FROM job_terms WHERE job = 2",
    ],
)
def test_a_damaged_record_is_set_aside(site, statement):
    for _ in range(3):
        site.submit("--hold", "--", "true")
    child = site.submit("-d", "afterok:2", "--", "true")
    damage(site, statement)
    warning = "sheaf: warning: job 2 has a damaged record, and was set aside: "
    assert site.run("up").stderr.startswith(warning)
    assert pick(site.show("2"), "state", "reason") == ("failed", "damaged_record")
    assert pick(site.show(child), "state", "reason") == ("cancelled", "dependency")
    assert site.refusal("requeue", "2") == "job 2 has a damaged record; submit it again"
    site.run("release", "1", "3")
    site.run("wait", "1", "3")
    assert site.submit("--", "true") == "5"


@pytest.mark.parametrize(
    "statement",
    ["UPDATE jobs SET record = '' WHERE id = 1", "UPDATE attempts SET record = '' WHERE job = 1"],
)
def test_a_running_job_with_a_damaged_record_is_stopped(site, statement):
    damaged, sound = site.running(), site.running()
    damage(site, statement)
    site.run("up")
    assert site.show(damaged)["reason"] == "damaged_record"
    until(lambda: not is_alive(site.pid_of(damaged)))
    site.open_gate()
    assert site.finish(sound)["state"] == "completed"
    until(lambda: site.node()["state"] == "idle")


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE job_content SET program = '{' WHERE job = 1",
        "UPDATE job_content SET script = x'00' WHERE job = 1",
    ],
)
def test_damage_that_shows_only_at_launch_fails_that_job(site, statement):
    for _ in range(2):
        site.submit("--hold", "--", "true")
    damage(site, statement)
    site.run("up")
    site.run("release", "1", "2")
    assert [site.finish(job)["reason"] for job in "12"] == ["damaged_record", None]


def test_a_damaged_record_in_the_history_spoils_no_listing(site):
    for _ in range(2):
        site.run("submit", "--wait", "--", "true")
    damage(site, "UPDATE jobs SET record = '[]' WHERE id = 1")
    site.run("up")
    assert [job["reason"] for job in site.json("jobs", "--all")] == ["damaged_record", None]


def test_a_store_that_is_no_database_is_left_alone(site):
    site.run("down")
    store = site.home / "site/site.db"
    for log in site.home.glob("site/site.db-*"):
        log.unlink()
    store.write_text("not a database\n" * 100)
    assert f"cannot open the store {store}: " in site.refusal("up")
    assert store.read_text() == "not a database\n" * 100
    store.unlink()
