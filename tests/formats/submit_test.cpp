// The command line of `submit` and `update`, and what an attempt is given.
#include "formats/drafting.h"

namespace sheaf {
namespace {

using Submit = Drafting;

TEST_F(Submit, CommandIsAnArgvThatRunsInPlace) {
  expect({"--", "/bin/echo", "$(x)", "{y}", "-n"},
         {"dialect=none", "name=echo", "argv=/bin/echo|$(x)|{y}|-n", "interpreter=", "dir=@",
          "out=@/sheaf-12.out", "err=", "env=COLOUR=blue", "env=SHEAF_JOB_ID=12", "env=PWD=@",
          "env=SHEAF_ATTEMPT=1", "env=SLURM_JOB_ID=12", "!env=SHEAF_TASK_ID", "!warning"});
  expect({"--wrap", "a | b"}, {"name=wrap", "argv=/bin/sh|-c|a | b"});
  expect({"--wrap", "a", "b"}, {"usage='b' follows --wrap*"});
  expect({}, {"usage=there is nothing to submit"});
}

TEST_F(Submit, Resources) {
  expect_options({
      {"-t 30", {"time=1800"}},
      {"-t 1:30", {"time=120"}},
      {"-t 30:00:00", {"time=108000"}},
      {"-t 0-3", {"time=10800"}},
      {"-t 7-12:30", {"time=649800"}},
      {"-t 0-0:0:1", {"time=60"}},
      {"-t 90s", {"time=90"}},
      {"-t 2h30m", {"time=9000"}},
      {"-t 5 -t 0", {"time=0"}},
      {"-t 1:2:3:4", {"usage=--time: '1:2:3:4' is not*"}},
      {"-t 4000000000-0", {"usage=the time limit*"}},
      {"--mem 1.5G", {"mib=1536", "env=SLURM_MEM_PER_NODE=1536"}},
      {"--mem=100K", {"mib=1"}},
      {"--mem=0", {"mib=-1"}},
      {"--mem-per-cpu=100 -n2 -c3", {"mib=600", "shape=1/2/3"}},
      {"--mem-per-cpu=1P -n1000 -c1000", {"usage=memory in MiB*"}},
      {"--mem-per-gpu=1g -G a100:2", {"mib=2048", "gpus=2a100"}},
      {"--mem-per-gpu=1g", {"usage=the job asks for something per GPU*"}},
      {"--mem=1 --mem-per-cpu=1", {"usage=--mem-per-cpu: it cannot be given together with --mem"}},
      {"--gres gpu", {"gpus=1"}},
      {"--gres gpu:A4000:3 --cpus-per-gpu=2", {"gpus=3A4000", "shape=1/1/6"}},
      {"--gres fpga:1", {"usage=--gres: 'fpga:1' is not supported*"}},
      {"--gpus-per-task=2 -n 2", {"gpus=4"}},
      {"-N2 --ntasks-per-node=4 --gpus=3", {"shape=2/8/1", "gpus=2"}},
      {"-n 8 --ntasks-per-node=3", {"shape=3/8/1"}},
      {"-N 2-4 -n 1", {"shape=1/1/1", "warning=1 rank cannot fill 2 nodes*"}},
      {"-c 0", {"usage=--cpus-per-task: '0' is not*"}},
      {"--tmp 2G --exclusive", {"tmp=2048", "exclusive=true"}},
      {"-w c[08-10,1],big -x r[1-2]n[3-4]", {"on=c08 c09 c10 c1 big", "off=r1n3 r2n3 r1n4 r2n4"}},
      {"-w c[1-4000000000]", {"usage=--nodelist: the list has more than the limit*"}},
  });
}

TEST_F(Submit, Scheduling) {
  expect_options({
      {"-a 3-9:3%2",
       {"array=3-9:3", "throttle=2", "out=@/sheaf-12_3.out", "env=SHEAF_TASK_ID=3",
        "env=SLURM_JOB_ID=40", "env=SLURM_ARRAY_JOB_ID=12", "env=SLURM_ARRAY_TASK_MAX=9"}},
      {"-a 1-9 --throttle 4", {"throttle=4"}},
      {"--throttle 4", {"usage=only an array has a throttle"}},
      {"-a 1-999999999", {"usage=--array: the array has more than the limit*"}},
      {"-d afterok:20:21_3,singleton", {"after=afterok:20,afterok:21_3,singleton:0"}},
      {"-d afterok:20,21", {"after=afterok:20,afterok:21"}},
      {"-d after:1?afternotok:2", {"after=after:1?afternotok:2"}},
      {"-d 7", {"after=afterany:7"}},
      {"-d after:1?after:2,after:3", {"usage=--dependency: ','*"}},
      {"-d afterok:", {"usage=--dependency: afterok needs a job id*"}},
      {"-d after:1+5", {"usage=--dependency: the delay*"}},
      {"--signal B:usr2@30", {"signal=B:12@30"}},
      {"--signal SIGTERM", {"signal=15@60"}},
      {"--signal 10@2m", {"signal=10@120"}},
      {"--signal USR9", {"usage=--signal: 'USR9' is not a signal"}},
      {"-H --no-requeue --retries 2 -W --dry-run",
       {"hold=true", "requeue=false", "retries=2", "wait=true", "dry=true"}},
      {"--partition a -A b", {"queue=a", "account=b"}},
      {"--qos=x", {"warning=--qos is ignored: it names a setting of another cluster"}},
      {"--deadline=noon", {"usage=--deadline is not supported*"}},
  });
}

TEST_F(Submit, ChoosingNodes) {
  expect_options({
      {"--requirements Cpus>2 --rank=Memory", {"requirements=Cpus>2", "rank=Memory"}},
      {"--pool b,a --pool a --software y --software x",
       {"pools=a b", "software=x y", "portable=false"}},
      {"-C avx2&[2080ti|!a-1]",
       {"requirements=TARGET.avx2 =?= true && (TARGET._2080ti =?= true || TARGET.a_1 =!= true)"}},
      {"-C a -C b --requirements X||Y", {"requirements=(X||Y) && (TARGET.b =?= true)"}},
      {"--requirements Cpus>", {"usage=--requirements: *"}},
      {"-C a&", {"requirements=", "warning=--constraint 'a&' is ignored*"}},
      {"-C a*2", {"requirements=", "warning=--constraint 'a*2' is ignored*"}},
      {"--prefer ssd", {"requirements=", "rank=TARGET.ssd =?= true"}},
  });
  expect_directives("#PBS", {{"-l nodes=1:ppn=2:ib", {"requirements=TARGET.ib =?= true"}}});
  expect_directives(
      "#BSUB",
      {{"-R 'select[a||b]'", {"requirements=TARGET.a =?= true || TARGET.b =?= true"}},
       {"-R 'select[mem>=4GB]'", {"requirements=TARGET.Memory >= 4096"}},
       {"-R 'select[r1m<4]'", {"requirements=", "warning=j.sh:2: -R 'r1m<4' is ignored*"}}});
  write("j.sh", "#SBATCH --pool a --software x\n");
  expect({"--pool", "b", "--software", "y", "j.sh"}, {"pools=b", "software=x y"});
}

TEST_F(Submit, BeginTimes) {
  expect_options({
      {"-b now+90s", {"begin=2027-01-04T09:01:30"}},
      {"-b now+60", {"begin=2027-01-04T09:01:00"}},
      {"-b now+1hour", {"begin=2027-01-04T10:00:00"}},
      {"-b now+2weeks", {"begin=2027-01-18T09:00:00"}},
      {"-b teatime", {"begin=2027-01-04T16:00:00"}},
      {"-b midnight", {"begin=2027-01-05T00:00:00"}},
      {"-b tomorrow", {"begin=2027-01-05T00:00:00"}},
      {"-b 08:00", {"begin=2027-01-05T08:00:00"}},
      {"-b 4:30PM", {"begin=2027-01-04T16:30:00"}},
      {"-b 020328", {"begin=2028-02-03T00:00:00"}},
      {"-b 02/29", {"begin=2028-02-29T00:00:00"}},
      {"-b 02/03/27-10:15", {"begin=2027-02-03T10:15:00"}},
      {"-b 2027-06-01T12:00:30", {"begin=2027-06-01T12:00:30"}},
      {"-b 2027-06-01T12:00:00+02:00", {"begin=2027-06-01T10:00:00"}},
      {"-b 2027-02-30", {"usage=--begin*"}},
      {"-b 2027-02-30T00:00:00Z", {"usage=--begin*"}},
      {"-b 90", {"usage=--begin*"}},
  });
}

TEST_F(Submit, BeginTimesAcrossClockChanges) {
  use_zone("CET-1CEST,M3.5.0,M10.5.0/3");
  expect_options({
      {"-b 2027-07-01T12:00", {"begin=2027-07-01T10:00:00"}},
      {"-b 2027-03-28T02:30", {"begin=2027-03-28T01:30:00"}},
      {"-b 2027-10-31T02:30", {"begin=2027-10-31T00:30:00"}},
  });
  submitter.now = parse_rfc3339("2027-10-31T00:45:00Z").value();
  expect_options({{"-b 02:30", {"begin=2027-10-31T01:30:00"}}});
}

TEST_F(Submit, Paths) {
  write("logs/keep", "");
  expect_options({
      {"-a 7 -J n -o %x.%A_%4a.%j.%J.%N.%u.%t%%%q", {"out=@/n.12_0007.40.40.c01.ana.0%%q"}},
      {"-D sub -o o -e /e -i in", {"dir=@/sub", "out=@/sub/o", "err=/e", "in=@/sub/in"}},
      {"-o x%j -e ./x%A", {"out=@/x12", "err="}},
      {"-o logs", {"out=@/logs/sheaf-12.out"}},
      {"--open-mode=append", {"append=true"}},
  });
}

TEST_F(Submit, Environment) {
  submitter.environment.insert(submitter.environment.end(),
                               {"SLURM_ARRAY_TASK_ID=3", "SLURM_CONF=/c", "SHEAF_HOME=/h",
                                "SHEAF_TASK_ID=3", "PBS_JOBID=1", "SGE_TASK_ID=2", "NSLOTS=4"});
  expect_options({
      {"-c1",
       {"env=SLURM_CONF=/c", "env=SHEAF_HOME=/h", "!env=SLURM_ARRAY", "!env=SHEAF_TASK_ID",
        "!env=PBS", "!env=SGE", "!env=NSLOTS"}},
      {"--export=none", {"!env=COLOUR", "env=HOME=/home/ana", "env=PATH=/usr/bin:/bin"}},
      {"--export=NIL", {"!env=HOME"}},
      {"--export=ALL,COLOUR=red,A='x,y'", {"env=COLOUR=red", "!env=COLOUR=blue", "env=A=x,y"}},
      {"--export=COLOUR,ABSENT", {"env=COLOUR=blue", "warning=ABSENT is not set*"}},
  });
}

TEST_F(Submit, CommandLineBeatsVariablesWhichBeatTheScript) {
  write("j.sh", "#SBATCH -t 1 -J script --mem=5 -p a\n");
  submitter.environment = {"SBATCH_TIMELIMIT=2", "SBATCH_JOB_NAME=variable"};
  expect({"-J", "typed", "--mem-per-cpu=7", "j.sh"},
         {"name=typed", "time=120", "mib=7", "origin=queue j.sh:1", "!origin=memory"});
  submitter.environment = {"SBATCH_TIMELIMIT=soon"};
  expect({"j.sh"}, {"usage=SBATCH_TIMELIMIT: --time*"});
}

TEST_F(Submit, LaterAttemptsAppendAndSeeOnlyTheirGpus) {
  const Submission job = draft({"--", "true"}).value().submission;
  const auto run = [&](const AttemptFacts& facts) {
    return make_invocation(job.terms, job.program, facts);
  };
  EXPECT_FALSE(run({}).append);
  EXPECT_TRUE(run({.attempt = 2}).append);
  EXPECT_THAT(run({.gpu_ids = {"0", "2"}}).variables,
              testing::Contains("CUDA_VISIBLE_DEVICES=0,2"));
  EXPECT_THAT(run({.node_has_gpus = true}).variables, testing::Contains("CUDA_VISIBLE_DEVICES="));
}

TEST(Amend, TakesTheSpellingsOfSubmit) {
  const auto read = [](const Words& words) {
    return read_amendment(parse_words(amend_options(), words, Operands::anywhere).value(), {});
  };
  EXPECT_EQ(read({"--mem", "1.5G", "-t", "0", "-c2", "--throttle=3"}),
            (Amendment{.cpus_per_rank = 2, .memory_mib = 1536, .time = Seconds{}, .throttle = 3}));
  EXPECT_EQ(read({"--requirements", "Cpus > 2", "--rank="}),
            (Amendment{.requirements = "Cpus > 2", .rank = ""}));
  EXPECT_EQ(read({"-t", "+90s"}), Amendment{.extra_time = Seconds{90}});
  EXPECT_EQ(read({"--mem", "lots"}).error().code, ErrorCode::usage);

  const auto gpus_on_each_of_two = [&](const Words& words) {
    const Terms terms{.name = "it", .request = {.nodes = 2, .ranks = 2}};
    return amended(terms, read(words).value()).value().request.gpus;
  };
  EXPECT_EQ(gpus_on_each_of_two({"--gpus", "4"}), 2);
  EXPECT_EQ(gpus_on_each_of_two({"--gpus", "3"}), 2);
  EXPECT_EQ(gpus_on_each_of_two({"--gpus", "4", "--gres", "gpu:3"}), 3);
  EXPECT_EQ(gpus_on_each_of_two({"--gpus-per-node", "4"}), 4);
}

}  // namespace
}  // namespace sheaf
