// Descriptions that are short, but would take a reader without limits hours or all of its memory.
#include "formats/calendar.h"
#include "formats/config.h"
#include "formats/drafting.h"
#include "formats/job_directory.h"
#include "formats/trace.h"

namespace sheaf {
namespace {

using testing::HasSubstr;

// Each @ in the text becomes the number of its copy.
std::string times(int count, std::string_view text) {
  const auto parts = split(text, '@');
  const Words pieces(parts.begin(), parts.end());
  std::string all;
  for (int number = 0; number < count; ++number) all += join(pieces, std::to_string(number));
  return all;
}

template <class T>
std::string verdict(const Result<T>& result) {
  return result ? "ok" : result.error().message;
}

class Oversized : public Drafting {
 protected:
  Oversized() { write("t.csv", "a\n1\n"); }

  std::string script(const std::string& text) {
    write("j", text);
    return verdict(draft({"j"}));
  }
  std::string condor(const std::string& text) { return script("executable = t.csv\n" + text); }
  std::string toml(const std::string& text) {
    write("job.toml", text);
    return verdict(draft({"."}));
  }
  std::string sweep(const std::string& text) {
    return verdict(draft({"--each=t.csv", "--wrap", text}));
  }
  std::string each(const std::string& pattern) {
    return verdict(draft({"--each", pattern, "--", "true"}));
  }
};

TEST_F(Oversized, Directives) {
  EXPECT_THAT(script(times(300, "#SBATCH -J " + std::string(1000, 'x') + "\n")),
              HasSubstr("directives are longer than the limit of 256 KiB"));
  EXPECT_THAT(script("#SBATCH --pool " + times(1001, "@,")), HasSubstr("1000 names"));
  EXPECT_THAT(script("#SBATCH --site " + times(1001, "@,")), HasSubstr("1000 names"));
  EXPECT_THAT(script("#PBS -l nodes=1" + times(10'000, ":p@")),
              HasSubstr("requirements is larger"));
}

TEST_F(Oversized, RangesThatInterleave) {
  EXPECT_EQ(draft({"--array=1-9999:2,2-10000:2", "--", "true"}).value().submission.terms.array,
            IndexSet(1, 10'000));
  EXPECT_THAT(script("#SBATCH -a 0-5999997:3,1-5999998:3"), HasSubstr("runs across"));
}

TEST_F(Oversized, PatternsOfFiles) {
  EXPECT_EQ(each("{a,t}.{c,t}sv"), "ok");
  EXPECT_THAT(each(times(40, "{a,b}")), HasSubstr("10000 choices"));
  EXPECT_THAT(each(times(100, "{") + "a,b" + times(100, "}")), HasSubstr("8 nested braces"));
  EXPECT_THAT(each(times(30, "*/../") + "x"), HasSubstr("after a wildcard"));
  EXPECT_THAT(each(times(5000, "*")), HasSubstr("4096 bytes"));
  EXPECT_THAT(script("&(executable=/bin/true)(executables=\"" + times(50'000, "a/") + "\")"),
              HasSubstr("cannot read the input"));
}

TEST_F(Oversized, ShellText) {
  EXPECT_EQ(sweep(times(1000, "{a} ")), "ok");
  EXPECT_THAT(sweep("[[ " + times(1001, "{a} ")), HasSubstr("1000 placeholders"));
  EXPECT_THAT(sweep(times(2001, "{a@}")), HasSubstr("2000 different placeholders"));
  EXPECT_EQ(sweep(times(20'000, "sh -o ")), "ok");
  write("t.csv", "a\nx;y\n");
  EXPECT_THAT(sweep("sh -o sh -o sh -c {a}"), HasSubstr("as code"));
}

TEST_F(Oversized, SubmitFiles) {
  EXPECT_EQ(condor("if " + std::string(500'000, '!') + " true\nqueue\nendif"), "ok");
  EXPECT_THAT(condor("if !! ! true\nqueue\nendif"), HasSubstr("no queue statement"));
  EXPECT_THAT(condor(times(10'000, "m@ = 1\n")), HasSubstr("10000 macros"));
  EXPECT_THAT(condor("queue " + times(101, "v@ ") + "in (x)"), HasSubstr("100 variables"));
  std::string laughs = "m0 =\n";
  for (int level = 1; level < 30; ++level)
    laughs += fmt::format("m{0} = $(m{1})$(m{1})\n", level, level - 1);
  EXPECT_THAT(condor(laughs + "arguments = $(m29)\nqueue"), HasSubstr("too long to expand"));
  EXPECT_THAT(condor("queue 0 " + times(100, "v@ ") + "in [0:0] " + times(170'000, "x ")),
              HasSubstr("too long to expand"));
  EXPECT_EQ(condor("transfer_input_files = " + times(10'000, "j,") + "\nqueue"), "ok");
}

TEST_F(Oversized, TomlKeys) {
  const std::string key = times(200'000, "a.") + "a";
  const auto refused = HasSubstr("2: a key has more than the limit of 16 parts");
  for (const std::string& line :
       {key + " = 1", "[" + key + "]", "b = {c = '''x'''', " + key + " = 1}",
        R"(b = {c = "\"", d = '\', )" + key + " = 1}"}) {
    EXPECT_THAT(toml("# it's\n" + line), refused);
    EXPECT_THAT(verdict(parse_config("\n" + line, "site.toml")), refused);
  }
  const std::string dots(40, '.');
  EXPECT_EQ(toml(fmt::format("wrap = '''\n'{0}''' # {0}\ncomment = \"\\\"{0}\"", dots)), "ok");
  write("job.toml", "[steps.a]\nafter = [" + times(1001, "@,") + "]");
  EXPECT_THAT(verdict(read_workflow(".", submitter)), HasSubstr("1000 steps"));
}

TEST_F(Oversized, TomlThatItsLibraryTripsOver) {
  for (const char* text : {"[[[a]", "[=]", "wrap = é"}) {
    EXPECT_THAT(toml(text), HasSubstr("job.toml:1: ")) << text;
  }
  write("job.toml", "wrap = \"\"\"echo \\\n  été\"\"\"");
  expect({"."}, {"argv=/bin/sh|-c|echo été"});
}

TEST_F(Oversized, Times) {
  use_zone("EST5");
  EXPECT_EQ(verdict(parse_begin("9999-12-31T18:00", submitter.now)), "ok");
  EXPECT_THAT(verdict(parse_begin("9999-12-31T19:00", submitter.now)),
              HasSubstr("not a start time"));

  write("t.swf", times(2, "; UnixStartTime: 1000\n"));
  EXPECT_EQ(read_trace(submitter.directory + "/t.swf", {}).value().epoch, Instant{Seconds{1000}});
}

}  // namespace
}  // namespace sheaf
