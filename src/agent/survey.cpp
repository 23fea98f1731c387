#include "agent/survey.h"

#include <sched.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "agent/attributes.h"
#include "agent/gpus.h"
#include "base/enum.h"
#include "base/process.h"
#include "base/size.h"
#include "base/text.h"

namespace sheaf::agent {
namespace {

std::vector<int> allowed_cores() {
  cpu_set_t set;
  CPU_ZERO(&set);
  sched_getaffinity(0, sizeof set, &set);
  std::vector<int> cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &set)) cores.push_back(core);
  }
  return cores;
}

// The owner's word wins over what is found out.
std::vector<NamedValue> attributes_of(const NodeSettings& settings) {
  std::vector<NamedValue> all = discover_attributes();
  for (const NamedValue& declared : settings.attributes) {
    std::erase_if(all,
                  [&](const NamedValue& it) { return lower(it.name) == lower(declared.name); });
    all.push_back(declared);
  }
  return all;
}

}  // namespace

NodeSpec survey(const NodeSettings& settings, const std::string& scratch,
                const Containment& containment) {
  const std::int64_t memory = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  NodeSpec spec{.name = settings.name.empty() ? host_name() : settings.name,
                .cpus = settings.cpus.value_or(static_cast<int>(allowed_cores().size())),
                .memory_mib = settings.memory_mib.value_or(memory / kMiB),
                .tmp_mib = settings.tmp_mib.value_or(free_mib(scratch)),
                .cache_mib = settings.cache_mib,
                .containment = std::string(name_of(containment.kind)),
                .samples_memory = containment.memory.empty(),
                .version = SHEAF_VERSION};
  spec.attributes = attributes_of(settings);
  spec.requirements = settings.requirements;
  spec.rank = settings.rank;
  spec.benchmarks = settings.benchmarks;
  for (const Software& software : settings.software) spec.software.push_back(software.name);
  spec.share_gpus = settings.share_gpus;
  if (!settings.gpus) spec.gpus = discover_gpus();
  for (const std::string& model : settings.gpus.value_or(std::vector<std::string>())) {
    spec.gpus.push_back({.id = std::to_string(spec.gpus.size()), .model = model});
  }
  for (Gpu& gpu : spec.gpus) {
    if (settings.gpu_memory_mib) gpu.memory_mib = settings.gpu_memory_mib;
  }
  return spec;
}

std::int64_t free_mib(const std::string& folder) {
  struct statvfs disk{};
  statvfs(folder.c_str(), &disk);
  return static_cast<std::int64_t>(disk.f_bavail * disk.f_frsize) / kMiB;
}

std::vector<int> cores_to_pin(const NodeSpec& spec, const Containment& containment) {
  std::vector<int> cores = allowed_cores();
  if (std::cmp_less(cores.size(), spec.cpus) && !containment.cpu.empty()) cores.clear();
  return cores;
}

}  // namespace sheaf::agent
