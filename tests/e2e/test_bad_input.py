"""Bad input gets one message with its file, line and cause, and queues nothing."""

import pytest

NEVER = "the job could never run: it "


@pytest.fixture(autouse=True)
def nothing_else_is_queued(site):
    yield
    assert site.ids("--all") == []


@pytest.mark.parametrize(
    ("directive", "message"),
    [
        ("#SBATCH --job-name=x (the name)", "'(the' is not an option"),
        ("#SBATCH \u2013time=5", "'\u2013time=5' has an en dash"),
        ("#SBATCH --tiem=5", "unknown option '--tiem'; did you mean --time?"),
        ("#SBATCH --time=soon", "--time: 'soon' is not a length of time"),
        ("#SBATCH --mem=4X", "--mem: '4X' is not a size"),
        ("#SBATCH -c", "option --cpus-per-task needs a value"),
        ("#SBATCH -J 'open", "the quote ' is never closed"),
        ("#SBATCH --array=9-1", "--array: the range '9-1' runs backwards"),
        ("#SBATCH --reboot", "--reboot is not supported"),
        ("#PBS -l walltime=1:xx", "-l: '1:xx' is not a walltime"),
        ("#PBS -I", "-I is not supported"),
        ("#BSUB -n many", "-n: 'many' is not a whole number"),
        ("#$ -pe smp", "option -pe needs NAME SLOTS"),
        ("#SBATCH -d afterok:99", "cannot wait for afterok:99: there is no such job"),
        ("#SBATCH -c 5", NEVER + "asks for 5 CPUs, but node n1 has 4"),
        ("#SBATCH --mem=5G", NEVER + "asks for 5 GiB of memory, but node n1 has 4 GiB"),
        ("#SBATCH --gres=gpu:1", NEVER + "asks for 1 GPU, but node n1 has none"),
        ("#SBATCH -N 2", NEVER + "asks for 2 nodes"),
        ("#SBATCH -w c01", NEVER + "has a list of nodes that rules out node n1"),
        ("#PBS -l select=1:ncpus=64", NEVER + "asks for 64 CPUs"),
        ("#BSUB -n 64", NEVER + "asks for 64 CPUs"),
        ("#$ -pe smp 64", NEVER + "asks for 64 CPUs"),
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
        ("a,b\n1,2\n1,2,3\n", "t.csv:3: this row has 3 values, but line 1 names 2 columns"),
        ('a,b\n1,"2\n', "t.csv:2: a quote is never closed"),
        ("a,b\n", "t.csv: the table has no rows"),
        ("a,A\n1,2\n", "t.csv:1: the columns 'a' and 'A' have the same name"),
        ("PATH,b\n1,2\n", "t.csv:1: the column 'PATH' would replace the job's variable"),
        ("a,b\n1,2\n".encode("utf-16"), "t.csv is saved as UTF-16"),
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
