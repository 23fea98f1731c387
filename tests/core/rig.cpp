#include "core/rig.h"

#include <fmt/core.h>

#include "base/enum.h"
#include "base/overloaded.h"
#include "base/process.h"
#include "base/text.h"
#include "core/engine_views.h"
#include "core/explain.h"
#include "core/invariants.h"
#include "core/reserved_jobs.h"

namespace sheaf::core {
namespace {

std::string in_short(const Message& message) {
  return std::visit(
      Overloaded{
          [](const link::Welcome&) { return std::string("welcome"); },
          [](const link::WatchReadings& it) { return std::string(it.on ? "watch" : "unwatch"); },
          [](const AttemptRecord& it) { return fmt::format("launch {}", raw(it.id)); },
          [](const NodeRecord& it) { return "pilot " + it.spec.name; },
          [](const peer::Message&) { return std::string("tell"); },
          [](const FetchInputs& it) { return fmt::format("fetch {}", raw(it.job)); },
          [](const link::Go& it) { return fmt::format("go {}", raw(it.attempt)); },
          [](const Summons& it) {
            return fmt::format("{} {}", it.stop ? "dismiss" : "summon", raw(it.attempt));
          },
          [](const Negotiated&) { return std::string("negotiated"); },
          [](const Inherit& it) { return fmt::format("inherit {}", raw(it.job)); },
          [](const SlotRecord& it) {
            return std::string(it.phase == SlotPhase::placing ? "reserve" : "release");
          },
          [](const Wake& it) { return "wake " + it.node; },
          [](const Planned&) { return std::string("planned"); },
          [](const Recall& it) { return fmt::format("recall {}", raw(it.attempt)); },
          [](const link::Stored& it) { return fmt::format("stored {}", raw(it.attempt)); },
          [](const link::Steer& it) {
            return fmt::format("steer {}{}{}{}", raw(it.attempt), it.orders.stop ? " stop" : "",
                               it.orders.save ? " save" : "", it.orders.suspend ? " suspend" : "");
          }},
      message.body);
}

}  // namespace

NodeSpec node_spec(NodeId node) {
  return {.name = fmt::format("n{}", raw(node)),
          .cpus = 4,
          .memory_mib = 1000,
          .gpus = {{"0", "A100"}, {"1", "T4"}},
          .access = {.accounts = true, .root_account = true, .isolation = Isolation::own_uid}};
}

std::shared_ptr<const EngineReport> engine_report(Instant free_from) {
  auto report = std::make_shared<EngineReport>();
  for (const char* name : {"c1", "c2"}) {
    NodeSpec spec{.name = name, .cpus = 4, .memory_mib = 1000, .access = {true, true}};
    report->nodes.push_back({std::move(spec)});
  }
  report->partitions.push_back({.freed = {{free_from, 8}}});
  return report;
}

Submit submitting(const Actor& actor, Terms terms) {
  return {actor, std::make_shared<Submission>(Submission{.terms = std::move(terms)})};
}

unsigned setting(const char* name, unsigned otherwise) {
  return parse_integer<unsigned>(environment_variable(name)).value_or(otherwise);
}

TaskRef task_ref(const std::string& text) { return TaskRef::parse(text).value(); }

Terms waiting(DependencyKind kind, const std::vector<std::string>& parents) {
  Terms terms;
  for (const std::string& parent : parents) terms.dependencies.push_back({kind, task_ref(parent)});
  return terms;
}

StoredJob Site::stored(JobId job) {
  return disk.read([&](store::Reader& reader) { return reader.whole_job(job); });
}

void Site::recall(JobId job, History& history) {
  const auto found = disk.read([&](store::Reader& reader) { return reader.resolve({job}); });
  if (found == TaskRef{job}) history.push_back(stored(job));
}

void Site::recall_parents(const Terms& terms, History& history) {
  for (const Dependency& dependency : terms.dependencies) {
    if (state.find(dependency.on.job) == nullptr) recall(dependency.on.job, history);
  }
}

Result<Reply> Site::apply(Input input) {
  std::string before;
  if (auto* submit = std::get_if<Submit>(&input)) {
    recall_parents(submit->submission->terms, submit->history);
    for (const JobId job :
         forerunners(state, submit->actor, submit->submission->terms.reservation)) {
      if (state.find(job) == nullptr) recall(job, submit->history);
    }
    before = portrait(state);
  } else if (auto* control = std::get_if<Control>(&input)) {
    History& history = control->history;
    const Job* live = state.find(control->target.job);
    const bool requeue = control->action == Action::requeue;
    if (live == nullptr || requeue) recall(control->target.job, history);
    if (requeue && (live != nullptr || !history.empty())) {
      const Terms terms = live != nullptr ? live->terms : history.front().terms;
      recall_parents(terms, history);
    }
    before = portrait(state);
  }

  const Effects effects = step(state, input, now);
  if (!effects.reply) {
    EXPECT_TRUE(effects.changes.empty() && effects.messages.empty());
    EXPECT_TRUE(before.empty() || before == portrait(state)) << effects.reply.error().message;
  }
  gather(effects);
  return effects.reply;
}

void Site::gather(const Effects& effects) {
  for (const Change& change : effects.changes) next_.changes.push_back(change);
  for (const Message& message : effects.messages) next_.messages.push_back(message);
  expect_sound(state, now);
}

void Site::seal() {
  gather(step(state, Schedule{}, now));
  writing_ = std::exchange(next_, {});
  sealed_ = {now, portrait(state)};
}

Effects Site::land() {
  const auto committed = disk.store.commit(writing_.changes);
  EXPECT_TRUE(committed) << committed.error().message;
  forget_stored(state, writing_.changes);
  landed_ = sealed_;
  return std::exchange(writing_, {});
}

void Site::reload() {
  next_ = writing_ = {};
  state = {};
  gather(restore(state, disk.store.load(now).value().snapshot, policy, now));
}

void Site::crash() {
  const Instant present = std::exchange(now, landed_.time);
  reload();
  if (!landed_.portrait.empty()) {
    EXPECT_EQ(portrait(state), landed_.portrait);
  }
  now = present;
}

std::string Scenario::apply(const Input& input) {
  const Result<Reply> reply = site.apply(input);
  site.seal();
  sent.clear();
  warnings.clear();
  for (const Message& message : site.land().messages) {
    sent.push_back(in_short(message));
    if (const auto* end = std::get_if<Negotiated>(&message.body)) negotiated = end->view;
  }
  if (!reply) return fmt::format("{}: {}", name_of(reply.error().code), reply.error().message);
  for (const Error& warning : reply->warnings) warnings.push_back(warning.message);
  return std::holds_alternative<Submit>(input) ? TaskRef{reply->job}.text()
                                               : std::to_string(reply->tasks);
}

void Scenario::set_policy(Policy policy) {
  site.policy = std::make_shared<Policy>(std::move(policy));
  apply(SetPolicy{site.policy});
}

std::string Scenario::submit(Terms terms, const Actor& actor) {
  if (terms.name.empty()) terms.name = "job";
  return apply(submitting(actor, std::move(terms)));
}

std::string Scenario::array(TaskIndex tasks, Terms terms) {
  terms.array = IndexSet(1, tasks);
  return submit(std::move(terms));
}

std::string Scenario::act(Action action, const std::string& ref, const ControlOptions& options,
                          const Actor& actor) {
  return apply(Control{actor, action, task_ref(ref), options});
}

void Scenario::end(const std::string& ref, std::optional<Reason> reason) {
  const Outcome outcome{.reason = reason,
                        .message = reason ? std::string(name_of(*reason)) : "",
                        .exit_code = reason ? 1 : 0,
                        .end_time = site.now,
                        .usage = {site.now - attempt(ref).start_time - attempt(ref).suspended_for}};
  apply(AttemptEnded{attempt(ref).lead, {attempt(ref).id, outcome}});
}

void Scenario::hello(std::vector<AttemptId> held, const std::string& incarnation) {
  apply(NodeJoined{
      kNode,
      {.spec = node_spec(kNode), .incarnation = incarnation, .attempts = std::move(held)},
      kLocal});
}

void Scenario::join(NodeId node, const NodeSpec& spec, Enrolment enrolment,
                    std::vector<AttemptId> held) {
  if (enrolment.name.empty()) enrolment.name = spec.name;
  apply(NodeJoined{node,
                   {.spec = spec, .incarnation = "first", .attempts = std::move(held)},
                   std::move(enrolment)});
}

void Scenario::wait(Duration time) {
  site.now += time;
  apply(Schedule{});
}

AttemptRecord Scenario::attempt(const std::string& ref) const {
  const TaskRef task = task_ref(ref);
  const AttemptRecord* found = site.state.attempt_of(task);
  const Job* job = site.state.find(task.job);
  if (found == nullptr && job != nullptr) found = lodged_attempt(site.state, *job, task.task);
  if (found == nullptr) throw std::runtime_error(ref + " is not running");
  return *found;
}

Standing Scenario::standing(const std::string& ref) {
  const JobId id = task_ref(ref).job;
  const std::optional<TaskIndex> index = task_ref(ref).task;
  const StoredJob job = site.stored(id);
  Standing found = index ? Standing{} : job.record.standing;
  for (const RangeRecord& range : job.ranges) {
    if (index && range.tasks.contains(*index)) found = range.standing;
  }
  for (const TaskRecord& task : job.tasks) {
    if (task.index == index) found = task.standing;
  }
  if (!is_waiting(found.state)) return found;
  const Explanation wait = explain_wait(site.state, site.state.jobs.at(id), index, site.now);
  return {found.state, wait.reason, wait.message};
}

std::string Scenario::status(const std::string& ref) {
  const Standing found = standing(ref);
  if (!found.reason) return std::string(name_of(found.state));
  return fmt::format("{} {}", name_of(found.state), name_of(*found.reason));
}

std::string Scenario::why(const std::string& ref) { return standing(ref).message; }

Explanation Scenario::explain(const std::string& job) const {
  const Job& waiting = site.state.jobs.at(task_ref(job).job);
  Explanation why = explain_wait(site.state, waiting, std::nullopt, site.now);
  add_conditions(why, site.state, waiting, site.now);
  return why;
}

std::string Scenario::tasks(const std::string& job) {
  const Job stored(site.stored(task_ref(job).job));
  std::string letters;
  stored.all_tasks().for_each(
      [&](TaskIndex task) { letters += "PHTRSCFX"[raw(stored.state_of(task).value_or(State{}))]; });
  return letters;
}

}  // namespace sheaf::core
