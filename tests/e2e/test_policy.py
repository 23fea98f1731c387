"""A policy on a real site: checking and reloading it, queues, hooks, limits and fair share."""

import time
from pathlib import Path

import pytest
from harness import GATE, ME, ending, instant, kill, needs_root, pick, proc, until

CAMPUS = Path(__file__).parents[2] / "examples/campus/campus.toml"

QUEUES = """
[[queue]]
name = "short"
max_time = "1h"
[[queue]]
name = "long"
default_time = "1d"
max_time = "7d"
"""


def reload(site, policy):
    """Puts more tables at the end of the site's file, in place of the last ones."""
    config = site.root / "config.toml"
    config.write_text(config.read_text().split("\n# policy")[0] + "\n# policy\n" + policy)
    return site.run("policy", "reload", status=None)


def test_the_campus_example_is_sound_and_runs_a_job(fresh):
    found = fresh.json("policy", "check", CAMPUS)
    assert {"short", "medium", "long", "night", "deadline"} <= set(found["queues"])
    assert all("never opens again" in warning for warning in found["warnings"])
    fresh.run("up", "--config", CAMPUS)
    job = fresh.shell("echo $SLURM_JOB_PARTITION", "-t", "5m")
    assert fresh.output(job) == "short\n"
    assert pick(fresh.show(job), "queue", "group") == ("short", "others")
    assert [queue["name"] for queue in fresh.json("queues")] == found["queues"]


def test_another_file_is_reloaded_only_if_the_site_would_lose_nothing_else(fresh):
    fresh.run("up", "--config", fresh.write("site.toml", 'name = "chemistry"'))
    refusal = fresh.refusal("policy", "reload", fresh.write("queues.toml", QUEUES))
    assert "would take the place of" in refusal
    assert fresh.json("up")["name"] == "chemistry"
    fresh.run("policy", "reload", fresh.write("new.toml", f'name = "chemistry"\n{QUEUES}'))
    assert fresh.json("up")["name"] == "chemistry"
    assert [queue["name"] for queue in fresh.json("queues")] == ["short", "long"]


def test_a_check_names_the_line_and_doubts_a_misspelt_attribute(fresh):
    bad = fresh.write("p.toml", '[[queue]]\nname = "q"\nmax_tmie = "1h"\n')
    assert fresh.refusal("policy", "check", bad).startswith("p.toml:3: unknown key")
    doubtful = fresh.write("p.toml", "[[rule]]\nadmit = 'RequestCpu < 9'\n")
    assert "did you mean RequestCpus?" in fresh.run("policy", "check", doubtful).stderr
    assert not fresh.home.exists()


def test_a_reload_restarts_nothing_and_a_bad_one_changes_nothing(site):
    running = site.running("-c", "4")
    waiting = site.shell("true", "-t", "2h")
    daemons = site.pid("site"), site.pid("agent")
    assert reload(site, QUEUES).returncode == 0
    assert site.show(waiting)["queue"] == "long"

    assert "config.toml:" in reload(site, "[[queue]]\n").stderr
    assert [queue["name"] for queue in site.json("queues")] == ["short", "long"]
    reload(site, QUEUES)
    site.run("up")
    assert (site.pid("site"), site.pid("agent")) == daemons
    site.open_gate()
    site.run("wait", running, waiting)
    assert site.show(running)["attempts"] == 1


def test_up_takes_a_new_policy_without_a_restart_and_a_restart_keeps_it(site):
    before = site.pid("site")
    site.up(site=QUEUES)
    assert site.pid("site") == before
    site.crash("site")
    site.run("up")
    told = site.run("submit", "--dry-run", "--json", "--", "true")
    assert "queue long gives it 1 d" in told.stderr
    assert '"time_s":86400' in told.stdout
    assert "queue short allows 1 h" in site.refusal(
        "submit", "-p", "short", "-t", "2h", "--", "true"
    )


