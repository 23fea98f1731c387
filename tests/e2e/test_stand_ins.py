"""What the stand-ins must do where no real system is at hand to compare them with.

Nextflow is not packaged for Debian or conda-forge, so its calls and its ways of reading the
answers are written out here.
"""

import json
import os
import re
import shutil

import pytest
from clusters import front
from harness import GATE, ending, until
from standing_in import Shell

NAME = "nf-ALIGN_(sample_1)"
# The directives, the submit command, and the calls that list and cancel.
NEXTFLOW = {
    "slurm": (
        f"#SBATCH -J {NAME}\n#SBATCH -o .command.log\n#SBATCH --no-requeue\n"
        "#SBATCH --signal B:USR2@30\n#SBATCH -c 2\n#SBATCH -t 01:00:00\n#SBATCH --mem 512M",
        "sbatch .command.run",
        "squeue --noheader -o '%i %t' -t all -u $(id -un)",
        "scancel",
    ),
    "pbs": (
        "#PBS -o .command.log\n#PBS -j oe\n#PBS -l nodes=1:ppn=2\n#PBS -l walltime=01:00:00\n"
        "#PBS -l mem=512mb",
        "qsub -N nf-ALIGN .command.run",
        "qstat -f -1",
        "qdel",
    ),
    "pbspro": (
        "#PBS -o .command.log\n#PBS -j oe\n#PBS -l select=1:ncpus=2:mem=512mb\n"
        "#PBS -l walltime=01:00:00",
        "qsub -N nf-ALIGN .command.run",
        "qstat -f $(qstat -B -f | sed -n 's/^Server: /@/p')",
        "qdel",
    ),
    "lsf": (
        f'#BSUB -o .command.log\n#BSUB -n 2\n#BSUB -R "span[hosts=1]"\n#BSUB -W 01:00\n'
        f'#BSUB -M 256MB\n#BSUB -R "select[mem>=512MB] rusage[mem=512MB]"\n#BSUB -J {NAME}',
        "bsub < .command.run",
        "bjobs -w",
        "bkill -d",
    ),
    "sge": (
        "#$ -N nf-ALIGN\n#$ -o .command.log\n#$ -j y\n#$ -terse\n#$ -notify\n#$ -pe smp 2\n"
        "#$ -l h_rt=01:00:00\n#$ -l h_rss=512M,mem_free=512M",
        "qsub -terse .command.run",
        "qstat",
        "qdel",
    ),
}


def nextflow_id(executor, reply):
    [line] = reply.splitlines()
    pattern = {"slurm": r"Submitted batch job (\d+)", "lsf": r"Job <(\d+)> is submitted"}
    return re.match(pattern.get(executor, r"(\S+)$"), line)[1]


def nextflow_states(executor, text):
    lines = text.splitlines()
    if executor == "slurm":
        return dict(line.split(" ") for line in lines)
    if executor == "sge":
        return {cells[0]: cells[4] for cells in map(str.split, lines[2:]) if len(cells) > 5}
    if executor == "lsf":
        rows = [dict(zip(lines[0].split(), line.split(), strict=False)) for line in lines[1:]]
        return {row["JOBID"]: row["STAT"] for row in rows}
    return dict(re.findall(r"(?ms)^Job Id: (\S+)$.*?job_state = (\S+)", text))


