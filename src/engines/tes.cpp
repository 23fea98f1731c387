// The adapter for a foreign TES service. tes_steward.h has what takes the place of a keeper there.
#include <algorithm>
#include <map>

#include "base/log.h"
#include "base/posix.h"
#include "base/text.h"
#include "engines/adapters.h"
#include "engines/tes_client.h"
#include "engines/tes_steward.h"

namespace sheaf::engines {
namespace {

Job job_of(const tes::Task& task) {
  return {.id = task.id,
          .name = task.name,
          .phase = phase_of(task),
          .ending = task.state == "CANCELED"    ? Ending::removed
                    : task.state == "PREEMPTED" ? Ending::evicted
                                                : Ending::other,
          .reason = task.state,
          .cpus = std::max(task.resources.cpu_cores.value_or(1), 1),
          .nodes = {std::string(kTesNode)}};
}

class Tes final : public Engine {
 public:
  Tes(Commands& commands, const TesService& service)
      : client_(commands, service), service_(service) {}

  Result<std::string> submit(const Ticket& ticket) override {
    auto task = SHEAF_TRY(read_file(task_file_in(ticket.folder)).and_then(tes::read<tes::Task>));
    const auto gigabytes = [](std::int64_t mib) {
      return mib > 0 ? std::optional(static_cast<double>(mib) / kKiB) : std::nullopt;
    };
    task.name = ticket.tag;
    task.resources = {.cpu_cores = ticket.each.cpus,
                      .ram_gb = gigabytes(ticket.each.memory_mib),
                      .disk_gb = gigabytes(ticket.each.tmp_mib)};
    if (!ticket.target.partition.empty()) task.resources.zones = {ticket.target.partition};
    return client_.create(task);
  }

  // State by state in the order of a task's life, so that one which moves on is not missed. The
  // list of all would grow for ever.
  Result<std::vector<Job>> poll() override {
    std::map<std::string, Job> live;
    for (const char* state : {"QUEUED", "INITIALIZING", "RUNNING"}) {
      for (const tes::Task& task : SHEAF_TRY(client_.list(kTagStart, state)))
        live[task.id] = job_of(task);
    }
    std::vector<Job> jobs;
    used_cpus_ = 0;
    for (auto& [id, job] : live) {
      if (job.phase == Phase::running) used_cpus_ += job.cpus;
      jobs.push_back(std::move(job));
    }
    return jobs;
  }

  std::vector<Job> aftermath(const std::vector<Handle>& jobs) override {
    std::vector<Job> known;
    for (const Handle& job : jobs) {
      const auto task = client_.find(job, "BASIC");
      if (task && *task) known.push_back(job_of(**task));
      // Only the service's own word shows that it has gone.
      if (task) continue;
      log::warn("cannot learn what has become of TES task {}: {}", printable(job.id),
                task.error().message);
      known.push_back({.id = job.id, .name = job.tag, .phase = Phase::running});
    }
    return known;
  }

  Result<Inventory> inventory() override {
    const int used = static_cast<int>(std::min<std::int64_t>(used_cpus_, service_.cpus));
    return Inventory{.nodes = {{.name = std::string(kTesNode),
                                .has = {.cpus = service_.cpus,
                                        .memory_mib = service_.memory_mib,
                                        .tmp_mib = kUncounted},
                                .used = {.cpus = used}}}};
  }

  Result<void> cancel(const Handle& job) override {
    const std::optional<tes::Task> task = SHEAF_TRY(client_.find(job, "BASIC"));
    return task && phase_of(*task) != Phase::ended ? client_.cancel(task->id) : Result<void>();
  }

  Result<void> suspend(const Handle& /*job*/) override {
    return invalid("TES cannot suspend a task");
  }
  Result<void> resume(const Handle& /*job*/) override { return {}; }
  [[nodiscard]] spool::Allocation allocation() const override { return {}; }

 private:
  TesClient client_;
  TesService service_;
  std::int64_t used_cpus_ = 0;  // From poll(), for the inventory() that follows it.
};

}  // namespace

std::unique_ptr<Engine> make_tes(Commands& commands, const TesService& service) {
  return std::make_unique<Tes>(commands, service);
}

}  // namespace sheaf::engines
