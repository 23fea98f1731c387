// The campus's queues: routing, who may submit, hours, the deadline queue, and changes of policy.
#include "core/campus.h"

namespace sheaf::core {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

using Queues = Campus;

TEST_F(Queues, AJobIsRoutedByItsRequest) {
  const auto queue_for = [&](const Terms& terms) { return terms_of(ask("ana", terms)).queue; };
  EXPECT_EQ(queue_for(job_of(1, 1h)), "short");
  EXPECT_EQ(queue_for(job_of(1, 1h + 1s)), "medium");
  EXPECT_EQ(queue_for(job_of(1, 25h)), "long");
  EXPECT_EQ(queue_for({.request = {.gpus = 1, .time = 10min}}), "gpu");
  EXPECT_EQ(queue_for(job_of(1, 1min, "LONG")), "long");
  EXPECT_EQ(queue_for(job_of(1, 2h, "debug,medium")), "medium");
  EXPECT_EQ(queue_for(job_of(1, 2h, "nigth")), "medium");
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("goes to queue medium; did you mean night?")));
}

TEST_F(Queues, AJobWithNoLimitGetsItsQueuesDefaultAndIsTold) {
  const std::string job = ask("ana", job_of(1, std::nullopt));
  EXPECT_THAT(warnings, ElementsAre("the job has no time limit, so queue medium gives it 12 h"));
  EXPECT_EQ(terms_of(job).request.time, 12h);
  EXPECT_EQ(terms_of(ask("ana", job_of(1, std::nullopt, "short"))).request.time, 1h);
}

TEST_F(Queues, DefaultSizesApplyOnlyWhereTheJobIsSilent) {
  Terms silent = job_of(1, 5min, "debug");
  silent.cpus_unsaid = true;
  const Request given = terms_of(ask("ana", silent)).request;
  EXPECT_EQ(given.cpus(), 2);
  EXPECT_EQ(given.memory_mib, 2 * kKiB);
  EXPECT_EQ(terms_of(ask("ana", job_of(1, 5min, "debug"))).request.cpus(), 1);
}

TEST_F(Queues, WhatNoQueueTakesIsRefusedWithEachOnesReason) {
  EXPECT_THAT(ask("ana", job_of(1, 15 * 24h)),
              testing::AllOf(HasSubstr("no queue takes the job"),
                             HasSubstr("queue long allows 14 d, not 15 d")));
  EXPECT_EQ(ask("ana", job_of(5, 5min, "debug")),
            "invalid: queue debug allows a job 4 CPUs, not 5");
  EXPECT_EQ(ask("ana", {.queue = "debug", .request = {.memory_mib = 9 * kKiB}}),
            "invalid: queue debug allows a job 8 GiB of memory, not 9 GiB");
  EXPECT_EQ(ask("ana", {.queue = "long", .request = {.nodes = 5, .ranks = 5}}),
            "invalid: queue long allows a job 4 nodes, not 5");
  EXPECT_EQ(ask("ana", {.queue = "short", .request = {.gpus = 1}}),
            "invalid: queue short allows a job 0 GPUs, not 1");
  EXPECT_EQ(ask("ana", job_of(1, 1h, "gpu")),
            "invalid: queue gpu takes a job only if RequestGPUs > 0");
  EXPECT_EQ(ask("ana", {.queue = "night", .request = {.pools = {"gpu"}}}),
            "invalid: queue night uses only the pools labs");
}

TEST_F(Queues, AnUpdateIsRoutedAndCheckedAsASubmissionIs) {
  const auto update = [&](const std::string& job, const Amendment& amendment) {
    return act(Action::update, job, {.amendment = amendment}, kRoot);
  };
  const std::string chosen = ask("ana", job_of(1, 1h));
  update(chosen, {.time = 2h});
  EXPECT_EQ(terms_of(chosen).queue, "medium");
  EXPECT_THAT(update(chosen, {.queue = "short"}), HasSubstr("queue short allows 1 h"));
  EXPECT_THAT(update(chosen, {.queue = "ansys"}), HasSubstr("is not open to ana"));
  EXPECT_EQ(update(chosen, {.queue = "nope"}), "not_found: there is no queue 'nope'");
  update(chosen, {.queue = "long"});
  update(chosen, {.time = 1min});
  EXPECT_EQ(terms_of(chosen).queue, "long");
  update(chosen, {.queue = ""});
  EXPECT_EQ(terms_of(chosen).queue, "short");
}

