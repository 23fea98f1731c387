"""Scripts written for Slurm, PBS, LSF and Grid Engine, run unchanged."""

import pytest
from harness import ME, pick


def asked(record):
    request = record["request"]
    cpus = request["ranks"] * request["cpus_per_rank"]
    return record["name"], cpus, request["memory_mib"], request["time_s"]


def run_script(site, text, *words, **options):
    job = site.submit(*words, site.write("job.sh", text), **options)
    site.run("wait", job)
    return site.show(job)


@pytest.fixture
def home(site):
    """Where PBS and Grid Engine start a job: the account's real home, which stays untouched."""
    return site.output(site.shell("cd; pwd", "--export=NONE", "-o", "home")).strip()


def test_slurm(site):
    script = """#!/bin/bash
#SBATCH --job-name=fold
#SBATCH -c 2 --mem=1G   # a remark
#SBATCH --time 1-02:00
echo $SLURM_JOB_ID $SLURM_JOB_NAME $SLURM_CPUS_PER_TASK $SLURM_MEM_PER_NODE $SLURM_JOB_NODELIST
echo $SLURM_SUBMIT_DIR $PWD $MINE
echo oops >&2
"""
    assert asked(run_script(site, script, env={"MINE": "x"})) == ("fold", 2, 1024, 93600)
    assert site.lines("slurm-1.out") == ["1 fold 2 1024 n1", f"{site.work} {site.work} x", "oops"]


def test_pbs(site, home):
    script = """#!/bin/bash
#PBS -N fold
#PBS -l select=1:ncpus=2:mpiprocs=2:mem=1gb
#PBS -l walltime=02:00:00
echo $PBS_JOBID $PBS_JOBNAME $NCPUS $PBS_O_WORKDIR $PWD ${MINE-unset}
cat $PBS_NODEFILE
echo oops >&2
"""
    assert asked(run_script(site, script, env={"MINE": "x"})) == ("fold", 2, 1024, 7200)
    assert site.lines("fold.o2") == [f"2 fold 2 {site.work} {home} unset", "n1", "n1"]
    assert site.lines("fold.e2") == ["oops"]


def test_lsf(site):
    script = """#!/bin/bash
#BSUB -J fold
#BSUB -n 2
#BSUB -W 2:00
#BSUB -R "rusage[mem=1GB] span[hosts=1]"
#BSUB -o out.%J
#BSUB -e err.%J
echo $LSB_JOBID $LSB_JOBNAME $LSB_DJOB_NUMPROC $LSB_HOSTS $LS_SUBCWD $PWD $MINE
echo oops >&2
"""
    site.write("out.1", "earlier\n")
    assert asked(run_script(site, script, env={"MINE": "x"})) == ("fold", 2, 1024, 7200)
    assert site.lines("out.1") == ["earlier", f"1 fold 2 n1 n1 {site.work} {site.work} x"]
    assert site.lines("err.1") == ["oops"]


def test_grid_engine(site):
    script = """#!/bin/bash
#$ -N fold
#$ -cwd
#$ -pe smp 2
#$ -l h_rt=02:00:00,h_vmem=512M
echo $JOB_ID $JOB_NAME $NSLOTS $SGE_TASK_ID $SGE_O_WORKDIR $PWD ${MINE-unset}
echo oops >&2
"""
    assert asked(run_script(site, script, env={"MINE": "x"})) == ("fold", 2, 1024, 7200)
    assert site.lines("fold.o1") == [f"1 fold 2 undefined {site.work} {site.work} unset"]
    assert site.lines("fold.e1") == ["oops"]


def test_grid_engine_starts_at_home_without_cwd(site, home):
    run_script(site, f"#$ -j y -o {site.work}/$JOB_NAME.$JOB_ID -N n -V\npwd\n")
    assert site.lines("n.2") == [home]


