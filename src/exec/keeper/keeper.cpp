#include "exec/keeper/keeper.h"

#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>
#include <iterator>
#include <system_error>

#include "base/json.h"
#include "base/log.h"
#include "base/overloaded.h"
#include "exec/keeper/descriptors.h"
#include "exec/keeper/revival.h"
#include "exec/keeper/signals.h"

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
    if (!link_.connected()) {
      link_ = Link(accept_from(kListenFd));
      if (link_.connected()) status_is_due_ = true;
    }
    if (!link_.connected() && !record_.tenancy) break;
    if (!link_.connected() && bound_) {
      if (record_.outcome) break;
      if (workplace_) workplace_->setup.grace = {};
      if (!std::exchange(forsaken, true)) steer({.stop = true});
      advance_rendezvous();
      advance_saver();
      advance_staging();
      if (record_.outcome) break;
    }
    tell();
    wait_and_react();
  }
  rendezvous_.reset();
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
  Poll poll;
  link_.watch(poll);
  if (!link_.connected()) poll.watch(kListenFd);
  if (porter_) porter_->watch(poll);
  if (notary != nullptr) notary->watch(poll);
  poll.watch(child_exits_.get());
  poll.watch(oom_alarm);
  poll.wake_by(attempt_ ? attempt_->next_wake() : sync_at_);
  poll.wake_by(deference_.next_wake());
  if (saver_ && attempt_) poll.wake_by(saver_->next_wake(*attempt_));
  if (rendezvous_) rendezvous_->watch(poll);
  if (workplace_) workplace_->hatch.watch(poll);
  poll.wait();

  if (notary != nullptr) notary->react(poll);
  // Exits come first, so that an attempt that has ended by itself is not said to be stopped.
  if (poll.stirred(child_exits_.get())) {
    take_signal(child_exits_);
    if (attempt_) attempt_->on_child_exit();
  }
  if (poll.stirred(oom_alarm) && attempt_) attempt_->on_oom_alarm();
  if (rendezvous_) rendezvous_->react(poll, attempt_ ? &*attempt_ : nullptr);
  if (workplace_) workplace_->hatch.react(poll);
  if (const auto orders = rendezvous_ ? rendezvous_->take_orders() : std::nullopt) steer(*orders);
  if (link_.exchange(poll)) {
    while (const auto line = link_.take_line()) obey(*line);
  }
  if (porter_) porter_->exchange(poll);
  if (workplace_ && workplace_->setup.is_lent)
    deference_.watch_agent(link_.connected() || !record_.tenancy, Clock::now());
  deference_.keep_time(Clock::now());
  if (const Yield& own = deference_.yield(); yield_ != (rendezvous_ ? rendezvous_->heed(own) : own))
    pass_on_orders();
  if (auto outcome = attempt_ ? attempt_->advance() : std::nullopt)
    attempt_ended(*std::move(outcome));
  if (rendezvous_ && attempt_) rendezvous_->follow(*attempt_);
  advance_rendezvous();
  advance_saver();
  advance_staging();
  if (Clock::now() >= sync_at_) {
    journal_.sync();
    sync_at_ = kNever;
  }
}

void Keeper::obey(const std::string& line) {
  Result<Command> command = from_json<Command>(line);
  if (!command) return log::warn("ignored a command: {}", command.error().message);
  std::visit(Overloaded{[&](Start& given) { start(std::move(given)); },
                        [&](const Steer& given) { steer(given.orders); },
                        [&](const Yield& given) {
                          if (record_.tenancy) deference_.hear(given, Clock::now());
                        },
                        [&](const Ask& given) {
                          status_is_due_ = true;
                          vitals_are_due_ = given.vitals;
                        },
                        [&](const Release&) { release(); },
                        [&](Go& given) {
                          if (rendezvous_) rendezvous_->go(given.roster);
                        },
                        [&](Relay& given) {
                          if (given.frame.is_call)
                            return workplace_ ? workplace_->hatch.hear(given.frame) : void();
                          if (rendezvous_) rendezvous_->hear(std::move(given.frame));
                        }},
             *command);
  tell();
}

void Keeper::start(Start start) {
  if (record_.tenancy) return log::warn("ignored a start, because an attempt is still held");
  record_.tenancy = start.tenancy;
  if (start.setup) {
    record_.containment = start.setup->containment;
    record_.scratch = start.setup->scratch;
    if (!start.setup->porter.empty())
      porter_.emplace(start.setup->porter, name_, start.setup->is_lent);
    workplace_.emplace(*std::move(start.setup), name_);
    start.setup.reset();
  }
  if (start.orders.stop) return hold(bare_outcome(cancelled()));
  const Invocation& invocation = start.invocation;
  orders_ = invocation.seat.node == 0 ? start.orders : Orders{};
  signals_seen_ = orders_.signals.size();
  if (!invocation.prolog.empty() || !invocation.epilog.empty()) {
    bracket_.emplace(invocation.prolog, invocation.epilog);
  }
  if (!workplace_ || !porter_) return run_program(std::move(start));

  if (const Result<void> saved = journal_.write(record_); !saved) {
    return hold(bare_outcome({Reason::node_fault, saved.error().message}));
  }
  const Setup& setup = workplace_->setup;
  staging_.emplace(*porter_, Errand{.folder = workplace_->folder.path(),
                                    .account = setup.account,
                                    .posting = setup.posting,
                                    .start = std::move(start)});
}