TEST_F(Queues, LicensedSoftwareIsForItsGroupsOnTheNodesThatHaveIt) {
  add_nodes("default");
  EXPECT_EQ(ask("ana", job_of(1, 1h, "ansys")), "forbidden: queue ansys is not open to ana");
  const std::string job = ask("tom", job_of(1, 1h, "ansys"));
  EXPECT_EQ(why(job), "no node has the software ansys");
  add_nodes("engineering", 1, {.software = {"ansys"}});
  EXPECT_EQ(nodes_of(job), "engineering1");
  EXPECT_THAT(attempt(job).request.software, ElementsAre("ansys"));
}

TEST_F(Queues, DiskHeavyJobsGetALargeDiskEachAndLeaveTheCpusToOthers) {
  add_nodes("default", 1, {.tmp_mib = 99 * kKiB});
  add_nodes("default", 2, {.tmp_mib = 100 * kKiB});
  const std::string heavy = ask("ana", tasks_of(3, job_of(1, 1h, "disk")));
  EXPECT_EQ(nodes_of(heavy + "_1") + nodes_of(heavy + "_2"), "default2default3");
  EXPECT_EQ(why(heavy + "_3"), "queue disk runs only 1 job on a node");
  EXPECT_EQ(tasks(ask("ben", tasks_of(10))), "RRRRRRRRRR");
  end(heavy + "_2");
  EXPECT_EQ(nodes_of(heavy + "_3"), "default3");
}

TEST_F(Queues, AJobOnASilentNodeIsNotRunAgainWhileItsHooksCouldStillBeRunning) {
  add_nodes("default", 2, {.tmp_mib = 100 * kKiB});
  const std::string job = ask("ana", job_of(1, 1h, "disk"));
  apply(NodeLeft{attempt(job).lead});
  pass(81min - 1s);
  EXPECT_EQ(nodes_of(job), "default1");
  pass(1s);
  EXPECT_EQ(nodes_of(job), "default2");
}

TEST_F(Queues, AHigherPriorityGoesFirstWhateverItsUserHasHad) {
  add_nodes("default");
  const std::string blocker = ask("ana", job_of(4));
  const std::string newcomer = ask("ida", job_of(4));
  const std::string trial = ask("ana", job_of(4, 5min, "debug"));
  pass(30min);
  end(blocker);
  EXPECT_EQ(status(trial), "running");
  EXPECT_EQ(status(newcomer), "pending resources");
}

TEST_F(Queues, TheNightQueueOpensAtSevenAndItsJobsEndByMorning) {
  add_nodes("labs");
  const std::string job = ask("ana", job_of(4, 8h, "night"));
  const std::string second = ask("ana", job_of(4, 8h, "night"));
  const std::string brief = ask("ana", job_of(4, 4h, "night"));
  EXPECT_EQ(status(job), "pending queue_closed");
  EXPECT_EQ(why(job), "queue night next starts such a job 7 h from now");
  wait_until("2027-02-01T17:59:59Z");
  EXPECT_EQ(status(brief), "pending queue_closed");
  pass(1s);
  EXPECT_EQ(status(brief), "running");
  pass(4h);
  end(brief);
  pass(1h);
  end(job);
  EXPECT_EQ(why(second), "queue night next starts such a job 19 h from now");
}

TEST_F(Queues, TheWeekendIsAnHourShorterWhenTheClocksGoForward) {
  add_nodes("labs");
  EXPECT_EQ(ask("ana", job_of(1, 61h, "weekend")),
            "invalid: queue weekend is never open for as long as 2 d 13 h");
  wait_until("2027-03-26T12:00:00Z");
  const std::string whole = ask("ana", job_of(1, 60h, "weekend"));
  const std::string fitting = ask("ana", job_of(1, 59h, "weekend"));
  wait_until("2027-03-26T18:00:00Z");
  EXPECT_EQ(status(fitting), "running");
  wait_until("2027-04-02T16:59:59Z");
  EXPECT_EQ(status(whole), "pending queue_closed");
  pass(1s);
  EXPECT_EQ(status(whole), "running");
}

