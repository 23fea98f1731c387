"""Bad input gets one message with its file, line and cause, and queues nothing."""

import pytest


@pytest.fixture(autouse=True)
def nothing_else_is_queued(site):
    yield
    assert site.ids("--all") == []


@pytest.mark.parametrize(
    ("directive", "message"),
    [
        ("#SBATCH --job-name=x (the name)", "?"),
        ("#SBATCH \u2013time=5", "?"),
        ("#SBATCH --tiem=5", "?"),
        ("#SBATCH --time=soon", "?"),
        ("#SBATCH --mem=4X", "?"),
        ("#SBATCH -c", "?"),
        ("#SBATCH -J 'open", "?"),
        ("#SBATCH --array=9-1", "?"),
        ("#SBATCH --licenses=matlab", "?"),
        ("#PBS -l walltime=1:xx", "?"),
        ("#PBS -I", "?"),
        ("#BSUB -n many", "?"),
        ("#$ -pe smp", "?"),
        ("#SBATCH -d afterok:99", "?"),
        ("#SBATCH -c 5", "?"),
        ("#SBATCH --mem=5G", "?"),
        ("#SBATCH --gres=gpu:1", "?"),
        ("#SBATCH -N 2", "?"),
        ("#SBATCH -w c01", "?"),
        ("#PBS -l select=1:ncpus=64", "?"),
        ("#BSUB -n 64", "?"),
        ("#$ -pe smp 64", "?"),
    ],
)
def test_a_bad_directive(site, directive, message):
    script = site.write("job.sh", f"#!/bin/sh\n\n{directive}\ntrue\n")
    assert site.refusal("submit", script).startswith(f"job.sh:3: {message}")


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("jbo.sh", "the script 'jbo.sh' does not exist; did you mean 'job.sh'?"),
        ("sleep", "the script 'sleep' does not exist; to run that program, put -- before it"),
        (".", "'.' is a directory, not a script"),
        ("/bin/true", "/bin/true is a binary file, not a script; to run a program, put -- before"),
        ("/dev/null", "/dev/null: the script is empty"),
    ],
)
def test_a_bad_script(site, script, message):
    site.write("job.sh", "true\n")
    assert site.refusal("submit", script).startswith(message)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("a,b\n1,2\n1,2,3\n", "?"),
        ('a,b\n1,"2\n', "?"),
        ("a,b\n", "?"),
        ("a,A\n1,2\n", "?"),
        ("PATH,b\n1,2\n", "?"),
        ("a,b\n1,2\n".encode("utf-16"), "?"),
    ],
)
def test_a_bad_table(site, table, message):
    words = ["--each", site.write("t.csv", table), "--", "true"]
    assert site.refusal("submit", *words).startswith(message)


def test_a_pattern_that_matches_nothing_or_that_the_shell_expanded(site):
    assert site.refusal("submit", "--each", "*.inp", "--", "true") == "no file matches '*.inp'"
    message = site.refusal("submit", "--each", "a.inp", "b.inp", "--", "true", status=2)
    assert message.endswith("put the pattern in quotes: --each '*.inp'")


@pytest.mark.parametrize(
    "option", ["--time=soon", "--mem=-1", "-c0", "--array=1-", "--begin=never", "--signal=NOPE"]
)
def test_a_bad_value_on_the_command_line_is_wrong_usage(site, option):
    message = site.refusal("submit", option, "--", "true", status=2)
    assert option.split("=")[-1].removeprefix("-c") in message
