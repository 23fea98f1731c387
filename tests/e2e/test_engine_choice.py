"""Choosing among agents and engines, and being a good tenant of each."""

from itertools import pairwise

from clusters import SLOTS, attach, engine_job, engine_table, front, node_named, shim
from harness import GATE, counts, pick, until


def test_three_lines_of_configuration_are_enough(fresh, slurm):
    attach(fresh, slurm)
    fresh.write("site.toml", '[[engine]]\nname = "big"\nkind = "slurm"\n')
    fresh.run("up", "--config", "site.toml", "--no-agent")
    assert [node["name"] for node in fresh.json("nodes")] == ["big", "n1", "n2"]
    assert "the most that a node has is 2" in fresh.refusal("submit", "-c", "3", "--", "true")
    result = fresh.run("submit", "--wrap", "echo hello")
    assert result.stderr == ""
    assert fresh.output(result.stdout.strip()) == "hello\n"


def test_a_job_goes_to_the_engine_that_would_start_it_first(fresh, slurm, engines):
    other = engines("gridengine")
    attach(fresh, slurm, other)
    fresh.up("--no-agent", site=f"{engine_table(slurm)}\n{engine_table(other, name='old')}")
    for full, free in ((slurm, "old"), (other, "big")):
        full.fill(fresh.work / "never")
        until(lambda: sum(node["allocated"]["cpus"] for node in fresh.json("nodes")) == SLOTS)
        until(lambda free=free: node_named(fresh, free)["state"] == "idle")
        story = fresh.finish(fresh.shell("true", "-t", "1"))
        assert pick(story, "state", "engine") == ("completed", free)
        assert "withdrawn" not in [event["kind"] for event in story["events"]]
        full.clear()


def test_a_job_moves_from_an_engine_that_holds_it_to_another(fresh, slurm, engines):
    other = engines("gridengine")
    attach(fresh, slurm, other)
    fresh.up("--no-agent", site=f"{engine_table(slurm)}\n{engine_table(other, name='old')}")
    shim(fresh, slurm, "sbatch", 'words=(--hold "$@"); real')
    fresh.run("nodes", "drain", "old")
    job = fresh.shell("echo ran >> runs")
    engine_job(fresh, job)
    fresh.run("nodes", "resume", "old")
    assert pick(fresh.finish(job), "state", "engine", "attempts") == ("completed", "old", 1)
    assert fresh.lines("runs") == ["ran"]


def test_an_agent_that_is_free_wins_and_the_engine_takes_the_overflow(fresh, slurm):
    site = front(fresh, slurm, agent=True)
    job = site.shell(GATE, "-a", "1-3")
    until(lambda: counts(site.show(job)) == {"running": 3})
    assert [site.show(f"{job}_{task}")["engine"] for task in (1, 2, 3)] == [None, "big", "big"]


def test_a_benchmark_sends_a_job_past_an_idle_agent_to_a_faster_engine(fresh, slurm):
    scores = ("[engine.benchmarks]\nhpl = 40", "[node.benchmarks]\nhpl = 10")
    site = front(fresh, slurm, scores[0], agent=True, more=scores[1])
    until(lambda: "n1" in [node["name"] for node in site.json("nodes")])
    assert site.finish(site.shell("true", "-t", "8h"))["nodes"] == ["own"]
    job = site.shell("squeue -hj $SLURM_JOB_ID -o %l", "-t", "4h", "--benchmark", "hpl=10")
    assert pick(site.finish(job), "state", "engine") == ("completed", "big")
    assert site.output(job) == "1:00:00\n"


def test_a_job_stays_when_the_engines_estimate_is_later_than_ours(fresh, slurm):
    site = front(fresh, slurm, agent=True)
    shim(site, slurm, "sbatch", 'echo "$1" >> calls; words=(--begin=now+2days "$@"); real')
    site.running("-t", "1:00:00")
    job = site.shell("true", "-t", "1")
    until(lambda: "engine big would start it in about" in site.out("why", job))
    assert set(site.lines("calls")) == {"--test-only"}
    site.open_gate()
    assert site.finish(job)["nodes"] == ["own"]


