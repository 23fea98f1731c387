"""CPUs, memory, time and scratch space are set aside and enforced."""

import os
from pathlib import Path

import pytest
from harness import GATE, ending, is_alive, pick

HOG = "import time; x = b'x' * (200 << 20); time.sleep(600)"


def test_the_time_limit(contained):
    text = "setsid sleep 600 & echo $! > child; printf unfinished >&2; sleep 600"
    record = contained.finish(contained.shell(text, "-t", "1s", "-e", "err"))
    assert ending(record) == ("failed", "time_limit", 143)
    assert record["message"] == "reached its time limit of 1 s"
    assert record["usage"]["run_time_ms"] >= 1000
    assert contained.lines("err")[-1] == "sheaf: job 1 was killed: reached its time limit of 1 s"
    assert not is_alive(int(contained.read("child")))


def test_a_job_that_ignores_its_time_limit_is_killed_after_the_grace_period(site):
    stubborn = site.running(text="trap '' TERM; echo > ready; sleep 600")
    site.await_text("ready")
    site.run("update", stubborn, "-t", "1s")
    record = site.finish(stubborn)
    assert ending(record) == ("failed", "time_limit", 137)
    assert record["usage"]["run_time_ms"] >= 2000


def test_the_memory_limit(contained):
    job = contained.submit("--mem", "64M", "-e", "err", "--", "python3", "-c", HOG)
    record = contained.finish(job)
    assert ending(record) == ("failed", "out_of_memory", 137)
    assert record["message"] == "used more than its 64 MiB of memory"
    assert record["usage"]["peak_memory_kib"] >= 64 << 10
    assert contained.lines("err") == [f"sheaf: job 1 was killed: {record['message']}"]


def test_memory_is_counted_over_all_of_a_jobs_processes(contained):
    text = f'for i in 1 2; do python3 -c "{HOG}" & done; wait'
    record = contained.finish(contained.shell(text, "--mem", "300M"))
    assert ending(record) == ("failed", "out_of_memory", 137)


def test_the_scratch_limit(contained):
    text = "echo $TMPDIR > tmpdir; head -c 3M /dev/zero > $TMPDIR/big; exec sleep 600"
    record = contained.finish(contained.shell(text, "--tmp", "2M"))
    assert pick(record, "state", "reason") == ("failed", "out_of_scratch")
    assert contained.lines("sheaf-1.out") == [
        "sheaf: job 1 was killed: used more than its 2 MiB of scratch space"
    ]
    assert not Path(contained.read("tmpdir").strip()).exists()


def test_every_task_gets_an_empty_private_tmpdir_that_is_always_removed(site):
    text = 'stat -c "%n %a" $TMPDIR; ls -A $TMPDIR; mkdir -p $TMPDIR/a/b; chmod 0 $TMPDIR/a; false'
    site.finish(site.shell(text, "-a", "1-3%1"))
    folders, modes = zip(
        *(line.split() for line in site.out("logs", "1").splitlines()), strict=True
    )
    assert (len(set(folders)), set(modes)) == (3, {"700"})
    assert [folder for folder in folders if Path(folder).exists()] == []


@pytest.mark.parametrize(
    ("option", "amount", "shortage"),
    [
        ("-c", "3", "3 CPUs; node n1 has 1 CPU"),
        ("--mem", "3G", "3 GiB of memory; node n1 has 1 GiB of memory"),
        ("--tmp", "60M", "60 MiB of scratch space; node n1 has 40 MiB of scratch space"),
    ],
)
def test_what_one_job_has_is_not_given_to_another(fresh, option, amount, shortage):
    site = fresh.up(node='tmp = "100M"')
    site.running(option, amount)
    second = site.json("submit", option, amount, "--", "true")
    assert pick(second, "reason", "message") == ("resources", f"waiting for {shortage} free")
    site.open_gate()
    assert site.finish("2")["start_time"] >= site.show("1")["end_time"]


def test_more_cpus_can_be_offered_than_there_are(fresh):
    count = 2 * os.cpu_count() + 1
    site = fresh.up("--cpus", count)
    site.shell(GATE, "-a", f"0-{count}")
    assert pick(site.show("1")["tasks"], "running", "pending") == (count, 1)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
def test_jobs_are_confined_to_cores_of_their_own(fresh):
    site = fresh.up("--cpus", "2")
    first, second = (os.sched_getaffinity(site.pid_of(site.running())) for _ in range(2))
    assert (len(first), len(second), first & second) == (1, 1, set())


def test_usage_is_measured(contained):
    code = "import time\nx = b'x' * (80 << 20)\nwhile time.process_time() < 0.3: pass"
    job = contained.submit("--mem", "400M", "--", "python3", "-c", code)
    usage = contained.finish(job)["usage"]
    assert 80 << 10 <= usage["peak_memory_kib"] < 120 << 10
    assert 280 <= usage["cpu_time_ms"] <= usage["run_time_ms"] + 50


def test_a_warning_signal_arrives_on_the_second(site):
    text = "trap 'exit 0' USR1; sleep 600 & wait"
    record = site.finish(site.shell(text, "-t", "92s", "--signal", "B:USR1@90"))
    assert record["state"] == "completed"
    assert 2000 <= record["usage"]["run_time_ms"] < 3000


def test_a_warning_signal_reaches_the_program_that_handles_it(site):
    site.write(
        "prog.py",
        "import signal\nsignal.signal(10, lambda *_: print('saved'))\n"
        "print('ready', flush=True)\nsignal.pause()\n",
    )
    script = site.write("job.sh", "#SBATCH -t 60 --signal USR1@90\npython3 prog.py\necho after\n")
    job = site.submit(script)
    site.await_text("slurm-1.out")
    site.run("update", job, "-t", "91s")
    assert site.output(job) == "ready\nsaved\nafter\n"
