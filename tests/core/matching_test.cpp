// Which node a job goes to, and what its user is told when there is none.
#include <fmt/core.h>

#include "core/rig.h"

namespace sheaf::core {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

const Actor kGuest{.user = {"here", "gus", User::kFirstGuest}};

class Matching : public Scenario {
 protected:
  // Adds node n2, n3 and so on. It shares nothing with the site unless the enrolment says so.
  template <class Change>
  NodeId add(Change change, const Enrolment& enrolment = {}) {
    const NodeId node{++last_node_};
    NodeSpec spec = node_spec(node);
    change(spec);
    join(node, spec, enrolment);
    apply(ReadingsChanged{node});
    return node;
  }

  // The node that a new job starts on, or why it does not.
  std::string place(Request request, const Actor& actor = kAnn) {
    std::string job = submit({.request = std::move(request), .groups = actor.groups}, actor);
    if (!TaskRef::parse(job)) return job;
    if (site.state.attempt_of(task_ref(job)) == nullptr) return why(job);
    std::string node = attempt(job).nodes.at(0);
    end(job);
    return node;
  }

  std::vector<std::string> advice(Request request) {
    return explain(submit({.request = std::move(request)})).suggestions;
  }

 private:
  std::uint32_t last_node_ = 1;
};

void as_it_is(NodeSpec& /*spec*/) {}

TEST_F(Matching, AnInPlaceJobNeedsTheDomainAndItsAccount) {
  add(as_it_is);
  add([](NodeSpec& it) { it.access.root_account = false; }, {.domain = "site"});
  add([](NodeSpec& it) { it.access.only_uid = kBob.user.uid; }, {.domain = "site"});
  EXPECT_THAT(place({.on_nodes = {"n2"}}), HasSubstr("no otherwise suitable node"));
  EXPECT_EQ(place({.on_nodes = {"n3"}}), "n3");
  EXPECT_THAT(place({.on_nodes = {"n3"}}, kRoot), HasSubstr("no otherwise suitable node"));
  EXPECT_THAT(place({.on_nodes = {"n4"}}), HasSubstr("no otherwise suitable node"));
  EXPECT_EQ(place({.on_nodes = {"n4"}}, kBob), "n4");
  EXPECT_THAT(place({}, kGuest), StartsWith("forbidden: a guest has no account"));
  EXPECT_EQ(place({.portable = true}, kGuest), "n1");
}

TEST_F(Matching, APortableJobNeedsIsolationOrTheOwnersWord) {
  const auto bare = [](NodeSpec& it) { it.access.isolation = Isolation::none; };
  add(bare, {.pool = "desk", .owner = "bob"});
  const Request request{.pools = {"Desk"}, .portable = true};
  EXPECT_EQ(place(request, kBob), "n2");
  EXPECT_EQ(place(request), "no otherwise suitable node is in pool Desk");
  add([](NodeSpec& it) { it.access = {.unconfined = true}; }, {.pool = "desk"});
  EXPECT_THAT(attempt("2").nodes, ElementsAre("n3"));
}

TEST_F(Matching, UrlsAndSoftwareNeedNodesThatOfferThem) {
  add([](NodeSpec& it) { it.access.network = Network::staging; });
  add([](NodeSpec& it) { it.software = {"Blender", "R"}; });
  EXPECT_EQ(place({.portable = true, .uses_web = true}), "n2");
  EXPECT_EQ(place({.software = {"r", "blender"}, .portable = true}), "n3");
  EXPECT_THAT(advice({.software = {"blendr"}, .portable = true}),
              ElementsAre("no node declares the software 'blendr'; did you mean Blender?"));
  EXPECT_THAT(warnings,
              ElementsAre(StartsWith("no node has the software blendr, so the job waits")));
}

TEST_F(Matching, TheJobsRankComesFirstAndThenSpeed) {
  add([](NodeSpec& it) { it.speed = 200; });
  add([](NodeSpec& it) {
    it.speed = 100;
    it.memory_mib = 2000;
  });
  EXPECT_EQ(place({.portable = true}), "n2");
  EXPECT_EQ(place({.rank = "Memory", .portable = true}), "n3");
  EXPECT_EQ(place({.rank = "-Memory", .portable = true}), "n2");
  EXPECT_EQ(place({.rank = R"("no number")", .portable = true}), "n2");
  EXPECT_EQ(place({.requirements = "Speed < 200 && Memory > MY.Need",
                   .attributes = {{"Need", "1000"}},
                   .portable = true}),
            "n3");
}

TEST_F(Matching, ANodeChoosesByWhatTheSiteVouchesFor) {
  add(
      [](NodeSpec& it) {
        it.requirements = R"(member("chem", Groups) && Owner != "bob")";
        it.attributes = {{"Pool", R"("mine")"}};
      },
      {.pool = "lab"});
  Request request{.requirements = R"(Pool == "lab")", .portable = true};
  EXPECT_EQ(place(request, {.user = kAnn.user, .groups = {"chem"}}), "n2");
  request.attributes = {{"Owner", R"("ann")"}};
  EXPECT_EQ(place(request, {.user = kBob.user, .groups = {"chem"}}),
            "no otherwise suitable node accepts the job, by its own requirements");
  EXPECT_THAT(explain("2").suggestions, Contains(R"(node n2 takes a job only if Owner != "bob")"));
}

TEST_F(Matching, ANodesRankPutsEvenAWideJobAheadOfOlderOnes) {
  add([](NodeSpec& it) { it.rank = R"(Owner == "bob")"; });
  array(5, {.request = {.on_nodes = {"n2"}, .portable = true}});
  const std::string wide =
      submit({.request = {.cpus_per_rank = 2, .on_nodes = {"n2"}, .portable = true}}, kBob);
  end("1_1");
  EXPECT_THAT(why("1_5"), HasSubstr("which goes first"));
  end("1_2");
  EXPECT_EQ(status(wide), "staging");
  EXPECT_EQ(tasks("1"), "CCTTP");
}

TEST_F(Matching, AlikeNodesAreMatchedOnceForAllOfAShape) {
  for (int node = 0; node < 30; ++node) {
    add([&](NodeSpec& it) {
      it.attributes = {{"Rack", std::to_string(node % 2)}, {"Serial", std::to_string(node)}};
    });
  }
  const auto matches = [&] { return site.state.matchmaker.matches_made(); };
  array(70, {.request = {.requirements = "Rack == 1", .portable = true}});
  // Three classes, once for the warnings at submission and once for the shape.
  EXPECT_EQ(matches(), 6);
  for (const char* task : {"1_1", "1_2", "1_3"}) end(task);
  apply(ReadingsChanged{NodeId{2}, {.load = 3}});
  EXPECT_EQ(site.state.jobs.at(JobId{1}).active_tasks(), 60);
  EXPECT_EQ(matches(), 6);
}

TEST_F(Matching, TheSitesOwnNodeIsWatchedOnlyWhileAJobWaitsOnItsReadings) {
  submit({.request = {.requirements = "Quiet", .attributes = {{"Quiet", "TARGET.LoadAvg < 1"}}}});
  EXPECT_THAT(sent, ElementsAre("watch")) << "old readings must not start it";
  apply(ReadingsChanged{kNode, {.load = 2}});
  EXPECT_EQ(why("1"), "no node meets Quiet");
  EXPECT_EQ(next_alarm(site.state), std::nullopt);
  apply(ReadingsChanged{kNode, {.load = 0.5}});
  EXPECT_THAT(sent, ElementsAre("launch 1", "unwatch"));
}

TEST_F(Matching, TheClockWakesTheSiteOnlyWhileAJobWaitsOnIt) {
  const NodeId night = add([](NodeSpec& it) { it.requirements = "ClockMin >= 18 * 60"; });
  site.now = std::chrono::floor<std::chrono::days>(site.now) + 24h + 16h;
  apply(ReadingsChanged{night, {.utc_offset = 1h}});
  EXPECT_EQ(next_alarm(site.state), std::nullopt);
  submit({.request = {.on_nodes = {"n2"}, .portable = true}});
  wait(59min);
  EXPECT_EQ(status("1"), "pending no_node");
  EXPECT_EQ(next_alarm(site.state), site.now + 1s);
  wait(1min);
  EXPECT_EQ(status("1"), "staging");
  EXPECT_EQ(next_alarm(site.state), std::nullopt);
}

TEST_F(Matching, MistakesAreRefusedOrWarnedOfAtSubmission) {
  add([](NodeSpec& it) { it = {.name = "n2", .cpus = 16, .memory_mib = 500}; });
  const std::string never = "invalid: the job could never run: it asks for ";
  EXPECT_EQ(place({.cpus_per_rank = 17}), never + "17 CPUs, but the most that a node has is 16");
  EXPECT_EQ(place({.cpus_per_rank = 16, .gpus = 1}),
            never + "16 CPUs, 1 GPU, but no node has all of that");
  EXPECT_THAT(place({.requirements = "Memory >"}), StartsWith("invalid: in the requirements: "));
  EXPECT_THAT(place({.rank = "flor(1)"}), StartsWith("invalid: in the rank: "));
  submit({.request = {.rank = "Memroy + MY.RequestCpu"}});
  EXPECT_THAT(warnings,
              ElementsAre("no node has an attribute 'Memroy'; did you mean Memory?",
                          "the job has no attribute 'RequestCpu'; did you mean RequestCpus?"));
}

TEST_F(Matching, WhyCountsWhatEachConditionLeaves) {
  add([](NodeSpec& it) { it.memory_mib = 32000; });
  add([](NodeSpec& it) { it.memory_mib = 16000; });
  submit({.request = {.requirements = "Memory > 2000 && Memory >= 64000", .portable = true}});
  const Explanation why = explain("1");
  std::vector<std::string> lines;
  lines.reserve(why.conditions.size());
  for (const auto& [text, nodes, left] : why.conditions) {
    lines.push_back(fmt::format("{} {} {}", nodes, left, text));
  }
  EXPECT_THAT(lines, ElementsAre("3 3 isolates portable jobs, or belongs to ann", "3 3 has 1 CPU",
                                 "2 2 Memory > 2000", "0 0 Memory >= 64000",
                                 "3 0 is up, and not drained", "3 0 has room for the job now"));
  EXPECT_EQ(why.message, "no node meets Memory >= 64000");
  EXPECT_THAT(why.suggestions, ElementsAre("Memory >= 64000: the most that a node has is 32000"));
}

TEST_F(Matching, WhySaysWhatWouldStartAJobThatWaitsForRoom) {
  add(as_it_is);
  submit({.request = {.cpus_per_rank = 3}});
  EXPECT_THAT(
      advice({.cpus_per_rank = 2}),
      ElementsAre(
          "submit it again as a portable job (--portable, --stage-in), so that it can use node n2",
          "ask for no more than 1 CPU, which node n1 has free"));
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(Matching, AnUpdateChangesTheExpressions) {
  submit({.request = {.requirements = "Cpus > 4"}});
  act(Action::update, "1", {.amendment = {.requirements = "Cpus > 5"}});
  EXPECT_THAT(warnings, ElementsAre(StartsWith("no node meets Cpus > 5")));
  EXPECT_THAT(act(Action::update, "1", {.amendment = {.requirements = "("}}),
              StartsWith("invalid"));
  act(Action::update, "1", {.amendment = {.requirements = ""}});
  EXPECT_EQ(status("1"), "running");
}

}  // namespace
}  // namespace sheaf::core