void Keeper::steer(const Orders& orders) {
  orders_ = orders;
  pass_on_orders();
  // Hooks and transfers are not the user's to signal.
  const bool runs_program = attempt_ && (!staging_ || staging_->runs_program()) &&
                            (!bracket_ || bracket_->runs_program());
  for (; signals_seen_ < orders.signals.size(); ++signals_seen_) {
    if (runs_program) attempt_->signal(orders.signals[signals_seen_]);
  }
}

void Keeper::pass_on_orders() {
  const Yield yield = rendezvous_ ? rendezvous_->heed(deference_.yield()) : deference_.yield();
  if (std::exchange(yield_, yield) != yield) status_is_due_ = true;
  const Orders orders = overruled(orders_, yield_);
  if (staging_) staging_->steer(orders);
  Orders for_step = staging_ ? staging_->step_orders() : orders;
  if (bracket_ && bracket_->has_begun()) for_step = bracket_->steer(for_step);
  if (saver_) {
    saver_->steer(for_step);
    saver_orders_ = for_step = saver_->orders();
  }
  if (rendezvous_) rendezvous_->steer(saver_ ? for_step : orders);
  if (attempt_) attempt_->steer(for_step);
}

void Keeper::advance_saver() {
  if (!saver_) return;
  Saver& saver = *saver_;
  if (staging_) {
    staging_->follow_save();
    if (checkpoint_ != staging_->checkpoint()) status_is_due_ = true;
    checkpoint_ = staging_->checkpoint();
  }
  if (attempt_) saver.watch_over(*attempt_, rendezvous_ ? &*rendezvous_ : nullptr);
  if (saver.orders() != saver_orders_) pass_on_orders();
  if (attempt_) return;
  Saver::Next next = saver.advance();
  if (auto* const again = std::get_if<Start>(&next)) {
    run_step(std::move(*again));
  } else if (auto* const outcome = std::get_if<Outcome>(&next)) {
    saver_.reset();
    move_on(std::move(*outcome));
  }
}

void Keeper::run_program(Start start) {
  run_step(bracket_ ? bracket_->begin(std::move(start)) : std::move(start));
}

void Keeper::run_step(Start start) {
  if (start.limits.checkpoint && start.invocation.seat.node == 0 && !saver_)
    saver_.emplace(start, staging_ ? &*staging_ : nullptr);
  if (!workplace_ || !Rendezvous::is_wanted_by(start.invocation))
    return launch_or_end(std::move(start));
  rendezvous_.emplace(*workplace_, std::move(start));
  advance_rendezvous();
}

void Keeper::advance_rendezvous() {
  if (!rendezvous_ || attempt_ || !rendezvous_->is_under_way()) return;
  Rendezvous::Next next = rendezvous_->advance();
  if (auto* const program = std::get_if<Start>(&next)) {
    if ((staging_ || program->invocation.seat.musters()) && !std::exchange(began_, true))
      status_is_due_ = true;
    launch_or_end(std::move(*program));
  } else if (auto* const outcome = std::get_if<Outcome>(&next)) {
    step_ended(std::move(*outcome));
  }
}

void Keeper::launch_or_end(Start start) {
  if (const Result<void> launched = launch(std::move(start)); !launched) {
    const Reason reason = workplace_ ? Reason::node_fault : Reason::lost;
    attempt_ended(bare_outcome({reason, launched.error().message}));
  }
}

Result<void> Keeper::launch(Start start) {
  if (!workplace_) return invalid("its keeper was not told what to run");
  Workplace& workplace = *workplace_;
  SHEAF_TRY(write_journal());
  const Moment began = Clock::now();
  const bool is_awaited = rendezvous_ && rendezvous_->is_under_way();
  const pid_t first = SHEAF_TRY(is_awaited ? rendezvous_->launch(start) : workplace.launch(start));
  if (record_.containment.kind == ContainmentKind::subreaper) {
    record_.first_pid = first;
    record_.first_birth = find_process(first).value_or(Process{}).birth;
    update_journal();
  }
  attempt_.emplace(workplace, std::move(start), first, began, porter_ ? porter_->pid() : 0);
  if (bracket_ && bracket_->has_begun() && !bracket_->is_on_last_step()) attempt_->keep_tmp();
  return {};
}

void Keeper::attempt_ended(Outcome outcome) {
  attempt_.reset();
  if (workplace_) workplace_->hatch.hang_up();
  record_.first_pid = 0;
  if (!rendezvous_ || !rendezvous_->is_under_way()) return step_ended(std::move(outcome));
  rendezvous_->program_ended(std::move(outcome));
  advance_rendezvous();
}

