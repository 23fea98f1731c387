#include "model/tes.h"

#include <gtest/gtest.h>

namespace sheaf::tes {
namespace {

TEST(Tes, LeavesOutWhatIsEmptyUnlessItIsRequired) {
  const Task task{.executors = {{.image = "i", .command = {"echo", ""}, .env = {{"EMPTY", ""}}}},
                  .logs = {{}}};
  EXPECT_EQ(text_of(task),
            R"({"executors":[{"image":"i","command":["echo",""],"env":{"EMPTY":""}}],)"
            R"("logs":[{"logs":[],"outputs":[]}]})");
  EXPECT_EQ(text_of(Page{}), R"({"tasks":[]})");
}

TEST(Tes, TakesNullForAbsent) {
  const auto task =
      read<Task>(R"({"name": null, "tags": null, "inputs": [{"path": "/a", "url": null}]})");
  ASSERT_TRUE(task);
  EXPECT_TRUE(task->inputs.at(0).is_literal());
}

TEST(Tes, AnAbridgedLogKeepsEveryExitCode) {
  const Log log{
      .logs = std::vector(kMostExecutors,
                          ExecutorLog{.stdout = std::string(kLongestTail, '\x01'), .exit_code = 3}),
      .outputs = std::vector(10'000, OutputLog{"https://host/file", "/file", "1"})};
  const std::string text = abridged(log);
  EXPECT_LE(std::ssize(text), kLargestLog);
  const Log kept = read<Log>(text).value();
  ASSERT_EQ(kept.logs.size(), kMostExecutors);
  EXPECT_EQ(kept.logs.back().exit_code, 3);
  EXPECT_FALSE(kept.outputs.empty());
  EXPECT_EQ(kept.system_logs, std::vector<std::string>{"this log has been cut to 64 KiB"});
}

TEST(Tes, OnlyAFileUrlHasEscapes) {
  EXPECT_EQ(path_in("file:///a%20b/100%/%00%2"), "/a b/100%/%00%2");
  EXPECT_EQ(path_in("/a%20b"), "/a%20b");
  EXPECT_EQ(path_in("https://host/a"), std::nullopt);
}

TEST(Tes, AnotherServicesOdditiesDoNotHideATasksState) {
  const auto sized = read_foreign<Task>(R"({"logs": [{"outputs": [{"size_bytes": 3}]}]})");
  EXPECT_EQ(sized.value().logs.at(0).outputs.at(0).size_bytes, "3");
  const std::string odd = R"({"id": "t", "state": "COMPLETE", "logs": [{"logs": 7}]})";
  const Task task = read_foreign<Task>(odd).value();
  EXPECT_EQ(task.state, "COMPLETE");
  EXPECT_TRUE(task.logs.at(0).system_logs.at(0).starts_with("its log makes no sense"));
  EXPECT_EQ(read_foreign<Page>(R"({"tasks": [)" + odd + "]}").value().tasks.at(0).id, "t");
  EXPECT_FALSE(read_foreign<Task>("<html>"));
}

}  // namespace
}  // namespace sheaf::tes
