#include "sched/matchmaker.h"

#include <algorithm>
#include <optional>
#include <tuple>

#include "classad/evaluate.h"
#include "sched/ads.h"
#include "sched/lending.h"
#include "sched/matching.h"
#include "sched/sieve.h"

namespace sheaf::sched {
namespace {

using classad::Ad;

constexpr std::size_t kMostClassings = 64;
constexpr std::size_t kMostMatchings = 4096;

// Equal for nodes that no expression which mentions only `names` can tell apart, but by readings.
std::string signature(const Ad& node, const std::set<std::string>& names) {
  const Ad no_job;
  Reach reach(no_job, node);
  reach.add(Viewpoint::node, kRequirements).add(Viewpoint::node, kRank);
  for (const std::string& name : names) reach.add(Viewpoint::node, name);
  std::string text;
  for (const std::string& name : reach.node_names()) {
    const classad::Expr* expr = is_reading(name) ? nullptr : node.find(name);
    if (expr != nullptr) text.append(name).append("=").append(expr->text()).append("\n");
  }
  return text;
}

// Empty if a clause that cannot vary rules the pair out. What can vary is left to assess().
std::optional<Candidate> pair_up(const Ad& job, const Ad& node, Instant now) {
  Candidate candidate;
  for (const Viewpoint viewpoint : {Viewpoint::job, Viewpoint::node}) {
    const Ad& my = viewpoint == Viewpoint::job ? job : node;
    const Ad& target = viewpoint == Viewpoint::job ? node : job;
    for (const classad::Expr& clause : clauses_of(my)) {
      const Variance variance = Reach(job, node).add(viewpoint, clause).variance();
      if (!variance && !classad::evaluate(clause, my, target, now).is_true()) return std::nullopt;
      candidate.variance.add(variance);
    }
    candidate.variance.add(Reach(job, node).add(viewpoint, kRank).variance());
  }
  candidate.rank = rank_of(job, node, now);
  candidate.welcome = rank_of(node, job, now);
  return candidate;
}

auto order_of(const Candidate& it) {
  return std::tuple(it.clout != Clout::owner, it.pool_order, it.clout == Clout::guest, -it.rank,
                    it.risk, -it.speed, it.node);
}

void sort(Candidates::List& list) {
  std::ranges::sort(list, [](const Candidate& one, const Candidate& other) {
    return order_of(one) < order_of(other);
  });
}

void assess(Candidate& candidate, const Ad& job, const Ad& node, Instant now) {
  candidate.willing = accepts(job, node, now) && accepts(node, job, now);
  candidate.rank = rank_of(job, node, now);
  candidate.welcome = rank_of(node, job, now);
}

}  // namespace

void Matchmaker::node_changed(Host& host) {
  host.ad = node_ad(host, host.readings);
  forget_matches();
}

void Matchmaker::forget_matches() {
  last_node_change_ = ++last_change_;
  classes_.clear();
  likeness_.reset();
  matched_.clear();
  lists_.clear();
}

void Matchmaker::readings_changed(Host& host) {
  set_readings(host.ad, host.readings);
  host.read_at = ++last_change_;
}

void Matchmaker::review(const Profile& job, Prospects& prospects, const Hosts& hosts, Instant now) {
  const bool stale = prospects.matched_at < last_node_change_;
  if (stale) match(job, prospects, hosts, now);
  const bool changed = prospects.variance && recheck(prospects, hosts, now);
  if (!stale && !changed) return;

  if (std::ranges::any_of(prospects.candidates, &Candidate::willing) ||
      std::ranges::any_of(prospects.in_engines, &Candidate::willing)) {
    prospects.obstacle.clear();
  } else if (prospects.obstacle.empty()) {
    // Its words are the job's own, so it is kept under the whole profile.
    const bool is_kept = hosts.size() >= many_nodes && !prospects.variance;
    std::string& obstacle = (is_kept ? matched_[{job, "obstacle"}] : prospects).obstacle;
    if (obstacle.empty()) obstacle = Sieve(job, hosts, now).obstacle();
    prospects.obstacle = obstacle;
  }
}

void Matchmaker::match(const Profile& job, Prospects& prospects, const Hosts& hosts, Instant now) {
  prospects = {.matched_at = last_change_};
  if (hosts.size() < many_nodes) return match_each(job, prospects, hosts, now);
  if (!likeness_) likeness_.emplace(hosts);
  const bool needs_ad = has_expressions(job.request) || likeness_->any_expressions();
  Ad ad = needs_ad ? job_ad(job) : Ad();
  if (matched_.size() >= kMostMatchings) matched_.clear();
  const auto [known, is_new] = matched_.try_emplace(likeness_->key_of(job, ad));
  if (is_new) match_each(job, known->second, hosts, now);
  known->second.ad = {};
  prospects = known->second;
  prospects.ad = std::move(ad);
  prospects.matched_at = last_change_;
}

Candidates Matchmaker::shared(Candidates::List list) {
  if (list.empty()) return {};
  const bool is_long = list.size() >= many_nodes;
  if (is_long) {
    std::erase_if(lists_, [](const auto& it) { return it.expired(); });
    for (const auto& weak : lists_) {
      if (auto known = weak.lock(); known && *known == list) return Candidates(std::move(known));
    }
  }
  auto made = std::make_shared<const Candidates::List>(std::move(list));
  if (is_long) lists_.emplace_back(made);
  return Candidates(std::move(made));
}

void Matchmaker::match_each(const Profile& job, Prospects& prospects, const Hosts& hosts,
                            Instant now) {
  Candidates::List agents;
  Candidates::List in_engines;
  const Classes* classes = nullptr;
  std::map<std::size_t, std::optional<Candidate>> by_class;
  std::size_t count = 0;
  for (const auto& [id, host] : hosts) {
    const std::size_t index = count++;
    if (!meets_all(host, job)) continue;
    std::optional<Candidate> candidate = Candidate{};
    if (has_expressions(job.request) || has_expressions(host.spec)) {
      if (classes == nullptr) {
        prospects.ad = job_ad(job);
        classes = &classes_for(prospects.ad, hosts);
      }
      const auto [known, is_new] = by_class.try_emplace(classes->at(id));
      if (is_new) {
        known->second = pair_up(prospects.ad, host.ad, now);
        ++matches_made_;
      }
      candidate = known->second;
    }
    if (!candidate) continue;
    candidate->node = id;
    candidate->index = index;
    candidate->clout = clout_in(host.pool, job.lineage);
    candidate->pool_order = job.pool_order(host.enrolment.pool);
    candidate->speed = host.spec.speed;
    if (host.lending.is_lent) candidate->risk = risk_of(host.steadiness_at(now), job.request);
    prospects.variance.add(candidate->variance);
    (host.is(NodeKind::engine_node) ? in_engines : agents).push_back(*candidate);
  }
  sort(agents);
  prospects.candidates = shared(std::move(agents));
  prospects.in_engines = shared(std::move(in_engines));
}

// Says whether it has assessed any candidate anew.
bool Matchmaker::recheck(Prospects& prospects, const Hosts& hosts, Instant now) {
  const bool first = prospects.checked_at == 0;
  // The clock may have been set back.
  const bool later = prospects.variance.time &&
                     (now >= prospects.timed_at + kTimeStep || now < prospects.timed_at);
  if (!later && prospects.checked_at == last_change_) return false;
  const std::int64_t before = matches_made_;
  const auto is_due = [&](const Candidate& candidate) {
    if (!candidate.variance) return false;
    return first || (later && candidate.variance.time) ||
           (candidate.variance.readings && hosts.at(candidate.node).read_at > prospects.checked_at);
  };
  for (Candidates* kept : {&prospects.candidates, &prospects.in_engines}) {
    if (std::ranges::none_of(*kept, is_due)) continue;
    Candidates::List list(kept->begin(), kept->end());
    for (Candidate& candidate : list) {
      if (!is_due(candidate)) continue;
      assess(candidate, prospects.ad, hosts.at(candidate.node).ad, now);
      ++matches_made_;
    }
    if (kept == &prospects.candidates) sort(list);
    *kept = Candidates(std::make_shared<const Candidates::List>(std::move(list)));
  }
  prospects.checked_at = last_change_;
  if (later) prospects.timed_at = now;
  return matches_made_ > before;
}

const Matchmaker::Classes& Matchmaker::classes_for(const Ad& job, const Hosts& hosts) {
  // A node's expressions may lead to any of the job's attributes, and from there back to the node.
  const Ad no_node;
  Reach reach(job, no_node);
  for (const Ad::Attribute& attribute : job.attributes()) reach.add(Viewpoint::job, attribute.expr);

  if (classes_.size() >= kMostClassings) classes_.clear();
  const auto [entry, is_new] = classes_.try_emplace(reach.node_names());
  if (is_new) {
    std::map<std::string, std::size_t> numbers;
    for (const auto& [id, host] : hosts) {
      const auto known = numbers.try_emplace(signature(host.ad, entry->first), numbers.size());
      entry->second.emplace(id, known.first->second);
    }
  }
  return entry->second;
}

}  // namespace sheaf::sched
