// Random users, nodes, an engine and crashes against the core and its store. A seed repeats a run
// exactly: SHEAF_FIRST_SEED and SHEAF_SEEDS choose which run, and how many.
#include <random>

#include "base/json.h"
#include "core/model_engine.h"
#include "core/model_node.h"

namespace sheaf::core {
namespace {

constexpr int kSteps = 1000;
constexpr unsigned kNodes = 3;

class World {
 public:
  explicit World(unsigned seed)
      : random_(seed), has_policy_(seed % 2 == 0), has_engine_(seed % 3 == 0) {
    for (unsigned id = 1; id <= kNodes; ++id)
      ends_.emplace(NodeId{id}, End{ModelNode(NodeId{id}), site_.now});
    set_engines();
  }

  void step() {
    if (has_engine_ && one_in(3)) return work_engine(any_reason());
    site_.now += 1s * below(20);
    const NodeId id{1U + below(kNodes)};
    ModelNode& node = ends_.at(id).node;
    const unsigned dice = below(100);
    if (dice < 6) return submit();
    if (dice < 22) return control();
    if (dice < 40) return write();
    if (dice < 62) return talk(id, below(6));
    if (dice < 94) return node.end_one(random_(), any_reason(), site_.now);
    if (dice < 98) return drop(id, one_in(3));
    if (dice == 98) return control_node(id);
    if (one_in(2)) return crash();
    if (has_policy_) change_policy();
  }

  // How often each of the rules for an absent node came into play.
  std::map<std::string, int> seen;

  // With no more faults, and all restraints lifted, everything must end.
  void drain() {
    set_policy({});
    for (int round = 0; round < 500 && !quiet(); ++round) {
      site_.now += 1min;
      for (const JobId job : live_jobs()) {
        // It was taken while the site knew no node, or before its nodes were moved.
        const Terms& terms = site_.state.jobs.at(job).terms;
        if (terms.request.cpus_per_node() > 4 || terms.request.nodes > 1)
          apply(Control{kRoot, Action::cancel, {job}});
        for (const Action action : {Action::release, Action::resume}) {
          apply(Control{kRoot, action, {job}});
        }
      }
      for (auto& [id, end] : ends_) {
        talk(id, 100);
        apply(ControlNode{kRoot, NodeAction::resume, node_spec(id).name});
        for (int cpu = 0; cpu < 4; ++cpu) end.node.end_one(random_(), {}, site_.now);
      }
      for (int turn = 0; has_engine_ && turn < 30; ++turn) work_engine({});
      write();
      write();
    }
    EXPECT_TRUE(quiet());
    for (const auto& [id, attempt] : site_.state.attempts) ADD_FAILURE() << to_json(attempt);
    for (const JobId job : acknowledged_) audit(site_.stored(job));
    EXPECT_GT(results_.size(), 10U) << "the run did too little to show anything";
  }

 private:
  struct End {
    ModelNode node;
    Instant down_since;  // Or since the site came up.
    int link = 0;        // As the site sees it; 0 before the Hello has arrived.
  };

  // What waits for one commit.
  struct Batch {
    std::vector<std::map<NodeId, int>> links;  // For each message, as they were when it was made.
    std::vector<JobId> submitted;
  };

  unsigned below(std::size_t end) { return static_cast<unsigned>(random_() % end); }
  int from_zero_to(int most) { return static_cast<int>(below(most + 1U)); }
  bool one_in(unsigned chances) { return below(chances) == 0; }

  std::optional<Reason> any_reason() {
    constexpr std::array kReasons{Reason::exit_code, Reason::time_limit, Reason::lost,
                                  Reason::node_fault};
    return one_in(2) ? std::optional(kReasons.at(below(kReasons.size()))) : std::nullopt;
  }

  TaskRef any_target() {
    const std::size_t recent = std::min<std::size_t>(acknowledged_.size(), 6);
    if (recent == 0) return {JobId{1}};
    return {acknowledged_[acknowledged_.size() - 1 - below(recent)],
            one_in(4) ? std::optional(1 + below(4)) : std::nullopt};
  }

