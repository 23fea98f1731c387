#include "exec/keeper/rank_watch.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>

#include "base/process.h"
#include "base/text.h"
#include "exec/keeper/processes.h"

namespace sheaf::keeper {
namespace {

constexpr Duration kWidestGap{200};

// The kernel's pidfd_info, which is newer than most systems' headers.
struct ProcessInfo {
  static constexpr std::uint64_t kHasStatus = 1U << 3;
  std::uint64_t mask = kHasStatus;
  std::array<std::uint32_t, 13> unused{};
  std::int32_t status = 0;
};
constexpr unsigned long kGetInfo = _IOWR(0xFF, 11, ProcessInfo);

std::optional<int> rank_of(pid_t pid) {
  const std::string variables = variables_of(pid);
  for (const std::string_view variable : split(variables, '\0')) {
    if (variable.starts_with("OMPI_COMM_WORLD_RANK=") || variable.starts_with("PMI_RANK="))
      return parse_integer<int>(variable.substr(variable.find('=') + 1));
  }
  return std::nullopt;
}

// /proc has it until the process is reaped, and the descriptor from then on.
std::optional<int> status_of(pid_t pid, const Fd& process) {
  if (const auto zombie = find_process(pid); zombie && zombie->ended) return zombie->status;
  ProcessInfo info;
  if (ioctl(process.get(), kGetInfo, &info) != 0 || (info.mask & ProcessInfo::kHasStatus) == 0)
    return std::nullopt;
  return info.status;
}

}  // namespace

RankWatch::RankWatch(const Fd& reports) : reports_(reports), pace_(Clock::now(), kWidestGap) {
  std::vector<Fall> of_the_last_task;
  read_reports(of_the_last_task);
}

void RankWatch::watch(Poll& poll) const {
  poll.watch(reports_.get());
  for (const auto& [pid, rank] : ranks_) poll.watch(rank.process.get());
  poll.wake_by(pace_.next());
}

std::vector<Fall> RankWatch::react(const Poll& poll, const Attempt* attempt) {
  std::vector<Fall> falls;
  if (poll.stirred(reports_.get())) read_reports(falls);
  std::erase_if(ranks_, [&](const auto& entry) {
    const auto& [pid, rank] = entry;
    if (!poll.stirred(rank.process.get())) return false;
    const std::optional<int> status = status_of(pid, rank.process);
    if (status != 0) falls.push_back({rank.number, status});
    return true;
  });
  // Of those that end at one time, a launcher has most likely killed the rest.
  std::ranges::stable_partition(falls, [](const Fall& it) { return it.status != SIGKILL; });

  if (const Moment now = Clock::now(); now >= pace_.next()) {
    if (attempt != nullptr) find_ranks(*attempt);
    pace_.sampled(now, Clock::now() - now);
  }
  return falls;
}

void RankWatch::find_ranks(const Attempt& attempt) {
  for (const pid_t pid : attempt.processes().pids()) {
    const std::optional<int> number = ranks_.contains(pid) ? std::nullopt : rank_of(pid);
    const std::optional<Process> process = number ? find_process(pid) : std::nullopt;
    // A rank's children have its variables, and so have the orphans among them.
    const auto is_same = [&](const auto& it) { return it.second.number == number; };
    if (!number || !process || process->parent == getpid() || rank_of(process->parent) == number ||
        std::ranges::any_of(ranks_, is_same)) {
      continue;
    }
    if (Fd handle = watch_process(pid)) ranks_[pid] = {*number, std::move(handle)};
  }
}

void RankWatch::read_reports(std::vector<Fall>& falls) const {
  std::array<char, std::size_t{16} * PIPE_BUF> block;
  const ssize_t count = reports_ ? read(reports_.get(), block.data(), block.size()) : 0;
  if (count <= 0) return;
  for (const std::string_view line : split({block.data(), static_cast<std::size_t>(count)}, '\n')) {
    const auto words = split(line, ' ');
    const auto rank = parse_integer<int>(words.front());
    const auto status = parse_integer<int>(words.back());
    if (rank && status && *status != 0) falls.push_back({*rank, status, true});
  }
}

}  // namespace sheaf::keeper
