#include "reports/swf.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/size.h"
#include "base/text.h"

namespace sheaf::reports {
namespace {

constexpr std::int64_t kUnknown = -1;

// From 1, in the order of first appearance.
class Numbering {
 public:
  std::size_t operator()(const std::string& name) {
    return numbers_.try_emplace(name, numbers_.size() + 1).first->second;
  }

 private:
  std::map<std::string, std::size_t> numbers_;
};

std::int64_t seconds_in(Duration time) { return std::chrono::round<Seconds>(time).count(); }

Instant submitted(const UseRecord& it) { return it.start_time - it.wait.value_or(Duration{}); }

int status_of(Ending ending) {
  return ending == Ending::completed ? 1 : ending == Ending::cancelled ? 5 : 0;
}

}  // namespace

std::string as_swf(std::vector<UseRecord> attempts, const std::string& site, std::int64_t cpus) {
  std::ranges::stable_sort(attempts, {}, submitted);
  const Instant origin =
      attempts.empty() ? Instant{} : std::chrono::floor<Seconds>(submitted(attempts.front()));
  std::string text = fmt::format(
      "; Version: 2.2\n; Computer: Sheaf\n; Installation: {}\n; MaxJobs: {}\n; MaxRecords: {}\n"
      "; Preemption: No\n; UnixStartTime: {}\n; TimeZoneString: UTC\n; MaxProcs: {}\n"
      "; Note: Each attempt is a job. One that was interrupted has the status 0.\n",
      printable(site), attempts.size(), attempts.size(), seconds_in(origin.time_since_epoch()),
      cpus);
  Numbering users;
  Numbering groups;
  Numbering queues;
  Numbering pools;
  for (std::size_t line = 0; const UseRecord& it : attempts) {
    const std::int64_t each = std::max(it.cpus, 1);
    const std::int64_t on_a_node = std::max<std::int64_t>(each / std::max(it.nodes, 1), 1);
    text += fmt::format(
        "{} {} {} {} {} {} {} {} {} {} {} {} {} -1 {} {} -1 -1\n", ++line,
        seconds_in(submitted(it) - origin), seconds_in(it.wait.value_or(Duration{})),
        std::max<std::int64_t>(seconds_in(it.run), 1), it.cpus, seconds_in(it.cpu_time / each),
        it.peak_memory_kib / on_a_node, it.cpus,
        it.time_limit > Duration{} ? seconds_in(it.time_limit) : kUnknown,
        it.memory_mib > 0 ? it.memory_mib * kKiB / on_a_node : kUnknown, status_of(it.ending),
        users(it.user), groups(it.group), queues(it.queue), pools(it.pool));
  }
  return text;
}

}  // namespace sheaf::reports