void Keeper::step_ended(Outcome outcome) {
  if (!saver_) return move_on(std::move(outcome));
  saver_->program_ended(std::move(outcome));
  advance_saver();
}

void Keeper::move_on(Outcome outcome) {
  if (bracket_ && bracket_->has_begun()) {
    const bool tmp_is_kept = !bracket_->is_on_last_step();
    if (std::optional<Start> next = bracket_->step_ended(outcome))
      return run_step(*std::move(next));
    outcome = bracket_->outcome();
    bracket_.reset();
    if (tmp_is_kept && workplace_) workplace_->folder.remove_tmp();
  }
  if (!staging_) return hold(std::move(outcome));
  staging_->step_ended(outcome);
}

void Keeper::advance_staging() {
  while (staging_ && !attempt_ && !saver_ && !(rendezvous_ && rendezvous_->is_under_way())) {
    Staging::Next next = staging_->advance();
    if (auto* const step = std::get_if<Start>(&next)) {
      if (staging_->runs_program() && !Rendezvous::is_wanted_by(step->invocation) &&
          !std::exchange(began_, true))
        status_is_due_ = true;
      staging_->runs_program() ? run_program(std::move(*step)) : run_step(std::move(*step));
    } else if (auto* const outcome = std::get_if<Outcome>(&next)) {
      hold(std::move(*outcome));
    } else {
      if (staging_->stopped() && !std::exchange(stopped_, true)) status_is_due_ = true;
      return;
    }
  }
}

void Keeper::hold(Outcome outcome) {
  staging_.reset();
  bracket_.reset();
  if (outcome.reason == Reason::cancelled) {
    if (Cause cause = stopped_by(overruled(orders_, yield_)); cause.reason == Reason::evicted) {
      outcome.reason = cause.reason;
      outcome.message = std::move(cause.message);
    }
  }
  if (rendezvous_) rendezvous_->sign_off(outcome);
  record_.outcome = std::move(outcome);
  update_journal();
  status_is_due_ = true;
  sync_at_ = Clock::now() + kSyncDelay;
}

void Keeper::release() {
  if (!record_.outcome) return;
  record_.tenancy.reset();
  record_.outcome.reset();
  rendezvous_.reset();
  deference_ = {};
  yield_ = {};
  checkpoint_.clear();
  began_ = stopped_ = mustered_ = outcome_is_told_ = false;
  update_journal();
  sync_at_ = kNever;
}

Result<void> Keeper::write_journal() {
  if (staging_ || !bracket_ || !bracket_->runs_epilog()) return journal_.write(record_);
  // A program that has ended must not run again because its epilog was cut short.
  Record ended = record_;
  ended.outcome = bracket_->outcome();
  return journal_.write(ended);
}

// Once an attempt has started, a journal that cannot be written is no reason to lose it.
void Keeper::update_journal() {
  if (const Result<void> saved = write_journal(); !saved) {
    log::error("{}", saved.error().message);
  }
}

void Keeper::tell() {
  if (!link_.ready()) return;
  const bool is_over = record_.outcome && (!rendezvous_ || rendezvous_->is_settled());
  const std::optional<Contact> contact = rendezvous_ ? rendezvous_->contact() : std::nullopt;
  std::vector<Frame> frames = rendezvous_ ? rendezvous_->take_frames() : std::vector<Frame>();
  if (workplace_) std::ranges::move(workplace_->hatch.take(), std::back_inserter(frames));
  const bool has_ended = is_over && !std::exchange(outcome_is_told_, true);
  const bool has_mustered = contact && !std::exchange(mustered_, true);
  const bool is_due = std::exchange(status_is_due_, false) || has_ended || has_mustered;
  if (!is_due && frames.empty()) return;

  Status status{
      .tenancy = record_.tenancy, .began = began_, .stopped = stopped_, .contact = contact};
  if (is_over) status.outcome = record_.outcome;
  if (yield_.how == Retreat::freeze) status.frozen = yield_.why;
  if (deference_.yield().how >= Retreat::vacate) status.leaving = deference_.yield().why;
  if (rendezvous_) status.terminal = rendezvous_->terminal();
  status.checkpoint = checkpoint_;
  // Usage costs a look at every process, which a keystroke must not.
  if (!frames.empty()) {
    status.frames = std::move(frames);
    link_.send(to_json(status));
    status.frames.clear();
    if (!is_due) return;
  }
  if (record_.outcome) status.usage = record_.outcome->usage;
  if (staging_) status.usage = staging_->usage();
  if (attempt_ && (!staging_ || staging_->runs_program())) status.usage = attempt_->usage();
  if (rendezvous_ && rendezvous_->is_under_way()) rendezvous_->add_usage(status.usage);
  if (saver_) saver_->add_usage(status.usage);
  if (std::exchange(vitals_are_due_, false))
    status.vitals = attempt_ ? attempt_->vitals() : Vitals{};
  link_.send(to_json(status));
}

}  // namespace sheaf::keeper
