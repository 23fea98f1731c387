"""`sheaf simulate` on traces as people have them, on a site's own past, and on real workloads."""

import gzip
from pathlib import Path

import pytest
from harness import needs_root, pick

ROOT = Path(__file__).parents[2]
KTH = ROOT.parent / "shared/traces/KTH-SP2-1996-2.1-cln.swf.gz"

# Submit time, run time, CPUs, limit, user. On 4 CPUs, EASY lets the third pass the second.
JOBS = [(0, 3600, 3, 3600, 1), (60, 1800, 4, 3600, 2), (120, 600, 1, 1200, 3)]


def swf_rows(jobs=JOBS):
    return [
        [number, submit, 0, run, cpus, -1, -1, cpus, limit, -1, 1, user, 1, -1, 1, -1, -1, -1]
        for number, (submit, run, cpus, limit, user) in enumerate(jobs, 1)
    ]


def swf(jobs=JOBS, between=" ", end="\n"):
    lines = ["; MaxProcs: 4", *(between.join(map(str, row)) for row in swf_rows(jobs))]
    return end.join(lines) + end


SACCT = """JobID|JobName|User|Submit|Start|End|Timelimit|NCPUS|State
1|a|1|2027-01-04T00:00:00|2027-01-04T00:00:00|2027-01-04T01:00:00|01:00:00|3|COMPLETED
1.batch|batch||2027-01-04T00:00:00|2027-01-04T00:00:00|2027-01-04T01:00:00||3|COMPLETED
2|b|c|2|2027-01-04T00:01:00|2027-01-04T01:00:00|2027-01-04T01:30:00|0-01:00:00|4|FAILED
3|d|3|2027-01-04T00:02:00|2027-01-04T01:30:00|2027-01-04T01:40:00|20:00|1|COMPLETED
4|e|3|2027-01-04T00:02:00|None|2027-01-04T00:03:00|20:00|1|CANCELLED by 3
5|f|3|2027-01-04T00:02:00|2027-01-04T01:30:00|Unknown|UNLIMITED|1|RUNNING
"""

FIGURES = ("jobs", "mean_wait_s", "p99_wait_s", "max_wait_s", "mean_turnaround_s", "utilisation")
EASY = (3, 1180, 3540, 3540, 3180, pytest.approx(18600 / (4 * 5400)))


def simulate(site, content, *words):
    return site.json("simulate", site.write("trace", content), *words)


def causes(report):
    return {skipped["cause"]: skipped["jobs"] for skipped in report["skipped"]}


@pytest.mark.parametrize(
    "content",
    [
        swf(),
        gzip.compress(swf().encode()),
        "\ufeff" + swf(end="\r\n\r\n"),
        "Jobs of January\n" + swf(between="\t").rstrip(),
        swf(between=","),
        swf(end="\r"),
        swf(JOBS[::-1]),
        SACCT,
        SACCT.replace("JobID", "Job ID"),
        gzip.compress(SACCT.replace("\n", "|\r\n").encode()),
        "\n" + SACCT.lower().replace("b|c", "b").replace("|", ";").replace("04t", "04 "),
    ],
)
def test_a_trace_gives_the_same_figures_however_it_is_saved(fresh, content):
    report = simulate(fresh, content, "--policy", "easy")
    assert pick(report, *FIGURES) == EASY
    assert report["mean_bounded_slowdown"] == pytest.approx((1 + 5340 / 1800 + 1) / 3)
    assert not fresh.home.exists()


def test_policies_stand_side_by_side_with_waits_by_user_group_and_size(fresh):
    policy = fresh.write("p.toml", "[[group]]\nname = 'two'\nmembers = ['2']\n")
    words = ("--policy", "fcfs,easy", "--config", policy)
    fcfs, easy = simulate(fresh, swf(), *words)
    assert (fcfs["max_wait_s"], easy["max_wait_s"]) == (5280, 3540)
    assert list(easy["wait_shares"].values()) == pytest.approx([2 / 3, 1, 1, 1, 0])

    def waits(part):
        return {row["name"]: row["mean_wait_s"] for row in fcfs[part]}

    assert waits("by_user") == {"1": 0, "2": 3540, "3": 5280}
    assert waits("by_group") == {"others": 2640, "two": 3540}
    assert waits("by_size") == {"1": 5280, "2-4": 1770}
    assert fcfs["lighter_half"]["mean_wait_s"] == 5280
    text = fresh.out("simulate", "trace", *words)
    assert ["Longest", "wait", "1:28:00", "0:59:00"] in [line.split() for line in text.splitlines()]