  void set_policy(Policy policy) {
    site_.policy = std::make_shared<Policy>(std::move(policy));
    apply(SetPolicy{site_.policy});
  }

  void set_engines() {
    if (has_engine_) apply(SetEngines{{EngineTerms{{"big"}, EngineKind::slurm, 3}}});
  }

  void work_engine(std::optional<Reason> fault) {
    const NodeId id = site_.state.engine_named("big");
    if (one_in(4)) {
      EnginePolled polled{id, engine_report(site_.now + 1min * below(2))};
      if (fault == Reason::lost) polled.report = fail(ErrorCode::unreachable, "it is down");
      apply(polled);
    }
    for (const Input& news : engine_.advance(id, random_(), fault, site_.now)) apply(news);
  }

  // Bob owns the nodes, and Ann is his guest.
  void change_policy() {
    const auto preemption = [&] { return Preemption{Reclaim(1 + below(2)), 30s * below(2)}; };
    set_policy({.discipline = one_in(4) ? Discipline::conservative : Discipline::balanced,
                .max_suspension = 5min,
                .groups = {{.name = "owners", .members = {"bob"}}},
                .pools = {{"default", "owners", preemption()}},
                .queues = {{.name = "default"}, {.name = "deadline", .preempt = preemption()}},
                .user_limits = {.cpus = 6 + below(6)}});
  }

  void submit() {
    Terms terms{
        .name = one_in(2) ? "a" : "b",
        .request = {.cpus_per_rank = 1 + from_zero_to(one_in(4) ? 4 : 0), .gpus = from_zero_to(1)},
        .any_dependency = one_in(8),
        .retries = from_zero_to(1),
        .requeue = !one_in(8),
        .hold = one_in(10)};
    if (one_in(2)) terms.request.time = 1min * (1 + below(10));
    if (one_in(3)) terms.request.memory_mib = 1 + below(800);
    terms.request.portable = one_in(2);
    if (one_in(6)) terms.request.requirements = R"(Name != "n1" && LoadAvg < 1)";
    if (one_in(6)) terms.request.rank = R"(Name == "n3")";
    if (one_in(8)) terms.begin = site_.now + 1min * below(10);
    if (!one_in(3)) {
      terms.array = IndexSet(1, 2 + below(5), one_in(4) ? 2 : 1);
      terms.throttle = from_zero_to(2);
    }
    while (one_in(2)) {
      const auto kind = one_in(3) ? DependencyKind::aftercorr : DependencyKind(below(6));
      terms.dependencies.push_back({kind, any_target()});
    }
    if (has_policy_ && one_in(6)) terms.queue = "deadline";
    if (has_policy_ && one_in(6)) terms.request.nodes = terms.request.ranks = 2;
    const auto reply = apply(submitting(has_policy_ && one_in(3) ? kBob : kAnn, std::move(terms)));
    if (reply) next_.submitted.push_back(reply->job);
  }

  void control() {
    ControlOptions options{.force = one_in(2), .rerun = Rerun(below(3))};
    if (one_in(8)) options.states = {State(below(raw(State::cancelled) + 1))};
    if (one_in(4)) options.amendment.time = 1min * below(10);
    if (one_in(4)) options.amendment.cpus_per_rank = 1 + from_zero_to(4);
    if (one_in(8)) options.amendment.throttle = from_zero_to(2);
    if (one_in(8)) options.amendment.name = "a";
    const Action action = one_in(4) ? Action::requeue : Action(below(7));
    apply(Control{one_in(4) ? kRoot : kAnn, action, any_target(), options});
  }

  void control_node(NodeId id) {
    const NodeAction action = one_in(2) ? NodeAction::resume : NodeAction(below(4));
    const auto reply = apply(
        ControlNode{kRoot, action, node_spec(id).name, {.pool = "other", .force = one_in(2)}});
    if (reply && action == NodeAction::remove) drop(id, true);
  }

  Result<Reply> apply(const Input& input) {
    const std::vector<AttemptId> returning = returning_with(input);
    if (const auto* report = std::get_if<AttemptEnded>(&input)) {
      const AttemptId id = report->ended.attempt;
      if (site_.state.attempts.contains(id))
        promised_[id] = site_.state.accepts_result(report->node, id);
    }
    auto reply = site_.apply(input);
    for (const AttemptId id : returning) {
      EXPECT_TRUE(site_.state.attempts.at(id).is_current()) << "it had no successor";
      ++seen["kept"];
    }
    next_.links.resize(site_.unsent(), links());
    return reply;
  }

