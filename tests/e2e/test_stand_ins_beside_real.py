"""The same command lines go to a real system and to the stand-ins, and must give the same.

Only what cannot be equal is masked: job numbers, clock times and which node was chosen.
"""

import re
import shutil

import pytest
from harness import GATE, until
from standing_in import Shell

FIRST_MASKED = 50000
QUEUE = '[[queue]]\nname = "{}"'
CLOCKS = [
    (r"\d{4}-\d\d-\d\dT[\d:]{8}|\d\d/\d\d/\d{4} [\d:]{8}", "<date>"),
    (r"\w{3} \w{3} +\d+ [\d:]{8} \d{4}", "<date>"),
    (r"\b00:00:\d\d\b", "00:00:0s"),
    (r"(?<![\d:-])0:\d\d\b", "0:0s"),
]


class Side:
    """Jobs get names such as A, which later lines write as {A}."""

    def __init__(self, shell, masks):
        self.shell, self.masks, self.ids = shell, masks, {}

    def line(self, text):
        return re.sub(r"\{([A-Z])\}", lambda it: self.ids[it[1]], text)

    def result(self, text, name=None):
        done = self.shell.run(self.line(text))
        if name:
            self.ids[name] = re.search(r"(?<!^\d job)\b\d+\b(?! job\(s)", done.stdout)[0]
        out = done.stdout
        for pattern, mask in CLOCKS + self.masks:
            out = re.sub(pattern, mask, out)
        for letter, number in self.ids.items():
            if int(number) >= FIRST_MASKED:
                out = re.sub(rf"\b{number}(?!\d)", letter * 5, out)
        return done.returncode, out


class Pair:
    def __init__(self, site, cluster, masks, *options):
        site.work.chmod(0o777)
        real = Shell(site, cluster.env)
        self.real = Side(real, masks)
        self.ours = Side(Shell.with_stand_ins(site, *options), masks)

    def same(self, text, name=None):
        theirs = self.real.result(text, name)
        status, out = self.ours.result(text, name)
        assert out.split("\n") == theirs[1].split("\n"), text
        assert status == theirs[0], text
        return theirs

    def align(self, submit, cancel):
        """From now on both give the same ids."""
        last = self.real.shell.submit(submit)
        self.real.shell.out(f"{cancel} {last}")
        number_from(self.ours.shell.site, last)

    def reach(self, text, wanted):
        for side in (self.real, self.ours):
            until(lambda side=side: side.result(text)[1] == wanted)


def number_from(site, first):
    """Its next id is the one after this."""
    site.run("down")
    command = ["sqlite3", site.home / "site/site.db", f"UPDATE site SET last_job = {first}"]
    assert site.spawn(*command).wait() == 0
    site.run("up")


@pytest.fixture
def slurm_pair(grid_of_two, engines):
    cluster = engines("accounting-slurm")
    return Pair(grid_of_two, cluster, [(r"\bn[12]\b(?!-)", "nX")])


@pytest.fixture
def grid_of_two(fresh_grid):
    site = fresh_grid.site
    site.up("--listen", "127.0.0.1:0", site=QUEUE.format("main"), node="cpus = 2")
    # Tasks take ids as they start, so the sides' differ. No other number in a table is so large.
    number_from(site, 70000)
    return site


