#include "core/campus.h"

#include "base/text.h"
#include "formats/config.h"

namespace sheaf::core {

Terms job_of(int cpus, std::optional<Seconds> time, std::string queue) {
  return {.queue = std::move(queue), .request = {.cpus_per_rank = cpus, .time = time}};
}

Terms tasks_of(TaskIndex count, Terms terms) {
  terms.array = IndexSet(1, count);
  return terms;
}

Campus::Campus() {
  static const Policy kPolicy = read_config(SHEAF_EXAMPLES "/campus/campus.toml").value().policy;
  site.now = parse_rfc3339("2027-02-01T11:00:00Z").value();
  apply(NodeLeft{kNode});
  apply(ControlNode{kRoot, NodeAction::remove, "n1"});
  set_policy(kPolicy);
}

void Campus::add_nodes(const std::string& pool, int count, NodeSpec spec) {
  if (spec.cpus == 0) spec.cpus = 4;
  if (spec.memory_mib == 0) spec.memory_mib = 16 * kKiB;
  spec.access = {.accounts = true};
  for (int added = 0; added < count; ++added) {
    spec.name = pool + std::to_string(++pool_sizes_[pool]);
    join(NodeId{++last_node_}, spec, {.pool = pool, .domain = std::string(kSiteDomain)});
  }
}

std::string Campus::ask(const std::string& user, Terms terms, std::vector<std::string> groups) {
  const std::uint32_t uid = uids_.try_emplace(user, 2000 + uids_.size()).first->second;
  terms.groups = std::move(groups);
  return submit(std::move(terms), {.user = {"here", user, uid, uid}});
}

void Campus::wait_until(const std::string& time) { pass(parse_rfc3339(time).value() - site.now); }

void Campus::pass(Duration time) {
  for (const Instant end = site.now + time; site.now < end;) {
    site.now = std::min(end, next_alarm(site.state).value_or(end));
    if (next_alarm(site.state) == site.now) apply(Schedule{});
  }
}

std::string Campus::nodes_of(const std::string& ref) const {
  return sheaf::join(attempt(ref).nodes, ",");
}

Terms Campus::terms_of(const std::string& job) { return site.stored(task_ref(job).job).terms; }

double Campus::cpu_hours_of(const std::string& name) const {
  double hours = 0;
  for (const ShareView& view : site.state.shares().tree(site.now)) {
    if (view.name == name) hours += view.usage_cpu_hours;
  }
  return hours;
}

}  // namespace sheaf::core
