#include "core/verdicts.h"

#include <fmt/core.h>

#include "base/text.h"
#include "core/allocation_views.h"
#include "core/engine_views.h"
#include "core/node_views.h"
#include "core/reservation_views.h"
#include "core/routing.h"
#include "core/timing.h"
#include "model/words.h"

namespace sheaf::core {
namespace {

constexpr std::size_t kMostListed = 20;
constexpr const char* kAboutToStart = "it is about to start";

// Only the things of which too little is free.
std::string shortage(const sched::Host& host, const Request& request) {
  const Resources need = sched::demand(request, host.spec);
  const Resources free = host.room().free_for(request);
  Resources wanted;
  Resources left;
  const auto compare = [&](auto part) {
    if (need.*part == 0 || free.*part >= need.*part) return;
    wanted.*part = need.*part;
    left.*part = free.*part;
  };
  compare(&Resources::cpus);
  compare(&Resources::memory_mib);
  compare(&Resources::gpus);
  compare(&Resources::tmp_mib);
  if (wanted == Resources{}) return {};
  const std::string has = in_words(left);
  std::string what = in_words(Resources{wanted.cpus, wanted.memory_mib, 0, wanted.tmp_mib});
  if (wanted.gpus > 0) what += (what.empty() ? "" : ", ") + gpus_in_words(request);
  return fmt::format("waiting for {}; node {} has {} free", what, host.spec.name,
                     has.empty() ? "none" : has);
}

std::string holders(const SiteState& state, const sched::Host& host) {
  std::set<JobId> jobs;
  for (const AttemptId id : host.attempts()) jobs.insert(state.attempts.at(id).job);
  std::vector<std::string> ids;
  for (const JobId job : jobs) {
    if (ids.size() < kMostListed) ids.push_back(std::to_string(raw(job)));
  }
  return fmt::format("node {} has given {} to {} {}{}", host.spec.name, in_words(host.allocated()),
                     jobs.size() == 1 ? "job" : "jobs", join(ids, ", "),
                     jobs.size() > ids.size() ? " and others" : "");
}

// Why a node that is up cannot have the job now.
std::string owners_claim(const sched::Host& host, const Request& request, Instant now) {
  const std::string& name = host.spec.name;
  const std::optional<Instant> fit = host.first_fit(request, now);
  if (fit == now) return fmt::format("node {} takes no jobs now: {}", name, host.lending.closed);
  if (fit) {
    return fmt::format("node {} is next lent for long enough {} from now", name,
                       time_until(*fit, now));
  }
  return fmt::format("node {} is lent only at certain hours, so the job needs {} or --checkpoint",
                     name, request.time ? "a shorter --time" : "--time");
}

class Interpreter {
 public:
  Interpreter(Explanation& why, const SiteState& state, const Job& job, const sched::Shape& shape,
              Instant now)
      : why_(why), state_(state), job_(job), shape_(shape), verdict_(shape.verdict), now_(now) {}

  std::string message() {
    if (verdict_.reason == Reason::queue_closed) return on_queue();
    if (verdict_.draw) return on_limit(*verdict_.draw);
    if (!verdict_.node) return verdict_.reason == Reason::no_node ? on_no_node() : kAboutToStart;
    const sched::Host* host = state_.find(*verdict_.node);
    if (host == nullptr) {
      why_.reason = Reason::no_node;
      return "the node that it was waiting for has just been removed";
    }
    std::string text = on_node(*host);
    add_details(*host);
    return text;
  }

 private:
  [[nodiscard]] const Request& request() const { return job_.terms.request; }

  std::string on_queue() {
    const std::string& name = job_.terms.queue;
    if (!verdict_.start) {
      why_.details.push_back(
          fmt::format("`sheaf update {} --queue NAME` moves it", raw(job_.id())));
      return is_defunct(state_.policy(), name, now_)
                 ? fmt::format("queue {} has closed for good, and no other takes the job", name)
                 : fmt::format("queue {} is never open for long enough again", name);
    }
    return fmt::format("queue {} next starts such a job {} from now", name,
                       time_until(*verdict_.start, now_));
  }

