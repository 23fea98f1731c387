#include "exec/keeper/keeper.h"

#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>
#include <limits>
#include <system_error>
#include <tuple>

#include "base/json.h"
#include "base/log.h"
#include "base/overloaded.h"
#include "exec/keeper/revival.h"

namespace sheaf::keeper {
namespace {

// Most outcomes are safe with the site well before this, and never need to reach this disk.
constexpr Duration kSyncDelay = Seconds(1);

// Signals are blocked, not ignored, so that a child has only its mask to reset. Returns a
// descriptor that is readable when a child has exited.
Fd take_over_signals(bool bound) {
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGCHLD);
  Fd child_exits(signalfd(-1, &blocked, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!child_exits) throw std::system_error(errno, std::generic_category(), "signalfd");
  for (const int number : {SIGHUP, SIGPIPE, SIGXFSZ}) sigaddset(&blocked, number);
  for (const int number : kEngineSignals) {
    if (bound) sigaddset(&blocked, number);
  }
  sigprocmask(SIG_SETMASK, &blocked, nullptr);

  // The C library will not reset the two signals that its own posix_spawn leaves ignored.
  const std::array<std::uint64_t, 4> default_action{};
  for (int number = 1; number < NSIG; ++number) {
    syscall(SYS_rt_sigaction, number, default_action.data(), nullptr, NSIG / 8);
  }
  return child_exits;
}

}  // namespace

int poll_timeout(Moment until) {
  if (until == kNever) return -1;
  const Duration left = std::chrono::ceil<Duration>(until - Clock::now());
  return static_cast<int>(
      std::clamp<Duration::rep>(left.count(), 0, std::numeric_limits<int>::max()));
}

Keeper::Keeper(const std::string& journal_path, bool bound)
    : name_(title_of(std::filesystem::path(journal_path).stem())),
      journal_(journal_path),
      record_{.version = kJournalVersion, .boot = boot_id()},
      child_exits_(take_over_signals(bound)),
      bound_(bound) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  umask(0);  // Each file is made with the very mode it needs.
}

std::optional<Outcome> Keeper::run(const std::optional<Setup>& predecessor) {
  revive(predecessor);
  for (bool forsaken = false;;) {
    if (!link_.connected() && link_.accept()) status_is_due_ = true;
    if (!link_.connected() && !record_.tenancy) break;
    if (!link_.connected() && bound_) {
      if (record_.outcome) break;
      if (workplace_) workplace_->setup.grace = {};
      if (!std::exchange(forsaken, true)) steer({.stop = true});
      advance_passage();
      if (record_.outcome) break;
    }
    tell();
    wait_and_react();
  }
  porter_.reset();
  workplace_.reset();
  journal_.remove();
  return record_.outcome;
}

void Keeper::revive(const std::optional<Setup>& predecessor) {
  const Result<std::optional<Record>> found = journal_.read();
  if (!found) log::error("{}", found.error().message);
  const std::optional<Record> left = found.value_or(std::nullopt);
  if (!left) {
    if (found && !predecessor) return;
    const Setup known = predecessor.value_or(Setup{});
    clear_remains({.containment = known.containment, .scratch = known.scratch}, name_);
    return;
  }
  clear_remains(*left, name_);
  record_.tenancy = left->tenancy;
  if (!record_.tenancy) return;
  const char* const why =
      left->boot == record_.boot ? "its keeper died" : "its node was restarted while it ran";
  hold(left->outcome.value_or(bare_outcome({Reason::lost, why})));
}

void Keeper::wait_and_react() {
  const int oom_alarm = attempt_ && workplace_ ? workplace_->cgroups.oom_alarm() : -1;
  Notary* const notary = attempt_ && workplace_ ? workplace_->launcher.notary() : nullptr;
  std::array<pollfd, 5> sources = {{{.fd = child_exits_.get(), .events = POLLIN},
                                    {.fd = oom_alarm, .events = POLLIN},
                                    link_.interest(),
                                    porter_ ? porter_->interest() : pollfd{.fd = -1},
                                    notary != nullptr ? notary->interest() : pollfd{.fd = -1}}};
  poll(sources.data(), sources.size(), poll_timeout(attempt_ ? attempt_->next_wake() : sync_at_));
  const auto& [children, alarm, agent, porter, calls] = sources;
  if (calls.revents != 0 && notary != nullptr) notary->attend(calls.revents);

  // Exits come first, so that an attempt that has ended by itself is not said to be stopped.
  if (children.revents != 0) {
    signalfd_siginfo info{};
    std::ignore = read(child_exits_.get(), &info, sizeof info);
    if (attempt_) attempt_->on_child_exit();
  }
  if (alarm.revents != 0 && attempt_) attempt_->on_oom_alarm();
  if (agent.revents != 0 && link_.connected()) {
    link_.flush();
    link_.receive();
    while (const auto line = link_.take_line()) obey(*line);
  }
  if (porter.revents != 0 && porter_ && porter_->present()) porter_->exchange();
  if (auto outcome = attempt_ ? attempt_->advance() : std::nullopt) step_ended(*std::move(outcome));
  advance_passage();
  if (Clock::now() >= sync_at_) {
    journal_.sync();
    sync_at_ = kNever;
  }
}

void Keeper::obey(const std::string& line) {
  Result<Command> command = from_json<Command>(line);
  if (!command) return log::warn("ignored a command: {}", command.error().message);
  std::visit(
      Overloaded{[&](Start& given) { start(std::move(given)); },
                 [&](const Steer& given) { steer(given.orders); },
                 [&](const Ask&) { status_is_due_ = true; }, [&](const Release&) { release(); }},
      *command);
  tell();
}

