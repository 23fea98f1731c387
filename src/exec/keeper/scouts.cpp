#include "exec/keeper/scouts.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>

#include "base/json.h"
#include "base/process.h"
#include "base/socket_pair.h"
#include "base/text.h"
#include "exec/keeper/causes.h"

namespace sheaf::keeper {
namespace {

constexpr Seconds kLeavingPatience{2};

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): formats are checked when they are compiled.
Scouts::~Scouts() {
  const Moment deadline = Clock::now() + kLeavingPatience;
  while (std::ranges::any_of(scouts_, &Link::connected, &Scout::output) &&
         Clock::now() < deadline) {
    Poll poll;
    watch(poll);
    poll.wake_by(deadline);
    poll.wait();
    react(poll);
  }
  for (const Scout& scout : scouts_) {
    if (waitpid(scout.launcher, nullptr, WNOHANG) == 0 && scout.output.connected())
      kill(scout.launcher, SIGTERM);
  }
}

Result<void> Scouts::send(const spool::Folder& folder, const spool::Allocation& allocation,
                          const std::vector<std::string>& nodes) {
  allow_open_files(std::ssize(nodes) + 1024);
  for (std::size_t place = 1; place < nodes.size(); ++place) {
    std::vector<std::string> command = allocation.launcher;
    command.insert(command.end(), {nodes[place], sibling_program("sheaf-keeper"), "--spool",
                                   folder.path(), std::to_string(place), join(nodes, ",")});
    auto [ours, theirs] = SHEAF_TRY(socket_pair("cannot reach its other nodes"));
    const pid_t launcher = SHEAF_TRY(spawn({command, {-1, theirs.get(), theirs.get()}}));
    fcntl(ours.get(), F_SETFL, O_NONBLOCK);
    scouts_.push_back({nodes[place], launcher, Link(std::move(ours))});
  }
  return {};
}

void Scouts::watch(Poll& poll) const {
  for (const Scout& scout : scouts_) scout.output.watch(poll);
}

void Scouts::react(const Poll& poll) {
  for (Scout& scout : scouts_) {
    if (scout.output.exchange(poll)) hear(scout);
  }
}

void Scouts::hear(Scout& scout) {
  std::optional<Outcome> end;
  while (const auto line = scout.output.take_line()) {
    const Result<Status> status = from_json<Status>(*line);
    if (!status && !trim(*line).empty()) scout.last_words = printable(trim(*line));
    if (status && status->contact) scout.contact = status->contact;
    if (status && status->outcome) end = status->outcome;
  }
  // From then on the keepers look after each other.
  if (scout.contact || setback_ || (!end && scout.output.connected())) return;
  setback_ = end.value_or(bare_outcome(
      {Reason::launch_failed, "the engine has not started a keeper: " + scout.last_words}));
  if (setback_->reason == Reason::node_fault || !setback_->reason) setback_->reason = Reason::lost;
  setback_->message = fmt::format("on node {}: {}", scout.node, setback_->message);
  setback_->culprit = scout.node;
}

std::optional<Roster> Scouts::contacts() const {
  Roster roster;
  for (const Scout& scout : scouts_) {
    if (!scout.contact) return std::nullopt;
    roster.push_back(*scout.contact);
  }
  return roster;
}

}  // namespace sheaf::keeper