  // The missing attempts that a Hello lists.
  [[nodiscard]] std::vector<AttemptId> returning_with(const Input& input) const {
    const auto* joined = std::get_if<NodeJoined>(&input);
    std::vector<AttemptId> ids =
        joined == nullptr ? std::vector<AttemptId>() : joined->hello.attempts;
    std::erase_if(ids, [&](AttemptId id) { return !is_missing(id); });
    return ids;
  }

  [[nodiscard]] bool is_missing(AttemptId id) const {
    const auto found = site_.state.attempts.find(id);
    return found != site_.state.attempts.end() && found->second.fate == Fate::missing;
  }

  // A pass gives up on no attempt before it may, and on each portable one as soon as it must.
  void schedule() {
    const auto before = site_.state.attempts;
    site_.seal();
    for (const auto& [id, was] : before) {
      if (!was.is_current() || was.orders.stop || was.lodging) continue;
      const End& end = ends_.at(was.lead);
      const bool may = end.link == 0 && site_.now >= end.down_since + site_.state.node_timeout &&
                       !was.paused && (was.request.portable || !was.orders.suspend) &&
                       site_.state.jobs.at(was.job).terms.requeue;
      const bool given_up = !site_.state.attempts.at(id).is_current();
      if (given_up) ++seen[was.request.portable ? "portable" : "in place"];
      if (was.request.portable) {
        EXPECT_EQ(given_up, may) << "attempt " << raw(id);
      } else if (given_up) {
        EXPECT_TRUE(may && was.orders.time_limit &&
                    site_.now > was.start_time + was.orders.time_limit.value_or(0s));
      }
    }
    for (const auto& [id, attempt] : site_.state.attempts) {
      EXPECT_TRUE(before.contains(id) || site_.state.hosts.at(attempt.lead).usable());
    }
  }

  [[nodiscard]] std::map<NodeId, int> links() const {
    std::map<NodeId, int> present;
    for (const auto& [id, end] : ends_) present[id] = end.link;
    return present;
  }

  void talk(NodeId id, unsigned messages) {
    auto& [node, down_since, link] = ends_.at(id);
    if (!node.linked) node.dial();
    for (; messages > 0; --messages) {
      node.read_one();
      if (node.outbox.empty()) continue;
      if (link == 0) link = ++last_link_;
      apply(node.outbox.front());
      node.outbox.pop_front();
    }
  }

  void drop(NodeId id, bool reboot) {
    End& end = ends_.at(id);
    end.node.hang_up();
    if (reboot) end.node.reboot();
    if (std::exchange(end.link, 0) == 0) return;
    end.down_since = site_.now;
    apply(NodeLeft{id});
  }

  // Starts a commit, or finishes the one that is under way.
  void write() {
    if (!std::exchange(is_writing_, !is_writing_)) {
      schedule();
      sealed_links_ = links();
      writing_ = std::exchange(next_, {});
      return;
    }
    const Effects landed = site_.land();
    for (const Change& change : landed.changes) witness(change);
    acknowledged_.insert(acknowledged_.end(), writing_.submitted.begin(), writing_.submitted.end());
    writing_.links.resize(landed.messages.size(), sealed_links_);
    for (std::size_t i = 0; i < landed.messages.size(); ++i) {
      const Message& message = landed.messages[i];
      if (!ends_.contains(message.node)) {
        if (std::holds_alternative<Recall>(message.body)) ++seen["recalled"];
        engine_.hear(message);
        continue;
      }
      End& end = ends_.at(message.node);
      const bool same_link = end.link != 0 && end.link == writing_.links[i].at(message.node);
      if (same_link) end.node.inbox.push_back(message);
    }
  }