def test_a_queue_sets_the_partition_account_and_options(fresh, slurm):
    queues = (
        '[[queue]]\nname = "plain"\n[[queue]]\nname = "long"\nautomatic = false\n'
        '[queue.engine.big]\npartition = "side"\naccount = "grant"\noptions = ["--nice=7"]'
    )
    slurm.run("scontrol", "create", "PartitionName=side", "Nodes=n2")
    try:
        site = front(fresh, slurm, 'account = "usual"', more=queues)
        text = 'squeue -hj $SLURM_JOB_ID -o "%P %a %y"'
        assert site.output(site.shell(text, "--queue", "long")) == "side grant 7\n"
        assert site.output(site.shell(text)) == "main usual 0\n"
    finally:
        slurm.clear()
        until(lambda: not slurm.run("scontrol", "delete", "PartitionName=side", check=False))


def test_a_job_gets_the_nodes_that_it_names_and_srun_finds_them(fresh, slurm):
    site = front(fresh, slurm)
    assert site.finish(site.shell("true", "-w", "n2"))["nodes"] == ["n2"]
    assert site.finish(site.shell("true", "--requirements", 'Name != "n1"'))["nodes"] == ["n2"]
    job = site.shell("echo $SHEAF_NODES; srun printenv SLURMD_NODENAME | sort", "-N2", "--mem=50M")
    assert site.output(job) == "n1,n2\nn1\nn2\n"
    assert site.show(job)["nodes"] == ["n1", "n2"]


def test_a_node_that_joins_is_not_confused_with_the_engines(fresh_grid, slurm):
    site = front(fresh_grid.site, slurm, "pilots = 1", 'pilot_idle = "1s"', listen=True)
    fresh_grid.node("n1")
    fresh_grid.node("c-01.lab")
    site.run("nodes", "drain", "big:n1", "c-01.lab")
    states = {(node["kind"], node["name"]): node["state"] for node in site.json("nodes")}
    assert (states["agent", "n1"], states["engine_node", "n1"]) == ("idle", "drained")
    job = site.shell("true", "-a", "1-16", "-t", "1", "-o", "/dev/null")
    assert site.finish(job)["nodes"][0].startswith("big-pilot-")


def test_limits_and_hooks_hold_in_an_engine(fresh, slurm):
    policy = '[[queue]]\nname = "q"\nprolog = "echo before"\nuser_limits = { running = 1 }'
    site = front(fresh, slurm, more=policy)
    first = site.running()
    second = site.shell("echo own")
    assert site.show(second)["reason"] == "limit"
    site.open_gate()
    site.run("wait", first)
    assert site.output(second) == "before\nown\n"


def test_a_changed_request_is_handed_over_again(fresh, slurm):
    slurm.fill(fresh.work / "gate")
    site = front(fresh, slurm)
    job = site.shell("true", "-t", "5", "--mem", "10M")
    before = engine_job(site, job)
    site.run("update", job, "-c", "2", "-t", "7")
    until(lambda: engine_job(site, job) != before)
    assert slurm.asked(engine_job(site, job)) == (2, 10, 420)


def test_polls_are_in_bulk_and_keep_their_interval(fresh, slurm):
    slurm.fill(fresh.work / "gate")
    site = front(fresh, slurm, "max_queued = 20")
    job = site.shell("true", "-a", "1-500")
    until(lambda: len(slurm.sheaf_jobs()) == 20)
    shim(site, slurm, "squeue", "date +%s.%N >> polls; [ ! -e slow ] || sleep 0.6; real")
    until(lambda: site.json("nodes") and site.show(job) and len(site.lines("polls")) >= 3)
    site.write("slow", "")
    until(lambda: len(site.lines("polls")) >= 6)
    times = [float(line) for line in site.lines("polls")]
    gaps = [later - earlier for earlier, later in pairwise(times)]
    assert min(gaps) >= 1
    assert gaps[-1] >= 3
    assert len(slurm.sheaf_jobs()) == 20


def test_an_engine_without_its_commands_is_down_and_says_so(fresh):
    fresh.write("site.toml", '[[engine]]\nname = "far"\nkind = "lsf"\n')
    result = fresh.run("up", "--config", "site.toml", "--cpus", "1")
    assert "engine far is down: cannot run bjobs" in result.stderr
    assert node_named(fresh, "far")["state"] == "down"
    large = fresh.submit("-c", "64", "--", "true")
    assert "engine far has not said what nodes it has" in fresh.out("why", large)
    assert fresh.finish(fresh.shell("true"))["state"] == "completed"

    fresh.write("site.toml", "")
    fresh.run("up")
    assert [node["kind"] for node in fresh.json("nodes")] == ["agent"]
