"""jobs, nodes, show and why, as tables and as JSON."""

import json
import re

from harness import GATE, ME, instant, pick


def cells(table):
    """The rows of a table, cut where its headings begin, with clock readings blanked."""
    lines = re.sub(r"0:00:\d\d", "0:00:..", table).splitlines()
    starts = [heading.start() for heading in re.finditer(r"\S+", lines[0])]
    spans = list(zip(starts, [*starts[1:], None], strict=True))
    return [[line[start:end].strip() for start, end in spans] for line in lines]


def test_the_table_of_jobs(site):
    site.run("submit", "--wait", "-J", "bad", "--wrap", "exit 3", status=1)
    site.running("-J", "naïve", "-c", "3", "-t", "2-00")
    site.submit("-J", "next", "-c", "2", "-t", "90s", "-d", "afterok:2", "--", "true")
    site.shell(GATE, "-J", "many", "-a", "1-9")
    rows = [
        ["ID", "NAME", "USER", "STATE", "CPUS", "TIME", "LIMIT", "DETAIL"],
        ["1", "bad", ME, "failed", "1", "0:00:..", "-", "exited with code 3"],
        ["2", "naïve", ME, "running", "3", "0:00:..", "2-00:00:..", "n1"],
        [
            "3",
            "next",
            ME,
            "pending",
            "2",
            "-",
            "0:01:30",
            "waiting for job 2 (running) to complete",
        ],
        ["4", "many", ME, "running", "1", "0:00:..", "-", "1 running, 8 pending"],
    ]
    assert cells(site.out("jobs", "--all")) == rows
    assert cells(site.out("jobs")) == [rows[0], *rows[2:]]


def test_jobs_are_selected_by_user_name_and_state(site):
    site.run("submit", "--wait", "-J", "fold1", "--", "true")
    site.submit("--hold", "-J", "fold2", "--", "true")
    site.running("-J", "other")
    for words, ids in {
        "": "2 3",
        "--name fold*": "2",
        "--all --name fold?": "1 2",
        "--all --name fold": "",
        "--state completed": "1",
        "--state held,running": "2 3",
        f"--user {ME} --state running": "3",
        "--all --user someone-else": "",
    }.items():
        assert site.ids(*words.split()) == ids.split(), words
    assert site.refusal("jobs", "--state", "done", status=2).startswith("'done' is not a state")


def test_a_list_longer_than_a_page_is_whole(site):
    program = {"arguments": ["true"], "directory": "/", "output": "/dev/null"}
    for _ in range(1005):
        site.api("POST", "/v1/jobs", {"terms": {"name": "n", "hold": True}, "program": program})
    assert site.ids() == [str(job) for job in range(1, 1006)]


def test_the_table_of_nodes(fresh):
    site = fresh.up("--gpus", "2", node='tmp = "1G"\ncgroups = false')
    site.running("-c", "3", "--mem", "512M", "--gpus", "1")
    header = "NODE STATE POOL TASKS CPUS MEMORY GPUS SCRATCH VERSION CONTAINMENT DETAIL"
    assert cells(site.out("nodes")) == [
        header.split(),
        [
            "n1",
            "busy",
            "default",
            "1",
            "3/4",
            "512 MiB/4 GiB",
            "1/2",
            "0/1 GiB",
            site.out("--version").split()[1],
            "subreaper (memory sampled)",
            "",
        ],
    ]
    assert site.node()["allocated"] == {"cpus": 3, "memory_mib": 512, "gpus": 1, "tmp_mib": 0}


