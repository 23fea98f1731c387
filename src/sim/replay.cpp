#include "sim/replay.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <unordered_map>

#include "base/overloaded.h"
#include "core/explain.h"
#include "core/step.h"
#include "model/limits.h"

namespace sheaf::sim {
namespace {

// With nothing running and nothing more to come, what has not started by then never will.
constexpr Duration kLongestLull = std::chrono::days{60};

const char* cause_of(const Error& refusal) {
  if (refusal.code == ErrorCode::conflict) return "over a limit on submitted jobs";
  if (refusal.message.starts_with("the job could never run"))
    return "too large for the nodes or a limit";
  return refusal.message.starts_with("the site refuses") ? "refused by a rule"
                                                         : "refused by the queues";
}

class Player {
 public:
  Player(const Trace& trace, const Machine& machine, const Policy& policy)
      : trace_(trace), order_(trace.jobs.size()), replay_{.skipped = trace.skipped} {
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::stable_sort(order_, {},
                             [&](std::size_t job) { return trace.jobs[job].submit_time; });
    for (const auto& [user, terms] : trace.kinds) {
      arrivals_.emplace_back(core::Submit{
          {user}, std::make_shared<Submission>(Submission{.terms = machine.fitted(terms)})});
    }
    if (!order_.empty()) now_ = trace.jobs[order_.front()].submit_time;
    apply(core::SetPolicy{std::make_shared<Policy>(machine.fitted(policy))});
    for (const NodeRecord& node : machine.nodes()) {
      apply(core::NodeJoined{node.id, {.spec = node.spec}, node.enrolment});
    }
    apply(core::Schedule{});
  }

  Replay run(const Observer& observe) {
    while (move_on()) {
      while (!ends_.empty() && ends_.begin()->first <= now_) end(ends_.begin()->second);
      for (; next_ < order_.size() && submit_time(next_) <= now_; ++next_) submit(order_[next_]);
      apply(core::Schedule{});
      if (observe) observe(state_, now_, next_ - waiting_.size());
    }
    for (const auto& [id, job] : state_.jobs) {
      skip(waiting_.at(id).job, "left waiting for ever",
           core::explain_wait(state_, job, {}, now_).message);
    }
    return std::move(replay_);
  }

 private:
  struct Running {
    JobId job{};
    NodeId node{};
    Duration run_time{};
    Instant end{};
    std::optional<Instant> suspended;
    std::optional<Reason> reason;
  };

  [[nodiscard]] Instant submit_time(std::size_t place) const {
    return trace_.jobs[order_[place]].submit_time;
  }

  bool move_on() {
    Instant next = next_ < order_.size() ? submit_time(next_) : Instant::max();
    if (!ends_.empty()) next = std::min(next, ends_.begin()->first);
    if (next != Instant::max()) {
      busy_until_ = next;
    } else if (waiting_.empty() || now_ > busy_until_ + kLongestLull) {
      return false;
    }
    next = std::min(next, core::next_alarm(state_).value_or(next));
    if (next != Instant::max()) now_ = next;
    return next != Instant::max();
  }

  Result<core::Reply> apply(const core::Input& input) {
    core::Effects effects = core::step(state_, input, now_);
    core::forget_stored(state_, effects.changes);
    std::vector<core::Input> answers;
    for (const auto& [node, body] : effects.messages) {
      std::visit(
          Overloaded{[&](const AttemptRecord& it) { launch(it, answers); },
                     [&](const link::Steer& it) { steer(it); },
                     [&, id = node](const link::WatchReadings&) {
                       const Readings idle{.free_disk_mib = state_.hosts.at(id).spec.tmp_mib};
                       answers.emplace_back(core::ReadingsChanged{id, idle});
                     },
                     [](const auto& /*other*/) {}},
          body);
    }
    for (const core::Input& answer : answers) apply(answer);
    if (!answers.empty()) apply(core::Schedule{});
    return std::move(effects.reply);
  }

  void submit(std::size_t job) {
    const auto reply = apply(arrivals_[trace_.jobs[job].kind]);
    if (!reply) return skip(job, cause_of(reply.error()), reply.error().message);
    waiting_.emplace(reply->job, Played{.job = job});
  }

  void skip(std::size_t job, const char* cause, const std::string& message) {
    note_skipped(replay_.skipped, cause, trace_.place(trace_.jobs[job].number) + ": " + message);
  }

  void launch(const AttemptRecord& attempt, std::vector<core::Input>& answers) {
    Played& played = waiting_.at(attempt.job);
    const Duration needs = trace_.jobs[played.job].run_time;
    played.run_time =
        std::min<Duration>(needs, attempt.orders.time_limit.value_or(Seconds{kMaxTime}));
    played.cpus = attempt.granted.cpus;
    for (const Allotment& part : attempt.further) played.cpus += part.granted.cpus;
    std::vector<std::string>& groups = replay_.groups;
    played.group =
        static_cast<std::size_t>(std::ranges::find(groups, attempt.group) - groups.begin());
    if (played.group == groups.size()) groups.push_back(attempt.group);

    Running running{attempt.job, attempt.lead, played.run_time, now_ + played.run_time};
    if (played.run_time < needs) running.reason = Reason::time_limit;
    ends_.emplace(running.end, attempt.id);
    running_.emplace(attempt.id, running);
    if (attempt.is_staging()) answers.emplace_back(core::AttemptBegan{attempt.lead, attempt.id});
  }

  void steer(const link::Steer& order) {
    Running& running = running_.at(order.attempt);
    ends_.erase({running.end, order.attempt});
    if (order.orders.stop || order.orders.suspend) ++waiting_.at(running.job).preemptions;
    running.end += now_ - std::exchange(running.suspended, std::nullopt).value_or(now_);
    if (order.orders.stop) {
      running.end = now_;
      running.reason = Reason::cancelled;
    }
    if (order.orders.suspend) {
      running.suspended = now_;
    } else {
      ends_.emplace(running.end, order.attempt);
    }
  }

  void end(AttemptId attempt) {
    const Running running = running_.extract(attempt).mapped();
    ends_.erase({running.end, attempt});
    apply(core::AttemptEnded{
        running.node,
        {attempt, {.reason = running.reason, .end_time = now_, .usage = {running.run_time}}}});
    if (running.reason == Reason::cancelled) return;
    replay_.played.push_back(waiting_.extract(running.job).mapped());
    replay_.played.back().end_time = now_;
  }

  const Trace& trace_;
  std::vector<std::size_t> order_;  // Of the trace's jobs, by submit time.
  std::size_t next_ = 0;
  std::vector<core::Input> arrivals_;  // One for each kind of job.
  core::SiteState state_;
  Instant now_{};
  Instant busy_until_{};
  std::unordered_map<JobId, Played> waiting_;  // Or running.
  std::unordered_map<AttemptId, Running> running_;
  std::set<std::pair<Instant, AttemptId>> ends_;
  Replay replay_;
};

}  // namespace

Replay replay(const Trace& trace, const Machine& machine, const Policy& policy,
              const Observer& observe) {
  return Player(trace, machine, policy).run(observe);
}

}  // namespace sheaf::sim
