#include "sched/sieve.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/size.h"
#include "base/text.h"
#include "classad/evaluate.h"
#include "model/words.h"
#include "sched/ads.h"
#include "sched/objection.h"

namespace sheaf::sched {
namespace {

std::string in_words(Need need, const Profile& job) {
  const Request& request = job.request;
  switch (need) {
    case Need::site:
      return "is at a site that the job may use";
    case Need::domain:
      return "is in the submitter's file-system domain, as an in-place job needs";
    case Need::account:
      return "runs jobs under the account " + job.user;
    case Need::isolation:
      if (needs_criu(request)) return "has CRIU, for transparent checkpoints";
      return needs_own_root(request) ? "isolates portable jobs by namespaces, as mpirun needs"
                                     : "isolates portable jobs, or belongs to " + job.user;
    case Need::network:
      return talks_between_nodes(request) ? "lets a portable job's ranks use the network"
                                          : "allows a job's URLs";
    case Need::pool:
      return "is in pool " + join(request.pools, " or ");
    case Need::queue:
      return fmt::format("is in a pool of queue {}: {}", job.queue, join(job.queue_pools, ", "));
    case Need::lending:
      return fmt::format("is open to {}jobs of group {}", job.requeue ? "" : "--no-requeue ",
                         job.group());
    case Need::container:
      return request.image == ImageKind::apptainer ? "can run the job in Apptainer"
                                                   : "can run the job in a container";
    case Need::software:
      return "has the software " + join(request.software, " and ");
    case Need::cache:
      return fmt::format("has a cache that holds {} of inputs", mib_in_words(request.inputs_mib));
    case Need::name:
      return "is allowed by the job's list of nodes";
    case Need::cpus:
      return "has " + counted(request.cpus_per_node(), "CPU");
    case Need::memory:
      return fmt::format("has {} of memory", mib_in_words(request.memory_mib.value_or(0)));
    case Need::gpus:
      return "has " + gpus_in_words(request);
    case Need::tmp:
      break;
  }
  return fmt::format("has {} of scratch space", mib_in_words(request.tmp_mib.value_or(0)));
}

}  // namespace

template <class Passes>
void Sieve::add(Test test, Passes passes) {
  for (const auto& [id, host] : hosts) {
    if (host.is(NodeKind::engine) || !passes(host)) test.failed.insert(id);
  }
  tests_.push_back(std::move(test));
}

Sieve::Sieve(const Profile& profile, const Hosts& nodes, Instant time)
    : job(profile), hosts(nodes), now(time), ad(job_ad(profile)) {
  const Request& request = job.request;
  for (const Need need : kNeeds) {
    const auto meets_it = [&](const auto& entry) {
      return entry.second.is(NodeKind::engine) || meets(entry.second, need, job);
    };
    if (!has_need(job, need) || (need == Need::lending && std::ranges::all_of(hosts, meets_it))) {
      continue;
    }
    add({.text = in_words(need, job), .need = need},
        [&](const Host& host) { return meets(host, need, job); });
  }
  for (const classad::Expr& clause : clauses_of(ad)) {
    add({.kind = Kind::clause, .text = clause.text(), .clause = clause},
        [&](const Host& host) { return classad::evaluate(clause, ad, host.ad, now).is_true(); });
  }
  const auto is_choosy = [](const auto& entry) { return !entry.second.spec.requirements.empty(); };
  if (std::ranges::any_of(hosts, is_choosy)) {
    add({.kind = Kind::consent, .text = "accepts the job, by its own requirements"},
        [&](const Host& host) { return accepts(host.ad, ad, now); });
  }
  add({.kind = Kind::availability, .text = "is up, and not drained"},
      [](const Host& host) { return host.is_sound(); });
  const auto is_lent = [](const auto& it) { return it.second.lending != Lending{}; };
  if (std::ranges::any_of(hosts, is_lent)) {
    add({.kind = Kind::availability, .text = "is lent by its owner now, for long enough"},
        [&](const Host& host) {
          return host.lending.closed.empty() && host.first_fit(request, now) == now;
        });
  }
  add({.kind = Kind::room, .text = "has room for the job now"}, [&](const Host& host) {
    Room room = host.room();
    room.take(host.others + host.borrowed);
    return room.fits(request);
  });
}

std::vector<Condition> Sieve::conditions() const {
  std::vector<Condition> all;
  std::set<NodeId> ruled_out;
  for (const Test& test : tests_) {
    ruled_out.insert(test.failed.begin(), test.failed.end());
    all.push_back({.text = test.text,
                   .nodes = std::ssize(hosts) - std::ssize(test.failed),
                   .nodes_left = std::ssize(hosts) - std::ssize(ruled_out)});
  }
  return all;
}

std::string Sieve::obstacle() const {
  if (hosts.empty()) return "no node has joined this site yet";
  if (const Host* engine = unsurveyed_engine(hosts)) {
    return fmt::format("engine {} has not said what nodes it has{}{}", engine->spec.name,
                       engine->health.fault.empty() ? "" : ": ", engine->health.fault);
  }
  if (const auto problem = objection(job, hosts)) return "it " + problem->message;
  const std::vector<Condition> counts = conditions();
  for (std::size_t i = 0; i < tests_.size() && tests_[i].kind < Kind::availability; ++i) {
    if (counts[i].nodes_left > 0) continue;
    return fmt::format("no {}node {}{}", counts[i].nodes > 0 ? "otherwise suitable " : "",
                       tests_[i].kind == Kind::clause ? "meets " : "", tests_[i].text);
  }
  return {};
}

}  // namespace sheaf::sched
