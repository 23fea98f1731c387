// `sheaf why`.

#include <fmt/core.h>

#include "cli/output.h"
#include "cli/priority.h"
#include "cli/selection.h"

namespace sheaf::cli {
namespace {

void print_conditions(const Explanation& answer) {
  fmt::print("\nNodes that meet each condition, and those left by it and all above it\n");
  Table table({"NODES", "LEFT", "CONDITION"});
  for (const Condition& condition : answer.conditions) {
    table.add(
        {std::to_string(condition.nodes), std::to_string(condition.nodes_left), condition.text});
  }
  table.print("  ");
  if (!answer.suggestions.empty()) fmt::print("\nWhat would let it start\n");
  for (const std::string& change : answer.suggestions) fmt::print("  {}\n", printable(change));
}

Result<Exit> why(const ParsedWords& words) {
  const TaskRef id = SHEAF_TRY(the_one_id(words));
  const auto answer = SHEAF_TRY(Client().get<Explanation>(job_path(id, "why")));
  if (words.has("json")) {
    print_json(answer);
    return Exit::success;
  }
  fmt::print("{}\n", headline(answer.id, answer.state, answer.message));
  for (const std::string& detail : answer.details) fmt::print("  {}\n", printable(detail));
  if (const auto start = answer.expected_start_time) {
    fmt::print("  expected to start {} {}\n", answer.reason == Reason::begin_time ? "at" : "about",
               local_time(*start));
  }
  if (answer.priority) print_priority(*answer.priority);
  if (!answer.conditions.empty()) print_conditions(answer);
  return Exit::success;
}

}  // namespace

Command why_command() {
  return {.name = "why",
          .summary = "explain why a job waits, or why it ended",
          .forms = {"[OPTIONS] ID"},
          .about =
              "Says in plain words what a job or task is waiting for, or what ended it. For "
              "one\nthat waits for a node, NODES says how many meet each condition, and LEFT how "
              "many meet it and\nall those above it.",
          .run = why};
}

}  // namespace sheaf::cli
