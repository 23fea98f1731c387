#include "agent/topology.h"

#include <dlfcn.h>
#include <hwloc.h>
#include <unistd.h>

#include "base/log.h"
#include "base/posix.h"
#include "base/process.h"

namespace sheaf::agent {
namespace {

constexpr Seconds kPatience{20};

template <class Function>
Function* look_up(void* library, const char* name) {
  return reinterpret_cast<Function*>(dlsym(library, name));
}

}  // namespace

Result<void> print_topology() {
  setenv("HWLOC_PLUGINS_PATH", "", 1);  // They find devices, which take long and pin nothing.
  void* const library = dlopen("libhwloc.so.15", RTLD_NOW);
  if (library == nullptr) return fail(ErrorCode::not_found, dlerror());
  const auto init = look_up<decltype(hwloc_topology_init)>(library, "hwloc_topology_init");
  const auto load = look_up<decltype(hwloc_topology_load)>(library, "hwloc_topology_load");
  const auto describe = look_up<decltype(hwloc_topology_export_xmlbuffer)>(
      library, "hwloc_topology_export_xmlbuffer");

  hwloc_topology_t topology = nullptr;
  char* xml = nullptr;
  int length = 0;
  if (init(&topology) != 0 || load(topology) != 0 || describe(topology, &xml, &length, 0) != 0)
    return os_error("hwloc cannot describe the machine");
  return write_all(STDOUT_FILENO, xml, "the output");
}

std::string save_topology(const std::string& path) {
  const Result<void> saved =
      output_of({sibling_program("sheafd"), "topology"}, kPatience)
          .and_then([&](const std::string& xml) { return replace_file(path, xml); });
  if (!saved)
    log::warn("an MPI's ranks will share their job's CPUs, for want of hwloc 2: {}",
              saved.error().message);
  return saved ? path : "";
}

}  // namespace sheaf::agent
