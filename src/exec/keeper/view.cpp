#include "exec/keeper/view.h"

#include <array>

#include "base/process.h"
#include "exec/keeper/hatch.h"
#include "exec/keeper/paths.h"
#include "exec/ranks/own_layout.h"

namespace sheaf::keeper {
namespace {

// Programs, libraries and configuration, and the parts of /sys that describe the hardware.
constexpr std::array kSystemFolders = {
    "/usr",     "/bin",         "/sbin",          "/lib",        "/lib32",
    "/lib64",   "/libx32",      "/etc",           "/sys/bus",    "/sys/class",
    "/sys/dev", "/sys/devices", "/sys/kernel/mm", "/sys/module", "/var/lib/ca-certificates"};

constexpr std::array kDevices = {"/dev/null",   "/dev/zero",    "/dev/full",
                                 "/dev/random", "/dev/urandom", "/dev/tty"};

}  // namespace

View view_of(const Sandbox& sandbox, const Start& start, const Folder& folder,
             const GpuDevices& gpus) {
  const Invocation& invocation = start.invocation;
  using enum Shown::Use;
  View view{.network = sandbox.network};
  const auto show = [&](std::string source, std::string_view place, Shown::Use use) {
    view.shown.push_back({std::move(source), std::string(place), use});
  };
  for (const char* path : kSystemFolders) view.shown.push_back({path, path, read, true});
  for (const char* path : kDevices) view.shown.push_back({path, path, device, true});
  for (const std::string& path : gpus.cards) show(path, path, device);
  for (const std::string& path : gpus.controls) show(path, path, device);
  show(sandbox.directory, kJobPlace, write);
  show(folder.tmp(), kTmpPlace, write);
  if (!invocation.interpreter.empty()) show(folder.script(), kScriptPlace, read);
  if (!invocation.node_file_variables.empty()) show(folder.node_file(), kNodeFilePlace, read);
  if (!invocation.seat.name.empty() || !sandbox.criu.empty() ||
      !invocation.containers.images.empty())
    show(sibling_program("sheaf-keeper"), kKeeperPlace, read);
  if (!invocation.seat.name.empty()) {
    show(folder.kit(), kKitPlace, read);
    // A read-only mount does not keep anybody from a FIFO, but Landlock does.
    if (!sandbox.has_own_root()) show(folder.kit().append(kFallsFile), "", write);
  }
  if (has_hatch(invocation, start.limits)) {
    show(folder.socket(), kSocketPlace, write);
    view.shown.push_back(
        {real_path(sibling_program("sheaf")), std::string(kClientPlace), read, true});
  }
  for (const Mount& mount : sandbox.mounts)
    view.shown.push_back(
        {mount.source, mount.place, mount.writable ? write : read, mount.optional});
  for (const std::string& secret : sandbox.secrets) {
    if (std::string path = real_path(secret); !path.empty())
      view.secrets.push_back(std::move(path));
  }
  return view;
}

}  // namespace sheaf::keeper
