// model_engine.h: an engine and its liaison, as the core sees them. What is in the engine outlasts
// the site, as the spool does.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "base/overloaded.h"
#include "core/rig.h"

namespace sheaf::core {

class ModelEngine {
 public:
  std::set<AttemptId> succeeded;

  void hear(const Message& message) {
    const auto change = [&](AttemptId id, const auto& how) {
      if (const auto found = jobs_.find(id); found != jobs_.end()) how(found->second);
    };
    std::visit(
        Overloaded{
            [&](const AttemptRecord& attempt) { take(attempt); },
            [&](const link::Steer& it) {
              change(it.attempt, [&](Job& job) { job.orders = it.orders; });
            },
            [&](const Recall& it) { change(it.attempt, [](Job& job) { job.is_recalled = true; }); },
            [&](const link::Stored& it) { jobs_.erase(it.attempt); }, [](const auto&) {}},
        message.body);
  }

  // The next liaison knows only the attempts that the core tells it of.
  void lose_liaison() {
    for (auto& [id, job] : jobs_) job.is_known = false;
  }

  // Moves one job on, and gives what the liaison would then say. `fault` befalls it if it can.
  [[nodiscard]] std::vector<Input> advance(NodeId engine, std::size_t pick,
                                           std::optional<Reason> fault, Instant now) {
    std::vector<std::pair<AttemptId, Job*>> known;
    for (auto& [id, job] : jobs_) {
      if (job.is_known && !job.orders.suspend) known.emplace_back(id, &job);
    }
    if (known.empty()) return {};
    const auto [id, job] = known[pick % known.size()];
    const std::size_t dice = pick / known.size() % 8;
    const std::string own_id = std::to_string(raw(id));
    const auto end = [&](std::optional<Reason> reason) {
      job->outcome = Outcome{reason, reason ? "why" : "", {}, now};
    };

    if (job->outcome) {
      // It only says so again.
    } else if (job->start) {
      const std::optional<Reason> reason = job->orders.stop && dice > 0 ? Reason::cancelled : fault;
      end(reason);
      if (!reason) succeeded.insert(id);
    } else if ((job->orders.stop || job->is_recalled) && dice > 0) {
      end(Reason::withdrawn);
    } else if (dice < 4) {
      EXPECT_TRUE(begun_.insert(id).second) << "attempt " << own_id << " ran twice";
      job->start = now;
    } else if (dice == 4 && fault) {
      end(fault == Reason::lost ? Reason::forgotten : Reason::refused);
    } else {
      return {EngineQueued{engine, id, {own_id, "Priority"}}};
    }

    std::vector<Input> news;
    if (job->start) {
      news.emplace_back(EngineStarted{engine, id, own_id, {"c1"}, *job->start});
      news.emplace_back(AttemptBegan{engine, id});
    }
    if (job->outcome) news.emplace_back(AttemptEnded{engine, {id, *job->outcome}});
    return news;
  }

 private:
  struct Job {
    Orders orders;
    bool is_known = true;
    bool is_recalled = false;
    std::optional<Instant> start;
    std::optional<Outcome> outcome;
  };

  void take(const AttemptRecord& attempt) {
    Job& job = jobs_[attempt.id];
    job.is_known = true;
    job.orders = attempt.orders;
    job.is_recalled = attempt.lodging && attempt.lodging->recalled;
  }

  std::map<AttemptId, Job> jobs_;
  std::set<AttemptId> begun_;
};

}  // namespace sheaf::core
