#include "sched/likeness.h"

#include <algorithm>

#include "base/text.h"
#include "sched/ads.h"
#include "sched/reach.h"

namespace sheaf::sched {
namespace {

// The same nodes have this much as have the amount.
std::int64_t round_up(std::int64_t amount, const std::set<std::int64_t>& sizes) {
  const auto next = sizes.lower_bound(amount);
  return next == sizes.end() ? amount : *next;
}

}  // namespace

Likeness::Likeness(const Hosts& hosts) {
  const classad::Ad no_job;
  for (const auto& [id, host] : hosts) {
    const NodeSpec& spec = host.spec;
    cpus_.insert(spec.cpus);
    memory_mib_.insert(spec.memory_mib);
    tmp_mib_.insert(spec.tmp_mib);
    if (spec.cache_mib) cache_mib_.insert(*spec.cache_mib);
    knows_users_ = knows_users_ || host.pilot || spec.access.only_uid ||
                   (spec.access.isolation == Isolation::none && !host.enrolment.owner.empty());
    knows_times_ = knows_times_ || host.pilot || host.lending.is_lent;
    any_expressions_ = any_expressions_ || has_expressions(spec);
    if (!has_expressions(spec) && spec.attributes.empty()) continue;
    // A job's expression may lead to any of the node's attributes, and from there back to the job.
    Reach reach(no_job, host.ad);
    reach.add(Viewpoint::node, kRequirements).add(Viewpoint::node, kRank);
    for (const NamedValue& attribute : spec.attributes) reach.add(Viewpoint::node, attribute.name);
    names_.insert(reach.job_names().begin(), reach.job_names().end());
    reads_any_ = reads_any_ || reach.is_unbounded();
  }
}

std::string Likeness::attributes_read(const classad::Ad& job) const {
  const classad::Ad no_node;
  Reach reach(job, no_node);
  reach.add(Viewpoint::job, kRequirements).add(Viewpoint::job, kRank);
  for (const std::string& name : names_) reach.add(Viewpoint::job, name);
  std::string text;
  for (const auto& [name, expr] : job.attributes()) {
    if (reads_any_ || reach.is_unbounded() || reach.job_names().contains(lower(name)))
      text.append(name).append("=").append(expr.text()).append("\n");
  }
  return text;
}

Likeness::Key Likeness::key_of(Profile job, const classad::Ad& ad) const {
  Request& request = job.request;
  request.licences.clear();
  job.groups.clear();
  job.project.clear();
  if (!knows_users_) {
    job.user.clear();
    job.uid = job.is_guest() ? User::kFirstGuest : std::min(job.uid, 1U);
  }
  if (!knows_times_) {
    request.time.reset();
    request.cpus_per_rank = static_cast<int>(round_up(request.cpus_per_node(), cpus_));
    request.ranks = request.nodes = std::min(request.nodes, 2);
    if (request.memory_mib) request.memory_mib = round_up(*request.memory_mib, memory_mib_);
    if (request.tmp_mib) request.tmp_mib = round_up(*request.tmp_mib, tmp_mib_);
    if (request.inputs_mib > 1)
      request.inputs_mib = cache_mib_.empty() ? 0 : round_up(request.inputs_mib, cache_mib_);
  }
  return {std::move(job), ad.attributes().empty() ? "" : attributes_read(ad)};
}

}  // namespace sheaf::sched
