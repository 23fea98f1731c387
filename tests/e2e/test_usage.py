"""Help, wrong usage and exit statuses, which are alike for every command."""

import re

import pytest

ON_JOBS = ["show", "logs", "why", "wait", "cancel", "hold", "release", "suspend", "resume"]
ON_JOBS += ["signal", "requeue", "update", "move"]
COMMANDS = [
    "up",
    "down",
    "submit",
    "run",
    "plan",
    "jobs",
    *ON_JOBS,
    "fetch",
    "files",
    "reserve",
    "nodes",
    "owner",
    "sites",
]
COMMANDS += ["queues", "shares", "policy", "report", "allocations", "subscribe", "audit"]
COMMANDS += ["doctor", "backup", "restore", "portal", "shims", "simulate", "eval"]
COMMANDS += ["invite", "join", "leave", "login", "tokens", "users"]


def on_job(command, job):
    return [command, job, *{"update": ["--time", "5"], "move": ["north"]}.get(command, [])]


def test_the_overview_lists_every_command(fresh):
    overview = fresh.out("--help")
    assert re.findall(r"^  (\w+) ", overview, re.MULTILINE) == COMMANDS
    assert fresh.run(status=2).stderr == overview


def test_the_version(fresh):
    assert re.fullmatch(r"sheaf \d+\.\d+\.\d+\n", fresh.out("--version"))


@pytest.mark.parametrize("command", COMMANDS)
def test_help_needs_no_site_and_fits_a_terminal(fresh, command):
    text = fresh.out(command, "--help")
    assert text.startswith(f"Usage: sheaf {command} ")
    assert "--json" in text
    assert [line for line in text.splitlines() if len(line) > 100] == []
    assert fresh.out("help", command) == text
    assert not fresh.home.exists()


@pytest.mark.parametrize("command", COMMANDS)
def test_an_unknown_option_is_wrong_usage(fresh, command):
    message = fresh.refusal(command, "--jsno", status=2)
    assert "--jsno" in message
    assert "--json" in message


def test_a_mistyped_command_gets_a_suggestion(fresh):
    message = fresh.refusal("sumbit", status=2)
    assert message == "unknown command 'sumbit'; did you mean `sheaf submit`?"
    for typed, meant in {"squeue": "jobs", "rerun": "requeue", "drain": "nodes drain"}.items():
        assert fresh.refusal(typed, status=2).endswith(f"did you mean `sheaf {meant}`?")
    for typed, meant in {"--memory": "--mem", "--name": "--job-name"}.items():
        assert fresh.refusal("submit", typed, "1", status=2).endswith(f"did you mean {meant}?")


def test_several_tasks_are_named_in_brackets_and_never_by_a_bare_list(site):
    other = site.shell("true", "--hold")
    job = site.shell("true", "--hold", "-a", "1-6")
    message = site.refusal("cancel", f"{job}_2,{other}", status=2)
    assert f"write '{job}_[2,{other}]' for tasks" in message
    assert "from 1 to 10000 tasks" in site.refusal("cancel", f"{job}_[1-10001]", status=2)
    assert "is not a job id" in site.refusal("cancel", f"{job}_2_[3]", status=2)
    site.run("cancel", f"{job}_[1,4-5]")
    assert f"{job}_6" in site.out("jobs", f"{job}_[6-7]", status=1)
    assert site.ids(job, "--state", "cancelled") == [f"{job}_1", f"{job}_4", f"{job}_5"]
    assert site.state(other) == "held"


def test_the_failed_tasks_can_be_listed_and_read(site):
    job = site.shell("echo task $SHEAF_TASK_ID; exit $((SHEAF_TASK_ID % 2))", "-a", "1-4")
    site.finish(job)
    assert site.ids(job, "--failed") == [f"{job}_1", f"{job}_3"]
    assert site.out("logs", job, "--failed") == "task 1\ntask 3\n"
    assert site.out("logs", f"{job}_[2,4]") == "task 2\ntask 4\n"
    assert site.out("logs", f"{job}_[0-2]", "--failed", status=1) == "task 1\n"
    assert f"{job}_[1,3]" in site.out("show", job)


def test_a_terminal_hears_of_the_usual_slips(site):
    script = site.write("job.sh", "true\n")
    shown = site.on_terminal("submit", "--hold", script, "--mem", "1G").finish()
    assert "--mem goes to the script" in shown
    job = site.running()
    site.run("suspend", job)
    assert "`sheaf resume` continues it" in site.on_terminal("release", job).finish()


def test_a_program_with_windows_line_ends_is_called_so(site):
    (site.work / site.write("helper", "#!/bin/sh\r\ntrue\r\n")).chmod(0o755)
    assert "Windows line ends" in site.finish(site.submit("--", "./helper"))["message"]


def test_an_earlier_option_that_beats_the_file_gets_a_warning(site):
    assert site.run("up", "--cpus", "2").stderr == ""
    assert "an earlier --cpus wins over `cpus`" in site.run("up").stderr
    assert site.run("up", "--cpus", "auto").stderr == ""


@pytest.mark.parametrize("command", ON_JOBS)
def test_a_missing_or_malformed_id_is_wrong_usage(fresh, command):
    assert f"sheaf {command} --help" in fresh.refusal(command, status=2)
    assert "'twelve'" in fresh.refusal(*on_job(command, "twelve"), status=2)


def test_an_unknown_id_is_refused(site):
    for command in ["jobs", *ON_JOBS]:
        message = site.refusal(*on_job(command, "7"))
        assert message == "there is no job 7; `sheaf jobs --all` lists them"


@pytest.mark.parametrize(
    "words", [["submit", "--", "true"], ["jobs"], ["nodes"], *(on_job(it, "1") for it in ON_JOBS)]
)
def test_without_a_site_the_status_is_3(fresh, words):
    message = fresh.refusal(*words, status=3)
    assert message == f"no site is running in {fresh.home}; start one with `sheaf up`"


def test_output_that_cannot_be_written_is_a_failure(site):
    with open("/dev/full", "w") as full:
        result = site.run("nodes", stdout=full, status=1)
    assert result.stderr == "sheaf: cannot write the output: No space left on device\n"
