"""`--each`: a task for each row of a table, or for each file."""

import csv
import io

import pytest
from harness import counts

HOSTILE = [
    "$(touch pwned)",
    "`touch pwned`",
    "; touch pwned #",
    "'; touch pwned; '",
    '"; touch pwned; "',
    "a  b *",
    "two\nlines",
    "back\\slash",
    "{value} %j",
    "-n",
]


def table_of(values):
    text = io.StringIO()
    csv.writer(text).writerows([("n", "value"), *enumerate(values)])
    return text.getvalue()


@pytest.mark.parametrize(
    "table",
    [
        b"rate,seed\n0.5,1\n0.9,2\n",
        b"rate,seed\r\n0.5,1\r\n0.9,2\r\n",
        b"\xef\xbb\xbfrate,seed\n0.5,1\n0.9,2",
        b"rate;seed\n0.5;1\n0.9;2\n",
        b"rate\tseed\n0.5\t1\n0.9\t2\n",
        b"\nrate,seed\n\n0.5,1\n,\n0.9,2\n\n\n",
        b'\xef\xbb\xbfsep=;\r\n"Rate";"Seed";\r\n"0.5";1;\r\n;;\r\n0.9;2;\r\n',
    ],
    ids=["clean", "CRLF", "byte-order mark", "semicolons", "tabs", "blank rows", "all at once"],
)
def test_tables_as_people_save_them(site, table):
    command = ["sh", "-c", 'echo "$1|$2|$rate|$seed"', "sh", "{rate}", "s{seed}"]
    job = site.submit("--each", site.write("params.csv", table), "--", *command)
    assert site.output(job) == "0.5|s1|0.5|1\n0.9|s2|0.9|2\n"


def test_decimal_commas_stay_in_their_cells(site):
    table = site.write("params.csv", "rate;seed\n0,5;1\n0,9;2\n")
    assert site.output(site.submit("--each", table, "--", "echo", "{rate}")) == "0,5\n0,9\n"


@pytest.mark.parametrize(
    "words",
    [
        ["--", "printf", "<%s>", "{value}"],
        ["--wrap", "printf '<%s>' {value}"],
        ["--wrap", "printf '<%s>' \"{value}\""],
        ["--wrap", "printf '<%s>' '{value}'"],
        ["--", "bash", "-c", "printf '<%s>' {value}"],
        ["job.sh", "{value}"],
    ],
    ids=" ".join,
)
def test_values_stay_data(site, words):
    site.write("job.sh", '[ "$1" = "$value" ] && printf "<%s>" "$1"\n')
    job = site.submit("--each", site.write("params.csv", table_of(HOSTILE)), *words)
    assert site.output(job) == "".join(f"<{value}>" for value in HOSTILE)
    assert not (site.work / "pwned").exists()


def test_values_that_a_shell_would_read_twice_are_refused(site):
    table = site.write("params.csv", table_of(HOSTILE))
    message = site.refusal("submit", "--each", table, "--wrap", "eval echo {value}", status=2)
    assert message.startswith("{value} stands where a shell would read its value '$(touch pwned)'")
    assert site.ids("--all") == []


def test_a_task_for_each_file(site):
    stems = ["$(touch pwned)", "a b", "b", "\udcff"]
    for stem in stems:
        site.write(f"in/{stem}.inp", f"{len(stem)}\n")
    site.write("in/notes.txt", "")
    job = site.shell("cat {file}", "--each", "in/*.inp", "-o", "out/{stem}.log")
    assert site.output(job) == "14\n3\n1\n1\n"
    assert sorted(path.stem for path in (site.work / "out").iterdir()) == stems


def test_the_table_is_read_once_and_an_array_picks_its_rows(site):
    table = site.write("params.csv", "x\na\nb\nc\nd\n")
    job = site.submit("--hold", "--each", table, "-a", "2-3", "--", "echo", "{x}")
    (site.work / table).unlink()
    site.run("release", job)
    assert site.output(job) == "b\nc\n"


def test_show_names_the_inputs_that_failed(site):
    table = site.write("params.csv", "rate,seed\n0.1,1\n0.5,1\n0.1,2\n0.5,2\n")
    job = site.shell("[ {rate} = 0.1 ] || [ -e gate ] || exit 3", "--each", table)
    [group] = site.finish(job)["failures"]
    assert (group["tasks"], group["common"]) == ("2,4", [{"name": "rate", "value": "0.5"}])
    assert (
        "Failures\n"
        "  2 tasks: exited with code 3\n"
        "    all have  rate=0.5\n"
        "    1_2       rate=0.5 seed=1\n"
        "    1_4       rate=0.5 seed=2\n"
    ) in site.out("show", job)
    site.open_gate()
    site.run("requeue", job, "--failed")
    assert counts(site.finish(job)) == {"completed": 4}


@pytest.mark.parametrize(
    ("table", "word"),
    [
        ("SRR001\nSRR002\n", "{}"),
        ("a.fq,0.1\nb.fq,0.2\n", "{file}"),
        ("rate seed\n1 2\n", "{rate}"),
    ],
)
def test_a_table_without_the_names_that_the_command_uses_is_refused(site, table, word):
    message = site.refusal("submit", "--each", site.write("t", table), "--", "echo", word)
    assert message.startswith(f"t:1: {word} is not among the columns that this line names")


@pytest.mark.parametrize(
    ("table", "words", "warning"),
    [
        ("SRR001\nSRR002\n", ["--", "true"], "t:1: this line is taken to name the columns"),
        ("x\n1\n", ["--", "echo", "{x}", "{depth}"], "{depth} names no column"),
        ("x\n1\n# 2\n", ["--", "echo", "{x}"], "task 2 looks like a row of comment"),
        ("x\n1\n2\n", ["-o", "all.out", "--", "true"], "each task empties 'all.out'"),
    ],
)
def test_likely_slips_are_warned_about(site, table, words, warning):
    assert warning in site.run("submit", "--each", site.write("t", table), *words).stderr


def test_a_placeholder_in_the_directory_is_refused(site):
    words = ["--each", site.write("t", "x\n1\n"), "-D", "run{x}", "--", "true"]
    assert site.refusal("submit", *words).startswith("{x} is not filled in in the directory")
