// xRSL descriptions.
#include "formats/drafting.h"

namespace sheaf {
namespace {

class Xrsl : public Drafting {
 protected:
  Xrsl() { touch({"run.sh", "a.dat", "tool"}); }

  // Each case is the second line of a description.
  void expect_relations(std::vector<Case> cases) const {
    for (Case& each : cases) each.text = "&(executable=run.sh)\n" + each.text + "\n";
    expect_files("j", {"j"}, cases);
  }
};

TEST_F(Xrsl, IsKnownByItsContent) {
  expect_files("j", {"j"},
               {{"\xEF\xBB\xBF(* a (job) *)\r\n& ( EXECUTABLE = \"run.sh\" )(* x *)\r\n",
                 {"dialect=xrsl", "portable=true", "argv=./run.sh", "send=@/run.sh > run.sh +x",
                  "out=sheaf-12.out", "new=", "!back", "!env=COLOUR", "!warning"}},
                {"(executable=/bin/echo)", {"dialect=xrsl", "argv=/bin/echo", "!send"}},
                {"+(&(executable=run.sh))", {"dialect=xrsl"}},
                {"&(jobname=x)", {"invalid=j names no executable"}},
                {"&\n(executable=rnu.sh)", {"invalid=j:2: the input './rnu.sh' does not exist"}},
                {"(a=1; echo $a)", {"dialect=none"}}});
}

TEST_F(Xrsl, Syntax) {
  expect_relations({
      {R"((arguments = "a b" 'it''s' "q""" ^*x"y* "" bare))",
       {R"(argv=./run.sh|a b|it's|q"|x"y||bare)"}},
      {R"x((rsl_substitution=("D" "/d"))(arguments=$(D)/x $(D) # "y" "(* z *)"))x",
       {"argv=./run.sh|/d/x|/dy|(* z *)"}},
      {"(&(job_Name=x))", {"name=x"}},
      {"(arguments=$(D))", {"invalid=j:2: '$(D)' has no rsl_substitution before it"}},
      {"(jobname=\"x)\n", {"invalid=j:2: the quote \" is never closed"}},
      {"(jobname=x\n(count=1)", {"invalid=j:3: expected the ) of 'jobname'*"}},
      {"(jobname=x", {"invalid=j:2: expected ), but the file ends"}},
      {"(* x", {"invalid=j:2: this comment is never closed with *)"}},
      {"(jobname=\u201Cx\u201D)", {"invalid=j:2: this quote is a curly one*"}},
      {"(|(queue=a)(queue=b))", {"invalid=j:2: a choice between alternatives is not supported*"}},
      {"(jobname=a b)", {"invalid=j:2: jobname: expected one value"}},
      {"(Executable=x)", {"invalid=j:2: Executable: it is given twice"}},
      {"(queue!=a)", {"invalid=j:2: queue: the comparison != is not supported: use ="}},
  });
}

TEST_F(Xrsl, Requests) {
  expect_relations({
      {"(cpuTime=60)(count=4)(memory>=500)(disk=\"2000\")",
       {"time=900", "shape=1/4/1", "mib=2000", "tmp=2000", "origin=memory j:2"}},
      {"(wallTime=\"1 week, 2 hours\")(cpuTime=1)", {"time=612000"}},
      {"(wallTime=soon)", {"invalid=j:2: wallTime: 'soon' is not a length of time"}},
      {"(runTimeEnvironment=APPS/X-1.0)(runtimeenvironment>=Y)",
       {"software=APPS/X-1.0 Y", "warning=j:2: runtimeenvironment: Sheaf matches only*"}},
      {"(architecture=x86_64)(nodeAccess=outbound)",
       {R"(requirements=(TARGET.Arch == "X86_64") && (TARGET.Network == "all"))"}},
      {"(startTime=\"2027-02-03 16:00\")(rerun=0)(dryRun=yes)",
       {"begin=2027-02-03T16:00:00", "requeue=false", "dry=true"}},
      {"(environment=(A \"1 2\")\n(B \"\"))", {"env=A=1 2", "env=B="}},
      {"(gmlog=log)", {"warning=j:2: gmlog is ignored*"}},
      {"(flavour=1)", {"warning=j:2: 'flavour' is ignored*"}},
      {"(opsys=FC3)", {"invalid=j:2: opsys is not supported*"}},
      {"(memroy=1)", {"invalid=j:2: unknown attribute 'memroy'", "hint=did you mean memory?"}},
  });
}

TEST_F(Xrsl, Files) {
  expect_relations({
      {R"((inputFiles=(a.dat "")(d/b a.dat)(c https://h/%41)(tool "7.99"))(executables=tool))",
       {"send=@/a.dat > a.dat", "send=@/a.dat > d/b", "get=https://h/%41 > c",
        "send=@/tool > tool +x"}},
      {R"((inputFiles=(run.sh tool)))", {"send=@/tool > run.sh +x", "!send=@/run.sh"}},
      {R"((inputFiles=(a.dta "")))", {"invalid=j:2: inputFiles: the input 'a.dta' does not exist"}},
      {R"((inputFiles=(../a a.dat)))", {"invalid=j:2: inputFiles: '../a' is outside*"}},
      {R"((inputFiles=(a gsiftp://h/a)))", {"invalid=j:2: inputFiles: 'gsiftp://h/a' is not an*"}},
      {R"((inputFiles=a.dat))", {"invalid=j:2: inputFiles: expected pairs*"}},
      {R"((outputFiles=(r "")(d/ "")(u https://h/u)(o ""))(stdout=o)(stdin=a.dat))",
       {"back=r > r", "back=d > d", "put=u > https://h/u", "!back=o", "out=o", "err=sheaf-12.err",
        "in=a.dat", "send=@/a.dat > a.dat"}},
      {R"((outputFiles=("/" "")))", {"back=* > . if any"}},
      {R"((outputFiles=(../r "")))", {"invalid=j:2: outputFiles: '../r' is outside*"}},
      {"(stdout=o)(stderr=o)(join=\"yes\")", {"out=o", "err=", "!warning"}},
  });
}

}  // namespace
}  // namespace sheaf