def test_skipped_jobs_are_counted_by_cause(fresh):
    more = [(-1, 5, 1, 5, 1), (0, 0, 1, 5, 1), (0, -1, 1, 5, 1), (0, 5, 5, 5, 1), (0, 5, 1, -1, 1)]
    policy = fresh.write("p.toml", "[[queue]]\nname = 'q'\nmax_cpus = 3\n")
    report = simulate(fresh, swf(JOBS + more), "--config", policy)
    assert causes(report) == {
        "no submit time": 1,
        "no run time": 2,
        "wider than the machine": 1,
        "no requested time": 1,
        "refused by the queues": 1,
    }
    assert report["skipped"][-1]["first"] == "line 3: queue q allows a job 3 CPUs, not 4"
    assert causes(simulate(fresh, SACCT)) == {
        "a step of a job": 1,
        "never started": 1,
        "still running": 1,
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (swf() + "4 5 6\n", "trace:5: expected 18 fields, but there are 3"),
        (swf().replace("1800", "half"), "trace:3: field 4 is 'half', which is not a number"),
        (swf().replace("MaxProcs", "Note"), "the size of the machine is not known"),
        (swf([]), "there is no job to replay"),
        (gzip.compress(swf().encode())[:-12], "trace is damaged or cut short"),
        (swf().encode("utf-16"), "trace is not plain text"),
        (SACCT.replace("|20:00|1|COM", "|soon|1|COM"), "trace:5: column timelimit has 'soon'"),
        (SACCT.replace("2027-01-04T00:01", "01/04/27 00:01"), "trace:4: column submit has"),
        ("JobID|JobName|AllocCPUS|State\n1|a|1|COMPLETED\n", "trace:1: there is no column Submit"),
        ("Dear diary\n", "neither Standard Workload Format nor"),
        ("", "trace is empty"),
    ],
)
def test_a_malformed_trace_is_reported_with_its_line(fresh, content, message):
    assert message in fresh.refusal("simulate", fresh.write("trace", content))


def test_a_malformed_policy_is_reported_with_its_line(fresh):
    policy = fresh.write("p.toml", "\n[scheduler]\nhalf_life = 7\n")
    assert fresh.refusal("simulate", fresh.write("t", swf()), "--config", policy).startswith(
        "p.toml:3: "
    )


def test_pools_and_preemption_are_played_on_described_nodes(fresh):
    policy = "[[group]]\nname = 'g'\nmembers = ['2']\n"
    policy += "[[pool]]\nname = 'p'\nowner = 'g'\nreclaim = 'suspend'"
    report = simulate(
        fresh, swf(JOBS[:2]), "--config", fresh.write("p.toml", policy), "--nodes", "p=2x2"
    )
    assert report["preemptions"] == 1
    assert {row["name"]: row["mean_wait_s"] for row in report["by_user"]} == {"1": 1800, "2": 0}


def test_a_gpu_job_is_routed_afresh_on_a_machine_with_no_gpus(fresh):
    export = "Submit|Elapsed|Partition|AllocTRES\n2027-01-04T00:00:00|10:00|gpu|cpu=2,gres/gpu=1"
    words = ("--config", ROOT / "examples/campus/campus.toml", "--cpus", "4")
    assert pick(simulate(fresh, export, *words), "jobs", "skipped") == (1, [])


def test_progress_shows_on_a_terminal(fresh):
    assert "of 3 jobs" in fresh.on_terminal("simulate", fresh.write("t", swf())).finish()


def test_a_sites_own_past_is_replayed_under_another_policy(site):
    site.run("wait", site.shell("sleep 0.2", "-a", "1-4"))
    policy = site.write("p.toml", "[user_limits]\nrunning = 1\n")
    own, other = site.json("simulate", "--history", "--compare", "--config", policy)
    assert pick(own, "jobs", "cpus", "max_wait_s") == (4, 4, 0)
    assert other["max_wait_s"] >= 0.6


