#include "sched/pass.h"

#include <algorithm>

#include "sched/matching.h"

namespace sheaf::sched {
namespace {

struct Reservation {
  JobId job{};
  NodeId node{};
  Opening opening;
  std::vector<std::string> gpus;  // Those that are free now, and would suit the job.

  // A job with a limit always may pass one that waits for a job with none: there is no start to
  // delay, and once those have ended there is one to keep.
  [[nodiscard]] bool outlasted_by(std::optional<Instant> end) const {
    return !end || (opening.time && end > opening.time);
  }
};

class Pass {
 public:
  Pass(Hosts& hosts, Instant now) : hosts_(hosts), now_(now) {}

  // Takes a hold on the first node that has room, or says in `verdict` why none has.
  std::optional<NodeId> place(AttemptId attempt, JobId job, const Profile& profile,
                              Verdict& verdict) {
    const Request& request = profile.request;
    verdict = {.reason = Reason::no_node};
    const std::optional<Instant> end =
        request.time ? std::optional(now_ + *request.time) : std::nullopt;
    for (auto& [id, host] : hosts_) {
      if (!meets_all(host, profile)) continue;
      const Resources need = demand(request, host.spec);
      if (!host.usable()) {
        if (verdict.reason == Reason::no_node) verdict = {.reason = Reason::node_down, .node = id};
      } else if (!host.free_for(request).covers(need)) {
        if (!verdict.behind) verdict = {.reason = Reason::resources, .node = id};
      } else {
        Hold hold{.resources = need, .gpu_ids = host.free_gpus(request), .until = end};
        if (const auto ahead = claim_spare(id, hold)) {
          verdict = {.reason = Reason::priority, .node = id, .behind = ahead};
          continue;
        }
        hold.gpu_ids.resize(static_cast<std::size_t>(need.gpus));
        host.take(attempt, std::move(hold));
        return id;
      }
    }
    if (verdict.reason == Reason::resources && !reservation_) reserve(job, profile, verdict);
    return std::nullopt;
  }

 private:
  // Gives the job whose reservation stands in the way, if one does. GPUs that the job cannot use
  // cost it nothing, so they move to the front of the hold's candidates.
  std::optional<JobId> claim_spare(NodeId node, Hold& hold) {
    if (!reservation_ || reservation_->node != node) return {};
    if (!reservation_->outlasted_by(hold.until)) return {};
    const std::vector<std::string>& wanted = reservation_->gpus;
    const auto contested = std::ranges::stable_partition(
        hold.gpu_ids, [&](const std::string& gpu) { return std::ranges::count(wanted, gpu) == 0; });
    Resources need = hold.resources;
    need.gpus = std::max(0, need.gpus - static_cast<int>(contested.begin() - hold.gpu_ids.begin()));
    Resources& spare = reservation_->opening.spare;
    if (!spare.covers(need)) return reservation_->job;
    spare = spare - need;
    return {};
  }

  void reserve(JobId job, const Profile& profile, Verdict& verdict) {
    const Request& request = profile.request;
    const auto soonness = [](const Opening& opening) {
      return opening.time.value_or(Instant::max());
    };
    for (const auto& [id, host] : hosts_) {
      if (!host.usable() || !meets_all(host, profile)) continue;
      auto opening = host.opening_for(request);
      if (!opening) continue;
      if (reservation_ && soonness(reservation_->opening) <= soonness(*opening)) continue;
      if (opening->time) opening->time = std::max(*opening->time, now_);
      reservation_ = Reservation{job, id, *opening, host.free_gpus(request)};
      verdict.node = id;
      verdict.start = opening->time;
    }
  }

  Hosts& hosts_;
  Instant now_;
  std::optional<Reservation> reservation_;
};

}  // namespace

std::vector<Placement> run_pass(Backlog& backlog, Hosts& hosts, AttemptId& last_attempt,
                                Instant now) {
  std::map<JobId, Backlog::Shapes::value_type*> by_oldest_job;
  for (auto& entry : backlog.shapes()) by_oldest_job[entry.second.ready.begin()->first] = &entry;

  Pass pass(hosts, now);
  std::vector<Placement> placements;
  while (!by_oldest_job.empty()) {
    auto* const entry = by_oldest_job.extract(by_oldest_job.begin()).mapped();
    auto& [profile, shape] = *entry;
    const auto [job, ready] = *shape.ready.begin();
    const AttemptId attempt{raw(last_attempt) + 1};
    const auto node = pass.place(attempt, job, profile, shape.verdict);
    if (!node) continue;
    last_attempt = attempt;
    placements.push_back({.attempt = attempt, .job = job, .node = *node});
    const bool shape_remains = ready > 1 || shape.ready.size() > 1;
    backlog.set(job, profile, ready - 1);
    if (shape_remains) by_oldest_job[shape.ready.begin()->first] = entry;
  }
  return placements;
}

}  // namespace sheaf::sched
