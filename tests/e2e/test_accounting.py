"""Reports add up to the work that was run, across restarts and sites."""

import csv
import io

import pytest
from harness import instant, pick, until
from lending import Desk, attempts
from peering import link

OWNED = """
[[group]]
name = "chem"
members = ["{members}"]
[[pool]]
name = "default"
owner = "chem"
cpu_price = 3600
"""


def cpu_seconds(*jobs):
    """From the jobs' own stories, which share no code with the reports."""
    return sum(
        it["usage"]["run_time_ms"] / 1000 * it["request"]["cpus_per_rank"]
        for job in jobs
        for it in job["attempt_list"]
    )


def seconds(row, name="cpu_hours"):
    return pytest.approx(3600 * row[name])


def rows(report):
    return {tuple(it["key"]): it for it in report["rows"]}


def test_reports_add_up_to_the_known_work_across_restarts_and_sites(sites):
    home = sites.up("home", cpus=2, listen=None)
    host = sites.up("host", cpus=2, more=OWNED.format(members="root"))
    link(host, home)
    here = [home.shell("sleep 0.3", "-c", 2, "--mem", "100M"), home.shell("exit 1", "--retries", 1)]
    array = home.shell("sleep 0.1", "-a", "1-3")
    away = sites.gated(home, "away", "--site", "host", "-c", 2)
    home.await_state(away, "running")
    home.run("wait", *here, array, status=1)
    # Its end comes while both sites are down, and is then reported over two new links.
    home.crash("site", "agent")
    host.crash("site")
    sites.gates.open("away")
    home.run("up")
    host.run("up")
    own = host.finish(host.shell("sleep 0.2"))
    away = home.finish(away)
    here = [home.show(job) for job in [*here, *(f"{array}_{task}" for task in (1, 2, 3))]]
    for site in (home, host):
        site.run("down")
        site.run("up")

    ours, theirs = (site.json("report", "--by", "home,site") for site in (home, host))
    assert pick(ours, "jobs", "attempts", "failed", "parallel_jobs") == (6, 7, 1, 2)
    assert cpu_seconds(*here, away) == seconds(ours)
    assert cpu_seconds(*here) == seconds(rows(ours)["home", "home"])
    assert cpu_seconds(own) == seconds(rows(theirs)["host", "host"])
    for report in (ours, theirs):
        assert cpu_seconds(away) == seconds(rows(report)["home", "host"])
        [move], [loan] = report["moves"], report["ledger"]
        assert pick(move, "home", "site", "jobs") == ("home", "host", 1)
        assert pick(loan, "lender_site", "lender", "borrower_site") == ("host", "chem", "home")
        assert cpu_seconds(away) == seconds(loan) == loan["cost"]
        assert sum(it["jobs"] for it in report["waits"]) == report["jobs"]
        assert sum(it["jobs"] for it in report["lengths"]) == report["jobs"]
    [chem] = theirs["owners"]
    assert cpu_seconds(away) == seconds(chem, "lent_cpu_hours")
    assert cpu_seconds(own) == seconds(chem)
    assert sum(it["jobs"] for it in ours["memory"]["bands"]) == 1

    cut = here[0]["end_time"]
    before, after = (home.json("report", side, cut) for side in ("--until", "--from"))
    assert before["jobs"] + after["jobs"] == 6
    assert before["cpu_hours"] + after["cpu_hours"] == pytest.approx(ours["cpu_hours"])


def test_utilisation_is_of_the_cpus_that_were_there_and_counts_what_still_runs(site):
    job = site.running("-c", 3)
    began = site.show(job)["start_time"]
    until(lambda: site.json("report", "--from", began)["cpu_hours"] > 1 / 3600)
    report = site.json("report", "--from", began)
    length = instant(report["until"]) - instant(began)
    assert report["jobs"] == 0
    assert 3600 * report["available_cpu_hours"] == pytest.approx(4 * length, rel=0.05)
    assert report["utilisation"] == pytest.approx(0.75, abs=0.05)

    site.open_gate()
    period = ("--from", began, "--until", site.finish(job)["end_time"])
    available = site.json("report", *period)["available_cpu_hours"]
    site.run("down")
    site.run("up")
    assert site.json("report", *period)["available_cpu_hours"] == pytest.approx(available, rel=0.2)
    series = site.api("GET", f"/v1/report/series?from={began}&points=4")[1]
    assert len(series) == 4
    assert 0 < series[0]["busy_cpus"] < series[0]["cpus"] <= 4