def test_licences_and_limits_hold_a_job_back_with_a_reason(fresh):
    site = fresh.up(site="[licences]\nmatlab = 2\n[user_limits]\ncpus = 3\nsubmitted = 4")
    site.running("-L", "Matlab:2")
    licensed = site.shell("true", "--licenses", "matlab")
    wide = site.shell("true", "-c", "3")
    assert [site.show(job)["reason"] for job in (licensed, wide)] == ["licences", "limit"]
    assert "would make 5" in site.refusal("submit", "-a", "1-2", "--", "true")
    used = {(it["of"], it["measure"]): it["used"] for it in site.json("shares")["limits"]}
    assert used == {
        ("matlab", "licences"): 2,
        (f"user {ME}", "cpus"): 1,
        (f"user {ME}", "submitted"): 3,
    }
    site.open_gate()
    site.run("wait", licensed, wide)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("job.sh", "#SBATCH --gpus 1 --gpu-mem 8G -L matlab:2\ntrue"),
        (
            "job.sub",
            "executable = /bin/true\nrequest_gpus = 1\ngpus_minimum_memory = 8192\n"
            "concurrency_limits = MATLAB:2\nqueue",
        ),
        ("dir/job.toml", "command = ['true']\ngpus = 1\ngpu-mem = '8G'\nlicenses = ['matlab:2']"),
    ],
)
def test_each_kind_of_job_file_asks_for_gpu_memory_and_licences(fresh, name, text):
    site = fresh.up("--no-agent", site="[licences]\nmatlab = 2")
    request = site.json("submit", "--dry-run", site.write(name, text))["request"]
    assert pick(request, "gpus", "gpu_permille", "gpu_memory_mib") == (1, 1000, 8192)
    assert request["licences"] == [{"name": "matlab", "count": 2}]
    script = site.write("lsf.sh", '#BSUB -gpu "num=2:gmem=8G"\ntrue')
    assert site.json("submit", "--dry-run", script)["request"]["gpu_memory_mib"] == 8192


def test_jobs_and_why_give_an_expected_start_and_the_parts_of_a_priority(site):
    began = instant(site.show(site.running("-c", "4", "-t", "2h"))["start_time"])
    first, second = (site.shell("true", "-c", "4", "-t", "1h") for _ in range(2))
    starts = {job["id"]: job["expected_start_time"] for job in site.json("jobs")}
    assert instant(starts[first]) == pytest.approx(began + 7200, abs=0.01)
    assert instant(starts[second]) == pytest.approx(began + 3 * 3600, abs=0.01)
    assert site.json("why", second)["expected_start_time"] == starts[second]
    assert "expected " in site.out("jobs")
    assert all(part in site.out("why", first) for part in ("place 1 of 1", "fair share", "urgency"))
    [queue] = site.json("queues")
    assert pick(queue, "running", "pending") == (1, 2)
    assert queue["waiting"][0]["priority"]["fair_share"][-1]["name"] == ME
    assert "USED/SHARE" in site.out("queues")


def test_a_queue_opens_by_itself(fresh):
    site = fresh.up()
    opens = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 3))
    reload(site, f'[[queue]]\nname = "soon"\nfrom = {opens}')
    job = site.finish(site.shell("true", "-p", "soon"))
    assert instant(job["start_time"]) >= instant(opens)


@needs_root
def test_a_newcomer_gets_the_next_slot_behind_a_hundred_thousand_tasks(fresh):
    site = fresh.up(node="cpus = 1")
    many = site.shell("until [ -e gate.$SHEAF_TASK_ID ]; do sleep 0.05; done", "-a", "1-100000")
    site.await_state(many, "running")
    newcomer = site.as_user("nobody")
    job = newcomer.shell(GATE)
    assert newcomer.json("why", job)["priority"]["newcomer"]
    site.write("gate.1", "")
    site.await_state(job, "running")
    assert site.show(many)["attempts"] == 1
    site.run("cancel", many)


HOOKS = """
[[queue]]
name = "hooked"
prolog = ['echo before; echo kept > "$TMPDIR/note"', '(exit "${REFUSE:-0}")', 'true']
epilog = 'echo "after $SHEAF_EXIT_CODE $SHEAF_REASON $(cat "$TMPDIR/note")"; exit 9'
"""


@pytest.mark.parametrize("how", [(), ("--portable",)])
def test_a_prolog_and_an_epilog_run_round_the_job_however_it_ends(fresh, how):
    site = fresh.up(site=HOOKS)
    job = site.shell('cat "$TMPDIR/note"', *how)
    assert site.output(job) == "before\nkept\nafter 0  kept\n"

    job = site.shell("echo never", "--export", "ALL,REFUSE=3", *how)
    assert ending(site.finish(job)) == ("failed", "prolog_failed", 3)
    assert site.out("logs", job) == "before\nafter 3 prolog_failed kept\n"

    job = site.shell("sleep 60", "-t", "1s", *how)
    assert site.finish(job)["reason"] == "time_limit"
    assert site.out("logs", job).endswith("time_limit kept\n")

    job = site.shell("echo begun; sleep 60", *how)
    until(lambda: "begun" in site.run("logs", job, status=None).stdout)
    site.run("cancel", job)
    assert site.finish(job)["state"] == "cancelled"
    assert site.out("logs", job).endswith("cancelled kept\n")


