// The differential test: HTCondor's own libraries and ours must print the same values.
//
// For more cases than these, run it with --gtest_shuffle --gtest_repeat=N.

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>

#include "base/text.h"
#include "classad/cases.h"

namespace sheaf::classad {
namespace {

struct Finished {
  int status = -1;
  std::vector<std::string> lines;
};

// Paths reach the shell as variables, so that they need no quoting.
Finished run(const char* command, const std::map<std::string, std::string>& variables) {
  for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
  // NOLINTNEXTLINE(bugprone-command-processor): the commands are this file's own.
  FILE* pipe = popen(command, "r");
  if (pipe == nullptr) return {};
  std::string output;
  for (std::array<char, 4096> piece{}; std::fgets(piece.data(), piece.size(), pipe) != nullptr;) {
    output += piece.data();
  }
  const int status = pclose(pipe);
  const std::vector<std::string_view> lines = split(output, '\n');
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, {lines.begin(), lines.end() - 1}};
}

class Reference : public testing::Test {
 protected:
  void SetUp() override {
    constexpr int kUnavailable = 77;
    const Finished built =
        run(R"("$BUILD_ORACLE")", {{"BUILD_ORACLE", test_file("oracle/build.sh")}});
    if (built.status == kUnavailable)
      GTEST_SKIP() << "needs HTCondor's libraries, from conda-forge";
    ASSERT_EQ(built.status, 0);
    oracle_ = built.lines.at(0);
  }

  void TearDown() override { std::filesystem::remove(file_); }

  std::vector<std::string> their_answers(const std::vector<Case>& cases) {
    std::ofstream stream(file_);
    for (const auto& [expression, my, target] : cases) {
      stream << expression << '\n' << my << '\n' << target << '\n';
    }
    stream.close();
    Finished oracle =
        run(R"(TZ=UTC timeout 120 "$ORACLE" <"$CASES")", {{"ORACLE", oracle_}, {"CASES", file_}});
    if (oracle.lines.size() < cases.size()) {
      ADD_FAILURE() << "the oracle stopped at " << cases[oracle.lines.size()].expression;
    }
    return std::move(oracle.lines);
  }

 private:
  std::string oracle_;
  std::string file_ = testing::TempDir() + "sheaf-classad-" + std::to_string(getpid());
};

TEST_F(Reference, GivesWhatTheCorpusSaysItDoes) {
  const std::vector<WrittenCase> written = written_cases();
  std::vector<Case> cases;
  cases.reserve(written.size());
  for (const WrittenCase& each : written) cases.push_back(each.asked);
  const std::vector<std::string> theirs = their_answers(cases);
  for (std::size_t i = 0; i < theirs.size(); ++i) {
    EXPECT_EQ(theirs[i], written.at(i).theirs) << cases[i].expression;
  }
}

TEST_F(Reference, AgreesOnGeneratedExpressions) {
  const int seed = GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() : 0;
  const std::vector<Case> cases = generated_cases(static_cast<std::uint32_t>(seed), 30'000);
  const std::vector<std::string> theirs = their_answers(cases);
  int differences = 0;
  std::size_t with_value = 0;
  for (std::size_t i = 0; i < theirs.size() && differences < 100; ++i) {
    const std::string ours = answer(cases.at(i));
    if (ours != "undefined" && !ours.ends_with("error")) ++with_value;
    if (ours == theirs[i]) continue;
    ++differences;
    ADD_FAILURE() << cases[i].expression << "\n  ours:   " << ours << "\n  theirs: " << theirs[i]
                  << "\n  MY:     " << cases[i].my << "\n  TARGET: " << cases[i].target;
  }
  // Agreeing that everything is an error would show little.
  EXPECT_GT(with_value, cases.size() / 2);
}

}  // namespace
}  // namespace sheaf::classad