@pytest.mark.parametrize(
    ("directives", "index", "file"),
    [
        ("#SBATCH -a 2-6:2", "SLURM_ARRAY_TASK_ID", "slurm-1_{}.out"),
        ("#SBATCH -a 2-6:2 -J n -o %x-%u-%A-%3a", "SLURM_ARRAY_TASK_ID", f"n-{ME}-1-00{{}}"),
        ("#PBS -N n -j oe -J 2-6:2", "PBS_ARRAY_INDEX", "n.o1.{}"),
        ("#PBS -N n -j oe -t 2,4,6", "PBS_ARRAYID", "n.o1-{}"),
        ("#PBS -j oe -J 2-6:2 -o o.^array_index^", "PBS_ARRAY_INDEX", "o.{}"),
        ('#BSUB -J "n[2-6:2]"', "LSB_JOBINDEX", "1.{}.out"),
        ('#BSUB -J "n[2-6:2]%1" -o o.%J.%I', "LSB_JOBINDEX", "o.1.{}"),
        ("#$ -N n -cwd -j y -t 2-6:2", "SGE_TASK_ID", "n.o1.{}"),
        ("#$ -cwd -j y -t 2-6:2 -o o.$TASK_ID", "SGE_TASK_ID", "o.{}"),
    ],
)
def test_each_dialects_arrays(site, directives, index, file):
    run_script(site, f"#!/bin/sh\n{directives}\necho ${index} $SHEAF_TASK_ID\n")
    written = {path.name: path.read_text() for path in site.work.iterdir() if path.name != "job.sh"}
    assert written == {file.format(task): f"{task} {task}\n" for task in (2, 4, 6)}


@pytest.mark.parametrize(
    "directive",
    ["#SBATCH -d afterok:1", "#PBS -W depend=afterok:1", "#BSUB -w 'done(1)'", "#$ -hold_jid 1"],
)
def test_each_dialects_dependencies(site, directive):
    parent = site.shell("echo first >> order", "--hold")
    script = site.write("job.sh", f"{directive}\necho second >> {site.work}/order\n")
    child = site.submit("-o", "/dev/null", "-e", "/dev/null", script)
    assert site.show(child)["reason"] == "dependency"
    site.run("release", parent)
    site.run("wait", child)
    assert site.lines("order") == ["first", "second"]


@pytest.mark.parametrize(
    ("directive", "seconds", "words"),
    [
        ("#SBATCH -t 01:00", 60, "for 1 min"),
        ("#PBS -l walltime=01:00", 60, "for 1 min"),
        ("#BSUB -W 01:00", 3600, "for 1 h"),
        ("#$ -l h_rt=01:00:00", 3600, "for 1 h"),
    ],
)
def test_a_time_limit_is_read_by_dialect_and_shown_in_words(site, directive, seconds, words):
    job = site.submit("--hold", site.write("job.sh", f"{directive}\ntrue\n"))
    assert site.show(job)["request"]["time_s"] == seconds
    assert f"1 CPU, {words}\n" in site.out("show", job)


def test_options_beat_variables_which_beat_the_script(site):
    script = "#SBATCH -J script -t 1 --mem 100M\ntrue\n"
    env = {"SBATCH_JOB_NAME": "variable", "SBATCH_TIMELIMIT": "2"}
    assert asked(run_script(site, script, "-t", "3", env=env)) == ("variable", 1, 100, 180)


@pytest.mark.parametrize(
    "script",
    [
        b"#!/bin/bash\r\n#SBATCH -J win\r\nword=clean\r\necho $word\r\n",
        b"\xef\xbb\xbf#!/bin/bash\r\n#SBATCH -J win\r\nword=clean\r\necho $word",
        b"\xef\xbb\xbf#SBATCH -J win\nwords=(clean)\necho ${words[0]}\n",
    ],
    ids=["CRLF", "byte-order mark", "no interpreter line"],
)
def test_a_script_saved_on_windows_runs_as_a_clean_one(site, script):
    assert run_script(site, script)["name"] == "win"
    assert (site.work / "slurm-1.out").read_bytes() == b"clean\n"
    assert (site.work / "job.sh").read_bytes() == script


def test_directives_below_a_command_get_a_warning_and_do_not_apply(site):
    script = site.write("job.sh", "#!/bin/bash\nset -e\n#SBATCH -c 2\n#SBATCH -J late\ntrue\n")
    assert site.run("submit", script).stderr == (
        "sheaf: warning: job.sh:3: #SBATCH on lines 3 and 4 do not apply: "
        "directives end at the first command, on line 2\n"
    )
    assert asked(site.finish("1")) == ("job.sh", 1, None, None)


def test_another_clusters_names_and_harmless_directives_are_only_warnings(site):
    script = "#!/bin/sh\n#SBATCH -p gpu\n#SBATCH -A grant7\n#SBATCH --qos=long\ntrue\n"
    queue, account, qos = sorted(
        site.run("submit", site.write("job.sh", script)).stderr.splitlines()
    )
    assert queue.startswith("sheaf: warning: job.sh:2: this site has no queue or partition 'gpu'")
    assert account.startswith("sheaf: warning: job.sh:3: this site has no accounts")
    assert qos.startswith("sheaf: warning: job.sh:4: --qos")
    assert pick(site.finish("1"), "state", "queue") == ("completed", "default")
