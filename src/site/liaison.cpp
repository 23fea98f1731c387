#include "site/liaison.h"

#include <algorithm>

#include "base/log.h"
#include "base/overloaded.h"
#include "base/posix.h"
#include "base/text.h"
#include "core/pilots.h"
#include "sched/matching.h"

namespace sheaf::site {
namespace {

using namespace std::chrono_literals;
using engines::Step;
using keeper::Clock;

constexpr Duration kTick = 200ms;
constexpr Duration kLongestTick = 10s;
// So that looking at thousands of folders does not keep a file server busy.
constexpr int kRestForWork = 10;
// A slow engine must not keep a cancelled job from ending.
constexpr Duration kCancelPatience = 2s;

std::string label_of(const AttemptRecord& attempt) {
  const bool is_task = attempt.task_number != attempt.job;
  return TaskRef{attempt.job, is_task ? std::optional(attempt.task) : std::nullopt}.text();
}

}  // namespace

Liaison::Liaison(Parts parts, const EngineSettings& settings, const engines::Tags& tags,
                 EngineOrders orders, bool shared)
    : the_(std::move(parts)),
      terms_{settings.name, settings.kill_grace, settings.silence},
      tags_(tags),
      orders_(std::move(orders)),
      ticker_(the_.loop),
      watch_(the_.loop, settings, tags, shared,
             {[this] { return interest(); }, std::bind_front(&Liaison::polled, this)}) {}

void Liaison::hear(const core::Message& message, bool is_fresh) {
  const auto change = [this](AttemptId id, const auto& how) {
    if (const auto entry = entries_.find(id); entry != entries_.end()) how(entry->second.state);
    advance(id);
  };
  std::visit(
      Overloaded{
          [&](const AttemptRecord& attempt) { take(attempt, is_fresh); },
          [&](const NodeRecord& pilot) { take(pilot, is_fresh); },
          [&](const link::Steer& it) {
            change(it.attempt, [&](auto& of) { of.steer(it.orders, Clock::now()); });
          },
          [&](const core::Recall& it) { change(it.attempt, [](auto& of) { of.recall(); }); },
          [&](const SlotRecord& slot) { take(slot); },
          [&](const link::Go& it) { change(it.attempt, [&](auto& of) { of.go(it.roster); }); },
          [&](const link::Stored& it) { forget(it.attempt); },
          [&](const link::WatchReadings& it) {
            is_watched_ = it.on;
            if (it.on && !watch_.refresh() && report_) {
              the_.driver.apply(core::EnginePolled{node_, *report_});
            }
          },
          [](const auto& /*for_no_engine*/) {}},
      message.body);
  watch_.set_busy(is_watched_ || !entries_.empty());
}

void Liaison::take(const AttemptRecord& attempt, bool is_fresh) {
  const Lodging lodging = attempt.lodging.value_or(Lodging{});
  engines::Case::Terms terms = terms_;
  terms.nodes = attempt.request.nodes;
  if (attempt.request.checkpoint) terms.grace += attempt.request.checkpoint->grace;
  terms.limit = attempt.request.time;
  terms.is_fresh = is_fresh;
  add(attempt.id,
      {.state = {terms, attempt.orders, lodging, Clock::now()},
       .tag = tags_.of(attempt.id, label_of(attempt)),
       .accounts = orders_.accounts_for(lodging.uid),
       .each = attempt.granted,
       .inputs_of = attempt.request.portable ? std::optional(attempt.job) : std::nullopt,
       // What an earlier site has been asked must not be done again.
       .calls_read = is_fresh ? 0 : -1});
}

void Liaison::take(const NodeRecord& node, bool is_fresh) {
  const Pilot pilot = node.pilot.value_or(Pilot{});
  engines::Case::Terms terms = terms_;
  terms.limit = pilot.request.time;
  terms.is_fresh = is_fresh;
  const Orders orders{.time_limit = terms.limit, .stop = pilot.leaving};
  add(pilot.ticket, {.state = {terms, orders, {.queued = !pilot.until}, Clock::now()},
                     .tag = tags_.of(pilot.ticket, "pilot"),
                     .accounts = orders_.accounts_for(pilot.uid)});
}

void Liaison::add(AttemptId id, Entry entry) {
  Desk& desk = desk_of(entry.accounts.runner);
  if (entry.inputs_of)
    desk.to_discard.erase(orders_.folder_of(desk.user, tags_.of_inputs(*entry.inputs_of)));
  entries_.try_emplace(id, std::move(entry));
  if (!ticker_.is_set()) ticker_.after(kTick, [this] { tick(); });
  advance(id);
}

void Liaison::forget(AttemptId id) {
  const auto gone = entries_.extract(id);
  if (!gone) return;
  const Entry& entry = gone.mapped();
  for (const auto& then : entry.peekers) then({});
  Desk& desk = desk_of(entry.accounts.runner);
  desk.to_discard.insert(folder_of(entry));
  const auto needs_them = [&](const auto& it) { return it.second.inputs_of == entry.inputs_of; };
  if (entry.inputs_of && std::ranges::none_of(entries_, needs_them)) {
    desk.to_discard.insert(orders_.folder_of(desk.user, tags_.of_inputs(*entry.inputs_of)));
  }
  // Not at once, since a job's next task is often ordered in the same breath, and wants its inputs.
  the_.loop.post([weak = weak_from_this(), uid = desk.user.uid] {
    if (const auto self = weak.lock()) self->tidy(self->desks_.at(uid));
  });
}

Liaison::Desk& Liaison::desk_of(const User& user) {
  Desk& desk = desks_[user.uid];
  desk.user = user;
  return desk;
}

std::string Liaison::folder_of(const Entry& entry) const {
  return orders_.folder_of(entry.accounts.runner, entry.tag);
}

void Liaison::tick() {
  std::map<std::uint32_t, std::vector<AttemptId>> open;
  for (const auto& [id, entry] : entries_) {
    if (!entry.state.outcome()) open[entry.accounts.runner.uid].push_back(id);
  }
  Duration cost{};
  for (const auto& [uid, ids] : open) {
    cost += desks_.at(uid).look_cost;
    look(desks_.at(uid), ids);
  }
  advance_all();
  if (entries_.empty()) return;
  ticker_.after(std::clamp(kRestForWork * cost, kTick, kLongestTick), [this] { tick(); });
}

void Liaison::look(Desk& desk, const std::vector<AttemptId>& ids) {
  if (std::exchange(desk.is_looking, true)) return;
  engines::Look errand;
  for (const AttemptId id : ids) {
    errand.folders.push_back(folder_of(entries_.at(id)));
    errand.calls_read.push_back(entries_.at(id).calls_read);
  }
  run(desk.user, "looks", std::move(errand),
      [this, &desk, ids, began = Clock::now()](const Result<engines::Reply>& reply) {
        desk.is_looking = false;
        if (!reply || reply->sightings.size() != ids.size()) return;
        desk.look_cost = std::clamp<Duration>(reply->cost, 1ms, 1s);
        for (std::size_t at = 0; at < ids.size(); ++at) {
          const auto entry = entries_.find(ids[at]);
          const std::optional<engines::Sighting>& sighting = reply->sightings[at];
          if (entry == entries_.end() || !sighting) continue;
          entry->second.state.sighted(*sighting, Clock::now(), wall_clock());
          entry->second.state.looked(began);
          entry->second.calls_read = sighting->calls_read;
          advance(ids[at]);
          for (const Frame& frame : sighting->calls) the_.on_call(node_, {ids[at], frame});
        }
      });
}

void Liaison::tidy(Desk& desk) {
  if (desk.to_discard.empty() || std::exchange(desk.is_writing, true)) return;
  const std::set<std::string> folders = std::exchange(desk.to_discard, {});
  run(desk.user, "folders", engines::Discard{{folders.begin(), folders.end()}},
      [this, &desk](const Result<engines::Reply>& /*what is left is found at the next start*/) {
        desk.is_writing = false;
        advance_all();
      });
}

void Liaison::advance_all() {
  for (auto& [uid, desk] : desks_) tidy(desk);
  for (auto& [id, entry] : entries_) advance(id);
}

void Liaison::advance(AttemptId id) {
  const auto found = entries_.find(id);
  if (found == entries_.end()) return;
  Entry& entry = found->second;
  if (entry.cancel_deadline && Clock::now() >= *entry.cancel_deadline) {
    entry.cancel_deadline.reset();
    entry.is_busy = false;
  }
  tell_core(id, entry);
  answer_peekers(id, entry);
  collect_checkpoint(id, entry);
  while (!entry.is_busy) {
    const Step step = entry.state.next(Clock::now(), wall_clock(), engine_answers());
    if (step != Step::report) {
      entry.is_busy = step != Step::wait && begin(id, entry, step);
      return;
    }
    tell_core(id, entry);
    entry.state.finished(step, {}, Clock::now());
    Outcome outcome = entry.state.outcome().value_or(Outcome{});
    if (!entry.each && outcome.reason == Reason::exit_code)
      outcome.message = entry.state.last_words();
    if (outcome.reason == Reason::forgotten) note_crash();
    the_.on_ended({node_, {id, std::move(outcome)}});
  }
}

// Says whether it has. If not, the step comes up again.
bool Liaison::begin(AttemptId id, Entry& entry, Step step) {
  const std::string folder = folder_of(entry);
  const User& runner = entry.accounts.runner;
  const Desk& desk = desks_.at(runner.uid);
  const auto command = [&](engines::Verb verb, Then then) {
    run(entry.accounts.manager, "commands",
        orders_.command(verb, {entry.state.wait().id, entry.tag}), std::move(then));
  };
  switch (step) {
    case Step::prepare:
      if (programs_.empty() || desk.is_writing) return false;
      prepare(id, entry);
      break;
    case Step::submit:
      if (desk.is_submitting || desk.is_backing_off) return false;
      submit(id, entry);
      break;
    case Step::claim:
      run(runner, "orders",
          engines::Claim{folder, !entry.state.wait().id.empty(),
                         orders_.is_tes() ? std::optional(orders_.follow(
                                                {entry.state.wait().id, entry.tag}, false))
                                          : std::nullopt},
          finishing(id, step));
      break;
    case Step::steer:
      run(runner, "orders", engines::Steer{folder, entry.state.steering()}, finishing(id, step));
      break;
    case Step::suspend:
    case Step::resume:
      command(step == Step::suspend ? engines::Verb::suspend : engines::Verb::resume,
              finishing(id, step));
      break;
    case Step::cancel:
      entry.state.finished(step, {}, Clock::now());
      entry.cancel_deadline = Clock::now() + kCancelPatience;
      command(engines::Verb::cancel, [this, id](const Result<engines::Reply>& /*any*/) {
        const auto found = entries_.find(id);
        if (found == entries_.end() || !found->second.cancel_deadline) return;
        found->second.cancel_deadline = Clock::now();
        advance(id);
      });
      break;
    case Step::collect:
      collect(id, entry, entry.state.report().outcome.value_or(Outcome{}).results, true,
              [this, id](const Result<Digest>& results) {
                if (const auto found = entries_.find(id); found != entries_.end()) {
                  found->second.state.collected(results, Clock::now());
                  found->second.is_busy = false;
                  advance(id);
                }
              });
      break;
    case Step::wait:
    case Step::report:
      return false;
  }
  return true;
}

void Liaison::prepare(AttemptId id, Entry& entry) {
  const core::SiteState& state = the_.driver.state();
  const auto attempt = state.attempts.find(id);
  const sched::Host* pilot = entry.each ? nullptr : core::pilot_with(state, id);
  Result<engines::Prepare> errand = invalid("the site no longer has it");
  if (pilot != nullptr) errand = orders_.prepare(*pilot, entry.tag, programs_);
  if (attempt != state.attempts.end()) {
    errand = orders_.prepare(attempt->second, state.policy(), the_.archive, entry.tag, programs_);
  }
  Desk& desk = desk_of(entry.accounts.runner);
  desk.is_writing = true;
  const Then then = [this, &desk, finish = finishing(id, Step::prepare)](const auto& reply) {
    desk.is_writing = false;
    finish(reply);
    advance_all();
  };
  if (!errand) {
    return the_.loop.post([weak = weak_from_this(), then, error = errand.error()] {
      if (const auto self = weak.lock()) then(fail(error));
    });
  }
  const auto giver = entry.inputs_of ? the_.staging.giver(node_, id) : Result<Staging::Transfer>();
  run(desk.user, "folders", *std::move(errand), then, giver.value_or(nullptr));
}

void Liaison::submit(AttemptId id, Entry& entry) {
  const core::SiteState& state = the_.driver.state();
  const auto& lodgers = state.engines.at(node_).lodgers;
  sched::Profile job;
  if (const auto lodger = lodgers.find(id); lodger != lodgers.end()) {
    job = lodger->second.profile;
    job.request.time = state.attempts.at(id).request.time;
  } else if (const sched::Host* host = core::pilot_with(state, id);
             host != nullptr && host->pilot) {
    const Pilot& pilot = *host->pilot;
    job = {.request = pilot.request, .user = pilot.user, .uid = pilot.uid, .queue = pilot.queue};
  }
  const Resources each = entry.each.value_or(sched::demand(job.request, {}));
  Desk& desk = desk_of(entry.accounts.runner);
  desk.is_submitting = true;
  run(entry.accounts.submitter, "submissions",
      orders_.submit(state, node_, id, job, each, entry.tag, programs_),
      [this, &desk, finish = finishing(id, Step::submit)](const Result<engines::Reply>& reply) {
        desk.is_submitting = false;
        const auto number =
            reply ? parse_integer<std::uint64_t>(split(reply->id, '.').front()) : std::nullopt;
        if (number && *number <= std::exchange(desk.last_id, *number)) note_crash();
        if (!reply && reply.error().code != ErrorCode::invalid) {
          log::warn("engine {}: {}", terms_.engine, reply.error().message);
          desk.is_backing_off = true;
        }
        finish(reply);
        advance_all();
      });
}

void Liaison::collect(AttemptId id, const Entry& entry, const Digest& results, bool final,
                      std::function<void(const Result<Digest>&)> then) {
  const auto taken = std::make_shared<Digest>();
  const Result<Staging::Transfer> taker = the_.staging.taker(node_, id, final, taken);
  run(
      entry.accounts.runner, "results",
      engines::Collect{folder_of(entry), results, final && entry.state.wants_only_small()},
      [taken, then = std::move(then)](const Result<engines::Reply>& reply) {
        then(reply.map([&](const engines::Reply& /*done*/) { return *taken; }));
      },
      [taker](net::Channel& channel) {
        return taker.and_then([&](const Staging::Transfer& take) { return take(channel); });
      });
}

void Liaison::tell_core(AttemptId id, Entry& entry) {
  if (!entry.each) return;
  const engines::Case& state = entry.state;
  const spool::Report& report = state.report();
  if (!state.has_started()) {
    if (std::exchange(entry.told_wait, state.wait()) == state.wait()) return;
    the_.driver.apply(core::EngineQueued{node_, id, state.wait()});
    return;
  }
  const bool has_new_id = std::exchange(entry.told_wait.id, state.wait().id) != state.wait().id;
  if (!std::exchange(entry.told_start, true) || has_new_id) {
    the_.driver.apply(
        core::EngineStarted{node_, id, state.wait().id, report.nodes, report.start_time});
  }
  if (!report.contacts.empty() && !std::exchange(entry.told_muster, true))
    the_.driver.apply(core::AttemptMustered{node_, {id, report.contacts}});
  if (report.began && !std::exchange(entry.told_began, true)) {
    the_.driver.apply(core::AttemptBegan{node_, id});
  }
}

Liaison::Then Liaison::finishing(AttemptId id, Step step) {
  return [this, id, step](const Result<engines::Reply>& reply) {
    const auto found = entries_.find(id);
    if (found == entries_.end()) return;
    found->second.state.finished(step, reply, Clock::now());
    found->second.is_busy = false;
    advance(id);
  };
}

void Liaison::run(const User& user, const char* lane, engines::Errand errand, Then then,
                  Deputy::Transfer transfer) {
  the_.deputies.run(
      user, terms_.engine + " " + lane,
      [errand = std::make_shared<engines::Errand>(std::move(errand)),
       transfer = std::move(transfer)](Deputy& deputy) { return deputy.run(*errand, transfer); },
      [weak = weak_from_this(), then = std::move(then)](const Result<engines::Reply>& reply) {
        if (const auto self = weak.lock()) then(reply);
      });
}

}  // namespace sheaf::site
