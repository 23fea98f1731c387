// Portable scripts and commands, job directories, and what the site refuses of them.
#include "formats/drafting.h"

namespace sheaf {
namespace {

using Portable = Drafting;
using JobDirectory = Drafting;

TEST_F(Portable, CarriesOnlyWhatItNamesAndBringsBackWhatItMakes) {
  expect_options({
      {"--portable",
       {"portable=true", "web=false", "results=@", "dir=", "out=sheaf-12.out", "new=.", "!back",
        "env=SHEAF_JOB_ID=12", "here=SLURM_SUBMIT_DIR", "!send", "!env=COLOUR", "!env=PATH",
        "!env=HOME", "!env=PWD", "!warning"}},
      {"--portable --export=COLOUR,A=1", {"env=COLOUR=blue", "env=A=1", "!env=PATH", "!env=HOME"}},
      {"--portable --export=ALL", {"env=COLOUR=blue", "!env=PATH"}},
      {"--build make", {"portable=true", "build=/bin/sh|-ec|make"}},
  });
}

TEST_F(Portable, NoVariableNamesAPathOfTheSubmitHost) {
  for (const char* directive : {"#SBATCH -c1", "#PBS -V", "#BSUB -n1", "#$ -N x"}) {
    write("j.sh", directive);
    const Words lines = facts({"--portable", "j.sh"});
    EXPECT_THAT(lines, testing::Contains("results=@"));
    EXPECT_THAT(lines, Not(Contains(testing::ContainsRegex("^env=.*(@|/home|/bin)"))));
  }
}

TEST_F(Portable, InputsKeepTheirPathsIfThoseStayInside) {
  touch({"up.dat", "w/a.dat", "w/b.dat", "w/d/a.dat", "w/50%a", "w/env.tgz"});
  const std::string top = std::exchange(submitter.directory, submitter.directory + "/w");
  expect_options({
      {"--stage-in ./d//a.dat --stage-in d/", {"send=@/d/a.dat > d/a.dat", "send=@/d > d"}},
      {"--stage-in ../up.dat", {"send=@/../up.dat > up.dat"}},
      {"--stage-in " + top + "/w/d/a.dat", {"send=@/d/a.dat > a.dat"}},
      {"--stage-in a.dat::x/y --stage-in d/a.dat::z/",
       {"send=@/a.dat > x/y", "send=@/d/a.dat > z/a.dat"}},
      {"--stage-in *.dat", {"send=@/a.dat > a.dat", "send=@/b.dat > b.dat"}},
      {"--stage-in 50%a", {"send=@/50%a > 50%a"}},
      {"--conda env.tgz", {"portable=true", "conda=env.tgz", "send=@/env.tgz > env.tgz"}},
      {"-i ../up.dat --portable", {"in=up.dat", "send=@/../up.dat > up.dat"}},
      {"--stage-in d/a.dta",
       {"invalid=--stage-in: the input 'd/a.dta' does not exist", "hint=did you mean 'd/a.dat'?"}},
      {"--stage-in dd/a.dat", {"hint=did you mean 'd'?"}},
      {"--stage-in /dev/zero", {"invalid=--stage-in: the input '/dev/zero' is neither a file*"}},
      {"--stage-in a.dat::../x", {"invalid=--stage-in: '../x' is outside the job's directory"}},
      {"--stage-in a.dat --stage-in b.dat::a.dat", {"invalid=--stage-in: '*"}},
      {"--conda d", {"invalid=--conda: 'd' is a folder*"}},
  });
  expect_directives("#SBATCH",
                    {{"-c1\n--stage-in=a.bat",
                      {"invalid=j.sh:3: --stage-in: the input 'a.bat' does not exist"}}});
  submitter.directory = top;
}

TEST_F(Portable, ItsCommandTravels) {
  touch({"solve", "fit.py"});
  write("dos.sh", "#!/bin/sh -e\r\necho\r\n");
  expect({"--portable", "--", "./solve"}, {"argv=./solve", "send=@/solve > solve +x"});
  expect({"--portable", "--", submitter.directory + "/solve"}, {"argv=./solve"});
  expect({"--portable", "--", "/bin/true"}, {"argv=/bin/true", "!send"});
  expect({"--portable", "--", "./slove"}, {"invalid=the input './slove' does not exist"});
  expect({"--stage-in=http://h/tool", "--", "./tool", "x"},
         {R"(argv=/bin/sh|-c|chmod +x "$0" && exec "$0" "$@"|./tool|x)"});
  expect({"--build=make", "--", "./solve"}, {"argv=./solve", "!send"});
  expect({"--portable", "--", "./dos.sh", "x"},
         {"interpreter=/bin/sh|-e", "script=#!/bin/sh -e\necho\n", "argv=x"});
  expect({"--portable", "--", "python3", "fit.py"}, {"warning='fit.py' is a file here, but*"});
  expect({"--stage-in=.", "--", "python3", "fit.py"}, {"send=@ > .", "!warning"});
}

TEST_F(Portable, EachTaskGetsItsOwnInputs) {
  touch({"in1", "in2", "w/in/a.inp", "w/in/b.inp", "w/in/a.aux", "w/in/b.aux", "w/t/x"});
  expect_options({
      {"-a 1-2 --stage-in in%a::in", {"send=@/in1 > in for 1", "send=@/in2 > in for 2"}},
      {"-a 1-3 --stage-in in%a", {"invalid=--stage-in: task 3: the input 'in3' does not exist"}},
  });
  write("t.csv", "Data\nin2\nin1\nin2\n");
  expect({"--each", "t.csv", "--stage-in", "{data}", "--", "true"}, {"send=@/in2 > in2 for 1,3"});
  expect({"--each", "w/in/*.inp", "--portable", "--", "cat", "{}"},
         {"send=@/w/in/b.inp > w/in/b.inp for 2", "argv=cat|w/in/a.inp", "!warning"});
  const std::string top = std::exchange(submitter.directory, submitter.directory + "/w/t");
  expect({"--each=../in/*.inp", "--stage-in={dir}/{stem}.aux", "-i{file}", "--", "cat", "{file}"},
         {"send=@/../in/a.inp > a.inp for 1", "send=@/../in/b.aux > b.aux for 2", "argv=cat|a.inp",
          "in=a.inp"});
  submitter.directory = top;
}

TEST_F(Portable, Outputs) {
  expect_options({
      {"--stage-out d/r.txt", {"back=d/r.txt > d/r.txt", "new=", "!back=output"}},
      {"--stage-out d/*.png --stage-out *.x::y",
       {"back=d/*.png > d if any", "back=*.x > y if any"}},
      {"-a 7-8 --stage-out r.txt::%j/%a/", {"back=r.txt > 40/7/r.txt", "!warning"}},
      {"-a 7-8 --stage-out r.txt", {"warning=--stage-out: each task's 'r.txt' replaces the last*"}},
      {"--portable -o " + submitter.directory + "/logs/%j -e /dev/null",
       {"out=logs/12", "err=/dev/null"}},
      {"--stage-out ../x", {"invalid=--stage-out: '../x' is outside the job's directory"}},
      {"--stage-out /etc/passwd", {"invalid=--stage-out: '/etc/passwd' is outside*"}},
      {"--stage-out x::a/../../x", {"usage='a/../../x' is outside the directory of the job's*"}},
      {"--stage-out */x", {"invalid=--stage-out: only the last part*"}},
      {"--portable -o /nowhere/x", {"usage='/nowhere/x' is outside*"}},
      {"--portable -J .. -o %x/x", {"usage='../x' is outside*"}},
  });
  write("t.csv", "to\nfine\n../x\n");
  expect({"--each=t.csv", "--stage-out=r::{to}", "--", "true"},
         {"usage=task 2: '../x' is outside*"});
}

TEST_F(Portable, Urls) {
  write("t.csv", "name\na b\n");
  expect_options({
      {"--stage-in https://h/d/a%20b.csv?x=%3A",
       {"web=true", "get=https://h/d/a%20b.csv?x=%3A > a b.csv", "!send"}},
      {"-a 7 --stage-in http://[::1]:8/%03a.dat", {"get=http://[::1]:8/007.dat > 007.dat"}},
      {"--each t.csv --stage-in http://h/{name}::in", {"get=http://h/a%20b > in"}},
      {"--stage-out d/r::https://h/%j/", {"web=true", "put=d/r > https://h/12/r", "!back"}},
      {"--stage-in https://h", {"invalid=--stage-in: 'https://h' ends in no file name"}},
      {"--stage-in file:///etc/passwd",
       {"invalid=--stage-in: 'file:///etc/passwd' is not an http*"}},
      {"--stage-in http://h/..%2Fx", {"invalid=--stage-in: '../x' is outside*"}},
      {"--stage-out https://h/x", {"hint=write it as NAME::URL"}},
  });
}

TEST_F(Portable, TheSiteChecksWhatNoClientWouldSend) {
  const auto drafted = draft({"--portable", "--", "true"});
  ASSERT_TRUE(drafted);
  const auto refusal = [&](const Luggage& luggage, bool uses_web = false, bool portable = true) {
    Submission job = drafted->submission;
    job.program.luggage = luggage;
    job.terms.request.uses_web = uses_web;
    job.terms.request.portable = portable;
    const auto checked = check(job);
    return checked ? "" : checked.error().message;
  };
  using testing::HasSubstr;
  EXPECT_EQ(refusal({.downloads = {{"a", "http://h/a"}}}, true), "");
  EXPECT_THAT(refusal({}, false, false), HasSubstr("portable"));
  EXPECT_THAT(refusal({}, true), HasSubstr("uses_web"));
  EXPECT_THAT(refusal({.uploads = {{"a", "http://h/a"}}}), HasSubstr("uses_web"));
  EXPECT_THAT(refusal({.uploads = {{"a", "ftp://h/a"}}}, true), HasSubstr("not an http"));
  EXPECT_THAT(refusal({.uploads = {{"/a", "http://h/a"}}}, true), HasSubstr("outside"));
  EXPECT_THAT(refusal({.downloads = {{"../a", "http://h/a"}}}, true), HasSubstr("outside"));
  EXPECT_THAT(refusal({.conda = "../a"}), HasSubstr("outside"));
  EXPECT_THAT(refusal({.returns = {{"", "a"}}}), HasSubstr("not the name of a file"));
  EXPECT_THAT(refusal({.returns = {{"a", "/a"}}}), HasSubstr("outside"));
  EXPECT_THAT(refusal({.new_files_to = ".."}), HasSubstr("outside"));
  EXPECT_FALSE(amended(drafted->submission.terms, {.name = ".."}));
  EXPECT_TRUE(amended(drafted->submission.terms, {.name = "a.b"}));
}

TEST_F(JobDirectory, IsSentWholeAndGetsItsOutputBack) {
  touch({"fold/bin/solve", "fold/in.dat", "extra"});
  write("fold/job.toml",
        "\xEF\xBB\xBF"
        "command = ['solve', 'in.dat', 3]\r\nmem = '1G'\r\ntime = 30\r\n");
  for (const char* operand : {"fold", "./fold/", "fold/job.toml"}) {
    expect({operand},
           {"name=fold", "portable=true", "results=@/fold", "argv=solve|in.dat|3", "mib=1024",
            "time=1800", "out=sheaf-12.out", "back=output > output if any",
            "new=", "send=@/fold > . without output bin", "send=@/fold/bin > bin without solve",
            "send=@/fold/bin/solve > bin/solve +x", "origin=memory *", "!warning"});
  }
  expect({"-a4", "--mem=5", "-Jx", "--stage-in=extra", "fold", "more"},
         {"back=output > output/4 if any", "mib=5", "name=x", "send=@/extra > extra",
          "argv=solve|in.dat|3|more"});
  expect({"-D", "/", "fold"}, {"usage=--chdir: a job directory starts in a copy of itself"});
}

TEST_F(JobDirectory, EarlierResultsAndLogsStayBehind) {
  touch({"j/output/r", "j/sheaf-3.out", "j/sheaf-4_1.err", "j/sheaf-notes.out", "j/logs/7.txt",
         "j/logs/notes.txt", "j/a.inp", "j/a.txt", "j/b.txt"});
  expect_files(
      "j/job.toml", {"j"},
      {{"wrap = 'true'\noutput = 'logs/%j.txt'",
        {"send=@/j > . without output sheaf-3.out sheaf-4_1.err logs",
         "send=@/j/logs > logs without 7.txt"}},
       {"command = ['cat', '{file}']\neach = '*.inp'\noutput = '{stem}.txt'",
        {"send=@/j > . without a.txt output sheaf-3.out sheaf-4_1.err", "argv=cat|a.inp"}}});
}

TEST_F(JobDirectory, KeysAreTheLongOptions) {
  touch({"j/run.sh", "shared.db"});
  std::vector<Case> cases{
      {"job_name = 'x'\nhold = true\nexclusive = false\nrequeue = false\nversion = 1",
       {"name=x", "hold=true", "exclusive=false", "requeue=false", "argv=./run.sh"}},
      {"array = [1, '5-6']\nsoftware = ['a', 'b']", {"array=1,5-6", "software=a b"}},
      {"time = 01:30:00\nbegin = 2027-02-03T04:05:06", {"time=5400", "begin=2027-02-03T04:05:06"}},
      {"stage-in = ['../shared.db']", {"send=@/j/../shared.db > shared.db"}},
      {"build = ['make', '-j2']", {"build=make|-j2"}},
      {"[export]\nA = 'x,y'\nN = 2", {"env=A=x,y", "env=N=2"}},
      {"\nretires = 1",
       {"invalid=j/job.toml:3: unknown key 'retires'", "hint=the nearest known key is 'retries'"}},
      {"name = 'x'", {"hint=the nearest known key is 'job-name'"}},
      {"memory = '1G'", {"hint=the nearest known key is 'mem'"}},
      {"mem = 'lots'", {"invalid=j/job.toml:2: --mem: 'lots' is not a size"}},
      {"mem = [1]", {"invalid=j/job.toml:2: mem: expected one value*"}},
      {"hold = 'yes'", {"invalid=j/job.toml:2: hold: expected true or false"}},
      {"version = 2", {"invalid=j/job.toml:2: version: this Sheaf reads only version 1"}},
      {"mem = 1G", {"invalid=j/job.toml:2: the value is not*", "hint=put text in quotes*"}},
      {"output = '../x'", {"invalid=j/job.toml:2: '../x' is outside*"}},
      {"qos = 'a'", {"warning=j/job.toml:2: --qos is ignored*"}}};
  for (Case& each : cases) each.text.insert(0, "command = ['run.sh']\n");
  cases.insert(cases.end(),
               {{"mem = 1", {"invalid=j/job.toml has no command"}},
                {"command = 'a b'", {"invalid=j/job.toml:1: command: expected a list of words*"}},
                {"command = ['./rnu.sh']",
                 {"invalid=j/job.toml:1: the input './rnu.sh' does not exist",
                  "hint=did you mean 'run.sh'?"}}});
  expect_files("j/job.toml", {"j"}, cases);
}

}  // namespace
}  // namespace sheaf
