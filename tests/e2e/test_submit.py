"""Submitting a command or a script, and the record that results."""

import re
import signal

import pytest
from harness import ME, ending, instant, pick


def test_submit_prints_the_id_and_nothing_else(site):
    for expected in ("1\n", "2\n"):
        result = site.run("submit", "--", "true")
        assert (result.stdout, result.stderr) == (expected, "")


def test_the_record_of_a_completed_job(site):
    job = site.submit("-J", "fold", "-c", "2", "--mem", "1.5G", "-t", "2h30m", "--", "true")
    record = site.finish(job)
    expected = {
        "id": "1",
        "name": "fold",
        "user": ME,
        "queue": "default",
        "state": "completed",
        "reason": None,
        "message": None,
        "exit_code": 0,
        "attempts": 1,
        "site": "lab",
        "engine": None,
        "nodes": ["n1"],
        "tasks": None,
    }
    assert {name: record[name] for name in expected} == expected
    asked = pick(record["request"], "nodes", "ranks", "cpus_per_rank", "memory_mib", "gpus")
    assert (*asked, record["request"]["time_s"]) == (1, 1, 2, 1536, 0, 9000)
    times = pick(record, "submit_time", "start_time", "end_time")
    assert all(re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", time) for time in times)
    assert list(times) == sorted(times, key=instant)
    [listed] = site.json("jobs", "--all")
    assert listed == {name: record[name] for name in listed}


@pytest.mark.parametrize(
    ("text", "end", "message"),
    [
        ("exit 3", ("failed", "exit_code", 3), "exited with code 3"),
        ("exit 255", ("failed", "exit_code", 255), "exited with code 255"),
        ("kill -USR1 $$", ("failed", "signal", 128 + signal.SIGUSR1), "killed by SIGUSR1"),
    ],
)
def test_a_failure_is_recorded_with_its_cause(site, text, end, message):
    record = site.finish(site.shell(text))
    assert (ending(record), record["message"]) == (end, message)


def test_a_missing_program_fails_the_job_and_not_the_node(site):
    record = site.finish(site.submit("--", "no-such-program"))
    assert ending(record) == ("failed", "launch_failed", 127)
    assert record["message"] == "cannot run no-such-program: No such file or directory"
    assert record["message"] in site.out("logs", "1")
    assert site.node()["state"] == "idle"


def test_a_program_that_is_not_there_gets_a_warning_unless_an_earlier_job_may_make_it(site):
    assert "'./solv' does not exist" in site.run("submit", "-H", "--", "./solv").stderr
    assert site.run("submit", "-d", "afterok:1", "--", "./solv").stderr == ""
    site.write("solv", "")
    assert site.run("submit", "-H", "--", "./solv").stderr == ""


def test_arguments_arrive_as_they_were_given(site):
    words = ["two words", "", "$HOME", "*", "--json", "a\nb", "naïve", "\udcff"]
    expected = "".join(f"<{word}>" for word in words)
    assert site.output(site.submit("--", "printf", "<%s>", *words)) == expected
    script = site.write("job.sh", "#!/bin/sh\nprintf '<%s>' \"$@\"\n")
    assert site.output(site.submit(script, *words)) == expected


def test_a_job_has_its_submitters_directory_environment_and_umask(site):
    job = site.shell('pwd; echo "$MINE $SHEAF_JOB_ID $SHEAF_ATTEMPT"; umask', env={"MINE": "a b"})
    assert site.output(job) == f"{site.work}\na b 1 1\n0022\n"


def test_export_chooses_the_environment(site):
    text = 'echo "$A,$B,$C"'
    env = {"A": "1", "B": "2"}
    for export, expected in [("NONE", ",,"), ("A,C=3", "1,,3"), ("ALL,B=x", "1,x,")]:
        assert site.output(site.shell(text, f"--export={export}", env=env)) == expected + "\n"


def test_a_job_inherits_no_descriptors_or_ignored_signals(site):
    assert site.output(site.submit("--", "ls", "/proc/self/fd")).split() == ["0", "1", "2", "3"]
    masks = site.output(site.submit("--", "grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"))
    assert [int(mask, 16) for mask in masks.split()[1::2]] == [0, 0]


def test_the_script_runs_as_it_was_when_submitted(site):
    job = site.submit("--hold", site.write("job.sh", "#!/bin/sh\necho first\n"))
    site.write("job.sh", "#!/bin/sh\necho second\n")
    site.run("release", job)
    assert site.output(job) == "first\n"


def test_a_script_from_standard_input(site):
    job = site.submit("-", stdin="#!/usr/bin/python3\n#SBATCH -J piped\nprint(6 * 7)\n")
    assert (site.output(job), site.show(job)["name"]) == ("42\n", "piped")


def test_streams_go_to_their_files_and_missing_folders_are_made(site):
    site.write("sub/in", "given\n")
    streams = ["-D", "sub", "-i", "in", "-o", "a/b/%x-%j.out", "-e", "c/%u.err", "-J", "n"]
    site.run("wait", site.shell("cat; echo oops >&2", *streams))
    assert (site.read("sub/a/b/n-1.out"), site.read(f"sub/c/{ME}.err")) == ("given\n", "oops\n")


def test_a_dry_run_queues_nothing(site):
    record = site.json("submit", "--dry-run", "-t", "01:00", "--mem", "0.5G", "--", "true")
    assert pick(record["request"], "time_s", "memory_mib") == (60, 512)
    assert "1 CPU, 512 MiB of memory, for 1 min" in site.out(
        "submit", "--dry-run", "-t", "01:00", "--mem", "0.5G", "--", "true"
    )
    assert site.ids("--all") == []
    assert site.submit("--", "true") == "1"


def test_a_dry_run_needs_no_site(fresh):
    result = fresh.run("submit", "--dry-run", "-c", "3", "--", "true")
    assert "3 CPUs" in result.stdout
    assert "the request was not checked" in result.stderr


def test_submit_can_wait(site):
    assert site.out("submit", "--wait", "--wrap", "echo done > result") == "1\n"
    assert site.read("result") == "done\n"
    failed = site.run("submit", "--wait", "--wrap", "exit 4", status=1)
    assert (failed.stdout, failed.stderr) == ("2\n", "sheaf: job 2 failed: exited with code 4\n")
    assert site.json("submit", "--wait", "--", "true")["state"] == "completed"


def test_a_job_can_submit_another(site):
    site.write("child.sh", 'echo "$SHEAF_JOB_ID ${SHEAF_TASK_ID-none} ${SLURM_ARRAY_TASK_ID-none}"')
    child = site.output(site.shell("sheaf submit child.sh", "-a", "5")).strip()
    assert site.output(child) == f"{child} none none\n"


def test_retries_run_a_failed_job_again(site):
    job = site.shell('echo "try $SHEAF_ATTEMPT"; [ $SHEAF_ATTEMPT = 3 ]', "--retries", "5")
    assert site.output(job) == "try 1\ntry 2\ntry 3\n"
    assert [it["exit_code"] for it in site.show(job)["attempt_list"]] == [1, 1, 0]


def test_retries_run_out(site):
    record = site.finish(site.shell("exit 9", "--retries", "2"))
    assert (ending(record), record["attempts"]) == (("failed", "exit_code", 9), 3)


def test_the_answer_to_a_submission_already_says_why_the_job_waits(fresh):
    site = fresh.up(site="[user_limits]\ncpus = 1")
    first = site.running()
    for words, reason in [
        (("--begin", "now+1h"), "begin_time"),
        (("-d", f"afterok:{first}"), "dependency"),
        ((), "limit"),
    ]:
        record = site.json("submit", *words, "--", "true")
        assert (record["state"], record["reason"]) == ("pending", reason)