  void crash() {
    if (is_writing_ && one_in(2)) write();
    for (auto& [id, end] : ends_) {
      end.node.hang_up();
      end.link = 0;
      end.down_since = site_.now;
    }
    is_writing_ = false;
    next_ = {};
    site_.crash();
    site_.reload();
    engine_.lose_liaison();
    set_engines();
  }

  void witness(const Change& change) {
    if (const auto* content = std::get_if<JobContent>(&change)) {
      EXPECT_TRUE(numbers_.try_emplace(content->job, content->job, 0).second) << "an id was reused";
    } else if (const auto* attempt = std::get_if<AttemptRecord>(&change)) {
      const std::pair task(attempt->job, attempt->task);
      EXPECT_EQ(numbers_.try_emplace(attempt->task_number, task).first->second, task);
      EXPECT_EQ(owners_.try_emplace(attempt->id, task).first->second, task);
      EXPECT_FALSE(results_.contains(attempt->id)) << "an attempt changed after its result";
      if (attempt->yielded_to) ++seen["suspended"];
      if (attempt->fate == Fate::preempt) ++seen["preempted"];
      if (!attempt->outcome) return;
      results_.insert(attempt->id);
      if (attempt->lodging) ++seen["in an engine"];
      const bool accepted = !attempt->outcome->results.empty();
      const auto promise = promised_.find(attempt->id);
      const bool reported = promise != promised_.end();
      EXPECT_TRUE(!accepted || (reported && promise->second)) << "attempt " << raw(attempt->id);
      if (reported && !promise->second) ++seen["refused"];
    }
  }

  void audit(const StoredJob& stored) const {
    Job job(stored);
    job.summarise();
    EXPECT_TRUE(job.ended() && stored.record.standing.reason != Reason::damaged_record);
    EXPECT_TRUE(job.record.tasks == stored.record.tasks) << "job " << raw(job.id());
    for (const TaskRecord& task : stored.tasks) {
      if (task.standing.state != State::completed) continue;
      const auto ran_it = [&](const auto& end) {
        return end.second.node.succeeded.contains(task.latest);
      };
      const int in_engine = engine_.succeeded.contains(task.latest) ? 1 : 0;
      EXPECT_EQ(std::ranges::count_if(ends_, ran_it) + in_engine, 1) << "job " << raw(job.id());
    }
  }

  [[nodiscard]] std::vector<JobId> live_jobs() const {
    std::vector<JobId> ids;
    for (const auto& [id, job] : site_.state.jobs.open_all()) {
      if (!job.ended()) ids.push_back(id);
    }
    return ids;
  }

  [[nodiscard]] bool quiet() const {
    return site_.state.jobs.empty() && site_.state.attempts.empty() &&
           std::ranges::all_of(ends_, [](const auto& end) { return end.second.node.idle(); });
  }

  std::mt19937 random_;
  bool has_policy_;
  bool has_engine_;
  Site site_;
  ModelEngine engine_;
  std::map<NodeId, End> ends_;
  int last_link_ = 0;
  Batch next_;
  Batch writing_;
  std::map<NodeId, int> sealed_links_;
  bool is_writing_ = false;

  std::vector<JobId> acknowledged_;
  std::map<JobId, std::pair<JobId, TaskIndex>> numbers_;
  std::map<AttemptId, std::pair<JobId, TaskIndex>> owners_;
  std::set<AttemptId> results_;
  std::map<AttemptId, bool> promised_;  // What accepts_result() said just before the report.
};

TEST(Faults, NothingIsLostRepeatedOrLeftWaiting) {
  const unsigned first = setting("SHEAF_FIRST_SEED", 1);
  std::map<std::string, int> seen;
  for (unsigned seed = first; seed < first + setting("SHEAF_SEEDS", 12) && !HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    World world(seed);
    for (int step = 0; step < kSteps && !HasFailure(); ++step) world.step();
    if (!HasFailure()) world.drain();
    for (const auto& [rule, times] : world.seen) seen[rule] += times;
  }
  if (setting("SHEAF_SEEDS", 12) < 12) return;
  for (const char* rule : {"portable", "in place", "kept", "refused", "suspended", "preempted",
                           "recalled", "in an engine"})
    EXPECT_GT(seen[rule], 0) << rule;
}

}  // namespace
}  // namespace sheaf::core
