#include "sched/ads.h"

#include <cmath>

#include "base/enum.h"
#include "base/size.h"
#include "classad/analysis.h"
#include "classad/evaluate.h"

namespace sheaf::sched {
namespace {

using classad::Ad;
using classad::Expr;
using classad::Value;

constexpr int kVanillaUniverse = 5;

Value list_of(const std::vector<std::string>& words) {
  std::vector<Value> items;
  items.reserve(words.size());
  for (const std::string& word : words) items.push_back(Value::string(word));
  return Value::list(items);
}

void set_wishes(Ad& ad, const std::vector<NamedValue>& attributes, const std::string& requirements,
                const std::string& rank) {
  for (const auto& [name, text] : attributes) ad.set(name, expression_of(text));
  for (const auto& [name, text] : {std::pair(kRequirements, &requirements), {kRank, &rank}}) {
    text->empty() ? ad.erase(name) : ad.set(name, expression_of(*text));
  }
}

void set_amounts(Ad& ad, const NodeSpec& spec) {
  // Whole amounts, not what is free: the scheduler itself sees to it that there is room.
  for (const auto& [name, amount] : {std::pair<std::string, std::int64_t>("Cpus", spec.cpus),
                                     {"Memory", spec.memory_mib},
                                     {"GPUs", std::ssize(spec.gpus)}}) {
    ad.set(name, Value::integer(amount));
    ad.set("Total" + name, Value::integer(amount));
  }
  ad.set("TotalDisk", Value::integer(spec.tmp_mib * kKiB));
  ad.set("Speed", Value::integer(spec.speed));
  ad.set("Mips", Value::integer(spec.speed));
  ad.set("KFlops", Value::integer(std::int64_t{1000} * spec.speed));

  std::vector<std::string> models;
  models.reserve(spec.gpus.size());
  for (const Gpu& gpu : spec.gpus) models.push_back(gpu.model);
  ad.set("GPUModels", list_of(models));
  if (!models.empty()) ad.set("GPUs_DeviceName", Value::string(models.front()));
  if (const auto memory = models.empty() ? std::nullopt : spec.gpus.front().memory_mib) {
    ad.set("GPUs_GlobalMemoryMb", Value::integer(*memory));
  }
}

}  // namespace

Expr expression_of(std::string_view text) {
  return classad::parse(text).value_or(Expr(Value::error()));
}

Ad job_ad(const Profile& job) {
  const Request& request = job.request;
  Ad ad;
  set_wishes(ad, request.attributes, request.requirements, request.rank);
  ad.set("Owner", Value::string(job.user));
  ad.set("Groups", list_of(job.groups));
  ad.set("AcctGroup", Value::string(job.group()));
  ad.set("AcctGroups", list_of(job.lineage));
  ad.set("Queue", Value::string(job.queue));
  ad.set("IsGuest", Value::boolean(job.is_guest()));
  ad.set("FromSite", Value::string(job.peer));
  ad.set("JobUniverse", Value::integer(kVanillaUniverse));
  ad.set("Portable", Value::boolean(request.portable));
  ad.set("RequestCpus", Value::integer(request.cpus_per_node()));
  ad.set("RequestMemory", Value::integer(request.memory_mib.value_or(0)));
  ad.set("RequestDisk", Value::integer(request.tmp_mib.value_or(0) * kKiB));
  ad.set("RequestGPUs", Value::integer(request.gpus));
  ad.set("RequestGPUMemory", Value::integer(request.gpu_memory_mib.value_or(0)));
  ad.set("RequestNodes", Value::integer(request.nodes));
  ad.set("RequestSoftware", list_of(request.software));
  ad.set("WantCheckpoint", Value::boolean(request.checkpoint.has_value()));
  ad.set("MinCpuShare", Value::integer(request.min_cpu_share.value_or(CpuShare{}).percent));
  ad.set("TimeLimit", request.time ? Value::integer(request.time->count()) : Value());
  if (!request.portable) ad.set("FileSystemDomain", Value::string(std::string(kSiteDomain)));
  return ad;
}

Ad node_ad(const NodeRecord& node, const Readings& readings) {
  static const Expr kClockMin = expression_of("(time() + UtcOffset) / 60 % 1440");
  // 1970 began on a Thursday.
  static const Expr kClockDay = expression_of("((time() + UtcOffset) / 86400 + 4) % 7");
  const NodeSpec& spec = node.spec;
  const bool has_web = spec.access.network != Network::none;
  Ad ad;
  set_amounts(ad, spec);
  ad.set("Software", list_of(spec.software));
  ad.set("Isolation", Value::string(std::string(name_of(spec.access.isolation))));
  ad.set("Network", Value::string(std::string(name_of(spec.access.network))));
  ad.set("HasCriu", Value::boolean(spec.access.has_criu));
  const Runtime runtime = spec.access.container_runtime;
  ad.set("ContainerRuntime", Value::string(std::string(name_of(runtime))));
  // As HTCondor has them.
  ad.set("HasContainer", Value::boolean(runtime != Runtime::none));
  ad.set("HasDocker", Value::boolean(runtime != Runtime::none));
  ad.set("HasSingularity", Value::boolean(runtime == Runtime::apptainer));
  ad.set("HasFileTransfer", Value::boolean(true));
  ad.set("HasFileTransferPluginMethods", Value::string(has_web ? "http,https" : ""));
  ad.set("ClockMin", kClockMin);
  ad.set("ClockDay", kClockDay);
  set_wishes(ad, spec.attributes, spec.requirements, spec.rank);

  ad.set("Name", Value::string(spec.name));
  ad.set("Machine", Value::string(spec.name));
  ad.set("Pool", Value::string(node.enrolment.pool));
  ad.set("FileSystemDomain", Value::string(node.enrolment.domain));
  ad.set("MachineOwner", Value::string(node.enrolment.owner));
  set_readings(ad, readings);
  return ad;
}

void set_readings(Ad& node, const Readings& readings) {
  node.set("LoadAvg", Value::real(readings.load));
  node.set("TotalLoadAvg", Value::real(readings.load));
  node.set("Disk", Value::integer(readings.free_disk_mib * kKiB));
  node.set("UtcOffset", Value::integer(readings.utc_offset.count()));
}

bool is_reading(std::string_view name) {
  return name == "loadavg" || name == "totalloadavg" || name == "disk" || name == "utcoffset";
}

std::vector<Expr> clauses_of(const Ad& ad) {
  const Expr* requirements = ad.find(kRequirements);
  return requirements == nullptr ? std::vector<Expr>() : classad::clauses(*requirements);
}

bool accepts(const Ad& my, const Ad& target, Instant now) {
  const Expr* requirements = my.find(kRequirements);
  return requirements == nullptr || classad::evaluate(*requirements, my, target, now).is_true();
}

double rank_of(const Ad& my, const Ad& target, Instant now) {
  const Expr* rank = my.find(kRank);
  if (rank == nullptr) return 0;
  const double value = classad::evaluate(*rank, my, target, now).as_number().value_or(0);
  return std::isnan(value) ? 0 : value;
}

}  // namespace sheaf::sched
