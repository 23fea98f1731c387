// What a liaison makes of a poll of its engine.
#include "base/log.h"
#include "site/directory.h"
#include "site/liaison.h"

namespace sheaf::site {

EngineWatch::Interest Liaison::interest() const {
  EngineWatch::Interest interest;
  for (const auto& [id, entry] : entries_) {
    interest.own.emplace(entry.tag, entry.each);
    // A TES service is asked by id for what has ended.
    const bool is_followed =
        orders_.is_tes() && !entry.state.wait().id.empty() && !entry.state.outcome();
    if (entry.state.wants_aftermath() || is_followed)
      interest.missing.push_back({entry.state.wait().id, entry.tag});
  }
  return interest;
}

void Liaison::polled(const Result<EngineWatch::Poll>& poll) {
  report_ = poll.map([](const EngineWatch::Poll& it) { return it.report; });
  the_.driver.apply(core::EnginePolled{node_, *report_});
  the_.on_poll();
  if (!poll) return note_crash();
  for (auto& [uid, desk] : desks_) desk.is_backing_off = false;
  if (poll->premises) note_leftovers(*poll->premises);

  std::multimap<std::string_view, const engines::Job*> listed;
  for (const engines::Job& job : poll->jobs) listed.emplace(job.name, &job);
  for (auto& [id, entry] : entries_) {
    // Anybody can give a job of their own one of our names.
    std::optional<engines::Job> own;
    const auto [first, last] = listed.equal_range(entry.tag);
    for (auto at = first; at != last; ++at) {
      const engines::Job& job = *at->second;
      const bool is_better = !own || job.id == entry.state.wait().id;
      if ((orders_.is_tes() || job.owner == entry.accounts.runner.name) && is_better) own = job;
    }
    if (own && orders_.is_tes()) follow(id, entry, *own);
    entry.state.polled(own ? &*own : nullptr, poll->began, poll->began < shaken_until_);
    listed.erase(first, last);
  }
  std::vector<const engines::Job*> strays;
  for (const auto& [tag, job] : listed) {
    if (job->phase != engines::Phase::ended) strays.push_back(job);
  }
  cancel_strays(strays);
  advance_all();
}

void Liaison::follow(AttemptId id, Entry& entry, engines::Job& task) {
  if (task.phase == engines::Phase::waiting || entry.state.report().outcome) return;
  // To the case it runs until its results have been gathered, however long that takes.
  const bool has_ended =
      std::exchange(task.phase, engines::Phase::running) == engines::Phase::ended;
  // With no reason, the service could not be asked about it.
  if (task.reason.empty() || std::exchange(entry.is_following, true)) return;
  run(entry.accounts.runner, has_ended ? "ends" : "beats",
      orders_.follow({task.id, entry.tag}, has_ended),
      [this, id](const Result<engines::Reply>& reply) {
        if (!reply) log::warn("engine {}: {}", terms_.engine, reply.error().message);
        if (entries_.contains(id)) entries_.at(id).is_following = false;
      });
}

void Liaison::note_crash() { shaken_until_ = keeper::Clock::now() + std::chrono::minutes{2}; }

// Such as a submission that has landed late. One that is only finishing has gone by the next poll.
void Liaison::cancel_strays(const std::vector<const engines::Job*>& strays) {
  const std::set<std::string> known = std::exchange(strays_, {});
  for (const engines::Job* job : strays) {
    const std::string owner = orders_.is_tes() ? orders_.accounts_for(0).runner.name : job->owner;
    const auto uid = known.contains(job->name) ? Directory::uid_of(owner) : std::nullopt;
    if (!uid) strays_.insert(job->name);
    if (!uid) continue;
    run(orders_.accounts_for(*uid).manager, "commands",
        orders_.command(engines::Verb::cancel, {job->id, job->name}), [](const auto& /*any*/) {});
  }
}

void Liaison::note_leftovers(const engines::Premises& premises) {
  programs_ = premises.programs;
  std::set<std::string> in_use;
  for (const auto& [id, entry] : entries_) {
    in_use.insert(entry.tag);
    if (entry.inputs_of) in_use.insert(tags_.of_inputs(*entry.inputs_of));
  }
  for (const auto& [name, owner] : premises.leftovers) {
    if (!tags_.is_ours(name) || in_use.contains(name)) continue;
    Desk& desk = desk_of(orders_.accounts_for(owner).runner);
    desk.to_discard.insert(orders_.folder_of(desk.user, name));
  }
}

}  // namespace sheaf::site
