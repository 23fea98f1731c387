"""Faults that are the same in every engine, or that only Slurm can be made to show."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

from clusters import SLOTS, engine_job, front, node_named, shim
from harness import GATE, counts, ending, is_alive, kill, pick, proc, until


def parent_of(pid):
    return int(proc(pid, "stat").rpartition(")")[2].split()[1])


def folder_of(site):
    [folder] = site.home.glob("spool/big/jobs/*/*")
    return folder


def test_a_controller_that_forgets_its_jobs_gives_their_ids_to_others(fresh, slurm):
    slurm.crash()
    slurm.recover("-c")
    slurm.fill(fresh.work / "never")
    site = front(fresh, slurm, 'timeout = "3s"')
    job = site.shell("echo ran >> runs", "--no-requeue")
    forgotten = engine_job(site, job)
    slurm.crash()
    try:
        until(lambda: node_named(site, "big")["state"] == "down")
        assert pick(site.show(job), "state", "reason") == ("pending", "engine")
        site.run("down")
    finally:
        slurm.recover("-c")
    slurm.fill(fresh.work / "gate", SLOTS + 1)
    assert slurm.run("squeue", "-hj", forgotten, "-o", "%j") == "direct\n"
    site.run("up")
    until(lambda: slurm.sheaf_jobs())
    assert slurm.names().count("direct") == SLOTS + 1
    site.open_gate()
    story = site.finish(job)
    assert pick(story, "state", "attempts") == ("completed", 1)
    assert "engine big has lost it" in [event["message"] for event in story["events"]]
    assert site.lines("runs") == ["ran"]


def test_a_job_that_the_engine_has_lost_sight_of_is_left_to_finish(fresh, slurm):
    site = front(fresh, slurm)
    job = site.running(text=f"echo ran >> runs; {GATE}")
    site.await_state(job, "running")
    shim(site, slurm, "squeue", "echo >> polls")
    until(lambda: len(site.lines("polls")) > 20)
    site.open_gate()
    assert pick(site.finish(job), "state", "attempts") == ("completed", 1)
    assert site.lines("runs") == ["ran"]


def test_a_keeper_that_is_killed_loses_the_attempt_and_leaves_nothing(fresh, slurm):
    site = front(fresh, slurm)
    job = site.running(text="[ $SHEAF_ATTEMPT = 2 ] || exec sleep 600")
    first = site.pid_of(job)
    kill(parent_of(first))
    assert pick(site.finish(job), "state", "attempts") == ("completed", 2)
    assert not is_alive(first)


def test_with_no_outcome_the_engines_reason_is_used(fresh, slurm):
    site = front(fresh, slurm)
    job = site.running(text=f"echo $TMPDIR > tmp; {GATE}")
    site.await_state(job, "running")
    keeper = parent_of(site.pid_of(job))
    steward = parent_of(keeper)
    os.kill(keeper, signal.SIGSTOP)
    for pid in (steward, keeper):
        kill(pid)
    site.open_gate()
    story = site.finish(job)
    assert pick(story, "state", "reason") == ("failed", "engine")
    assert story["message"].startswith("engine big ended it: FAILED")
    # With both of its processes killed, only the engine could have cleared this away.
    shutil.rmtree(Path(site.read("tmp").strip()).parents[1])


def test_nodes_that_cannot_see_the_spool_fail_the_job_with_a_hint(fresh, slurm):
    site = front(fresh, slurm)
    shim(site, slurm, "sbatch", f"sed 's|{site.home}|/nowhere|g' | real")
    story = site.finish(site.shell("true"))
    assert pick(story, "state", "reason") == ("failed", "engine")
    assert story["message"].endswith("can its nodes see the spool?")


def test_an_engine_that_is_full_is_asked_again_later(fresh, slurm):
    site = front(fresh, slurm)
    full = "echo 'sbatch: error: QOSMaxSubmitJobPerUserLimit' >&2; exit 1"
    shim(site, slurm, "sbatch", f"echo >> submits; [ -e gate ] || {{ {full}; }}; real")
    job = site.shell("true", "-a", "1-3")
    until(lambda: len(site.lines("submits")) > 6)
    assert site.state(job) == "pending"
    site.open_gate()
    assert pick(site.finish(job), "state", "attempts") == ("completed", 3)


def test_jobs_wait_while_the_spool_is_full(fresh, slurm, small_disk):
    programs = sum(it.stat().st_size for it in fresh.programs.iterdir())
    disk = small_disk(fresh.root / "shared", programs + 2**22)
    site = front(fresh, slurm, f'spool = "{disk}"')
    assert site.output(site.shell("echo first")) == "first\n"
    until(lambda: not list(disk.glob("big/jobs/*/*")))
    subprocess.run(["cp", "/dev/zero", disk / "filler"], stderr=subprocess.DEVNULL)
    job, unwanted = site.shell("echo second"), site.shell("true")
    until(lambda: "No space left" in site.out("why", job))
    until(lambda: "cannot be handed to engine big" in site.out("doctor", status=None))
    site.run("cancel", unwanted)
    assert site.finish(unwanted)["state"] == "cancelled"
    (disk / "filler").unlink()
    assert site.output(job) == "second\n"


def test_a_job_whose_folder_has_gone_may_have_run(fresh, slurm):
    slurm.fill(fresh.work / "gate")
    site = front(fresh, slurm)
    job = site.shell("echo ran >> runs", "--no-requeue")
    engine_job(site, job)
    site.crash("site")
    site.open_gate()
    until(lambda: not slurm.names())
    shutil.rmtree(site.home / "spool")
    site.run("up")
    assert site.finish(job)["state"] == "failed"
    assert site.lines("runs") == ["ran"]


def test_down_cancel_takes_waiting_jobs_back_and_keeps_them(fresh, slurm):
    slurm.fill(fresh.work / "gate")
    site = front(fresh, slurm)
    job = site.shell("echo ran")
    engine_job(site, job)
    assert site.json("down", "--cancel")["cancelled"] == []
    assert slurm.sheaf_jobs() == []
    site.open_gate()
    site.run("up")
    assert site.output(job) == "ran\n"


def test_what_a_job_writes_in_its_folder_harms_only_itself(fresh, slurm):
    site = front(fresh, slurm)
    job = site.running("--no-requeue")
    site.await_state(job, "running")
    steward = parent_of(parent_of(site.pid_of(job)))
    os.kill(steward, signal.SIGSTOP)
    report = folder_of(site) / "report"
    for spoil in (os.mkfifo, lambda path: path.symlink_to("/dev/zero")):
        report.unlink()
        spoil(report)
        assert site.finish(site.shell("true"))["state"] == "completed"
    outcome = {"reason": "withdrawn", "message": "\x1b[2J", "usage": {"cpu_time_ms": -5}}
    report.unlink()
    report.write_text(json.dumps({"beat": 99, "nodes": ["../../x"], "outcome": outcome}))
    story = site.finish(job)
    os.kill(steward, signal.SIGCONT)
    assert ending(story) == ("failed", "lost", None)
    assert "\x1b" not in story["message"]
    assert story["usage"]["cpu_time_ms"] == 0
    assert story["nodes"][0] in slurm.nodes
    until(lambda: not is_alive(site.pid_of(job)))


def test_a_pilot_that_dies_loses_no_task(fresh, slurm):
    site = front(fresh, slurm, "pilots = 1", 'pilot_idle = "1s"', listen=True)
    text = f"echo $SHEAF_TASK_ID >> began; {GATE}; echo $SHEAF_TASK_ID >> runs"
    job = site.shell(text, "-a", "1-20", "-t", "1", "-o", "/dev/null")
    until(lambda: len(site.lines("began")) == 2)
    slurm.remove_all()
    until(lambda: len(site.lines("began")) == 4)
    site.open_gate()
    assert pick(site.finish(job), "state", "attempts") == ("completed", 22)
    assert sorted(map(int, site.lines("runs"))) == list(range(1, 21))


def test_pilots_outlive_the_site_and_run_portable_tasks(fresh, slurm):
    site = front(fresh, slurm, "pilots = 1", 'pilot_idle = "5s"', listen=True)
    site.write("seed", "grown\n")
    words = ("-a", "1-40", "-t", "1", "--stage-in", "seed", "-o", "out.%a")
    job = site.shell("cat seed; sleep 0.1", *words)
    until(lambda: site.show(job)["tasks"]["completed"] > 0)
    site.crash("site")
    site.run("up")
    story = site.finish(job)
    assert pick(story, "state", "attempts") == ("completed", 40)
    assert story["nodes"][0].startswith("big-pilot-")
    assert {site.read(f"out.{task}") for task in range(1, 41)} == {"grown\n"}


def test_tasks_go_one_by_one_when_pilots_cannot_dial_back(fresh, slurm):
    with_no_listener = 'address = "127.0.0.1:1"\n'
    site = front(fresh, slurm, "pilots = 1", 'pilot_idle = "1s"', listen=True)
    config = site.root / "config.toml"
    config.write_text(with_no_listener + config.read_text())
    site.run("up")
    story = site.finish(site.shell("true", "-a", "1-16", "-t", "1", "-o", "/dev/null"))
    assert story["state"] == "completed"
    assert story["nodes"][0] in slurm.nodes
    assert "cannot reach the site at 127.0.0.1:1" in node_named(site, "big")["message"]


def test_a_task_that_is_too_long_for_pilots_goes_by_itself(fresh, slurm):
    site = front(fresh, slurm, "pilots = 1", 'pilot_task_time = "1m"', listen=True)
    job = site.shell(GATE, "-a", "1-20", "-t", "2", "-o", "/dev/null")
    until(lambda: len(slurm.sheaf_jobs()) == 20)
    assert "pilot-" not in site.out("nodes")
    site.run("cancel", job)


def test_slurm_gets_memory_in_whole_mebibytes_and_time_as_its_dialect_meant_it(fresh, slurm):
    slurm.fill(fresh.work / "gate")
    site = front(fresh, slurm)
    for directives, handed_on in [
        ("#SBATCH --mem 0.3G -t 01:00", (1, 308, 60)),
        ("#PBS -l mem=1kb,walltime=01:00", (1, 1, 60)),
        ("#BSUB -M 0.5GB -W 01:00", (1, 512, 3600)),
    ]:
        job = site.submit(site.write("job.sh", f"{directives}\ntrue\n"))
        assert slurm.asked(engine_job(site, job)) == handed_on
        site.run("cancel", job)


def test_a_throttled_array_ends_only_with_its_last_task(fresh, slurm):
    slurm.run("sbatch", "-H", "-J", "direct", "-a", "1-7%1", "-o", "/dev/null", "--wrap", "true")
    assert slurm.run("squeue", "-ho", "%i").endswith("_[1-7%1]\n")
    site = front(fresh, slurm)
    until(lambda: node_named(site, "big")["engine_state"]["others_waiting"] == 7)

    array = site.shell(f"echo $SHEAF_TASK_ID >> runs; [ $SHEAF_TASK_ID != 2 ] || {GATE}", "-a1-3%1")
    after = site.shell("cat runs", "-d", f"afterany:{array}")
    until(lambda: counts(site.show(array)) == {"completed": 1, "running": 1, "pending": 1})
    assert (site.show(array)["end_time"], site.show(after)["reason"]) == (None, "dependency")
    site.open_gate()
    assert site.output(after) == "1\n2\n3\n"
    assert counts(site.show(array)) == {"completed": 3}