def test_show_tells_the_story(site):
    script = site.write("job.sh", "#SBATCH -J fold -c 2 --mem 1G -t 10 --signal USR1@90\nexit 3\n")
    site.finish(site.submit("--retries", "1", script, "a b"))
    story = re.sub(r"(\d{4}-\d\d-\d\d )?\d\d:\d\d:\d\d", "TIME", site.out("show", "1"))
    story = re.sub(r"[\d.]+ (s|KiB|MiB|B)\b(?! before)|\d+%", "N", story)
    assert [" ".join(line.split()) for line in story.splitlines()] == [
        "job 1 failed: exited with code 3",
        "Name fold",
        f"User {ME}",
        "Script job.sh 'a b' (slurm)",
        f"Directory {site.work}",
        f"Output {site.work}/slurm-1.out",
        "Signal USR1, 1 min 30 s before the time limit",
        "Asks for 2 CPUs, 1 GiB of memory, for 10 min",
        "Retries 1",
        "Node n1",
        "Run time N (N of 10 min)",
        "CPU time N (N of 2 CPUs)",
        "Peak memory N (N of 1 GiB)",
        "",
        "Attempts",
        "# NODE STARTED RUN TIME CPU TIME PEAK MEMORY OUTCOME",
        "1 n1 TIME N N N exited with code 3",
        "2 n1 TIME N N N exited with code 3",
        "",
        "Events",
        f"TIME submitted by {ME}, asking for 2 CPUs, 1 GiB of memory, for 10 min",
        "TIME started attempt 1 on n1",
        "TIME requeued attempt 1 failed (exited with code 3); retry 1 of 1",
        "TIME started attempt 2 on n1",
        "TIME failed exited with code 3",
    ]


def test_why_explains_each_state(site):
    site.running("-c", "2", "-t", "60")
    site.run("suspend", site.running("-t", "60"))
    site.run("submit", "--wait", "-t", "1", "--", "true")
    site.submit("--hold", "-d", "afterok:1", "--", "true")
    site.submit("-c", "2", "--", "true")
    assert [site.out("why", job) for job in range(1, 5)] == [
        "job 1 is running on n1\n",
        "job 2 is suspended until `sheaf resume 2`\n",
        "job 3 completed: it exited with code 0\n",
        "job 4 is held until `sheaf release 4`\n  also waiting for job 1 (running) to complete\n",
    ]
    assert site.out("why", "5").splitlines()[:2] == [
        "job 5 is pending: waiting for 2 CPUs; node n1 has 1 CPU free",
        "  node n1 has given 3 CPUs to jobs 1, 2",
    ]


def test_only_a_job_that_delays_nobody_goes_ahead(site):
    began = instant(site.show(site.running("-c", "3", "-t", "60"))["start_time"])
    wide = site.submit("-c", "4", "-t", "60", "--", "true")
    long = site.submit("-t", "120", "--", "true")
    site.run("submit", "--wait", "-t", "5", "--", "true")
    assert round(instant(site.json("why", wide)["expected_start_time"]) - began) == 3600
    assert pick(site.json("why", long), "reason", "message") == (
        "priority",
        "what is free on node n1 is being kept for job 2, which came first",
    )


def test_a_users_text_cannot_drive_the_terminal_or_break_the_json(site):
    site.run("submit", "--wait", "-J", "a\x1b[2J\nb\udcff", "--", "echo", "\x1b[2J")
    for words in (["jobs", "--all"], ["show", "1"]):
        assert "\x1b" not in site.out(*words)
    assert json.loads(site.out("show", "--json", "1").encode())["name"] == "a\x1b[2J\nb\ufffd"


def test_colour_and_hints_appear_only_on_a_terminal(site):
    site.finish(site.shell("false", "-a", "1-2"))
    assert "\x1b[31mfailed\x1b[0m" in site.on_terminal("jobs", "--all").finish()
    assert "\x1b" not in site.on_terminal("jobs", "--all", env={"NO_COLOR": "1"}).finish()
    hint = " prints their output, and `sheaf requeue 1 --failed` reruns them.\n"
    assert site.on_terminal("show", "1").finish().endswith(hint)
    piped = site.run("show", "1")
    assert ("\x1b" in piped.stdout, piped.stderr) == (False, "")
