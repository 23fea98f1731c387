// `sheaf queues`.

#include <algorithm>
#include <map>

#include "base/size.h"
#include "cli/client.h"
#include "cli/output.h"
#include "cli/priority.h"
#include "model/policy_views.h"

namespace sheaf::cli {
namespace {

constexpr std::size_t kMostWaiting = 20;

std::string state_of(const QueueView& queue) {
  const std::string state = queue.open ? "open" : "closed";
  return queue.change_time ? state + " until " + local_time(*queue.change_time) : state;
}

std::string remarks_on(const QueueView& queue) {
  std::vector<std::string> remarks;
  if (!queue.may_submit) remarks.emplace_back("not open to you");
  if (!queue.description.empty()) remarks.push_back(queue.description);
  if (!queue.automatic) remarks.emplace_back("only by name");
  if (!queue.hours.empty()) remarks.push_back(join(queue.hours, ", ") + " " + queue.time_zone);
  if (!queue.interactive) remarks.emplace_back("no interactive jobs");
  if (!queue.interactive_hours.empty())
    remarks.push_back("interactive jobs " + join(queue.interactive_hours, ", "));
  if (queue.preempt != Reclaim::next_slot) remarks.emplace_back("preempts");
  const JobSize& most = queue.max;
  std::vector<std::string> sizes;
  if (most.nodes) sizes.push_back(counted(*most.nodes, "node"));
  if (most.cpus) sizes.push_back(counted(*most.cpus, "CPU"));
  if (most.memory_mib) sizes.push_back(mib_in_words(*most.memory_mib));
  if (most.gpus == 0) remarks.emplace_back("no GPUs");
  if (most.gpus > 0) sizes.push_back(counted(most.gpus.value_or(0), "GPU"));
  if (!sizes.empty()) remarks.push_back("up to " + join(sizes, ", "));
  if (queue.jobs_per_node) remarks.push_back(counted(*queue.jobs_per_node, "job") + " on a node");
  return join(remarks, "; ");
}

void print_waiting(const std::vector<QueueView>& queues) {
  std::map<std::int64_t, std::pair<const QueueView*, const WaitingView*>> by_place;
  for (const QueueView& queue : queues) {
    for (const WaitingView& job : queue.waiting) by_place[job.priority.place] = {&queue, &job};
  }
  if (by_place.empty()) return;
  while (by_place.size() > kMostWaiting) by_place.erase(std::prev(by_place.end()));
  fmt::print("\nNext in line\n");
  Table table({"JOB", "USER", "QUEUE", "TASKS", "PRIORITY", "USED/SHARE", "URGENCY", "WAITED",
               "PREDICTED", "STANDING"});
  for (const auto& [place, entry] : by_place) {
    const auto& [queue, job] = entry;
    const PriorityView& priority = job->priority;
    const std::optional<Seconds> predicted = priority.predicted_time;
    table.add({job->id.text(), job->user, queue->name, std::to_string(job->tasks),
               std::to_string(priority.queue) +
                   (priority.rules != 0 ? fmt::format("{:+g}", priority.rules) : ""),
               fair_share_of(priority), predicted ? fmt::format("{:.3g}", priority.urgency) : "-",
               stopwatch(priority.waited), predicted ? stopwatch(*predicted) : "-",
               standing_of(priority)});
  }
  table.print("  ");
}

Result<Exit> queues(const ParsedWords& words) {
  auto all = SHEAF_TRY(Client().get<std::vector<QueueView>>("/v1/queues"));
  for (const std::string& name : words.operands) {
    if (find_named(all, name) != nullptr) continue;
    return fail(ErrorCode::not_found, "there is no queue " + in_quotes(name),
                "`sheaf queues` lists them");
  }
  std::erase_if(all, [&](const QueueView& queue) {
    return !words.operands.empty() && !lists(words.operands, queue.name);
  });
  if (words.has("json")) {
    print_json(all);
    return Exit::success;
  }
  Table table(
      {"QUEUE", "STATE", "PRIORITY", "DEFAULT", "LIMIT", "RUNNING", "PENDING", "POOLS", "DETAIL"});
  const auto time = [](std::optional<Seconds> it) { return it ? stopwatch(*it) : "-"; };
  for (const QueueView& queue : all) {
    table.add({queue.name, state_of(queue), std::to_string(queue.priority),
               time(queue.default_time), time(queue.max.time), std::to_string(queue.running),
               std::to_string(queue.pending), queue.pools.empty() ? "all" : join(queue.pools, ","),
               remarks_on(queue)});
  }
  table.print();
  print_waiting(all);
  return Exit::success;
}

}  // namespace

Command queues_command() {
  return {.name = "queues",
          .summary = "list the queues, and who is next",
          .forms = {"[OPTIONS] [NAME...]"},
          .about =
              "Lists the queues, then the jobs that are next in line with the parts of their "
              "priority.\nA user's jobs that ask for the same have one line. USED/SHARE is below 1 "
              "for a group or user\nwho has had less than its share.",
          .run = queues};
}

}  // namespace sheaf::cli
