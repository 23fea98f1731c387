#include "sim/player.h"

#include <algorithm>
#include <numeric>

#include "base/overloaded.h"
#include "core/admission.h"
#include "core/explain.h"
#include "model/limits.h"
#include "sched/pace.h"

namespace sheaf::sim {
namespace {

// A job that is longer than any of its nodes' hours would be evicted for ever.
constexpr int kMostAttempts = 100;

const char* cause_of(const Error& refusal) {
  if (refusal.code == ErrorCode::conflict) return "over a limit on submitted jobs";
  if (refusal.message.starts_with(core::kCouldNeverRun))
    return "too large for the nodes or a limit";
  return refusal.message.starts_with("the site refuses") ? "refused by a rule"
                                                         : "refused by the queues";
}

}  // namespace

Player::Player(const Trace& trace, const Machine& machine, const Policy& policy, const Instant& now)
    : trace_(trace),
      now_(now),
      order_(trace.jobs.size()),
      owners_(machine.owners, machine.nodes(), now),
      saving_(machine.saving),
      replay_{.skipped = trace.skipped} {
  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::stable_sort(order_, {},
                           [&](std::size_t job) { return trace.jobs[job].submit_time; });
  for (const auto& [user, terms] : trace.kinds) {
    arrivals_.emplace_back(core::Submit{
        {user}, std::make_shared<Submission>(Submission{.terms = machine.fitted(terms)})});
  }
  apply(core::SetPolicy{std::make_shared<Policy>(machine.fitted(policy))});
  for (const NodeRecord& node : machine.nodes()) {
    apply(core::NodeJoined{node.id, {.spec = node.spec}, node.enrolment});
  }
  apply(core::Schedule{});
}

Instant Player::next_event() const {
  return std::min(next_ < order_.size() ? submit_time(next_) : Instant::max(),
                  ends_.empty() ? Instant::max() : ends_.begin()->first);
}

bool Player::play_ends() {
  const auto is_due = [this] { return !ends_.empty() && ends_.begin()->first <= now_; };
  const bool any = is_due();
  while (is_due()) end(ends_.begin()->second);
  return any;
}

bool Player::play_arrivals() {
  const std::size_t first = next_;
  for (; next_ < order_.size() && submit_time(next_) <= now_; ++next_) submit(order_[next_]);
  return next_ > first;
}

void Player::play_owners() {
  for (const auto& [node, lending, wish] : owners_.play(now_)) {
    const NodeSpec& spec = state_.hosts.at(node).spec;
    apply(core::OfferingChanged{node, {lending, spec.requirements, spec.rank}});
    for (const AttemptId id : state_.hosts.at(node).attempts()) {
      Running& running = running_.at(id);
      if (wish >= Owners::Wish::vacate) {
        ++replay_.evictions;
        running.was_warned = wish == Owners::Wish::vacate;
        reschedule(id, running, running.was_warned ? Reason::evicted : Reason::lost);
        end(id);
        continue;
      }
      running.is_frozen = wish == Owners::Wish::freeze;
      reschedule(id, running, std::nullopt);
      apply(core::AttemptFrozen{running.node, {id, running.is_frozen ? "by its owner" : ""}});
    }
  }
}

Replay Player::finish() && {
  for (const auto& [id, job] : state_.jobs.open_all()) {
    if (job.is_visitor()) continue;
    skip(waiting_.at(id).job, "left waiting for ever",
         core::explain_wait(state_, job, {}, now_).message);
  }
  return std::move(replay_);
}

Result<core::Reply> Player::apply(const core::Input& input) {
  core::Effects effects = core::step(state_, input, now_);
  core::forget_stored(state_, effects.changes);
  std::vector<core::AttemptBegan> beginnings;
  std::vector<core::ReadingsChanged> readings;
  for (core::Message& message : effects.messages) {
    const NodeId node = message.node;
    if (!state_.hosts.contains(node)) {
      mail_.push_back(std::move(message));
      continue;
    }
    std::visit(Overloaded{[&](const AttemptRecord& it) {
                            launch(it);
                            if (it.is_staging()) beginnings.push_back({node, it.id});
                          },
                          [&](const link::Steer& it) { steer(it); },
                          [&](const link::WatchReadings&) {
                            readings.push_back(
                                {node, {.free_disk_mib = state_.hosts.at(node).spec.tmp_mib}});
                          },
                          [](const auto& /*other*/) {}},
               message.body);
  }
  for (const core::AttemptBegan& began : beginnings) apply(began);
  for (const core::ReadingsChanged& reading : readings) apply(reading);
  if (!readings.empty()) apply(core::Schedule{});
  return std::move(effects.reply);
}

void Player::submit(std::size_t job) {
  const auto reply = apply(arrivals_[trace_.jobs[job].kind]);
  if (!reply) return skip(job, cause_of(reply.error()), reply.error().message);
  waiting_.emplace(reply->job, Played{.job = job});
}

void Player::skip(std::size_t job, const char* cause, const std::string& message) {
  note_skipped(replay_.skipped, cause, trace_.place(trace_.jobs[job].number) + ": " + message);
}

void Player::launch(const AttemptRecord& attempt) {
  const auto visitor = visitors_.extract(attempt.job);
  const auto [home, job] = visitor ? visitor.mapped() : JobAtHome{this, attempt.job};
  Played& played = home->waiting_.at(job);
  Duration needs = home->trace_.jobs[played.job].run_time;
  if (attempt.request.pace() != 1)
    needs = std::chrono::ceil<Seconds>(sched::scaled(needs, attempt.request.pace()));
  played.run_time =
      std::min<Duration>(needs, attempt.orders.time_limit.value_or(Seconds{kMaxTime}));
  played.timed_out = played.run_time < needs;
  played.abroad = home != this;
  played.cpus = attempt.granted.cpus;
  for (const Allotment& part : attempt.further) played.cpus += part.granted.cpus;
  std::vector<std::string>& groups = home->replay_.groups;
  played.group =
      static_cast<std::size_t>(std::ranges::find(groups, attempt.group) - groups.begin());
  if (played.group == groups.size()) groups.push_back(attempt.group);

  const Stint stint{saving_, played.saved > Duration{}};
  const Duration time = stint.time_for(std::max(played.run_time - played.saved, Duration{}));
  Running running{{home, job}, attempt.lead, time, now_ + time};
  running.stint = stint;
  if (played.timed_out) running.reason = Reason::time_limit;
  ends_.emplace(running.end, attempt.id);
  running_.emplace(attempt.id, running);
}

void Player::steer(const link::Steer& order) {
  Running& running = running_.at(order.attempt);
  const auto [home, job] = running.original;
  if (order.orders.stop || order.orders.suspend) ++home->waiting_.at(job).preemptions;
  running.is_paused = order.orders.suspend;
  reschedule(order.attempt, running,
             order.orders.stop ? std::optional(Reason::cancelled) : std::nullopt);
}

void Player::reschedule(AttemptId attempt, Running& running, std::optional<Reason> stop) {
  ends_.erase({running.end, attempt});
  running.end += now_ - std::exchange(running.suspended, std::nullopt).value_or(now_);
  if (stop) {
    running.run_time -= running.end - now_;
    running.end = now_;
    running.reason = stop;
  }
  if (!stop && (running.is_paused || running.is_frozen)) {
    running.suspended = now_;
  } else {
    ends_.emplace(running.end, attempt);
  }
}

void Player::end(AttemptId attempt) {
  const Running running = running_.extract(attempt).mapped();
  ends_.erase({running.end, attempt});
  const auto [home, job] = running.original;
  Played& played = home->waiting_.at(job);
  const bool is_cut_short = running.reason && running.reason != Reason::time_limit;
  const Duration kept = is_cut_short
                            ? running.stint.kept_after(running.run_time, running.was_warned)
                            : played.run_time - played.saved;
  const Duration last_save =
      is_cut_short && running.was_warned && saving_ ? saving_->cost : Seconds{};
  home->replay_.wasted_cpu_s += played.cpus * in_seconds(running.run_time + last_save - kept);
  played.saved += kept;

  Outcome outcome{.reason = running.reason, .end_time = now_, .usage = {running.run_time}};
  if (is_cut_short && kept > Duration{}) outcome.saved = kept;
  apply(core::AttemptEnded{running.node, {attempt, std::move(outcome)}});
  if (is_cut_short) return running.reason == Reason::cancelled ? void() : give_up_if_hopeless(job);
  home->replay_.played.push_back(home->waiting_.extract(job).mapped());
  home->replay_.played.back().end_time = now_;
}

void Player::give_up_if_hopeless(JobId id) {
  const core::Job* job = state_.find(id);
  if (job != nullptr && (saving_ || job->record.attempts < kMostAttempts)) return;
  if (job != nullptr) apply(core::Control{.actor = {job->record.user}, .target = {id}});
  skip(waiting_.extract(id).mapped().job, "never finished",
       job != nullptr ? "it was evicted again and again" : "it was lost too often");
}

}  // namespace sheaf::sim