@pytest.mark.parametrize("executor", NEXTFLOW)
def test_nextflows_calls(site, executor):
    shell = Shell.with_stand_ins(site, *["--gridengine"] * (executor == "sge"))
    directives, submit, listing, cancel = NEXTFLOW[executor]
    directives = directives.replace(".command.log", f"{site.work}/.command.log")
    site.write(".command.run", f"#!/bin/bash\n{directives}\necho begun\n{GATE}\n")
    jobs = [nextflow_id(executor, shell.out(f"{submit} 2>&1")) for _ in range(3)]

    states = {"slurm": ("R", "PD"), "lsf": ("RUN", "PEND"), "sge": ("r", "qw")}
    running, waiting = states.get(executor, ("R", "Q"))
    wanted = dict(zip(jobs, (running, running, waiting), strict=True))
    until(lambda: nextflow_states(executor, shell.out(listing)) == wanted)
    request = site.show(jobs[0].split(".")[0])["request"]
    assert (request["ranks"] * request["cpus_per_rank"], request["time_s"]) == (2, 3600)
    assert site.await_text(".command.log").startswith("begun")

    shell.out(f"{cancel} {' '.join(jobs)}")
    until(lambda: not site.ids())


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("sbatch --qos=high --wrap true", "--qos"),
        ("sbatch --deadline=tomorrow --wrap true", "--deadline"),
        ("sbatch -M other --wrap true", "--clusters"),
        ("echo -e '#!/bin/sh\\n#SBATCH --hint=nomultithread\\ntrue' | sbatch", ":2: --hint"),
        ("echo -e '#!/bin/sh\\n#SBATCH -p elsewhere\\ntrue' | sbatch", "elsewhere"),
        ("echo -e '#!/bin/sh\\n#PBS -l walltime=60\\ntrue' | sbatch", "directive of pbs"),
        ("srun --mpi=pmix true", "--mpi"),
        ("squeue --start", "--start"),
        ("squeue -o %y", "%y"),
        ("sacct -o MaxDiskRead", "MaxDiskRead"),
        ("scontrol reconfigure", "reconfigure"),
        ("scontrol update JobId=1 Nice=3", "Nice"),
        ("sacctmgr add user ana", "add user"),
        ("echo true | qsub -p 10", "-p"),
        ("echo true | qsub -l cput=60", "cput"),
        ("qstat -Q", "-Q"),
        ("bsub -sp 10 true", "-sp"),
        ("bjobs -l", "-l"),
        ("condor_submit -spool a.sub", "-spool"),
        ("condor_q -analyze", "-analyze"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(shell, line, named):
    assert named in shell.refusal(line)
    assert shell.site.ids("--all") == []


def test_options_can_be_accepted_by_name(site):
    shell = Shell.with_stand_ins(site, "--ignore", "qos,queue")
    assert shell.out("sbatch --qos=high -p old --wckey=x --wrap true") == "Submitted batch job 1\n"
    assert "--hint" in shell.refusal("sbatch --hint=x --wrap true")


def test_no_other_program_is_replaced(fresh):
    fresh.write("bin/bsub", "the real one")
    assert "bsub exists, and is not one of Sheaf's" in fresh.refusal("shims", "bin")
    assert os.listdir(fresh.work / "bin") == ["bsub"]
    for _ in range(2):
        assert len(fresh.json("shims", "bin", "--only", "slurm,pbs")) == 11
    assert fresh.read("bin/bsub") == "the real one"


def test_a_listing_fails_when_the_site_is_down(shell):
    shell.site.run("down")
    for line in ("squeue", "sacct -X", "qstat", "bjobs", "condor_q", "scancel 1"):
        shell.refusal(line)


def test_pbs(shell):
    site = shell.site
    site.write("job.sh", "#PBS -N inside -l walltime=60\necho $PBS_JOBNAME $GIVEN; exit 3\n")
    assert shell.out("qsub -N outside -v GIVEN=x -j oe job.sh") == "1.lab\n"
    site.finish(1)
    assert site.read("outside.o1") == "outside x\n"
    job = json.loads(shell.out("qstat -x -f -F json 1.lab"))["Jobs"]["1.lab"]
    assert (job["job_state"], job["Exit_status"]) == ("F", 3)
    assert shell.out("qstat 1").splitlines()[2].split()[4] == "C"

    assert shell.out("echo true | qsub -h -J 1-2") == "2[].lab\n"
    rows = [line.split() for line in shell.out("qstat -t").splitlines()[2:]]
    assert [(it[0], it[1], it[4]) for it in rows] == [
        (name, "STDIN", "H") for name in ("2[].lab", "2[1].lab", "2[2].lab")
    ]
    shell.out("qdel '2[1].lab'")
    assert site.show(2)["tasks"]["cancelled"] == 1
    statuses = [shell.run(line).returncode for line in ("qdel 1", "qdel 9", "qstat 9", "qdel 2")]
    assert statuses == [35, 153, 153, 0]


def test_lsf(shell):
    site = shell.site
    reply = shell.run("""bsub -K -o out.%J sh -c 'echo "a  b"; exit 2'""")
    assert reply.returncode == 2
    assert reply.stdout == "Job <1> is submitted to default queue <default>.\n"
    assert site.read("out.1") == "a  b\n"
    site.write("job.sh", "#BSUB -J 'many[1-2]'\n#BSUB -H\ntrue\n")
    shell.out("bsub job.sh")
    listing = shell.out("""bjobs -noheader -o "jobid stat name exit_code delimiter=';'" 1 2""")
    assert listing == "1;EXIT;sh;2\n2;PSUSP;many[1];-\n2;PSUSP;many[2];-\n"
    assert shell.out("bkill '2[2]'") == "Job <2[2]> is being terminated\n"
    assert shell.refusal("bkill 1") == "Job <1>: Job has already finished\n"
    shell.out("bkill 0")
    assert shell.run("bjobs").stderr == "No unfinished job found\n"


def test_a_name_cannot_add_a_row(shell):
    job = shell.site.shell("true", "-H", "--comment", "a\n9 COMPLETED")
    assert len(shell.out(f"sacct -nP -o comment -j {job}").splitlines()) == 1


@pytest.mark.unsanitized("it takes too long")
def test_a_large_array_is_listed_whole(shell):
    job = shell.submit("sbatch -a 1-5200 -o /dev/null --wrap true")
    shell.site.run("wait", job)
    listed = shell.out(f"sacct -nP -o jobid,state -j {job}").splitlines()
    assert listed == [f"{job}_{task}|COMPLETED" for task in range(1, 5201)]
    held = shell.submit("sbatch -H -a 1-1000000 --wrap true")
    assert shell.out("squeue -ho %i") == f"{held}_[1-1000000]\n"


def test_signals_reach_a_job(shell):
    site = shell.site
    job = site.running(text=f"trap 'echo caught >> seen' USR1; touch ready; {GATE}")
    until((site.work / "ready").exists)
    shell.out(f"scancel {job} --signal SIGUSR1")
    until(lambda: site.lines("seen") == ["caught"])
    # Other orders must not bring it again.
    site.run("update", job, "--time", "1h")
    site.run("signal", job, "-s", "usr1", "--batch")
    until(lambda: len(site.lines("seen")) == 2)
    site.open_gate()
    assert ending(site.finish(job)) == ("completed", None, 0)
    assert len(site.lines("seen")) == 2
    assert "it has completed" in site.refusal("signal", job)


def test_a_signal_reaches_a_job_at_a_peer(sites):
    home, _ = sites.pair()
    text = f"trap 'exit 9' USR1; echo ready; {sites.gates.wait('never')}"
    job = home.shell(text, "--portable", "--software", "gates", "--site", "host")
    until(lambda: home.state(job) == "running" and "ready" in home.out("logs", job))
    home.run("signal", job, "-s", "USR1")
    assert ending(home.finish(job)) == ("failed", "exit_code", 9)


def test_an_engine_never_calls_the_stand_ins(fresh, slurm):
    shell = Shell.with_stand_ins(fresh)
    fresh.env["PATH"] = shell.env["PATH"]
    front(fresh, slurm)
    assert shutil.which("sbatch", path=fresh.env["PATH"]).startswith(str(fresh.root))
    job = shell.submit("sbatch -o out -W --wrap 'srun printenv SLURM_JOB_ID'")
    assert fresh.show(job)["engine"] == "big"
    assert fresh.ids("--all") == [job]
    assert fresh.read("out") == f"{job}\n"


def test_an_engine_with_only_stand_ins_says_so(shell):
    message = shell.refusal("SHEAF_ENGINE_CALL=1 bsub true")
    assert "only Sheaf's stand-in for bsub" in message


def test_a_slip_never_widens_a_cancellation(site):
    jobs = [site.shell("true", "-H", "-a", "1-3") for _ in range(2)]
    lines = [
        'scancel -u root ""',
        'scancel --me --name=""',
        'scancel -p default -u ""',
        "scancel 1.0",
        "scancel '1_[]'",
        'bkill -q "" 0',
        "bkill -J other 1",
        "bkill '1[]'",
        'condor_rm -constraint ""',
        "condor_rm 1.x",
        "qdel 1.elsewhere",
    ]
    for line in lines:
        Shell.with_stand_ins(site).run(line)
    for line in ("qdel -u root 2", "qdel -u root -t 2", "qdel 1.", 'qdel -t "" 1'):
        Shell.with_stand_ins(site, "--gridengine").refusal(line)
    assert [site.show(job)["tasks"]["held"] for job in jobs] == [3, 3]


def test_a_signal_spares_the_shell_of_wrapped_text(shell):
    site = shell.site
    job = site.shell("sh -c 'echo $$ > child; exec sleep 600'; echo $?")
    site.await_text("child")
    shell.out(f"scancel -s USR1 -u {os.geteuid()} {job}")
    assert site.output(job).endswith("138\n")
