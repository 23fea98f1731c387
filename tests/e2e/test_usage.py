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
COMMANDS += ["invite", "join", "login", "tokens", "users"]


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
