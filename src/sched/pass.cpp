#include "sched/pass.h"

#include <algorithm>

#include "sched/matching.h"

namespace sheaf::sched {
namespace {

struct Reservation {
  JobId job{};
  double welcome = 0;
  Opening opening;
  std::vector<std::string> gpus;  // Those that are free now, and would suit the job.

  // A job with a limit always may pass one that waits for a job with none: there is no start to
  // delay, and once those have ended there is one to keep.
  [[nodiscard]] bool outlasted_by(std::optional<Instant> end) const {
    return !end || (opening.time && end > opening.time);
  }
};

// A shape, for as long as the pass may still start some of it.
struct Line {
  const Profile* profile = nullptr;
  Shape* shape = nullptr;

  [[nodiscard]] JobId job() const { return shape->ready.begin()->first; }
};

struct Suitor {
  double welcome = 0;
  Line* line = nullptr;
};

// Where a task can start.
struct Berth {
  const Candidate* candidate = nullptr;
  Hold hold;
  Resources from_spare;  // What it takes from beside the node's reservation.
};

class Pass {
 public:
  Pass(Backlog& backlog, Hosts& hosts, AttemptId& last_attempt, Instant now)
      : backlog_(backlog), hosts_(hosts), last_attempt_(last_attempt), now_(now) {
    lines_.reserve(backlog.shapes().size());
    for (auto& [profile, shape] : backlog.shapes()) {
      Line& line = lines_.emplace_back(Line{&profile, &shape});
      by_oldest_job_[line.job()] = &line;
    }
  }

  std::vector<Placement> run() {
    while (!by_oldest_job_.empty()) {
      Line* line = by_oldest_job_.begin()->second;
      std::optional<Berth> berth = find_berth(*line);
      // A job that the node prefers takes its turn first, wherever that leads it.
      if (Line* preferred = berth ? preferred_to(*berth->candidate) : nullptr) {
        line = preferred;
        berth = find_berth(*line);
      }
      by_oldest_job_.erase(line->job());
      berth ? start(*line, *std::move(berth)) : leave_waiting(*line);
    }
    return std::move(placements_);
  }

