"""Many separate jobs in one request, and how long a site keeps jobs that have ended."""

import sqlite3
import subprocess
from contextlib import closing

from harness import GATE, until


def batch(site, jobs, key="", **terms):
    program = {"interpreter": ["/bin/sh"], "script_name": "job.sh", "output": "%j.out"}
    program |= dict.fromkeys(("directory", "submit_directory"), str(site.work))
    common = {"key": key, "terms": {"name": "job"} | terms, "program": program}
    common |= {"script": 'echo "$1 $WORD"\n', "environment": ["WORD=shared"]}
    return site.api("POST", "/v1/batches", {"common": common, "jobs": jobs})


def test_each_job_is_taken_or_refused_by_itself(site):
    jobs = [
        {"name": "first", "arguments": ["a"]},
        {"request": {"cpus_per_rank": 99}},
        {"arguments": ["b c"], "request": {"cpus_per_rank": 2}},
        {"name": "x" * 5000},
    ]
    status, receipt = batch(site, jobs)
    assert (status, [it["id"] for it in receipt["jobs"]]) == (200, ["1", None, "2", None])
    assert "could never run" in receipt["jobs"][1]["error"]["message"]
    assert (site.output("1"), site.output("2")) == ("a shared\n", "b c shared\n")
    assert [(it["name"], it["request"]["cpus_per_rank"]) for it in site.json("jobs", "--all")] == [
        ("first", 1),
        ("job", 2),
    ]


def test_a_batch_survives_a_crash_and_its_key_gives_the_same_jobs_again(site):
    jobs = [{"name": f"job-{number}"} for number in range(2100)]
    _, first = batch(site, jobs[:1200], "key", hold=True)
    site.crash("site")
    site.run("up")
    _, again = batch(site, jobs, "key", hold=True)
    assert again["jobs"][:1200] == first["jobs"]
    assert [it["id"] for it in again["jobs"]] == [str(number) for number in range(1, 2101)]
    assert (site.show("2100")["name"], site.state("2100")) == ("job-2099", "held")


def test_its_limits(site):
    for jobs, terms, words in (
        ([], {}, "from 1 to 10000 jobs"),
        ([{}] * 10_001, {}, "from 1 to 10000 jobs"),
        ([{}] * 10_000, {"groups": ["g" * 7000]}, "more than 64 MiB together"),
        ([{}], {"request": {"interactive": True}}, "interactive"),
    ):
        status, answer = batch(site, jobs, **terms)
        assert status == 400
        assert words in str(answer)
    assert site.ids("--all") == []


def test_a_full_disk_acknowledges_only_what_it_has_stored(fresh, small_disk):
    disk = small_disk(fresh.home, "3m")
    site = fresh.up("--no-agent")
    _, receipt = batch(site, [{}] * 10_000, "key")
    taken = [it["id"] for it in receipt["jobs"] if it["id"]]
    assert 0 < len(taken) < 10_000
    assert "cannot write to its store" in receipt["jobs"][-1]["error"]["message"]
    subprocess.run(["mount", "-o", "remount,size=64m", disk], check=True)
    assert site.api("GET", "/v1/job-count")[1]["count"] == len(taken)
    _, again = batch(site, [{}] * 10_000, "key")
    assert len({it["id"] for it in again["jobs"]} - {None}) == 10_000
    assert site.api("GET", "/v1/job-count")[1]["count"] == 10_000


def test_ended_jobs_are_forgotten_after_keep_jobs_and_their_accounts_later(fresh):
    site = fresh.up(site='keep_jobs = "1s"')
    held, done = site.shell("true", "--hold"), site.shell("echo done")
    until(lambda: site.ids("--all") == [held])
    assert site.read(f"sheaf-{done}.out") == "done\n"
    assert "no job" in site.refusal("show", done)
    assert site.json("report")["jobs"] == 1
    site.up(site='keep_accounts = "1s"')
    until(lambda: site.json("report")["jobs"] == 0)
    assert site.shell("true") == "3"


def test_a_job_can_be_requeued_when_what_it_waited_for_is_forgotten(fresh):
    site = fresh.up(site='keep_jobs = "3s"')
    first = site.shell("true", "--hold")
    job = site.shell(f"{GATE}; [ $SHEAF_ATTEMPT = 2 ]", "-d", f"afterok:{first}")
    site.run("release", first)
    until(lambda: site.ids("--all") == [job])
    site.open_gate()
    site.run("wait", job, status=1)
    assert site.run("requeue", job).stderr == ""
    site.run("wait", job)


def test_a_job_that_is_due_to_be_forgotten_is_not_requeued(site):
    job = site.shell("true")
    site.finish(job)
    # As it is between two looks at what has expired.
    with closing(sqlite3.connect(site.home / "site/site.db")) as db, db:
        db.execute(
            "UPDATE jobs SET record = json_set(record, '$.end_time', '2001-01-01T00:00:00Z')"
        )
    assert site.refusal("requeue", job).startswith("job 1 is no longer kept")
