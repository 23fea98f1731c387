#include "cli/workflow.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/enum.h"
#include "base/posix.h"
#include "base/text.h"
#include "cli/children.h"
#include "cli/drafting.h"
#include "cli/output.h"
#include "cli/submit.h"
#include "cli/transfers.h"
#include "formats/paths.h"
#include "formats/values.h"
#include "model/workflow.h"

namespace sheaf::cli {
namespace {

constexpr std::int64_t kBarWidth = 10;
constexpr std::size_t kDeepestIndent = 8;

Result<ParsedWords> words_for_steps(ParsedWords words) {
  if (words.operands.size() > 1)
    return fail(ErrorCode::usage, "a workflow takes no arguments",
                "--export gives its steps variables");
  for (const GivenOption& given : words.options) {
    const bool is_singleton =
        given.name == "dependency" && lower(given.value).find("singleton") != std::string::npos;
    if (!is_singleton && !is_one_of(given.name, "array each wrap chdir")) continue;
    return fail(ErrorCode::usage,
                fmt::format("--{}{} is not for a whole workflow", given.name,
                            is_singleton ? " singleton" : ""),
                "put it in the job.toml of a step");
  }
  std::erase_if(words.options, [](const GivenOption& it) { return it.name == "job-name"; });
  return words;
}

std::string progress_of_step(const StepView& step) {
  if (!step.tasks) return "";
  const std::int64_t done =
      kBarWidth * step.tasks->completed / std::max<std::int64_t>(step.tasks->total, 1);
  return fmt::format("[{:{}}] {}/{}", std::string(done, '#'), kBarWidth, step.tasks->completed,
                     step.tasks->total);
}

}  // namespace

Result<QueuedWorkflow> queue_workflow(Client& client, const WorkflowFile& file,
                                      const ParsedWords& words, const Submitter& submitter) {
  ParsedWords own = SHEAF_TRY(words_for_steps(words));
  Workflow workflow{.dry_run = true,
                    .name = words.last("job-name").value_or(file.name),
                    .directory = file.directory};
  QueuedWorkflow queued{.is_trial = words.has("dry-run") || words.has("test-only"),
                        .wait = words.has("wait")};
  std::vector<std::vector<LocalInput>> inputs;
  std::vector<std::string> warnings;
  for (const Step& step : file.steps) {
    const auto in_step = [&](Error error) {
      return located("step " + in_quotes(step.name), std::move(error));
    };
    own.operands = {path_from(file.directory, step.name)};
    Draft draft = SHEAF_TRY(draft_for(client, own, submitter).map_error(in_step));
    SHEAF_TRY(check_inputs(draft.inputs).map_error(in_step));
    std::ranges::move(draft.warnings, std::back_inserter(warnings));
    draft.submission.terms.step = step;
    if (client.is_remote())
      draft.submission.program.directory_inode = inode_of(draft.submission.program.directory);
    workflow.steps.push_back(std::move(draft.submission));
    inputs.push_back(std::move(draft.inputs));
  }

  // The site's objections should come before an upload that may take hours.
  Receipt receipt = SHEAF_TRY(client.post<Receipt>("/v1/workflows", workflow));
  if (!queued.is_trial) {
    for (std::size_t at = 0; at < inputs.size(); ++at) {
      const files::Parcel parcel = SHEAF_TRY(read_inputs(inputs[at]));
      const Digest tree = SHEAF_TRY(send_inputs(client, parcel));
      if (auto& luggage = workflow.steps[at].program.luggage) luggage->inputs = tree;
    }
    workflow.dry_run = false;
    workflow.key = key_for(client, workflow.steps);
    receipt =
        SHEAF_TRY(client.post<Receipt>("/v1/workflows", workflow, {.retry_for = kResendAllowance}));
  }
  for (const std::string& warning : warnings) warn(warning);
  for (const Error& warning : receipt.warnings) warn(warning.message);
  queued.job = std::move(receipt.job);
  return queued;
}

void print_steps(const JobDetail& workflow) {
  fmt::print("\nSteps\n");
  Table table({"STEP", "JOB", "STATE", "TASKS", "SITE", "NEEDS", "DETAIL"});
  std::map<std::string, std::size_t> depths;
  for (const StepView& step : workflow.step_list) {
    std::size_t depth = 0;
    for (const std::string& other : step.after) depth = std::max(depth, depths[other] + 1);
    depths[step.step] = depth;
    const std::string branch =
        depth == 0 ? "" : std::string(3 * (std::min(depth, kDeepestIndent) - 1), ' ') + "`- ";
    table.add({branch + step.step, step.id.job == JobId{} ? "-" : step.id.text(),
               std::string(name_of(step.state)), progress_of_step(step),
               step.start_time ? step.site : "", join(step.after, ", "),
               step.message.value_or("")});
  }
  table.print("  ", 2);
}

void print_children(const JobDetail& parent) {
  fmt::print("\nChildren\n");
  Table table({"JOB", "NAME", "STATE", "TASKS", "SITE", "NEEDS", "DETAIL"});
  for (const StepView& child : parent.child_list) {
    table.add(
        {child.id.text(), child.name, std::string(name_of(child.state)), progress_of_step(child),
         child.start_time ? child.site : "", join(child.after, ", "),
         child.message.value_or(
             child.children > 0 ? fmt::format("has submitted {}", counted(child.children, "job"))
                                : "")});
  }
  table.print("  ", 2);
  const std::int64_t more = parent.children - std::ssize(parent.child_list);
  if (more > 0 && !parent.id.task && std::ssize(parent.child_list) == kPageSize)
    fmt::print("  and {} more\n", more);
}

Result<Fetched> fetch_all(Client& client, const JobDetail& job, const std::string& directory) {
  Fetched all{.directory = directory};
  const auto fetch = [&](const TaskRef& id, const std::string& folder) {
    return fetch_results(client, id, folder).map([&](const Fetched& some) {
      all.files += some.files;
      all.unchanged += some.unchanged;
      all.size_bytes += some.size_bytes;
    });
  };
  for (const StepView& step : job.step_list)
    SHEAF_TRY(fetch(step.id, path_from(directory, step.step)));
  if (!job.step_list.empty()) return all;
  SHEAF_TRY(fetch(job.id, directory));
  std::vector<JobView> family{job};
  for (std::size_t at = 0; at < family.size(); ++at) {
    for (JobView& child : SHEAF_TRY(children_of(client, family[at]))) {
      if (child.request.portable)
        SHEAF_TRY(fetch(child.id, path_from(directory, folder_of_child(child.id.job))));
      family.push_back(std::move(child));
    }
  }
  return all;
}

}  // namespace sheaf::cli