def test_a_failed_prolog_leaves_nothing_for_the_next_task(fresh):
    hook = "ls $TMPDIR; touch $TMPDIR/left; [ $SHEAF_TASK_ID = 2 ]"
    site = fresh.up(site=f"[[queue]]\nname = 'q'\nprolog = '{hook}'", node="cpus = 1")
    job = site.finish(site.shell("echo ran", "-a", "1-2"))["id"]
    assert site.out("logs", f"{job}_2") == "ran\n"


def test_a_job_that_has_ended_is_not_lost_with_its_epilog(fresh):
    site = fresh.up(site=f"[[queue]]\nname = 'q'\nepilog = 'echo > closing; {GATE}'")
    job = site.shell("true")
    site.await_text("closing")
    kill(*site.keepers())
    assert pick(site.finish(job), "state", "attempts") == ("completed", 1)


def owned(how):
    return f"""
[[group]]
name = "chem"
members = ["nobody"]
[[pool]]
name = "default"
owner = "chem"
reclaim = "{how}"
grace = "1s"
"""


def is_frozen(pid):
    # A frozen cgroup's processes sleep, so only their clocks tell.
    def ticks():
        return proc(pid, "stat").rsplit(")", 1)[1].split()[11:13]

    before = ticks()
    time.sleep(0.1)
    return ticks() == before


@needs_root
def test_an_owner_suspends_a_guest_which_goes_on_afterwards(fresh):
    site = fresh.up(site=owned("suspend"))
    guest = site.running("-c", "4", text="until [ -e gate ]; do :; done")
    owner = site.as_user("nobody")
    own = owner.running("-c", "2")
    assert pick(site.show(guest), "state", "reason") == ("suspended", "preempted")
    until(lambda: is_frozen(site.pid_of(guest)))
    site.crash("site", "agent")
    site.run("up")
    assert f"to make room for job {own}" in site.out("why", guest)
    site.open_gate()
    owner.open_gate()
    site.run("wait", own, guest)
    assert site.show(guest)["attempts"] == 1


@needs_root
def test_an_owner_requeues_a_guest_after_its_grace(fresh):
    site = fresh.up(site=owned("requeue"))
    guest = site.running("-c", "4")
    own = site.finish(site.as_user("nobody").shell("true"))
    assert instant(own["start_time"]) - instant(own["submit_time"]) >= 1
    site.open_gate()
    story = site.finish(guest)
    assert story["state"] == "completed"
    assert [attempt["reason"] for attempt in story["attempt_list"]] == ["preempted", None]
    assert "notice" in [event["kind"] for event in story["events"]]


def test_a_job_holds_several_nodes_of_one_pool_and_is_told_their_names(grid):
    for name, speed in (("a1", 1000), ("a2", 300), ("a3", 950)):
        grid.node(name, "--attr", f"Speed={speed}", invite=("--pool", "a"), node='network = "all"')
    site = grid.site
    text = "echo $SLURM_JOB_NODELIST $SLURM_TASKS_PER_NODE"
    assert site.output(site.shell(text, "--portable", "-N", "2", "-n", "3")) == "a1,a3 2,1\n"
    assert site.output(site.shell(text, "--portable", "-n", "6")) == "a1,a3,a2 2(x3)\n"
    assert "no pool has more than 3" in site.refusal(
        "submit", "--portable", "-N", "4", "--", "true"
    )


def test_jobs_share_a_card_by_its_memory_or_by_parts(fresh):
    site = fresh.up("--gpus", "1", node='gpu_memory = "16G"\nshare_gpus = true')
    text = f"echo $CUDA_VISIBLE_DEVICES $SHEAF_GPU_FRACTION; {GATE}"
    jobs = [site.running(*words, text=text) for words in (("--gpu-mem", "4G"), ("--gpus", "0.5"))]
    third = site.shell("true", "--gpus", "0.5")
    assert "waiting for 0.5 of a GPU" in site.out("why", third)
    assert "could never run" in site.refusal("submit", "--gpu-mem", "17G", "--", "true")
    assert "0.001 to 1" in site.refusal("submit", "--gpus", "1.5", "--", "true", status=2)
    site.open_gate()
    assert [site.output(job) for job in (*jobs, third)] == ["0 0.25\n", "0 0.5\n", ""]
