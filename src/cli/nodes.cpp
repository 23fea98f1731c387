// `sheaf nodes`: the list, one node in full, and what an administrator can do to them.

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/enum.h"
#include "base/size.h"
#include "cli/client.h"
#include "cli/output.h"
#include "engines/engine.h"
#include "model/node_control.h"
#include "model/words.h"

namespace sheaf::cli {
namespace {

constexpr std::size_t kLongestTaskList = 200;

// A slash would make it another route. ENGINE/NODE is then the same as ENGINE:NODE.
std::string node_path(std::string name) {
  std::ranges::replace(name, '/', ':');
  return "/v1/nodes/" + name;
}

std::string sizes(std::int64_t used, std::int64_t total) {
  if (total >= engines::kUncounted) return "-";
  return fmt::format("{}/{}", used == 0 ? "0" : mib_in_words(used), mib_in_words(total));
}

// "1/3 (2 Tesla T4, 1 A100)"
std::string gpus_of(const NodeView& node) {
  std::map<std::string, std::size_t> counts;
  for (const Gpu& gpu : node.gpus) {
    if (!gpu.model.empty()) ++counts[gpu.model];
  }
  std::vector<std::string> models;
  models.reserve(counts.size());
  for (const auto& [model, count] : counts) {
    models.push_back(count == node.gpus.size() ? model : fmt::format("{} {}", count, model));
  }
  return fmt::format("{}/{}{}", node.allocated.gpus, node.gpus.size(),
                     models.empty() ? "" : " (" + join(models, ", ") + ")");
}

std::string containment_of(const NodeView& node) {
  return node.containment + (node.samples_memory ? " (memory sampled)" : "");
}

std::string in_words(const NodeSlot& slot) {
  return fmt::format(
      "{} in reservation {} from {} to {}",
      slot.kind == ReservationKind::maintenance ? "maintenance" : sheaf::in_words(slot.resources),
      slot.id, local_time(slot.start_time), local_time(slot.end_time));
}

std::string remark_on(const NodeView& node) {
  if (node.message) return *node.message;
  if (!node.busy_gpus.empty())
    return "programs outside Sheaf are using GPU " + join(node.busy_gpus, ", ");
  return node.reservations.empty() ? "" : in_words(node.reservations.front());
}

std::string in_place_jobs(const NodeDetail& node) {
  const Access& access = node.access;
  if (node.domain != kSiteDomain) return "none: it is outside the site's file-system domain";
  if (!access.accounts) return "none: it runs no job under its submitter's account";
  if (access.only_uid) return fmt::format("those of uid {}", *access.only_uid);
  return access.root_account ? "anybody's" : "anybody's but root's";
}

std::string portable_jobs(const NodeDetail& node) {
  const Access& access = node.access;
  if (node.kind == NodeKind::engine_node) return "anybody's, isolated as far as the node allows";
  if (access.isolation != Isolation::none) {
    return fmt::format("anybody's, isolated by {}", name_of(access.isolation));
  }
  if (access.unconfined) return "anybody's, unconfined";
  return node.owner.empty() ? "none: it cannot isolate them" : node.owner + "'s, unconfined";
}

void print_engines(const std::vector<NodeView>& nodes) {
  Table table({"ENGINE", "STATE", "KIND", "TASKS", "QUEUED", "PILOTS", "OTHERS' JOBS", "DETAIL"});
  for (const NodeView& node : nodes) {
    if (node.kind != NodeKind::engine) continue;
    const EngineView engine = node.engine_state.value_or(EngineView{});
    table.add({node.name, std::string(name_of(node.state)), node.containment,
               std::to_string(node.running), fmt::format("{}/{}", engine.queued, engine.max_queued),
               std::to_string(engine.pilots),
               fmt::format("{} running, {} waiting", engine.others_running, engine.others_waiting),
               remark_on(node)});
  }
  table.print("", 1);
}

Result<Exit> list(Client& client, bool json) {
  const auto all = SHEAF_TRY(client.get<std::vector<NodeView>>("/v1/nodes"));
  const auto site = SHEAF_TRY(client.get<SiteView>("/v1/site"));
  for (const std::string& notice : site.notices) warn(notice);
  if (json) {
    print_json(all);
    return Exit::success;
  }
  Table table({"NODE", "STATE", "POOL", "TASKS", "CPUS", "MEMORY", "GPUS", "SCRATCH", "VERSION",
               "CONTAINMENT", "DETAIL"});
  for (const NodeView& node : all) {
    if (node.kind == NodeKind::engine) continue;
    const bool is_an_engines = node.kind == NodeKind::engine_node;
    const Resources& used = node.allocated;
    table.add({node.name, std::string(name_of(node.state)), node.pool,
               is_an_engines ? "-" : std::to_string(node.running),
               fmt::format("{}/{}", used.cpus, node.cpus), sizes(used.memory_mib, node.memory_mib),
               gpus_of(node), is_an_engines ? "-" : sizes(used.tmp_mib, node.tmp_mib),
               node.version.empty() ? "-" : node.version, containment_of(node), remark_on(node)});
  }
  table.print("", 1);
  if (std::ranges::count(all, NodeKind::engine, &NodeView::kind) > 0) {
    fmt::print("\n");
    print_engines(all);
  }
  return Exit::success;
}

void print_node(const NodeDetail& node) {
  if (node.kind == NodeKind::engine) return print_engines({node});
  const std::string remark = remark_on(node);
  const std::string_view state =
      node.state == NodeState::owner ? "with its owner" : name_of(node.state);
  fmt::print("{}\n", printable(fmt::format("node {} is {}{}", node.name, state,
                                           remark.empty() ? "" : " (" + remark + ")")));
  std::vector<std::string> tasks;
  tasks.reserve(node.tasks.size());
  for (const TaskRef& task : node.tasks) tasks.push_back(task.text());

  Table facts;
  facts.add({"Pool", node.pool});
  if (node.engine) facts.add({"Engine", *node.engine});
  if (!node.partitions.empty()) facts.add({"Partitions", join(node.partitions, ", ")});
  if (!node.owner.empty()) facts.add({"Owner", node.owner});
  if (!tasks.empty()) facts.add({"Tasks", shortened(join(tasks, " "), kLongestTaskList)});
  if (const auto& it = node.hours)
    facts.add({"Lent", fmt::format("from {} to {}", local_time(it->from), local_time(it->until))});
  if (const auto& it = node.expected_availability)
    facts.add({"Interrupted",
               "about every " + sheaf::in_words(std::chrono::ceil<std::chrono::minutes>(*it))});
  for (const NodeSlot& slot : node.reservations) facts.add({"Reserved", in_words(slot)});
  facts.add({"CPUs", fmt::format("{}/{}, speed {}", node.allocated.cpus, node.cpus, node.speed)});
  for (const auto& [name, score] : node.benchmarks)
    facts.add({"Score", fmt::format("{}={:.4g}", name, score)});
  facts.add({"Memory", sizes(node.allocated.memory_mib, node.memory_mib)});
  if (!node.gpus.empty()) facts.add({"GPUs", gpus_of(node)});
  facts.add({"Scratch", sizes(node.allocated.tmp_mib, node.tmp_mib)});
  if (!node.software.empty()) facts.add({"Software", join(node.software, ", ")});
  facts.add({"In-place jobs", in_place_jobs(node)});
  facts.add({"Portable jobs", portable_jobs(node)});
  facts.add({"Network", std::string(name_of(node.access.network))});
  facts.add({"Containment", containment_of(node)});
  if (!node.version.empty()) facts.add({"Version", node.version});
  facts.print("  ");

  fmt::print("\nAttributes\n");
  for (const auto& [name, value] : node.ad) {
    fmt::print("  {} = {}\n", printable(name), printable(value));
  }
}

std::string confirmation(const NodeReceipt& receipt, const NodeOptions& options) {
  const std::string& name = receipt.name;
  const std::string tasks = counted(receipt.tasks, "task");
  switch (receipt.action) {
    case NodeAction::drain:
      return fmt::format("Node {} starts nothing more{}.", name,
                         receipt.tasks == 0 ? "" : ", and still has " + tasks);
    case NodeAction::resume:
      return fmt::format("Resumed node {}.", name);
    case NodeAction::move:
      return fmt::format("Moved node {} to pool {}.", name, options.pool);
    case NodeAction::remove:
      break;
  }
  return fmt::format("Removed node {}{}.", name, receipt.tasks == 0 ? "" : ", losing " + tasks);
}

Result<Exit> control(Client& client, NodeAction action, const ParsedWords& words) {
  const auto names = std::span(words.operands).subspan(1);
  if (names.empty())
    return fail(ErrorCode::usage, fmt::format("name a node to {}", name_of(action)));
  if (action == NodeAction::move && !words.has("pool")) {
    return fail(ErrorCode::usage, "say where to with --pool");
  }
  const NodeOptions options{.reason = words.last("reason").value_or(""),
                            .pool = words.last("pool").value_or(""),
                            .force = words.has("force")};
  std::vector<NodeReceipt> receipts;
  Exit exit = Exit::success;
  for (const std::string& name : names) {
    const auto receipt =
        client.post<NodeReceipt>(fmt::format("{}/{}", node_path(name), name_of(action)), options);
    if (receipt) {
      for (const std::string& note : receipt->notes) warn(note);
      chat(confirmation(*receipt, options));
      receipts.push_back(*receipt);
    } else if (receipt.error().code == ErrorCode::unreachable) {
      return fail(receipt.error());
    } else {
      exit = report(receipt.error());
    }
  }
  if (words.has("json")) print_json(receipts);
  return exit;
}

Result<void> check_options(const ParsedWords& words, std::optional<NodeAction> action) {
  const auto misplaced = [](std::string_view option, std::string_view actions) {
    return fail(ErrorCode::usage, fmt::format("--{} goes only with {}", option, actions));
  };
  if (words.has("pool") && action != NodeAction::move) return misplaced("pool", "move");
  if (words.has("force") && action != NodeAction::remove) return misplaced("force", "remove");
  if (words.has("reason") && action != NodeAction::drain && action != NodeAction::remove) {
    return misplaced("reason", "drain and remove");
  }
  return {};
}

Result<Exit> nodes(const ParsedWords& words) {
  const std::vector<std::string>& operands = words.operands;
  const auto action = operands.empty() ? std::nullopt : named<NodeAction>(operands.front());
  if (!action && operands.size() > 1) {
    return fail(ErrorCode::usage, in_quotes(operands.front()) + " is nothing that a node can do",
                "use drain, resume, move or remove, or give one name to see that node");
  }
  SHEAF_TRY(check_options(words, action));
  Client client;
  if (action) return control(client, *action, words);
  if (operands.empty()) return list(client, words.has("json"));
  const auto node = SHEAF_TRY(client.get<NodeDetail>(node_path(operands.front())));
  words.has("json") ? print_json(node) : print_node(node);
  return Exit::success;
}

}  // namespace

Command nodes_command() {
  return {
      .name = "nodes",
      .summary = "list the machines, or drain, move or remove some",
      .forms = {"[OPTIONS] [NAME]", "drain|resume|move|remove [OPTIONS] NAME..."},
      .about =
          "Amounts read allocated/total. CONTAINMENT says how limits are enforced: by "
          "cgroups\n(cgroup_v2, cgroup_hybrid), or by sampling under a subreaper. With a name, "
          "shows that node\nand the attributes that --requirements and --rank can use. An engine's "
          "nodes count what\nits own users have too, and can be drained or resumed singly, or by "
          "its name as a whole.\n\n"
          "  sheaf nodes drain c01 --reason 'new disks'    lets its jobs finish, and starts no "
          "more\n"
          "  sheaf nodes resume c01\n"
          "  sheaf nodes move c01 c02 --pool chemistry\n"
          "  sheaf nodes remove c01                        it needs a new token to join again",
      .options = {{"reason", 0, "TEXT", "why it is drained or removed"},
                  {"pool", 0, "POOL", "the pool to move it to"},
                  {"force", 0, "", "remove it although it has jobs, which count as lost"}},
      .run = nodes};
}

}  // namespace sheaf::cli
