#include "core/turn.h"

#include <algorithm>

#include "base/enum.h"
#include "core/attempts.h"
#include "core/brokering.h"
#include "core/dependencies.h"
#include "core/lodging.h"
#include "core/offspring.h"
#include "core/quotes.h"
#include "core/visits.h"
#include "core/workflows.h"

namespace sheaf::core {
namespace {

std::vector<JobId> dependants_in(const std::set<std::pair<JobId, JobId>>& pairs, JobId awaited) {
  std::vector<JobId> found;
  for (auto at = pairs.lower_bound({awaited, {}}); at != pairs.end() && at->first == awaited;
       ++at) {
    found.push_back(at->second);
  }
  return found;
}

void tell_dependants(Turn& turn, JobId awaited) {
  for (const JobId id : dependants_in(turn.state.dependants, awaited)) {
    Job& dependant = turn.state.jobs.at(id);
    reconsider(turn, dependant, dependant.all_tasks());
  }
}

// An array that went wrong is explained by its latest failure, or failing that by a cancellation.
bool speaks_for_array(const Job& job, const Standing& end) {
  if (end.state == State::failed) return !job.record.cancelled;
  return end.state == State::cancelled &&
         (job.record.cancelled || job.tasks(State::failed).empty());
}

}  // namespace

void Turn::consult(const History& history) {
  for (const StoredJob& stored : history) {
    if (!state.jobs.contains(stored.record.id)) history_.try_emplace(stored.record.id, stored);
  }
}

const Job* Turn::find(JobId id) const {
  if (const Job* job = state.find(id)) return job;
  const auto found = history_.find(id);
  return found == history_.end() ? nullptr : &found->second;
}

Job& Turn::adopt(const StoredJob& stored) { return state.jobs.add(stored); }

void Turn::set_terms(Job& job, Terms terms) {
  state.namesakes.erase(namesake_key(job));
  if (job.terms.begin) state.alarms.erase({*job.terms.begin, job.id()});
  state.backlog.remove(job.id());
  count_submitted(job, 0);
  job.tally = {};
  const bool renamed = job.terms.name != terms.name;
  // An engine has been told all of these.
  const bool binds = renamed || terms.request != job.terms.request ||
                     terms.queue != job.terms.queue || terms.begin != job.terms.begin;
  job.terms = std::move(terms);
  broker_afresh(state, job);
  if (binds) recall_all(*this, job, job.queued, "its request has changed");
  store(TermsRecord{.job = job.id(), .terms = job.terms});
  touch(job);
  if (!renamed) return;
  // Singletons wait by name.
  state.namesakes.insert(namesake_key(job));
  reconsider(*this, job, {});
  tell_dependants(*this, job.id());
}

void Turn::move_tasks(Job& job, const IndexSet& which, const Standing& to) {
  if (which.empty()) return;
  job.set_state(which, to.state);

  IndexSet unrecorded = which;
  for (auto at = job.task_records.lower_bound(which.front());
       at != job.task_records.end() && at->first <= which.back(); ++at) {
    if (!which.contains(at->first)) continue;
    if (has_ended(to.state)) forsake(at->second);
    at->second.standing = to;
    store(at->second);
    unrecorded.erase(at->first);
  }
  if (!unrecorded.empty()) {
    store(RangeRecord{.job = job.id(), .tasks = std::move(unrecorded), .standing = to});
  }

  if (!job.is_array()) {
    job.record.standing = to;
  } else if (speaks_for_array(job, to)) {
    job.record.setback = to;
  }
  if (to.state == State::held) recall_all(*this, job, which, "it is held");
  if (to.state == State::pending) {
    clear_tasks(*this, job, which);
    broker_afresh(state, job);
  }
  task_news_.push_back({job.id(), which});
  touch(job);
}

void Turn::send_back(Job& job, const IndexSet& which) {
  const bool held = job.record.held != Restraint::none;
  move_tasks(job, which, {.state = held ? State::held : State::pending});
}

void Turn::forsake(const TaskRecord& task) {
  AttemptRecord* found = state.find(task.latest);
  if (found == nullptr) return;
  AttemptRecord& attempt = *found;
  if (attempt.fate == Fate::missing) write_off(*this, attempt);
  if (attempt.is_queued() && attempt.is_current()) {
    write_off(*this, attempt);
    send({attempt.lead, link::Steer{attempt.id, attempt.orders}});
  }
}

void Turn::send(Message message) {
  const NodeId to = message.node;
  if (state.grid.peers.contains(to)) {
    // A peer is told of a passage just what a node or an engine would be.
    if (const auto* it = std::get_if<link::Steer>(&message.body)) return tell(to, *it);
    if (const auto* it = std::get_if<link::Stored>(&message.body)) return tell(to, *it);
    if (const auto* it = std::get_if<Recall>(&message.body)) return tell(to, *it);
  }
  effects_.messages.push_back(std::move(message));
}

void Turn::tell(NodeId peer, peer::Message message) {
  const auto found = state.grid.peers.find(peer);
  if (found == state.grid.peers.end() || !found->second.connected) return;
  effects_.messages.push_back({peer, std::move(message)});
}

void Turn::set_node(NodeRecord node) {
  sched::Host& host = state.hosts[node.id];
  static_cast<NodeRecord&>(host) = node;
  state.node_changed(host);
  store(std::move(node));
}

void Turn::remove_node(NodeId node) {
  NodeRecord record = state.hosts.at(node);
  record.removed = true;
  state.remove_node(node);
  store(std::move(record));
}

void Turn::ends_at(Job& job, Instant time) { end_times_[job.id()] = time; }

void Turn::log(const TaskRef& about, std::string_view kind, std::string message,
               std::optional<Instant> time) {
  store(Event{.job = about.job,
              .task = about.task,
              .time = time.value_or(now),
              .kind = std::string(kind),
              .message = std::move(message)});
}

void Turn::settle() {
  // Lowest id first: a job depends only on older ones, so those are settled before it is.
  while (!touched_.empty() || !task_news_.empty()) {
    if (!touched_.empty()) {
      conclude(state.jobs.at(touched_.extract(touched_.begin()).value()));
      continue;
    }
    const TaskNews news = std::move(task_news_.front());
    task_news_.pop_front();
    for (const JobId id : dependants_in(state.followers, news.job)) {
      reconsider(*this, state.jobs.at(id), news.tasks);
    }
  }
}

void Turn::conclude(Job& job) {
  JobRecord& record = job.record;
  const bool first_start = first_starts_.erase(job.id()) > 0;
  Visit* visit = job.is_visitor() ? state.grid.visit(job.id()) : nullptr;
  if (visit != nullptr) give_back_if_recalled(*this, job, *visit);
  job.summarise();
  changed_.insert(job.id());

  const bool just_ended = job.ended() && !record.end_time;
  if (just_ended) {
    const auto known = end_times_.find(job.id());
    record.end_time = known == end_times_.end() ? now : known->second;
    record.held = record.suspended = Restraint::none;
    record.in_doubt = false;
    set_blockers(state, job, {});
    log({job.id()}, name_of(record.standing.state), record.standing.message, record.end_time);
    state.grid.trails.erase(job.id());
    if (record.standing.state == State::completed) settle_children(*this, job);
    if (visit != nullptr) end_visit(*this, job, *visit);
  } else if (!job.ended()) {
    record.end_time.reset();
  }
  update_backlog(job);
  tell_workflow(*this, job);
  if (first_start || just_ended) tell_dependants(*this, job.id());
}

void Turn::count_submitted(Job& job, std::int64_t tasks) {
  const auto& [party, before] = job.tally;
  if (party) state.quotas().count_submitted(state.party(*party).quotas, tasks - before);
  job.tally.tasks = tasks;
}

bool Turn::must_wait(const Job& job) const {
  if (job.terms.begin > now || is_blocked(job) || job.terms.inherits || job.is_workflow() ||
      job.record.suspended != Restraint::none)
    return true;
  const Visit* visit = job.is_visitor() ? state.grid.visit(job.id()) : nullptr;
  return job.is_visitor() && (visit == nullptr || !visit->arrival_time || visit->recalled);
}

std::int64_t Turn::ready_tasks(const Job& job) const {
  if (must_wait(job)) return 0;
  const std::int64_t ready = job.eligible_count();
  const int throttle = job.terms.throttle;
  return throttle > 0 ? std::clamp<std::int64_t>(throttle - job.active_tasks(), 0, ready) : ready;
}

void Turn::update_backlog(Job& job) {
  const Terms& terms = job.terms;
  state.is_settled = false;
  if (job.ended()) {
    state.namesakes.erase(namesake_key(job));
  } else {
    state.namesakes.insert(namesake_key(job));
  }

  if (terms.begin) {
    const bool early = !job.ended() && *terms.begin > now;
    if (early) state.alarms.emplace(*terms.begin, job.id());
    if (!early) state.alarms.erase({*terms.begin, job.id()});
  }

  if (!job.queued.empty() && must_wait(job))
    recall_all(*this, job, job.queued, "it may not start yet");
  if (terms.inherits) heirs_.insert(job.id());
  std::int64_t ready = ready_tasks(job);
  if (ready > 0 && awaits_offers(state, job)) ready = 0;

  const sched::Ready entry{ready, waiting_since(state, job), sched::hash_of_name(terms.name)};
  const bool joins = ready > 0 && state.backlog.shape_of(job.id()) == nullptr;
  if (joins || !job.tally.party) {
    sched::Profile profile = job.profile(state.policy());
    job.tally.party = state.party_of(profile);
    if (joins) state.backlog.add(job.id(), std::move(profile), entry);
  }
  if (!joins) state.backlog.update(job.id(), entry);
  count_submitted(job, job.record.tasks.total - job.record.tasks.ended());
}

Effects Turn::finish(Result<Reply> reply) {
  settle();
  for (const JobId id : changed_) {
    Job& job = state.jobs.at(id);
    ++job.record.revision;
    store(job.record);
    if (Visit* visit = job.is_visitor() ? state.grid.visit(id) : nullptr)
      report_visit(*this, *visit);
  }
  for (const JobId id : heirs_) {
    Job& job = state.jobs.at(id);
    const bool is_due = job.terms.inherits && !job.ended() && job.record.blockers.empty();
    if (is_due && !std::exchange(job.is_inheriting, true)) send({NodeId{}, Inherit{id}});
  }
  if (state.counters != counters_before_) store(state.counters);
  effects_.reply = std::move(reply);
  return std::move(effects_);
}

}  // namespace sheaf::core
