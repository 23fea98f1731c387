// Scripts as they are written for Slurm, PBS, LSF and Grid Engine.
#include "formats/drafting.h"

namespace sheaf {
namespace {

using Script = Drafting;

TEST_F(Script, BadFilesAreNamed) {
  write("job.sh", "true\n");
  write("dir/x", "");
  expect({"jbo.sh"}, {"invalid=the script 'jbo.sh' does not exist", "hint=did you mean 'job.sh'?"});
  expect({"sleep", "1"}, {"hint=to run that program, put -- before it*"});
  expect({"dir"}, {"invalid='dir' is a directory, not a script"});
  expect_files("j.sh", {"j.sh"},
               {{" \n", {"invalid=j.sh: the script is empty"}},
                {std::string("\177ELF\0", 5), {"invalid=j.sh is a binary file, not a script"}},
                {"\xFF\xFE#", {"invalid=j.sh is saved as UTF-16"}},
                {std::string(5'000'000, 'x'), {"invalid=j.sh is larger than the limit*"}}});
}

TEST_F(Script, TextAndInterpreter) {
  expect_files(
      "j.sh", {"j.sh", "-x", "y"},
      {{"\xEF\xBB\xBF#!/bin/sh\r\n#SBATCH -J a\r\necho \xE9\r\n",
        {"name=a", "script=#!/bin/sh\n#SBATCH -J a\necho \xE9\n", "interpreter=/bin/sh"}},
       {"true", {"dialect=none", "interpreter=/bin/bash", "argv=-x|y", "out=@/sheaf-12.out"}},
       {"#! /bin/bash -l  #-- note\n", {"interpreter=/bin/bash|-l"}},
       {"#!/usr/bin/env -S a 'b c'\n", {"interpreter=/usr/bin/env|-S a 'b c'"}}});
}

TEST_F(Script, WhichLinesAreDirectives) {
  expect_files(
      "j.sh", {"j.sh"},
      {{"set -e\n#SBATCH -c 2\n#SBATCH -c 3\n",
        {"shape=1/1/1",
         "warning=j.sh:2: #SBATCH on lines 2 and 3 do not apply: directives end at the first "
         "command, on line 1"}},
       {"\n# note\n##SBATCH -c 9\n# SBATCH -c 8\n#! text\n#SBATCH -c 2\n",
        {"shape=1/1/2", "!warning"}},
       {"#BATCH -c 2\n",
        {"warning=j.sh:1: '#BATCH' makes this line a comment; did you mean #SBATCH?"}},
       {"# SBATCH -c 2\n", {"warning=j.sh:1: '# SBATCH' makes*"}},
       {" #SBATCH -c 2\n", {"shape=1/1/1", "warning=j.sh:1: #SBATCH on line 1 does not apply*"}},
       {" #PBS -N a\n", {"name=a"}},
       {"#$HOME\n#$(date)\n#$----\n#PBS_O_WORKDIR\n#ps -ef\n", {"dialect=none", "!warning"}},
       {"date\n#$ -N late\n", {"name=late"}},
       {"qsub <<'END'\n#$ -N inner\n#PBS -N inner\nEND\n", {"dialect=none", "!warning"}},
       {"#PBS -N p\n#SBATCH -J s\n",
        {"name=s",
         "warning=j.sh:1: #PBS on line 1 does not apply: the script is read by its #SBATCH lines"}},
       {"#BSUB -J b\n#PBS -N p\n", {"dialect=lsf"}},
       {"#PBS -l walltime=10,\\\n#PBS mem=1gb\n", {"time=10", "mib=1024"}}});
}

TEST_F(Script, Slurm) {
  expect_directives(
      "#SBATCH",
      {{" -N 1   # it's a note\n--job-name=\"R u\"#x\n--gres gpu:1 --mem 32GB",
        {"name=R u", "gpus=1", "mib=32768", "out=@/slurm-12.out", "origin=memory j.sh:4"}},
       {"--array 0-19%4", {"out=@/slurm-12_0.out", "throttle=4"}},
       {"-o $HOME/a\\ b", {"out=@/$HOME/a b"}},
       {"--mail-type=end,requeue", {"warning=j.sh:2: the mail type 'REQUEUE' is ignored*"}},
       {"--job-name=x (the name)", {"invalid=j.sh:2: '(the' is not an option"}},
       {"-J 'x", {"invalid=j.sh:2: the quote ' is never closed"}},
       {"\u2013-mem=1", {"invalid=j.sh:2: '\u2013-mem=1' has an en dash*"}},
       {"--timee=1", {"invalid=j.sh:2: unknown option '--timee'", "hint=did you mean --time?"}},
       {"-n 2000 -c 2000", {"invalid=j.sh:2: the number of CPUs*"}},
       {"hetjob", {"invalid=j.sh:2: hetjob is not supported*"}}});
}

TEST_F(Script, Pbs) {
  write("logs/keep", "");
  expect_directives(
      "#PBS",
      {{"-N a -m n",
        {"dir=/home/ana", "out=@/a.o12", "err=@/a.e12", "!env=COLOUR", "env=PBS_O_WORKDIR=@",
         "env=SHELL=/bin/zsh", "env=PBS_JOBID=12", "!env=SLURM", "!warning"}},
       {"-lwalltime=1:30 -joe -V", {"time=90", "err=", "env=COLOUR=blue"}},
       {"-l walltime=28:00:00:00", {"time=2419200"}},
       {"-l walltme=1", {"invalid=j.sh:2: -l: unknown resource 'walltme'"}},
       {"-l walltime=30,select=2:ncpus=8:mpiprocs=2:mem=1gb:ngpus=1",
        {"time=30", "shape=2/4/4", "mib=1024", "gpus=1"}},
       {"-l select=2:ncpus=2:mem=1gb -l place=pack:excl",
        {"shape=1/2/2", "mib=2048", "exclusive=true"}},
       {"-l nodes=1:ppn=2:gpus=1:fast,pmem=300mb",
        {"shape=1/2/1", "mib=600", "nodefile=PBS_NODEFILE:c01|c01",
         "requirements=TARGET.fast =?= true"}},
       {"-l mem=4096", {"mib=1", "warning=j.sh:2: mem=4096 is only 4 KiB*"}},
       {"-l select=1+2", {"invalid=j.sh:2: -l: joining*"}},
       {"-J 1-9:2%3 -o o_^array_index^%j",
        {"array=1-9:2", "throttle=3", "out=@/o_1%j", "err=@/j.sh.e12.1", "env=PBS_ARRAY_INDEX=1"}},
       {"-t 2-3 -e e", {"out=@/j.sh.o12-2", "err=@/e-2", "env=PBS_ARRAYID=2"}},
       {"-o desk:logs -e new/", {"out=@/logs/j.sh.o12", "err=@/new/j.sh.e12"}},
       {"-j eo -e both", {"out=@/both", "err="}},
       {"-v \"v='A,B',COLOUR\"", {"env=v=A,B", "env=COLOUR=blue"}},
       {"-W depend=afterok:3.srv:4[],afterany:5[2],umask=027",
        {"after=afterok:3,afterok:4,afterany:5_2", "umask=027"}},
       {"-W depend=before:3", {"invalid=j.sh:2: -W: the dependency 'before'*"}},
       {"-h -r n -a 1630", {"hold=true", "requeue=false", "begin=2027-01-04T16:30:00"}},
       {"-a 050830.15", {"begin=2027-01-05T08:30:15"}},
       {"-I", {"invalid=j.sh:2: -I is not supported*"}}});
  expect_files(
      "j.sh", {"-o", "o", "-c3", "j.sh"},
      {{"#PBS -S /bin/dash -j oe\n", {"interpreter=/bin/dash", "out=@/o", "shape=1/1/3"}}});
}

TEST_F(Script, Lsf) {
  expect_directives(
      "#BSUB",
      {{"-n4 -W 1:30 # note",
        {"shape=1/4/1", "time=5400", "dir=@", "out=@/12.out", "env=COLOUR=blue", "requeue=false",
         "env=LSB_JOBINDEX=0", "env=LSB_MCPU_HOSTS=c01 4", "env=LS_SUBCWD=@"}},
       {"-J \"a[2,29]%1\" -o %J.%I.%j -e ~/e",
        {"name=a", "array=2,29", "throttle=1", "out=@/12.2.%j", "err=/home/ana/e", "append=true",
         "env=LSB_JOBID=12"}},
       {"-oo o", {"append=false", "err="}},
       {"-M 10485760",
        {"mib=10240", "warning=j.sh:2: '10485760' has no unit, so it is read as 10 GiB*"}},
       {"-n 8 -R \"rusage[mem=512MB/task:tmp=1G] span[ptile=4]\"",
        {"shape=2/8/1", "mib=2048", "tmp=1024", "!warning"}},
       {"-R rusage[mem=2500] -M 2500 -R V100", {"mib=2500", "requirements=TARGET.V100 =?= true"}},
       {"-n 2 -gpu num=1/task:j_exclusive=yes:mode=shared", {"gpus=2", "!warning"}},
       {"-m \"a b+1\" -x -H -r", {"on=a b", "exclusive=true", "hold=true", "requeue=true"}},
       {"-w 'done(1) && ended(2[3]) && done(4[*]) && 5'",
        {"after=afterok:1,afterany:2_3,aftercorr:4,afterok:5"}},
       {"-w 'exit(1)||started(2)'", {"after=afternotok:1?after:2"}},
       {"-w 'done(prep)'", {"invalid=j.sh:2: -w: 'prep' is not a job id"}},
       {"-w 'exit(1, 2)'", {"invalid=j.sh:2: -w: the condition*"}},
       {"-b 2:1:20:00 -wa USR1 -wt 2", {"begin=2027-02-01T20:00:00", "signal=10@120"}},
       {"-env 'all, ~COLOUR, A=1'", {"!env=COLOUR", "env=A=1"}},
       {"-L /bin/bash", {"interpreter=/bin/bash|-l|-c|exec \"$@\"|/bin/bash|/bin/sh"}},
       {"-new 1", {"invalid=j.sh:2: unknown option '-new'"}}});
}

TEST_F(Script, LsfAsksTheSiteOnlyAboutBareNumbers) {
  int asked = 0;
  submitter.lsf_memory_unit = [&] {
    ++asked;
    return std::optional<std::int64_t>(1 << 30);
  };
  expect_directives("#BSUB", {{"-M 5MB", {"mib=5"}}, {"-R rusage[mem=5]", {"mib=5120"}}});
  EXPECT_EQ(asked, 1);
}

TEST_F(Script, GridEngine) {
  write("logs/keep", "");
  expect_directives(
      "#$",
      {{"-N a",
        {"dir=/home/ana", "out=/home/ana/a.o12", "err=/home/ana/a.e12", "append=true",
         "!env=COLOUR", "env=SGE_O_WORKDIR=@", "env=SGE_TASK_ID=undefined"}},
       {"-cwd -o logs\t#-- it's a note", {"dir=@", "out=@/logs/j.sh.o12"}},
       {"-cwd -t 250-500:1 -tc 5 -j y -o $JOB_ID.o_$TASK_ID -e e",
        {"throttle=5", "out=@/12.o_250", "err=", "env=JOB_ID=12", "env=SGE_TASK_LAST=500",
         "warning=nothing is written to 'e'*"}},
       {"-pe smp 10\n-l h_vmem=1G,mf=.7G",
        {"shape=1/1/10", "mib=10240", "env=NSLOTS=10",
         "nodefile=PE_HOSTFILE:c01 10 all.q@c01 UNDEFINED"}},
       {"-pe mpi 4-8", {"shape=1/4/1"}},
       {"-pe smp", {"invalid=j.sh:2: option -pe needs NAME SLOTS"}},
       {"-l mem_free=4g", {"mib=3815"}},
       {"-l h_rt=1::1,s_rt=3511", {"time=3601", "signal=10@90"}},
       {"-l h_rt=1:30", {"invalid=j.sh:2: -l: '1:30' is not a Grid Engine time"}},
       {"-l arch=linux-x64 -M $ADDRESS", {"warning=j.sh:2: the resource 'arch' is ignored*"}},
       {"-S /bin/bash -v COLOUR -v A=b", {"interpreter=/bin/bash", "env=COLOUR=blue", "env=A=b"}},
       {"-hold_jid 3,4 -r y -sync y -a 202702010800",
        {"after=afterany:3,afterany:4", "requeue=true", "wait=true",
         "begin=2027-02-01T08:00:00"}}});
}

}  // namespace
}  // namespace sheaf
