// Sweeps over tables and files, and the promise that their values stay data.
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include "formats/drafting.h"

namespace sheaf {
namespace {

class Sweep : public Drafting {
 protected:
  // Runs the first task in the scratch directory, and returns what it printed.
  [[nodiscard]] std::string output_of(const Words& words) const {
    const auto drafted = draft(words);
    if (!drafted) return "refused: " + drafted.error().message;
    Invocation run = invocation(drafted->submission, 1);
    run.variables.emplace_back("PATH=/usr/bin:/bin");
    const auto pointers = [](Words& texts) {
      std::vector<char*> list(texts.size() + 1);
      std::ranges::transform(texts, list.begin(), [](std::string& text) { return text.data(); });
      return list;
    };
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addchdir_np(&actions, run.directory.c_str());
    posix_spawn_file_actions_addopen(&actions, 1, run.output.c_str(), O_WRONLY | O_CREAT | O_TRUNC,
                                     0600);
    pid_t child = 0;
    const int error = posix_spawnp(&child, run.arguments[0].c_str(), &actions, nullptr,
                                   pointers(run.arguments).data(), pointers(run.variables).data());
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) return "did not start";
    waitpid(child, nullptr, 0);
    return read_file(run.output).value();
  }
};

TEST_F(Sweep, TablesAsPeopleSaveThem) {
  const Words clean{"array=1-2", "row=007|x y", "row=2|z", "env=a=007", "env=b=x y"};
  const std::vector<Case> cases{
      {"a,b\n007,x y\n2,z", clean},
      {"\xEF\xBB\xBF\"a\",\"b\"\r\n\"007\",\"x y\"\r\n\r\n,\r\n2,z\r\n", clean},
      {"a\tb\r007\tx y\r2\tz\r", clean},
      {"sep=;\nA ; B\n007; x y\n2;z\n", clean},
      {"Runs, second try\n\n,a,b,,\n,007,x y,,\n,2,z,,\n", clean},
      {"Runs;\na;b\n007;x y\n2;z\n", clean},
      {"a;b\n1,5;2,5\n", {"row=1,5|2,5"}},
      {"a,b\n\"x,\"\"y\"\"\nz\",\n", {"row=x,\"y\"\nz|"}},
      {"a\nx; y\nz\nw\n", {"row=x; y", "array=1-3"}},
      {"a,b\n1,2\n\n3\n", {"invalid=t.csv:4: this row has 1 value, but line 1 names 2 columns"}},
      {"March runs\n\na\n1\n2\n", {"array=1-2", "env=a=1"}},
      {"a,b\n,mg\nx,1\ny,2\nTotal,3\n",
       {"array=1-4", "warning=t.csv: task 1 looks like a row of units*",
        "warning=t.csv: task 4 looks like a row of totals*"}},
      {"a,b\n1,2,3\n", {"invalid=t.csv:2: this row has 3 values*"}},
      {"a,b\n1,\"2\n", {"invalid=t.csv:2: a quote is never closed"}},
      {"a,A\n1,2\n", {"invalid=t.csv:1: the columns 'a' and 'A' have the same name"}},
      {"a,PATH\n1,2\n", {"invalid=t.csv:1: the column 'PATH' would replace*"}},
      {"1,2\n3,4\n", {"invalid=t.csv:1: the first row must name the columns*"}},
      {"a,b\n", {"invalid=t.csv: the table has no rows*"}},
  };
  expect_files("t.csv", {"--each", "t.csv", "--", "echo", "{a}"}, cases);
  expect_files("t.csv", {"--each", "t.csv", "--", "env"}, cases);
}

TEST_F(Sweep, PlaceholdersTellHeadingsFromTitles) {
  expect_files("t.csv", {"--each", "t.csv", "--", "echo", "{who}"},
               {{"who\nSmith, J\nDoe, K\n", {"argv=echo|Smith, J", "!warning"}},
                {"People\nwho\nAna\n", {"argv=echo|Ana", "warning=t.csv:2: this line names*"}}});
}

TEST_F(Sweep, RefusesTooManyRows) {
  std::string table = "a\n";
  for (int row = 0; row <= 100'000; ++row) table += "1\n";
  write("t.csv", table);
  expect({"--each", "t.csv", "--", "true"}, {"invalid=t.csv:100002: the table has more than*"});
}

TEST_F(Sweep, Placeholders) {
  write("t.csv", "seed,Dose (mg)\n{Dose_mg}%j,5\n2,6\n3,7\n");
  expect({"--each", "t.csv", "-o", "{seed}.%a", "--", "x", "{seed}", "{dose (mg)}{DOSE_MG}",
          "${seed}", "{print $1}", "{sede}", "{}"},
         {"argv=x|{Dose_mg}%j|55|${seed}|{print $1}|{sede}|{}", "out=@/{Dose_mg}%j.1",
          "env=Dose_mg=5", "warning={sede} names no column*"});
  expect_options({{"-a 2-3", {"array=2-3", "argv=x|2"}},
                  {"-a %2", {"array=1-3", "throttle=2"}},
                  {"-a 0-3", {"usage=this sweep's tasks are numbered 1 to 3"}}},
                 {"--each", "t.csv", "--", "x", "{seed}"});
  write("j.sh", "echo {seed}\n");
  expect({"--each", "t.csv", "j.sh", "{dose_mg}"},
         {"argv=5", "warning=j.sh:1: {seed} is not filled in inside a script*"});
}

TEST_F(Sweep, Files) {
  for (const char* name : {"b.inp", "-a b.inp", "in/c.x.inp"}) write(name, "x");
  write("pbs.sh", "#PBS -N a\n");
  expect({"--each", "*.inp", "--", "x", "{}", "{stem}.out"},
         {"array=1-2", "argv=x|./-a b.inp|-a b.out", "row=b.inp|b.inp|b|."});
  expect({"--each", "*/*.inp", "--", "x"}, {"row=in/c.x.inp|c.x.inp|c.x|in"});
  expect({"--each", "b*", "pbs.sh", "{file}"}, {"argv=@/b.inp"});
  expect({"--each", "*.dat", "--", "x"}, {"invalid=no file matches '*.dat'"});
  expect({"--each", "a.inp", "b.inp"}, {"hint=put the pattern in quotes: --each '*.inp'"});
}

TEST_F(Sweep, ValuesReachAShellIntact) {
  const std::string value = "$(touch pwned);  \"' `touch pwned` * \\\n{x}";
  write("t.csv", "x\n\"$(touch pwned);  \"\"' `touch pwned` * \\\n{x}\"\n");
  for (const char* text :
       {"printf %s {x}", "printf %s \"{x}\"", "printf %s '{x}'", "printf %s \"$(printf %s {x})\"",
        "y=`printf %s {x}`; printf %s \"$y\"", "x=other; (printf %s {x}) # {x} isn't",
        "eval true; printf '%s' \"\"'{x}'"}) {
    EXPECT_EQ(output_of({"--each", "t.csv", "--wrap", text}), value) << text;
    EXPECT_EQ(output_of({"--each", "t.csv", "--", "env", "bash", "-o", "pipefail", "-ec", text}),
              value)
        << text;
  }
  EXPECT_EQ(output_of({"--each", "t.csv", "--wrap", "printf %s \\{x}"}), "{x}");
  EXPECT_EQ(output_of({"--each", "t.csv", "--", "sh", "-c", "printf %s \"$0\"", "{x}"}), value);
  EXPECT_FALSE(std::filesystem::exists(submitter.directory + "/pwned"));
}

TEST_F(Sweep, OnlyPlainValuesGoWhereAShellReadsThemTwice) {
  write("plain.csv", "x\n7\n");
  write("odd.csv", "x\n7\na[$(b)]\n");
  for (const char* text :
       {"echo $(({x} + 0))", "eval echo {x}", "sh -c 'echo {x}'", "echo echo {x} | sh",
        "cat <<'END'\n{x}\nEND", "echo ${unset:-{x}}", "[[ {x} -gt 1 ]] && echo 7"}) {
    EXPECT_EQ(output_of({"--each", "plain.csv", "--", "bash", "-c", text}), "7\n") << text;
    expect({"--each", "odd.csv", "--", "bash", "-c", text},
           {"usage={x} stands where a shell would read its value 'a[$(b)]' as code"});
  }
}

}  // namespace
}  // namespace sheaf