def test_slurm_lists_jobs_in_every_state_alike(slurm_pair):
    same, reach = slurm_pair.same, slurm_pair.reach
    same("sbatch -J ok -t 5 --mem 100 --comment hi --wrap true", "A")
    same("sbatch --parsable -J bad -t 5 --mem 2G --wrap 'exit 3'", "B")
    same("echo -e '#!/bin/sh\\nkill -9 $$' | sbatch -t 5 --mem=1g", "C")
    ended = "sacct -nXP -o state -j {A},{B},{C}"
    reach(ended, "COMPLETED\nFAILED\nFAILED\n")
    same(f"sbatch --job-n=averylongjobname --mem 100 -t 1-2 --wrap '{GATE}'", "D")
    same(f"sbatch -J arr -a 0-9%1 --wrap '{GATE}'", "E")
    same("sbatch -J dep -d afterok:{D} -c2 --wrap true", "F")
    same("sbatch -J held -H -t 90 --wrap true", "G")
    reach("squeue -ht R -o %j", "averylongjobname\narr\n")
    reach("squeue -ht PD -o %r", "JobArrayTaskLimit\nDependency\nJobHeldUser\n")
    # Slurm's accounts lag behind its queue.
    reach("sacct -nXP -o state -j {D},{E}_0", "RUNNING\nRUNNING\n")

    assert "EEEEE_[1-9%1]" in same("squeue")[1]
    for line in (
        "squeue -l",
        "squeue --noheader -o '%i %t' -t all -u root -j {A},{B},{C},{D},{E},{F},{G}",
        "squeue -t all -j {A},{B},{C}",
        "squeue -r -o '%i|%F|%K|%j|%T|%t|%r|%R|%M|%l|%D|%C|%c|%m|%N|%P|%k|%V|%Z|%u|%U|%E|%B|%v'",
        "squeue -O jobid,name:5,state:.12,username,timeused:5x,partition,reason,numcpus -j {D}",
        "squeue '--format=%i|%T' --states=all --noheader --name held",
        "squeue --noheader --format='%i %t' --job '{D},{G}'",
        "squeue -h -o 'id %.12i, %10j;' -S -i",
        "squeue --me -p main -t pd,s -ho %j",
        "squeue -j {E}_5",
        "squeue -j {E}_0",
        "squeue -j {A}",
        "squeue -j 999999",
        "squeue -j 999999,999998",
        "squeue -j x",
        "squeue -t foo",
        "squeue --frobnicate",
        "sacct -Xb -j {A},{B},{C},{D}",
        "sacct -X --parsable2 --noheader --format=JobIdRaw,State --name bad --starttime now-1hour",
        "sacct -X --noheader --format=jobid,state%20 --job '{A},{B}'",
        "sacct -X -o JobID,State,NodeList --parsable2 -j {A} -j {D}",
        "sacct -Xp -j {B} -o jobid,exitcode --delimiter=';'",
        "sacct -X -j {D} -o jobid%15,state%-12,jobname%5",
        "sacct -X -j {A},{B},{C},{D} -o JobID,JobIDRaw,JobName,State,ExitCode,NodeList,Elapsed,"
        "Timelimit,TimelimitRaw,ReqMem,NCPUS,NNodes,AllocCPUS,ReqCPUS,Partition,Reason,Submit,"
        "Start,End,User,UID,WorkDir,CPUTime,QOS",
        "sacct -X -j {A} -o comment",
        "sacct -X -j 999999",
        "sacct -o foo",
        "sacct -j x",
        "scontrol show job 999999",
        "scontrol -o show job {D} | grep -oE '(JobState|JobName|TimeLimit|NumCPUs|StdOut)=\\S+'",
        "scontrol show hostnames 'a[08-11],b'",
        "scontrol show hostlist a08,a09,a10,a12,b",
        "scontrol show config | grep -oE '^(MinJobAge|MaxArraySize) += '",
        "scontrol update JobId={G} TimeLimit=30 && squeue -hj {G} -o %l",
        "scontrol hold 999999",
        "scontrol requeue 999999",
        "scancel 999999",
        "scancel {A}",
        "scancel x",
        "scancel",
        "scancel -s USR1 {A}",
        "scancel -s FOO {D}",
        "scancel {E}_[3-5] && squeue -hj {E} -t pd -o %i",
        "scancel -t pending -n arr && squeue -hj {E} -o '%i %t'",
        "scancel --name held -u root && squeue -hj {G} -t all -o %T",
    ):
        same(line)