 private:
  // The best node that has room. If there is none, the shape's verdict says why.
  std::optional<Berth> find_berth(const Line& line) {
    const Request& request = line.profile->request;
    const Prospects& prospects = line.shape->prospects;
    Verdict& verdict = line.shape->verdict;
    verdict = {.reason = Reason::no_node};
    if (awaits_readings(prospects)) {
      verdict = {.reason = Reason::resources};
      return std::nullopt;
    }
    for (const Candidate& candidate : prospects.candidates) {
      if (!candidate.willing) continue;
      const NodeId id = candidate.node;
      const Host& host = hosts_.at(id);
      const Resources need = demand(request, host.spec);
      if (!host.usable()) {
        if (verdict.reason == Reason::no_node) verdict = {.reason = Reason::node_down, .node = id};
      } else if (!host.free_for(request).covers(need)) {
        if (!verdict.behind) verdict = {.reason = Reason::resources, .node = id};
      } else {
        Berth berth{&candidate, {.resources = need, .gpu_ids = host.free_gpus(request)}};
        if (request.time) berth.hold.until = now_ + *request.time;
        const auto ahead = reserved_by(berth);
        if (!ahead) return berth;
        verdict = {.reason = Reason::priority, .node = id, .behind = ahead};
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] bool awaits_readings(const Prospects& prospects) const {
    return prospects.variance.readings &&
           std::ranges::any_of(prospects.candidates, [&](const Candidate& candidate) {
             const Host& host = hosts_.at(candidate.node);
             return candidate.variance.readings && host.usable() && host.watch != Watch::on;
           });
  }

  // Gives the job whose reservation stands in the way, if one does. GPUs that the job cannot use
  // cost it nothing, so they move to the front of the hold's candidates.
  std::optional<JobId> reserved_by(Berth& berth) const {
    const auto found = reservations_.find(berth.candidate->node);
    if (found == reservations_.end()) return {};
    const Reservation& reservation = found->second;
    Hold& hold = berth.hold;
    if (berth.candidate->welcome > reservation.welcome) return {};
    if (!reservation.outlasted_by(hold.until)) return {};
    const auto contested = std::ranges::stable_partition(hold.gpu_ids, [&](const std::string& gpu) {
      return std::ranges::count(reservation.gpus, gpu) == 0;
    });
    Resources& need = berth.from_spare = hold.resources;
    need.gpus = std::max(0, need.gpus - static_cast<int>(contested.begin() - hold.gpu_ids.begin()));
    if (!reservation.opening.spare.covers(need)) return reservation.job;
    return {};
  }

  // The shape that the node ranks highest, if it ranks that above this candidate's.
  Line* preferred_to(const Candidate& candidate) {
    if (hosts_.at(candidate.node).spec.rank.empty()) return nullptr;
    if (suitors_.empty()) gather_suitors();
    const Suitor* best = nullptr;
    for (const Suitor& suitor : suitors_.at(candidate.node)) {
      if (suitor.line->shape == nullptr || suitor.welcome <= candidate.welcome) continue;
      const bool better =
          best == nullptr || suitor.welcome > best->welcome ||
          (suitor.welcome == best->welcome && suitor.line->job() < best->line->job());
      if (better) best = &suitor;
    }
    return best == nullptr ? nullptr : best->line;
  }

  void gather_suitors() {
    for (Line& line : lines_) {
      if (line.shape == nullptr) continue;
      for (const Candidate& candidate : line.shape->prospects.candidates) {
        if (candidate.willing) suitors_[candidate.node].push_back({candidate.welcome, &line});
      }
    }
  }

  void start(Line& line, Berth berth) {
    const NodeId node = berth.candidate->node;
    if (const auto reserved = reservations_.find(node); reserved != reservations_.end()) {
      Resources& spare = reserved->second.opening.spare;
      spare = spare - berth.from_spare;
    }
    const auto [job, ready] = *line.shape->ready.begin();
    last_attempt_ = AttemptId{raw(last_attempt_) + 1};
    berth.hold.gpu_ids.resize(static_cast<std::size_t>(berth.hold.resources.gpus));
    hosts_.at(node).take(last_attempt_, std::move(berth.hold));
    placements_.push_back({.attempt = last_attempt_, .job = job, .node = node});

    const bool shape_remains = ready > 1 || line.shape->ready.size() > 1;
    backlog_.set(job, *line.profile, ready - 1);
    if (shape_remains) {
      by_oldest_job_[line.job()] = &line;
    } else {
      line = {};
    }
  }

  void leave_waiting(Line& line) {
    const Verdict& verdict = line.shape->verdict;
    if (verdict.reason == Reason::resources && verdict.node) reserve(line);
    line = {};
  }

  // On the node that is free soonest, unless an older job has reserved any that would do.
  void reserve(const Line& line) {
    const Request& request = line.profile->request;
    const std::vector<Candidate>& candidates = line.shape->prospects.candidates;
    const auto is_reserved = [&](const Candidate& it) { return reservations_.contains(it.node); };
    if (std::ranges::any_of(candidates, is_reserved)) return;

    const auto soonness = [](const Opening& it) { return it.time.value_or(Instant::max()); };
    const Candidate* best = nullptr;
    Opening first;
    for (const Candidate& candidate : candidates) {
      const Host& host = hosts_.at(candidate.node);
      auto opening = candidate.willing && host.usable() ? host.opening_for(request) : std::nullopt;
      if (!opening) continue;
      if (opening->time) opening->time = std::max(*opening->time, now_);
      if (best != nullptr && soonness(first) <= soonness(*opening)) continue;
      best = &candidate;
      first = *opening;
    }
    if (best == nullptr) return;
    reservations_[best->node] = {line.job(), best->welcome, first,
                                 hosts_.at(best->node).free_gpus(request)};
    line.shape->verdict.node = best->node;
    line.shape->verdict.start = first.time;
  }

  Backlog& backlog_;
  Hosts& hosts_;
  AttemptId& last_attempt_;
  Instant now_;
  std::vector<Line> lines_;
  std::map<JobId, Line*> by_oldest_job_;
  std::map<NodeId, std::vector<Suitor>> suitors_;
  std::map<NodeId, Reservation> reservations_;
  std::vector<Placement> placements_;
};

}  // namespace

std::vector<Placement> run_pass(Backlog& backlog, Hosts& hosts, Matchmaker& matchmaker,
                                AttemptId& last_attempt, Instant now) {
  for (auto& [profile, shape] : backlog.shapes()) {
    matchmaker.review(profile, shape.prospects, hosts, now);
  }
  return Pass(backlog, hosts, last_attempt, now).run();
}

}  // namespace sheaf::sched
