#include "exec/keeper/steward.h"

#include <fcntl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "base/json.h"
#include "base/log.h"
#include "base/node_names.h"
#include "base/process.h"
#include "base/size.h"
#include "exec/keeper/allocation.h"
#include "exec/keeper/keeper.h"
#include "exec/keeper/quarters.h"
#include "exec/keeper/scouts.h"
#include "exec/keeper/signals.h"
#include "exec/spool.h"
#include "exec/tree_walk.h"

namespace sheaf::keeper {
namespace {

using namespace std::chrono_literals;

// A shared file system tells nobody of a change, so the steering is read again and again.
constexpr Duration kFirstLook = 100ms;
constexpr Duration kLongestLook = 1s;
constexpr Duration kCallLook = 50ms;
constexpr int kMostRevivals = 3;

Fd hear_engine_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : kEngineSignals) sigaddset(&signals, number);
  Fd heard(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
  for (const int number : {SIGHUP, SIGPIPE, SIGXFSZ}) sigaddset(&signals, number);
  sigprocmask(SIG_SETMASK, &signals, nullptr);
  return heard;
}

// Adds to `copy` what `log` has grown by. A log that grows faster than this is whole in the
// results.
void mirror(const std::string& log, const std::string& copy) {
  const Result<Fd> source = open_file(log, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  if (!source || lseek(source->get(), 0, SEEK_END) <= 0) return;
  const Result<Fd> target = open_file(copy, O_WRONLY | O_CREAT | O_APPEND);
  if (!target) return;
  std::string bytes(kMiB, '\0');
  const ssize_t count =
      pread(source->get(), bytes.data(), bytes.size(), lseek(target->get(), 0, SEEK_END));
  if (count <= 0) return;
  std::ignore = write_all(target->get(), {bytes.data(), static_cast<std::size_t>(count)}, copy);
}

class Steward {
 public:
  Steward(spool::Folder folder, Fd signals, int place = 0)
      : folder_(std::move(folder)), signals_(std::move(signals)), place_(place) {}

  bool run(const spool::Order& order, std::vector<std::string> nodes) {
    const std::vector<std::string> environment = own_environment();
    report_.nodes = std::move(nodes);
    report_.start_time = wall_clock();
    if (place_ == 0) logs_ = order.logs;
    Result<Start> start = fitted(order, report_.nodes, environment);
    Result<void> going =
        start ? quarters_.furnish(*start, order.must_confine) : fail(start.error());
    if (going) going = take_seat(*start, order.allocation);
    if (going) going = see_through(*std::move(start));
    if (!going) {
      const bool is_ours = going.error().code == ErrorCode::forbidden;
      report_.outcome = bare_outcome(
          {is_ours ? Reason::launch_failed : Reason::node_fault, going.error().message});
    }

    // The allocation is kept while the spool is full or away, because the outcome is nowhere else.
    while (!publish() && !is_ended_ && !is_forsaken()) wait_until(Clock::now() + kLongestLook);
    link_.send(to_json(Command(Release{})));
    link_ = {};
    if (keeper_ > 0) waitpid(keeper_, nullptr, 0);
    // A pilot that has been sent away must not show as a failure in the engine's records.
    return report_.outcome && (!report_.outcome->reason || steering_.orders.stop);
  }

 private:
  Result<void> take_seat(Start& start, const spool::Allocation& allocation) {
    seat_ = start.invocation.seat;
    if (place_ > 0) {
      start.invocation =
          for_further_node(std::move(start.invocation), place_, report_.nodes.at(place_));
      return {};
    }
    return scouts_.send(folder_, allocation,
                        {report_.nodes.begin(), report_.nodes.begin() + seat_.nodes});
  }

  // Gives the keeper its roster, once there is one.
  void muster() {
    std::optional<Roster> own =
        contact_ && !has_gone_ && place_ == 0 ? scouts_.contacts() : std::nullopt;
    if (!own) return;
    own->insert(own->begin(), *contact_);
    if (seat_.parts > 1 && std::exchange(report_.contacts, *own).empty()) publish();
    if (seat_.parts > 1 && steering_.roster.empty()) return;
    link_.send(to_json(Command(Go{seat_.parts > 1 ? steering_.roster : *own})));
    has_gone_ = true;
  }

  Result<void> see_through(Start start) {
    const Setup setup = start.setup.value_or(Setup{});
    attempt_ = start.tenancy.attempt;
    if (!setup.porter.empty() && place_ == 0) peeker_.emplace(setup.porter, "peek-" + name_);
    steering_.orders = start.orders;
    SHEAF_TRY(hire(std::nullopt));
    read_steering();
    start.orders = orders_ = present_orders();
    link_.send(to_json(Command(std::move(start))));
    publish();

    const Moment began = Clock::now();
    Pace looks(began + kFirstLook, kLongestLook);
    Moment next_beat = began + kLongestLook;
    for (int revivals = 0; !report_.outcome;) {
      const bool is_called = Clock::now() < calls_until_;
      wait_until(
          std::min({looks.next(), next_beat, is_called ? Clock::now() + kCallLook : kNever}));
      if (is_called) {
        for (Frame& frame : spool::read_frames(folder_.answers(), answers_read_))
          link_.send(to_json(Command(Relay{std::move(frame)})));
      }
      if (const Moment now = Clock::now(); now >= looks.next()) {
        read_steering();
        mirror_logs();
        looks.sampled(now, {});
      }
      steer();
      muster();
      if (const Moment now = Clock::now(); now >= next_beat) {
        tell(Ask{});
        next_beat = now + std::min<Clock::duration>(now - began, spool::kBeat);
      }
      if (link_.connected() || report_.outcome) continue;
      waitpid(keeper_, nullptr, 0);
      if (++revivals > kMostRevivals) return fail(ErrorCode::system, "its keeper kept dying");
      SHEAF_TRY(hire(Setup{.scratch = setup.scratch}));
    }
    return {};
  }

  Result<void> hire(const std::optional<Setup>& predecessor) {
    const std::string stem = quarters_.scratch() + "/" + name_;
    const Fd listener = SHEAF_TRY(listen_unix(stem + ".sock", 0600));
    Fd connection = SHEAF_TRY(connect_unix(stem + ".sock"));
    keeper_ = fork();
    if (keeper_ < 0) return os_error("cannot start a keeper");
    if (keeper_ == 0) become_keeper(listener.get(), stem + ".journal", predecessor);
    fcntl(connection.get(), F_SETFL, O_NONBLOCK);
    link_ = Link(std::move(connection));
    return {};
  }

  [[noreturn]] void become_keeper(int listener, const std::string& journal,
                                  const std::optional<Setup>& predecessor) try {
    setsid();
    dup2(listener, kListenFd);
    closefrom(kListenFd + 1);
    fcntl(kListenFd, F_SETFL, O_NONBLOCK);
    const pid_t steward = getppid();
    report_.outcome = Keeper(journal, true).run(predecessor);
    if (report_.outcome) {
      report_.began = true;
      publish();
    }
    if (report_.outcome || getppid() != steward) remove_tree(quarters_.scratch());
    _exit(0);
  } catch (const std::exception& error) {
    log::error("{}", error.what());
    _exit(1);
  }

  void wait_until(Moment until) {
    Poll poll;
    poll.watch(signals_.get());
    link_.watch(poll);
    if (peeker_) peeker_->watch(poll);
    poll.wake_by(until);
    scouts_.watch(poll);
    poll.wait();
    scouts_.react(poll);
    while (const auto info = take_signal(signals_)) {
      if (info->ssi_signo != SIGUSR1 && info->ssi_signo != SIGUSR2) is_ended_ = true;
    }
    if (link_.exchange(poll)) {
      while (const auto line = link_.take_line()) hear(from_json<Status>(*line).value_or(Status{}));
    }
    if (peeker_ && peeker_->exchange(poll)) hear(*peeker_);
  }

  void hear(const Status& status) {
    if (!status.tenancy) {
      // A keeper says this on being connected to, so a second time it has lost the Start.
      if (std::exchange(is_greeted_, true)) {
        report_.outcome = bare_outcome({Reason::node_fault, "its keeper stopped before it began"});
      }
      return;
    }
    if (!status.frames.empty()) {
      spool::append_frames(folder_.calls(), status.frames);
      calls_until_ = Clock::now() + spool::kBeat;
      return;
    }
    report_.began = report_.began || status.began;
    report_.usage = status.usage;
    report_.checkpoint = status.checkpoint;
    report_.suspended = orders_.suspend;
    report_.outcome = status.outcome;
    if (status.outcome && status.outcome->reason == Reason::cancelled && scouts_.setback())
      report_.outcome = scouts_.setback();
    if (status.contact) contact_ = status.contact;
    status.outcome ? mirror_logs() : void(publish());
  }

  void hear(Porter& peeker) {
    const std::optional<PorterReport> news = peeker.take_report();
    if (!news && peeker.present()) return;
    const Done* done = news ? std::get_if<Done>(&*news) : nullptr;
    report_.peek =
        done != nullptr ? done->outcome : bare_outcome({Reason::lost, "its porter died"});
    report_.snapshot = steering_.snapshot;
    peeker.dismiss();
    publish();
  }

  void read_steering() {
    const auto found = spool::read(folder_.steering(), kMiB).and_then(from_json<spool::Steering>);
    if (found) steering_ = *found;
    if (!found && is_forsaken()) is_ended_ = true;
    if (peeker_ && !peeker_->present() && steering_.snapshot != report_.snapshot && report_.began) {
      std::ignore = peeker_->send({.purpose = Purpose::peek,
                                   .folder = keeper_folder(),
                                   .start = {.tenancy = {.attempt = attempt_}}});
    }
  }

  // The site has removed the folder, so has given the attempt up.
  [[nodiscard]] bool is_forsaken() const {
    struct stat facts{};
    return stat(folder_.order().c_str(), &facts) != 0 && errno == ENOENT;
  }

  [[nodiscard]] Orders present_orders() const {
    Orders orders = steering_.orders;
    // A further node's come from the first node's keeper.
    if (place_ > 0) orders = {.stop = orders.stop, .kill = orders.kill};
    if (is_ended_ || orders_.stop || scouts_.setback())
      orders = {
          .time_limit = orders.time_limit, .stop = true, .kill = orders.kill, .save = orders.save};
    return orders;
  }

  void steer() {
    if (present_orders() == orders_ || !link_.ready()) return;
    tell(Steer{orders_ = present_orders()});
    tell(Ask{});
  }

  void tell(const Command& command) {
    if (link_.ready()) link_.send(to_json(command));
  }

  void mirror_logs() const {
    for (std::size_t at = 0; at < logs_.size(); ++at) {
      mirror(keeper_folder() + logs_[at], folder_.job_log(at > 0));
    }
  }

  bool publish() {
    if (place_ > 0) {
      const Status status{.outcome = report_.outcome, .contact = contact_};
      if (status.outcome || (contact_ && !std::exchange(has_gone_, true)))
        std::ignore = write_all(STDOUT_FILENO, to_json(status) + "\n", "the output");
      return true;
    }
    ++report_.beat;
    const Result<void> written = replace_file(folder_.report(), to_json(report_));
    if (!written) log::error("{}", written.error().message);
    return written.has_value();
  }

  [[nodiscard]] std::string keeper_folder() const {
    return quarters_.scratch() + "/" + title_of(name_);
  }

  spool::Folder folder_;
  Fd signals_;
  int place_;
  Seat seat_;
  Scouts scouts_;
  std::optional<Contact> contact_;
  bool has_gone_ = false;  // The contact has, to whoever is to have it.
  std::string name_ = random_token().substr(0, 12);
  Quarters quarters_;
  AttemptId attempt_{};
  std::vector<std::string> logs_;
  pid_t keeper_ = 0;
  Link link_;
  std::optional<Porter> peeker_;
  spool::Steering steering_;
  Orders orders_;  // That the keeper has had.
  spool::Report report_;
  Moment calls_until_{};  // An open call has a frame more often than that.
  std::int64_t answers_read_ = 0;
  bool is_greeted_ = false;
  bool is_ended_ = false;  // By the engine, or by the loss of its folder.
};

Result<spool::Order> order_in(const spool::Folder& folder) {
  auto order = SHEAF_TRY(spool::read(folder.order(), kNoLimit).and_then(from_json<spool::Order>));
  if (order.version != spool::kVersion) return invalid("the order is for another version of Sheaf");
  return order;
}

Result<bool> claim_and_run(const spool::Folder& folder) {
  Fd signals = hear_engine_signals();
  if (!SHEAF_TRY(folder.claim(spool::Claimant::keeper))) return true;
  // Only now: a site that clears the folder away removes this before the claim.
  const spool::Order order = SHEAF_TRY(order_in(folder));
  return Steward(folder, std::move(signals))
      .run(order, nodes_in(order.allocation, own_environment()));
}

}  // namespace

bool run_further_steward(const std::string& folder, int place, const std::string& nodes) {
  const Result<spool::Order> order = order_in(spool::Folder(folder));
  if (!order) log::error("{}", order.error().message);
  return order && Steward(spool::Folder(folder), hear_engine_signals(), place)
                      .run(*order, parse_node_list(nodes).value_or(std::vector<std::string>()));
}

bool run_steward(const std::string& folder) {
  const Result<bool> completed = claim_and_run(spool::Folder(folder));
  if (!completed) log::error("{}", completed.error().message);
  return completed.value_or(false);
}

}  // namespace sheaf::keeper