def test_slurm_submits_and_runs_alike(slurm_pair):
    same = slurm_pair.same
    slurm_pair.ours.shell.site.write(
        "job.sh",
        "#!/bin/bash\n#SBATCH -J named --ntasks=2 --nodes 1\n#SBATCH -o %x.out\n"
        'echo "$1 $SLURM_JOB_NAME $SLURM_NTASKS $GIVEN"\n'
        "srun -l sh -c 'echo $SLURM_PROCID/$SLURM_NTASKS' | sort\n"
        "srun -n1 --cpu-bind=q sh -c 'echo $SLURM_NTASKS; exit 7'  2>/dev/null; echo $?\n"
        "srun --unbuffered --output rank-%2t.out sh -c 'echo $SLURM_PROCID; echo e >&2'\n"
        "cat rank-00.out rank-01.out | sort; rm rank-*\n",
    )
    _, out = same("sbatch -WQ --export=ALL,GIVEN=x job.sh 'a b' && cat named.out && rm named.out")
    assert out.startswith("a b named 2 x\n0: 0/2\n1: 1/2\n1\n7\n")
    assert same("sbatch -W --wrap 'exit 4'", "A")[0] == 4
    for line in (
        "test -e slurm-{A}.out",
        "sbatch -p foo --wrap true",
        "sbatch --frobnicate",
        "sbatch nofile",
        "sbatch --test-only --wrap true",
        "sbatch -t soon --wrap true; test $? != 0",
        "echo in | srun cat",
        "srun sh -c 'exit 2'",
        "srun -N1 -n2 -l sh -c 'echo $SLURM_PROCID' | sort",
        "srun --frobnicate true",
    ):
        same(line)


def test_slurm_describes_its_nodes_alike(slurm_pair, fresh_grid):
    fresh_grid.node("n2", node='memory = "4G"')
    slurm_pair.real.masks = slurm_pair.ours.masks = []
    slurm_pair.reach("sinfo -ho '%t %N'", "idle n[1-2]\n")
    for line in (
        "sinfo",
        "sinfo -s",
        "sinfo -l",
        "sinfo -N",
        "sinfo -o %P",
        "sinfo -p foo",
        "sinfo -h -n n2 -o '%R|%a|%l|%D|%T|%N|%c|%C|%m|%G|%F|%A|%E|%L'",
        "sinfo -O partition,nodes:.8,statelong",
        "scontrol show partition | grep -oE '\\b(PartitionName|MaxTime|TotalCPUs|TRES)=\\S+'",
        "scontrol show node n1 | grep -oE '\\b(NodeName|CPUTot|RealMemory|State)=\\S+'",
    ):
        slurm_pair.same(line)


def test_grid_engine_alike(fresh, engines):
    site = fresh.up(site=QUEUE.format("all.q"))
    masks = [(r"all\.q@\S+ +", "all.q@node "), (r"\b0\.\d{5}", "prior")]
    pair = Pair(site, engines("gridengine"), masks, "--gridengine")
    pair.align("qsub -terse -h -b y true", "qdel")
    site.write("s.sh", GATE)
    pair.same("qsub -cwd -S /bin/sh s.sh", "A")
    pair.same("qsub -h -N averylongjobname s.sh", "B")
    pair.same("qsub -h -t 11-19:2 s.sh", "C")
    pair.same("qsub -terse -h -t 21-23 s.sh", "D")
    pair.same("qsub -h -b y sleep 100", "E")
    pair.reach("qstat | grep -c ' r '", "1\n")
    for line in ("qstat", "qstat -u '*' -s p", "qstat -j 999999", "qdel 999999", "qsub -foo"):
        pair.same(line)
    for line in ("qdel {B}", "qdel {A}", "qdel {C}.19", "qdel {D},{E} {C}"):
        pair.same(line)
    pair.reach("qstat", "")


def test_htcondor_alike(site, engines):
    pair = Pair(site, engines("htcondor"), [])
    program = shutil.which("sleep")
    site.write("a.sub", f"executable = {program}\narguments = 100\nhold = true\nqueue 2\n")
    pair.align("condor_submit -terse a.sub", "condor_rm")
    pair.same("condor_submit a.sub", "A")
    pair.same("condor_submit -terse a.sub", "B")
    for line in (
        "condor_q {A} -af:jr JobStatus RequestCpus Foo",
        "condor_q {A}.1 {B}.0 -af 'ProcId * 10' JobStatus",
        "condor_q {B} -constraint 'ProcId == 1' -af:l ProcId JobStatus",
        "condor_q {B} -af:h JobStatus RequestCpus",
        # While there are jobs: with an empty queue, the real one calls the first a success.
        "condor_rm 999999",
        "condor_rm 999999.0",
        "condor_rm {A}.0",
        "condor_rm {A}",
        "condor_rm {B}",
    ):
        pair.same(line)