@needs_root
def test_only_an_administrator_reads_the_past(site):
    assert "administrator" in site.as_user("nobody").refusal("simulate", "--history")


@pytest.mark.skipif(
    not KTH.exists(), reason="needs the KTH trace of the Parallel Workloads Archive"
)
@pytest.mark.unsanitized("it takes too long")
def test_a_real_trace_gives_the_published_figures(fresh):
    fcfs, easy, plain = fresh.json(
        "simulate", KTH, "--policy", "fcfs,easy,balanced", "--no-fair-share"
    )
    assert round(fcfs["mean_wait_s"], 1) == 353_949.9
    assert pick(easy, "jobs", "p99_wait_s", "max_wait_s") == (28_467, 76_052, 262_194)
    assert (round(easy["mean_wait_s"], 1), round(easy["mean_bounded_slowdown"], 2)) == (
        6837.5,
        92.73,
    )
    assert plain["mean_wait_s"] < 0.8 * easy["mean_wait_s"]

    fair = fresh.out("simulate", KTH, "--json")
    assert fair == fresh.out("simulate", KTH, "--json")
    assert (
        fresh.json("simulate", KTH)["lighter_half"]["mean_wait_s"]
        < plain["lighter_half"]["mean_wait_s"]
    )


def grid_report(site, broker, *words):
    busy = site.write("busy.swf", swf([(0, 3600, 4, 3600, 1), (60, 3000, 4, 3000, 2)]))
    quiet = site.write("a:quiet.swf", swf([(7200, 60, 1, 60, 1)]))
    sites = ("--site", f"busy={busy}", "--site", f"quiet={quiet}:0.5")
    return site.json("simulate", *sites, "--broker", broker, *words)


def test_sites_share_jobs_whose_times_scale_by_speed(fresh):
    figures = ("mean_wait_s", "mean_turnaround_s", "ran_abroad")
    # The second job may wait 3,540 s, or start at once and take twice as long. The third takes
    # half as long away from its home.
    assert pick(grid_report(fresh, "alone"), *figures) == (1180, 3400, 0)
    assert pick(grid_report(fresh, "earliest"), *figures) == (0, 3220, 1)
    assert pick(grid_report(fresh, "delivery"), *figures) == (0, 3210, 2)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("--site", "a"), "names no trace"),
        (("--site", "a=t:1,5"), "a speed is a number"),
        (("--site", "a=t", "--site", "A=t"), "two sites are called"),
        (("--site", "a=t", "--broker", "best"), "is not a broker"),
        (("--broker", "alone", "t"), "is for several sites"),
    ],
)
def test_a_grid_that_makes_no_sense_is_refused(fresh, words, cause):
    assert cause in fresh.refusal("simulate", *words, status=2)


def test_a_labs_hours_and_owners_cost_only_what_was_not_saved(fresh):
    # Thursday at 20:00. The night has 10 h 55 min left, and the weekend begins 23 h later.
    fresh.write(
        "lab.swf", f"1 {20 * 3600} 0 {12 * 3600} 1 -1 -1 1 {12 * 3600} -1 1 1 1 1 1 1 -1 -1\n"
    )
    fresh.write("lab.toml", '[owner]\npreset = "lab"\ntime_zone = "UTC"')

    def replay(*words):
        report = fresh.json("simulate", "lab.swf", "--nodes", "1x1", "--lend", "lab.toml", *words)
        hours = (
            report["cpu_hours"],
            report["wasted_cpu_hours"],
            report["mean_turnaround_s"] / 3600,
        )
        return (report["evictions"], *(round(it, 2) for it in hours))

    assert replay() == (0, 12, 0, 35)
    assert replay("--ignore-calendar") == (1, 12, 10.92, 35)
    # Ten saves in the night, one at its end, one to resume, and one more before the job ends.
    assert replay("--checkpoint", "1h:60s") == (1, 12, 0.22, 24.28)
    assert replay("--visits", "2h:1h", "--checkpoint", "1h:1s")[0] > 1
    assert "goes with --lend" in fresh.refusal(
        "simulate", "lab.swf", "--cpus", "1", "--ignore-calendar", status=2
    )
