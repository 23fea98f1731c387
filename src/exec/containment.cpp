// On a pure version 2 machine, a cgroup can give controllers to its children only while it holds no
// process itself. So where the agent's cgroup is Sheaf's to manage, it is laid out like this:
//
//   sheaf-daemons/           all that was in the cgroup, and so the keepers too
//   sheaf-LABEL/claim/       empty: says that an agent still wants the arrangement
//   sheaf-LABEL/keeper-*/    the jobs
#include "exec/containment.h"

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <string_view>

#include "base/text.h"
#include "exec/kernel_files.h"

namespace sheaf {
namespace {

constexpr const char* kDaemons = "/sheaf-daemons";
constexpr const char* kClaim = "/claim";
constexpr const char* kSubtreeControl = "/cgroup.subtree_control";

std::string parent_of(const std::string& path) { return path.substr(0, path.rfind('/')); }

bool make_cgroup(const std::string& path) {
  return mkdir(path.c_str(), 0755) == 0 || errno == EEXIST;
}

// Where this process is in the hierarchy of a version 1 controller, or with "", of version 2.
std::string own_position(std::string_view controller) {
  const std::string text = text_of("/proc/self/cgroup");
  for (const std::string_view line : split(text, '\n')) {
    const auto parts = split(line, ':');
    if (parts.size() < 3 || !has_word(parts[1], controller, ',')) continue;
    return std::string(line.substr(parts[0].size() + parts[1].size() + 2));
  }
  return {};
}

// The folder of that cgroup, or nothing if no mount shows it.
std::string own_cgroup(std::string_view controller) {
  const std::string position = own_position(controller);
  if (position.empty() || position.starts_with("/..")) return {};
  const std::string mounts = text_of("/proc/self/mountinfo");
  for (const std::string_view line : split(mounts, '\n')) {
    const auto words = split(line, ' ');
    if (words.size() < 10) continue;
    const std::string_view type = words[words.size() - 3];
    const bool wanted = controller.empty()
                            ? type == "cgroup2"
                            : type == "cgroup" && has_word(words.back(), controller, ',');
    // A container's mount may show only a part of the hierarchy.
    const std::string shown(words[3] == "/" ? "" : words[3]);
    if (!wanted || !(position + "/").starts_with(shown + "/")) continue;
    return std::string(words[4]) + (position == "/" ? "" : position.substr(shown.size()));
  }
  return {};
}

// The path of a child of `own` that processes can be moved into, or nothing.
std::string usable_child(const std::string& own, const std::string& name) {
  // Moving a process takes the right to write this file in the common ancestor.
  if (own.empty() || access((own + "/cgroup.procs").c_str(), W_OK) != 0) return {};
  std::string child = own + "/" + name;
  if (!make_cgroup(child)) return {};
  const bool usable = trim(text_of(child + "/cgroup.type")) != "domain invalid";
  rmdir(child.c_str());
  return usable ? child : "";
}

bool is_delegated(const std::string& cgroup) {
  const auto marked = [&](const char* attribute) {
    char value = 0;
    return getxattr(cgroup.c_str(), attribute, &value, 1) == 1 && value == '1';
  };
  return marked("user.delegate") || marked("trusted.delegate");
}

bool holds_only_sheaf(const std::string& cgroup) {
  return std::ranges::all_of(members_of(cgroup), [](pid_t pid) {
    const std::string name = text_of("/proc/" + std::to_string(pid) + "/comm");
    return pid == getpid() || name.empty() || name.starts_with("sheaf");
  });
}

void move_members(const std::string& from, const std::string& to) {
  // A process may fork while the others are being moved.
  for (int round = 0; round < 10; ++round) {
    const std::vector<pid_t> members = members_of(from);
    if (members.empty()) return;
    for (const pid_t pid : members) try_setting(to + "/cgroup.procs", std::to_string(pid));
  }
}

void take_over(const std::string& own, const std::string& jobs) {
  if (!make_cgroup(jobs) || !make_cgroup(jobs + kClaim) || !make_cgroup(own + kDaemons)) return;
  move_members(own, own + kDaemons);
  // The kernel would accept "+cpu" beside processes, and then let no job into the children.
  if (try_setting(own + kSubtreeControl, "+memory")) try_setting(own + kSubtreeControl, "+cpu");
}

// Left as take_over made it, the cgroup would refuse the next process that is started in it.
void hand_back_if_unused(const std::string& own) {
  const bool only_daemons = access((own + kDaemons).c_str(), F_OK) == 0 &&
                            field_of(text_of(own + "/cgroup.stat"), "nr_descendants") == 1;
  if (!only_daemons || !try_setting(own + kSubtreeControl, "-memory -cpu")) return;
  move_members(own + kDaemons, own);
  rmdir((own + kDaemons).c_str());
}

void add_unified_controllers(Containment& containment) {
  const std::string own = parent_of(containment.unified);
  if (has_word(text_of(own + "/cgroup.controllers"), "memory") &&
      (is_delegated(own) || holds_only_sheaf(own))) {
    take_over(own, containment.unified);
  }
  const std::string enabled = text_of(own + kSubtreeControl);
  if (has_word(enabled, "memory")) containment.memory = containment.unified;
  if (has_word(enabled, "cpu")) containment.cpu = containment.unified;
}

}  // namespace

Containment prepare_containment(const std::string& label) {
  const std::string name = "sheaf-" + label;
  std::string own = own_cgroup("");
  // An earlier agent has moved the process that started this one.
  if (own.ends_with(kDaemons)) own = parent_of(own);

  Containment containment{.unified = usable_child(own, name),
                          .memory = usable_child(own_cgroup("memory"), name),
                          .cpu = usable_child(own_cgroup("cpu"), name)};
  if (!containment.memory.empty() || !containment.cpu.empty()) {
    containment.kind = ContainmentKind::cgroup_hybrid;
  } else if (!containment.unified.empty()) {
    containment.kind = ContainmentKind::cgroup_v2;
    add_unified_controllers(containment);
  }
  return containment;
}

void release_containment(const Containment& containment) {
  if (!containment.unified.empty()) rmdir((containment.unified + kClaim).c_str());
  tidy_containment(containment);
}

void tidy_containment(const Containment& containment) {
  for (const std::string* path : {&containment.unified, &containment.memory, &containment.cpu}) {
    if (!path->empty()) rmdir(path->c_str());
  }
  if (containment.kind == ContainmentKind::cgroup_v2) {
    hand_back_if_unused(parent_of(containment.unified));
  }
}

}  // namespace sheaf
