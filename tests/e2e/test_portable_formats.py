"""Job directories, portable scripts, HTCondor submit files and xRSL descriptions, really run."""

import shutil

import pytest
from harness import counts, pick


def complete(site, *words, **options):
    """Waits for the job to complete, and gives its record."""
    job = site.submit(*words, **options)
    record = site.finish(job)
    assert record["state"] == "completed", record["message"]
    return record


def test_a_job_directory_runs_twice_from_the_same_inputs(site):
    site.write("fold/bin/solve", '#!/bin/sh\nls -A . output\necho "$1 $MODE" > output/result\n')
    toml = '\ufeffcommand = ["solve", "a b"]\r\nmem = "64M"\r\n[export]\r\nMODE = "fast"\r\n'
    site.write("fold/job.toml", toml)
    for job in ("1", "2"):
        record = complete(site, "fold")
        assert (record["name"], record["request"]["memory_mib"]) == ("fold", 64)
        assert site.read("fold/output/result") == "a b fast\n"
        seen = site.read(f"fold/sheaf-{job}.out").split()
        assert seen == [".:", "bin", "job.toml", "output", "output:"]


def test_each_task_of_a_job_directory_has_its_own_output(site):
    site.write("j/job.toml", "command = ['./run.sh']\narray = '1-9'\n")
    site.write("j/run.sh", "#!/bin/sh\r\necho $SHEAF_TASK_ID > output/n\r\n")
    complete(site, "--array", "2-3", "j")
    results = sorted((site.work / "j/output").glob("*/n"))
    assert {path.parent.name: path.read_text() for path in results} == {"2": "2\n", "3": "3\n"}


def test_a_job_directory_builds_where_it_lands(site):
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    site.write("j/job.toml", "command = ['./hello']\nbuild = 'cc -o hello hello.c'\n")
    site.write("j/hello.c", 'int puts(const char*);\nint main(void) { puts("built"); }\n')
    assert site.output(site.submit("j")) == "built\n"
    assert not (site.work / "j/hello").exists()


def test_a_script_that_names_no_results_gets_back_all_that_it_made(site):
    site.write("data/in", "7\n")
    site.write("data/untouched", "")
    before = (site.work / "data/untouched").stat()
    script = """#!/bin/sh
#PBS -N fold
cd /; cd $PBS_O_WORKDIR
mkdir -p deep/er
cat data/in | tee top deep/er/down data/beside
echo ${MINE-unset} $NAMED
"""
    site.write("job.sh", script)
    complete(site, "--stage-in=data", "--export=NAMED", "job.sh", env={"MINE": "x", "NAMED": "y"})
    assert [site.read(name) for name in ("top", "deep/er/down", "data/beside")] == ["7\n"] * 3
    assert site.lines("fold.o1") == ["7", "unset y"]
    assert (site.work / "data/untouched").stat().st_ino == before.st_ino


def test_a_sweep_sends_each_task_its_own_file(site):
    for name in "ab":
        site.write(f"in/{name}.inp", name)
    site.write("solve", '#!/bin/sh\nls in > result; cat "$1" >> result; touch scrap\n')
    complete(site, "--each=in/*.inp", "--stage-out=result::out/{stem}", "--", "./solve", "{file}")
    assert (site.read("out/a"), site.read("out/b")) == ("a.inp\na", "b.inp\nb")
    assert not (site.work / "scrap").exists()


def test_an_htcondor_submit_file(site):
    site.write("run.sh", '#!/bin/sh\necho "$#: $* $JOB"; cat - common > made; mkdir d; touch d/x\n')
    site.write("shared/common", "!")
    for name in ("one", "two"):
        site.write(f"{name}/in", name)
    description = """
executable = run.sh
arguments = "$(words)"
environment = "JOB=$(Cluster).$(Process)"
initialdir = $(folder)
input = in
output = out.$(Cluster).$(Process)
transfer_input_files = ../shared/
request_memory = 64
queue folder, words from (
  one a b
  two 'c d'
)
"""
    record = complete(site, site.write("job.sub", description))
    assert counts(record) == {"completed": 2}
    assert site.read("one/out.1.0") == "2: a b 1.0\n"
    assert site.out("logs", "1_1") == "1: c d 1.1\n"
    assert (site.read("one/made"), site.read("two/made")) == ("one!", "two!")
    assert sorted(path.name for path in (site.work / "one").glob("[!s]*")) == [
        "in",
        "made",
        "out.1.0",
    ]


def test_an_xrsl_description(site):
    site.write("run.sh", '#!/bin/sh\necho "$1 $A"; echo oops >&2; cp in kept; cp in scrap\n')
    site.write("data.txt", "7")
    description = """& (executable = "run.sh") (arguments = "a b") (environment = ("A" "1"))
  (inputFiles = ("in" "data.txt")) (outputFiles = ("kept" ""))
  (stdout = "log") (join = "yes") (jobName = "fold") (wallTime = "2") (* minutes *)
"""
    record = complete(site, site.write("job.xrsl", description))
    assert (record["name"], record["request"]["time_s"]) == ("fold", 120)
    assert (site.lines("log"), site.read("kept")) == (["a b 1", "oops"], "7")
    assert not (site.work / "scrap").exists()


def test_requirements_from_a_file_and_from_update_choose_the_node(fresh):
    site = fresh.up(node='attributes = { Room = "B12", ssd = true }')
    assert site.output(site.shell("echo ran", "--constraint", "ssd")) == "ran\n"
    job = site.shell("echo ran", "--hold", "--requirements", "ssd")
    site.run("update", job, "--requirements", 'Room == "B12"')
    assert 'Room == "B12"' in site.out("show", job)
    site.run("release", job)
    assert site.output(job) == "ran\n"


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("j/job.toml", "wrap = 'true'\ntiem = 5", "j/job.toml:2: unknown key 'tiem'; the nearest"),
        ("j.sh", "#SBATCH --stage-in=in.dta", "j.sh:1: --stage-in: the input 'in.dta' does not"),
        ("j.sh", "#SBATCH --stage-out=../x", "j.sh:1: --stage-out: '../x' is outside the job's"),
        ("j.sh", "\n#SBATCH --requirements='Cpus >'", "j.sh:2: --requirements: "),
        ("j.sub", "executable = in.dat\nrequest_cpus = 64\nqueue", "j.sub:2: the job could never"),
        ("j.sub", "executable=in.dat\noutput=o\n", "j.sub has no queue statement"),
        ("j.xrsl", "&(executable=in.dat)\n(count=64)", "j.xrsl:2: the job could never"),
    ],
)
def test_a_mistake_is_refused_with_its_line(site, name, text, message):
    site.write("in.dat", "")
    assert site.refusal("submit", site.write(name, text)).startswith(message)
    assert site.ids("--all") == []


def test_a_command_that_is_nearly_in_bin_gets_a_warning(fresh):
    fresh.write("j/bin/solve", "")
    fresh.write("j/job.toml", 'command = ["slove"]')
    assert "did you mean 'bin/solve'?" in fresh.run("submit", "--dry-run", "j").stderr


def test_a_dry_run_needs_no_site(fresh):
    fresh.write("j.sub", "executable = /bin/sh\nrequest_memory = 2*1024\nqueue 3\n")
    record = fresh.json("submit", "--dry-run", "j.sub")
    assert pick(record["request"], "memory_mib", "portable") == (2048, True)
    assert record["tasks"]["total"] == 3