  std::string on_limit(const sched::Draw& draw) {
    const sched::Quota& quota = state_.quotas()[draw.quota];
    if (quota.measure == Measure::cpu_time) {
      explain_allocation(why_, state_, job_, Duration{draw.amount}, now_);
      if (!why_.message.empty() || !verdict_.behind)
        return why_.message.empty() ? kAboutToStart : why_.message;
      return fmt::format("what {} has left is being kept for job {}", quota.of,
                         raw(*verdict_.behind));
    }
    const bool is_licence = quota.measure == Measure::licences;
    const std::string has = is_licence ? "the site has " + quota.in_words(quota.most)
                                       : quota.of + " may have " + quota.in_words(quota.most);
    if (draw.amount > quota.most) {
      return fmt::format("it needs {}, but {}", quota.in_words(draw.amount), has);
    }
    if (verdict_.behind) {
      return fmt::format("{}, and what is left of that is being kept for job {}", has,
                         raw(*verdict_.behind));
    }
    if (quota.used >= quota.most) return has + ", and none of that is free";
    return fmt::format("{}, with only {} free", has, quota.in_words(quota.most - quota.used));
  }

  [[nodiscard]] std::string on_no_node() const {
    if (!shape_.prospects.obstacle.empty()) return shape_.prospects.obstacle;
    if (request().nodes == 1) return "no node matches it at present";
    return fmt::format("no pool has {} nodes that are up and match it", request().nodes);
  }

  std::string on_node(const sched::Host& host) {
    if (verdict_.reason == Reason::node_down) return trouble_with(host);
    if (verdict_.reason == Reason::owner) return owners_claim(host, request(), now_);
    if (verdict_.reason == Reason::preempting) {
      const bool in_grace = verdict_.start > now_;
      return fmt::format(
          "jobs on node {} are making room for it{}", host.spec.name,
          in_grace
              ? ", and have " + time_until(verdict_.start.value_or(now_), now_) + " of grace left"
              : "");
    }
    if (verdict_.behind) {
      why_.details.emplace_back(
          "a job that ends before that one can start may go ahead of it: "
          "`sheaf update` can shorten the time limit");
      return fmt::format(
          "what is free on node {} is being kept for job {}, which {}", host.spec.name,
          raw(*verdict_.behind),
          *verdict_.behind < shape_.ready.begin()->first ? "came first" : "goes first");
    }
    if (request().nodes > 1) {
      return fmt::format("waiting for {} nodes of one pool to have room at once", request().nodes);
    }
    if (std::string text = shortage(host, request()); !text.empty()) return text;
    const Queue* queue = find_named(state_.policy().queues, job_.terms.queue);
    if (queue != nullptr && !host.room(queue).takes_another_job()) {
      return fmt::format("queue {} runs only {} on a node", queue->name,
                         counted(queue->jobs_per_node.value_or(0), "job"));
    }
    if (state_.yielded().empty() && state_.notices.empty()) return kAboutToStart;
    return fmt::format("what is free on node {} is owed to other jobs", host.spec.name);
  }

  void add_details(const sched::Host& host) {
    const JobId oldest = shape_.ready.begin()->first;
    const sched::Collecting& collecting = shape_.collecting;
    if (!host.holds().empty()) why_.details.push_back(holders(state_, host));
    if (oldest != job_.id()) {
      why_.details.push_back(fmt::format("job {} asks for the same, and came first", raw(oldest)));
    } else if (verdict_.reserved && verdict_.start) {
      why_.details.push_back(
          fmt::format("room is being kept for it, which the limits of running jobs put {} from now",
                      time_until(*verdict_.start, now_)));
    } else if (collecting.job == oldest && collecting.since > now_) {
      why_.details.push_back(
          fmt::format("room was kept for it for too long, and is kept again in {}",
                      time_until(collecting.since, now_)));
    }
    if (request().gpus > 0 && !host.health.busy_gpus.empty()) {
      why_.details.push_back(fmt::format("programs outside Sheaf are using GPU {}",
                                         join(host.health.busy_gpus, ", ")));
    }
  }

  Explanation& why_;
  const SiteState& state_;
  const Job& job_;
  const sched::Shape& shape_;
  const sched::Verdict& verdict_;
  Instant now_;
};

}  // namespace

void explain_verdict(Explanation& why, const SiteState& state, const Job& job, Instant now) {
  const sched::Shape* shape = state.backlog.shape_of(job.id());
  const bool judged = shape != nullptr && shape->judged;
  why.reason = judged ? shape->verdict.reason : Reason::resources;
  if (why.reason == Reason::reservation)
    return explain_reservation(why, state, job, shape->verdict, now);
  why.message = judged ? Interpreter(why, state, job, *shape, now).message() : kAboutToStart;
  if (judged && !shape->offers.empty())
    explain_offers(why, state, *shape, job.profile(state.policy()), now);
}

}  // namespace sheaf::core
