// HTCondor submit files. The expected words and items are those of condor_submit 23.9 -dry-run.
#include "formats/drafting.h"

namespace sheaf {
namespace {

class Condor : public Drafting {
 protected:
  Condor() { touch({"x.sh", "a.dat", "b.dat", "d1/in", "d2/in"}); }

  // Each case follows a line that names the executable, and queues one job unless it says more.
  void expect_commands(std::vector<Case> cases) const {
    for (Case& each : cases) {
      const bool queues = lower(each.text).find("queue") != std::string::npos;
      each.text = "executable = x.sh\n" + each.text + (queues ? "\n" : "\nqueue\n");
    }
    expect_files("j.sub", {"j.sub"}, cases);
  }

  // The arguments of each job.
  [[nodiscard]] Words arguments(const std::string& text) const {
    write("j.sub", "executable = x.sh\n" + text);
    const auto drafted = draft({"j.sub"});
    if (!drafted) return {drafted.error().message};
    Words all;
    drafted->submission.terms.array.value_or(IndexSet(0)).for_each([&](TaskIndex task) {
      const Words words = invocation(drafted->submission, task).arguments;
      all.push_back(join(std::span(words).subspan(1), "|"));
    });
    return all;
  }
};

TEST_F(Condor, IsKnownByItsContent) {
  expect_files("j", {"j"},
               {{"\xEF\xBB\xBF# a job\r\nExecutable=x.sh\r\nQUEUE 1\r\n",
                 {"dialect=htcondor", "name=j", "portable=true", "array=", "argv=./x.sh", "script=",
                  "send=@/x.sh > x.sh +x", "new=.", "out=sheaf-12.out", "err=", "requirements=",
                  "env=OMP_NUM_THREADS=1", "!back", "!env=COLOUR", "!env=SLURM", "!warning"}},
                {"executable = x.sh\n", {"invalid=j has no queue statement"}},
                {"universe = vanilla\nqueue", {"invalid=j names no executable"}},
                {"executable=x.sh\nqueue=short\n$executable", {"dialect=none"}},
                {"#!/bin/sh\nexecutable = x\nqueue", {"dialect=none"}},
                {"cat > f <<E\nexecutable = x\nqueue\nE", {"dialect=none"}}});
}

TEST_F(Condor, ArgumentsInBothSyntaxes) {
  EXPECT_EQ(arguments(R"(arguments = a  \"b c\" 'd e' {x} %a)"
                      "\nqueue"),
            Words{R"(a|"b|c"|'d|e'|{x}|%a)"});
  EXPECT_EQ(arguments(R"(arguments = "a '' 'x''y' ""q"" b'c d'e")"
                      "\nqueue"),
            Words{R"(a||x'y|"q"|bc de)"});
  EXPECT_EQ(arguments("arguments = a \\\n# note\n   b\\\n  c\nqueue"), Words{"a|bc"});
  EXPECT_EQ(arguments("args @=end\na\nb\n@end\nqueue"), Words{"a|b"});
  expect_commands({
      {R"(arguments = a "b")", {R"(invalid=j.sub:2: arguments: '"b"' has a bare double quote)"}},
      {R"(arguments = "a" "b")",
       {"invalid=j.sub:2: arguments: ' \"b\"' follows the closing quote"}},
      {R"(arguments = "'a")", {"invalid=j.sub:2: arguments: the quote ' is never closed"}},
  });
}

TEST_F(Condor, Environment) {
  expect_commands({
      {R"(environment = A=1 2; B="x";C=)", {"env=A=1 2", "env=B=\"x\"", "env=C="}},
      {R"(environment = "A='1 2' OMP_NUM_THREADS=9")", {"env=A=1 2", "env=OMP_NUM_THREADS=9"}},
      {"environment = \"ID=$(Cluster).$(Process)\"\nqueue 2", {"env=ID=12.0", "!env=environment"}},
      {"environment = A", {"invalid=j.sub:2: environment: 'A' is not NAME=value"}},
      {"getenv = True", {"env=COLOUR=blue", "!env=PATH"}},
      {"getenv = col*, P*, !PATH", {"env=COLOUR=blue", "!env=PATH"}},
  });
}

TEST_F(Condor, Macros) {
  EXPECT_EQ(arguments("arguments = $(CLUSTER).$(ProcId) $(n) $INT(n,%03d) $REAL(n,%.1f) "
                      "$CHOICE(Process,a,b) $SUBSTR(n,1,1)\nn = $(Process)+1\nqueue 2"),
            (Words{"12.0|0+1|001|1.0|a|+", "12.1|1+1|002|2.0|b|+"}));
  EXPECT_EQ(arguments("arguments = $ENV(COLOUR) $ENV(NO:x) $(no:y) $(DOLLAR) $HOME $(YEAR) "
                      "$RANDOM_INTEGER(4,5,2) $RANDOM_CHOICE(z)\nqueue"),
            Words{"blue|x|y|$|$HOME|2027|4|z"});
  EXPECT_EQ(arguments("f = /a/b/c.tar.gz\narguments = $Fn(f) $Fx(f) $Fnx(f) $Fp(f) $Fd(f) $Fdb(f) "
                      "$Fxb(f) $Fdd(f) $BASENAME(f)\nqueue"),
            Words{"c.tar|.gz|c.tar.gz|/a/b/|b/|b|gz|a/b/|c.tar.gz"});
  EXPECT_EQ(arguments("arguments = a\narguments = $(arguments) b\nqueue\narguments = c\nqueue"),
            (Words{"a|b", "c"}));
  EXPECT_EQ(arguments("x = 0\nif $(x)\na = 1\nelif ! defined y\nif version >= 8.1\na = 2\nendif\n"
                      "else\na = 3\nendif\narguments = $(a)\nqueue"),
            Words{"2"});
  write("more", "arguments = $(a)\n");
  write("j.sub", "include : more\ninclude ifexist : none\nexecutable = x.sh\nqueue");
  expect({"j.sub", "a=1 2"}, {"argv=./x.sh|1|2", "!warning"});

  std::string bomb = "m0 =\n";
  for (int at = 1; at < 36; ++at) bomb += fmt::format("m{0} = $(m{1})$(m{1})\n", at, at - 1);
  expect_commands({
      {"arguments = $(nope)", {"warning=j.sub:2: $(nope) is not defined, so it is empty"}},
      {"arguments = $$(Arch)", {"invalid=j.sub:2: arguments: '$$(Arch)' is not supported*"}},
      {"arguments = $INT(Cluster)", {"invalid=j.sub:2: arguments: $(Cluster) cannot be worked*"}},
      {"arguments = $INT(1,%s%s)", {"invalid=j.sub:2: arguments: '%s%s' is not a format*"}},
      {"arguments = $(a)\na = $(b)\nb = $(a)", {"invalid=j.sub:2: arguments: its macros refer*"}},
      {"arguments = $(m35)\n" + bomb, {"invalid=j.sub:2: arguments: the file's macros take too*"}},
      {"include : j.sub", {"invalid=j.sub:2: the files include each other without end"}},
      {"if true", {"invalid=j.sub:2: this if has no endif"}},
      {"output out", {"invalid=j.sub:2: 'output out' is neither*"}},
  });
}

TEST_F(Condor, QueueStatements) {
  write("list", "a, b c\r\n\r\n  d e\r\n");
  EXPECT_EQ(arguments("arguments = $(x) $(y) $(Step)$(Row)$(Process)\nqueue 2 x,y from list"),
            (Words{"a|b|c|000", "a|b|c|101", "d|e|012", "d|e|113"}));
  EXPECT_EQ(arguments("arguments = $(Item)\nqueue in a,b c"), (Words{"a", "b", "c"}));
  EXPECT_EQ(arguments("arguments = $(Item)$(ItemIndex)\nqueue in [1::2] (a b c d)"),
            (Words{"b1", "d3"}));
  EXPECT_EQ(arguments("queue arguments from (\n -v 1\n # note\n \"'p q'\"\n)"),
            (Words{"-v|1", "p q"}));
  EXPECT_EQ(arguments("arguments = $(f)\nqueue f matching *.dat a.* d1"),
            (Words{"a.dat", "b.dat", "d1/"}));
  EXPECT_EQ(arguments("arguments = $(Item)\nqueue matching dirs *"), (Words{"d1/", "d2/"}));
  expect_commands({
      {"n = 3\nqueue $(n)*2", {"array=0-5", "out=sheaf-12_0.out", "!row", "!warning"}},
      {"queue\noutput = x", {"warning=j.sub:3: what follows the last queue statement has no*"}},
      {"queue 0", {"invalid=j.sub:2: this queues no job"}},
      {"queue ten", {"invalid=j.sub:2: 'ten' is not a number of jobs"}},
      {"queue 100001", {"invalid=j.sub:2: the file queues more than the limit of 100000 jobs"}},
      {"queue matching *.no", {"invalid=j.sub:2: nothing matches '*.no'"}},
      {"queue from lsit", {"hint=did you mean 'list'?"}},
      {"queue from ls |", {"invalid=j.sub:2: reading items from a command is not supported*"}},
      {"queue in (a", {"invalid=j.sub:2: no later line starts with the closing ')'"}},
  });
}

TEST_F(Condor, Requests) {
  expect_commands({
      {"RequestMemory = 2*1024\nrequest_disk = 2048\nREQUEST_CPUS = 2\nrequest_GPUs = 1",
       {"mib=2048", "tmp=2", "shape=1/1/2", "gpus=1", "env=OMP_NUM_THREADS=2",
        "origin=memory j.sub:2"}},
      {"request_memory = 1.5 gb\nallowed_execute_duration = 90", {"mib=1536", "time=90"}},
      {"request_memory = ifthenelse(MemoryUsage =!= undefined, MemoryUsage, 7)", {"mib=7"}},
      {"request_memory = $(m)\nqueue m in (1G 3G 2G)",
       {"mib=3072", "warning=j.sub:2: request_memory differs between the jobs*"}},
      {"request_memory = 2GB # note", {"hint=a comment needs its own line"}},
      {"request_memroy = 1",
       {"invalid=j.sub:2: request_memroy*", "hint=did you mean request_memory?"}},
      {"requirements = (A > 1) && $(requirements:True)\nrank = Mips\n+Group = \"x\"\nMY.N = 2",
       {"requirements=(A > 1) && True", "rank=Mips", "attribute Group=\"x\"", "attribute N=2"}},
      {"requirements = A >", {"invalid=j.sub:2: requirements: *"}},
      {"+Group = a b", {"invalid=j.sub:2: +Group: *"}},
      {"hold = true\nmax_retries = 3\nbatch_name = \"b\"\nmax_materialize = 2\nqueue 3",
       {"hold=true", "retries=3", "name=b", "throttle=2"}},
      {"queue\nhold = true\nqueue", {"invalid=j.sub:3: hold: it differs between the file's jobs"}},
      {"universe = Vanilla\nnotification = Never\nnice_user = false", {"!warning"}},
      {"universe = docker", {"invalid=j.sub:2: this universe needs a container_image"}},
      {"universe = java", {"invalid=j.sub:2: universe: 'java' is not supported*"}},
      {"x509userproxy = /p", {"invalid=j.sub:2: x509userproxy is not supported*"}},
      {"log = $(l)\nl = x", {"warning=j.sub:2: log is ignored*", "!warning=j.sub:3"}},
      {"ouptut = x", {"warning=j.sub:2: ouptut is ignored: nothing uses it; did you mean output?"}},
      {"executable = /bin/true", {"argv=./true", "requirements=TARGET.Arch == *"}},
      {"executable = /bin/true\ntransfer_executable = false", {"argv=/bin/true", "!send"}},
  });
  write("j.sub", "executable = x.sh\nrequest_memory = 9\nqueue 3");
  expect({"--mem=5", "-a1", "j.sub"}, {"mib=5", "array=1"});
}

TEST_F(Condor, Files) {
  expect_commands({
      {"transfer_input_files = d1/in, d2, https://h/u%20v?x",
       {"send=@/d1/in > in", "send=@/d2 > d2", "get=https://h/u%20v?x > u v", "web=true"}},
      {"transfer_input_files = d1/", {"send=@/d1 > ."}},
      {"transfer_input_files = d1/in\npreserve_relative_paths = true", {"send=@/d1/in > d1/in"}},
      {"transfer_input_files = a.dta",
       {"invalid=j.sub:2: transfer_input_files: the input 'a.dta'*"}},
      {"transfer_input_files = osdf://x/y", {"invalid=j.sub:2: transfer_input_files: 'osdf:*"}},
      {"transfer_output_files = s/r, t/, u, v\n"
       "transfer_output_remaps = \"u = w/$(Cluster); v = https://h/v\"",
       {"back=s/r > r", "back=t > .", "back=u > w/12", "put=v > https://h/v", "new="}},
      {"transfer_output_files = \"\"", {"new=", "!back"}},
      {"transfer_output_remaps = \"u = w\"", {"new=.", "back=u > w if any"}},
      {"transfer_output_files = ../x",
       {"invalid=j.sub:2: transfer_output_files: '../x' is outside*"}},
      {"output = ../x", {"invalid=j.sub:2: output: '*"}},
      {"output = o%a\ninput = d1/in", {"out=o%a", "err=sheaf-12.err", "in=in"}},
      {"output = o\nerror = ./o", {"out=o", "err="}},
      {"output = /dev/null\nerror = /dev/null", {"out=/dev/null"}},
      {"initialdir = d3", {"invalid=j.sub:2: initialdir: 'd3' is not a folder"}},
      {"should_transfer_files = NO\ninitialdir = d1\noutput = o",
       {"portable=false", "argv=@/x.sh", "dir=@/d1", "out=@/d1/o", "!send"}},
  });
  shown_task = 1;
  expect_commands({
      {"initialdir = $(d)\ninput = in\noutput = $(Cluster).$(Process).out\n"
       "transfer_input_files = ../x.sh\nqueue d in d1 d2",
       {"array=0-1", "results=@", "send=@/d1/in > in for 0", "send=@/d2/in > in for 1", "in=in",
        "send=@/x.sh > x.sh +x", "out=d2/12.1.out", "new=d2", "!warning"}},
      {"executable = $(e)\nqueue e in x.sh a.dat",
       {"argv=./a.dat", "send=@/a.dat > a.dat for 1 +x"}},
      {"queue\noutput = o\nqueue", {"invalid=j.sub:3: output: it differs too much*"}},
  });
}

}  // namespace
}  // namespace sheaf