void Keeper::start(Start start) {
  if (record_.tenancy) return log::warn("ignored a start, because an attempt is still held");
  record_.tenancy = start.tenancy;
  if (start.setup) {
    record_.containment = start.setup->containment;
    record_.scratch = start.setup->scratch;
    if (!start.setup->porter.empty()) porter_.emplace(start.setup->porter, name_);
    workplace_.emplace(*std::move(start.setup), name_);
    start.setup.reset();
  }
  if (start.orders.stop) return hold(bare_outcome(cancelled()));
  const Invocation& invocation = start.invocation;
  if (!invocation.prolog.empty() || !invocation.epilog.empty()) {
    bracket_.emplace(invocation.prolog, invocation.epilog);
  }
  if (!workplace_ || !porter_) return run_program(std::move(start));

  if (const Result<void> saved = journal_.write(record_); !saved) {
    return hold(bare_outcome({Reason::node_fault, saved.error().message}));
  }
  const Setup& setup = workplace_->setup;
  passage_.emplace(*porter_, Errand{.folder = setup.scratch + "/" + name_,
                                    .account = setup.account,
                                    .posting = setup.posting,
                                    .start = std::move(start)});
}

void Keeper::steer(const Orders& orders) {
  if (passage_) passage_->steer(orders);
  Orders for_step = passage_ ? passage_->step_orders() : orders;
  if (bracket_ && bracket_->has_begun()) for_step = bracket_->steer(for_step);
  if (attempt_) attempt_->steer(for_step);
}

void Keeper::run_program(Start start) {
  run_step(bracket_ ? bracket_->begin(std::move(start)) : std::move(start));
}

void Keeper::run_step(Start start) {
  if (const Result<void> launched = launch(std::move(start)); !launched) {
    const Reason reason = workplace_ ? Reason::node_fault : Reason::lost;
    step_ended(bare_outcome({reason, launched.error().message}));
  }
}

Result<void> Keeper::launch(Start start) {
  if (!workplace_) return invalid("its keeper was not told what to run");
  Workplace& workplace = *workplace_;
  SHEAF_TRY(write_journal());
  const Moment began = Clock::now();
  const pid_t first = SHEAF_TRY(workplace.launch(start));
  if (record_.containment.kind == ContainmentKind::subreaper) {
    record_.first_pid = first;
    record_.first_birth = find_process(first).value_or(Process{}).birth;
    save();
  }
  attempt_.emplace(workplace, std::move(start), first, began, porter_ ? porter_->pid() : 0);
  if (bracket_ && bracket_->has_begun() && !bracket_->is_on_last_step()) attempt_->keep_tmp();
  return {};
}

void Keeper::step_ended(Outcome outcome) {
  attempt_.reset();
  record_.first_pid = 0;
  if (bracket_ && bracket_->has_begun()) {
    const bool tmp_is_kept = !bracket_->is_on_last_step();
    if (std::optional<Start> next = bracket_->step_ended(outcome))
      return run_step(*std::move(next));
    outcome = bracket_->outcome();
    bracket_.reset();
    if (tmp_is_kept && workplace_) workplace_->folder.remove_tmp();
  }
  if (!passage_) return hold(std::move(outcome));
  passage_->step_ended(outcome);
}

void Keeper::advance_passage() {
  while (passage_ && !attempt_) {
    Passage::Next next = passage_->advance();
    if (passage_->began() && !std::exchange(began_, true)) status_is_due_ = true;
    if (auto* const step = std::get_if<Start>(&next)) {
      passage_->runs_program() ? run_program(std::move(*step)) : run_step(std::move(*step));
    } else if (auto* const outcome = std::get_if<Outcome>(&next)) {
      hold(std::move(*outcome));
    } else {
      if (passage_->stopped() && !std::exchange(stopped_, true)) status_is_due_ = true;
      return;
    }
  }
}

void Keeper::hold(Outcome outcome) {
  passage_.reset();
  bracket_.reset();
  record_.outcome = std::move(outcome);
  save();
  status_is_due_ = true;
  sync_at_ = Clock::now() + kSyncDelay;
}

void Keeper::release() {
  if (!record_.outcome) return;
  record_.tenancy.reset();
  record_.outcome.reset();
  began_ = stopped_ = false;
  save();
  sync_at_ = kNever;
}

Result<void> Keeper::write_journal() {
  if (passage_ || !bracket_ || !bracket_->runs_epilog()) return journal_.write(record_);
  // A program that has ended must not run again because its epilog was cut short.
  Record ended = record_;
  ended.outcome = bracket_->outcome();
  return journal_.write(ended);
}

// Once an attempt has started, a journal that cannot be written is no reason to lose it.
void Keeper::save() {
  if (const Result<void> saved = write_journal(); !saved) {
    log::error("{}", saved.error().message);
  }
}

void Keeper::tell() {
  if (!status_is_due_ || !link_.ready()) return;
  status_is_due_ = false;
  Status status{
      .tenancy = record_.tenancy, .outcome = record_.outcome, .began = began_, .stopped = stopped_};
  if (record_.outcome) status.usage = record_.outcome->usage;
  if (passage_) status.usage = passage_->usage();
  if (attempt_ && (!passage_ || passage_->runs_program())) status.usage = attempt_->usage();
  link_.send(to_json(status));
}

}  // namespace sheaf::keeper