@pytest.mark.spare_cpu
def test_work_lost_to_an_eviction_is_counted_and_the_job_only_once(fresh_grid):
    office = fresh_grid.up("--no-agent")
    site, desk = office.site, Desk(office, "desk", patience="0s")
    job = site.shell("[ $SHEAF_ATTEMPT = 2 ] || sleep 1000", "--portable")
    site.await_state(job, "running")
    desk.sit_down()
    site.await_state(job, "pending")
    desk.leave()
    site.run("wait", job)
    report = site.json("report")
    assert pick(report, "jobs", "attempts", "failed") == (1, 2, 0)
    assert attempts(site, job)[0]["usage"]["run_time_ms"] / 1000 == seconds(
        report, "lost_cpu_hours"
    )


def test_an_attempt_that_is_lost_with_its_node_counts_until_the_node_went(fresh):
    site = fresh.up(site='node_timeout = "1s"')
    job = site.shell("[ $SHEAF_ATTEMPT = 2 ] || sleep 1000", "--portable")
    site.await_state(job, "running")
    site.crash("agent")
    site.await_state(job, "pending")
    [given_up] = [it["time"] for it in site.show(job)["events"] if it["kind"] == "requeued"]
    site.run("nodes", "remove", "n1", "--force")
    [attempt] = until(lambda: site.api("GET", "/v1/report/attempts")[1]["attempts"])
    assert instant(attempt["end_time"]) <= instant(given_up) - 1
    site.run("up")  # Only an agent can end what its keeper still runs.


def test_a_start_is_compared_with_the_first_estimate_that_was_given(site):
    site.running("-c", 4, "-t", "1h")
    job = site.shell("true")
    expected = until(lambda: site.show(job)["expected_start_time"])
    site.open_gate()
    error = instant(site.finish(job)["start_time"]) - instant(expected)
    estimates = site.json("report")["estimates"]
    assert (estimates["jobs"], estimates["mean_error_s"]) == (1, pytest.approx(error, abs=0.002))


def test_a_move_is_credited_with_the_wait_that_it_has_spared(sites):
    home, _ = sites.pair()
    home.running("-t", "2h")
    home.run("wait", home.shell("true", "--portable", "-t", "1m"))
    [move] = home.json("report")["moves"]
    assert move["compared"] == 1
    assert 0 < move["saved_hours"] < 2.1


def test_tables_csv_and_swf_tell_the_same(site):
    for words in (("-c", 2), ("-t", "5m"), ()):
        site.run("wait", site.shell("sleep 0.6", *words))
    report = site.json("report")
    [row] = csv.DictReader(io.StringIO(site.out("report", "--csv", "--by", "user,year")))
    assert pick(row, "user", "year", "jobs") == (site.show("1")["user"], report["until"][:4], "3")
    assert float(row["cpu_hours"]) == pytest.approx(report["cpu_hours"], abs=1e-6)
    assert "under 2 min  3" in site.out("report")
    assert site.json("report", "--queue", "other")["jobs"] == 0

    site.write("past.swf", site.out("report", "--swf"))
    lines = [it.split() for it in site.lines("past.swf") if not it.startswith(";")]
    assert [(it[4], it[8], it[10]) for it in lines] == [
        ("2", "-1", "1"),
        ("1", "300", "1"),
        ("1", "-1", "1"),
    ]
    # A replay leaves out what has no time limit.
    assert site.json("simulate", "past.swf")["jobs"] == 1


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        (("--by", "colour"), 1, "cannot be by 'colour'"),
        (("--by", "hour", "--from", "1990"), 1, "more than 10000 hours"),
        (("--from", "2027", "--until", "2025"), 1, "ends before it begins"),
        (("--period", "01/02/2027"), 2, "write the year first"),
        (("waits", "ledger", "--csv"), 2, "one part"),
    ],
)
def test_a_question_that_makes_no_sense_is_refused(site, words, status, cause):
    assert cause in site.refusal("report", *words, status=status)