TEST_F(Queues, TheDeadlineQueuePreemptsForItsUsersWithinItsPeriod) {
  add_nodes("biology");
  EXPECT_EQ(ask("ana", job_of(4, 1h, "deadline")), "forbidden: queue deadline is not open to ana");
  wait_until("2027-02-28T22:00:00Z");
  const std::string owners = ask("bea", job_of(4, 10h));
  const std::string urgent = ask("eva", job_of(4, 2h, "deadline"));
  EXPECT_EQ(status(urgent), "pending queue_closed");
  pass(1h);
  EXPECT_EQ(status(urgent), "running");
  EXPECT_EQ(status(owners), "suspended");
  EXPECT_EQ(status(ask("bea", job_of(4, 2h, "deadline"))), "pending resources");
}

TEST_F(Queues, WhenTheDeadlineHasPassedItsWaitingJobsBecomeOrdinary) {
  add_nodes("default");
  wait_until("2027-03-14T22:00:00Z");
  const std::string jobs = ask("eva", tasks_of(2, job_of(4, 2h, "deadline")));
  pass(1h - 1s);
  EXPECT_EQ(terms_of(jobs).queue, "deadline");
  pass(1s);
  EXPECT_EQ(terms_of(jobs).queue, "medium");
  EXPECT_EQ(ask("eva", job_of(4, 2h, "deadline")), "invalid: queue deadline has closed for good");
  end(jobs + "_1");
  EXPECT_EQ(tasks(jobs), "CR");
}

TEST_F(Queues, ANewPolicyDisturbsNoJobAndKeepsWhatEachHasHad) {
  const Policy campus = *site.policy;
  set_policy({});
  add_nodes("chemistry");
  const std::string running = ask("ben", job_of(4, std::nullopt));
  const std::string timed = ask("ana", job_of(4, 2h));
  const std::string endless = ask("ana", job_of(4, std::nullopt));
  pass(1h);
  set_policy(campus);
  EXPECT_THAT(sent, testing::IsEmpty());
  EXPECT_DOUBLE_EQ(cpu_hours_of("ben"), 4);
  EXPECT_EQ(terms_of(timed).queue, "medium");
  EXPECT_EQ(terms_of(endless).request.time, std::nullopt);

  end(running);
  EXPECT_EQ(status(timed), "running");
  end(timed);
  EXPECT_EQ(status(endless), "running");
}

TEST_F(Queues, AJobThatNoQueueTakesAnyMoreWaitsAndSaysSo) {
  const std::string job = ask("ana", job_of(1, 48h));
  set_policy({.queues = {{.name = "brief", .most = {.time = 1h}}}});
  add_nodes("default");
  EXPECT_EQ(why(job), "queue long has closed for good, and no other takes the job");
  act(Action::update, job, {.amendment = {.time = 1h}}, kRoot);
  EXPECT_EQ(status(job), "running");
}

TEST_F(Queues, ARuleRefusesAJobInTheSitesOwnWords) {
  const Terms large{.request = {.memory_mib = 65 * kKiB}};
  EXPECT_EQ(ask("sam", large),
            "forbidden: the site refuses the job: jobs with more than 64 GiB are for members of a "
            "department");
  EXPECT_EQ(ask("ana", large), "1");
  Terms forged = large;
  forged.request.attributes = {{"AcctGroup", "\"chemistry\""}};
  EXPECT_THAT(ask("sam", forged), HasSubstr("forbidden"));

  set_policy({.rules = {{.admit = "JobName != \"bad\""}}});
  EXPECT_THAT(act(Action::update, "1", {.amendment = {.name = "bad"}}, kRoot),
              HasSubstr("forbidden"));
}

TEST_F(Queues, ARuleRaisesTheJobsOfClasses) {
  add_nodes("default");
  const std::string blocker = ask("tom", job_of(4), {"teaching"});
  const std::string newcomer = ask("ida", job_of(4));
  const std::string lesson = ask("tom", job_of(4), {"teaching"});
  pass(30min);
  end(blocker);
  EXPECT_EQ(status(lesson), "running");
  EXPECT_EQ(status(newcomer), "pending resources");
}

}  // namespace
}  // namespace sheaf::core
