// The campus's limits, licences and fair share.
#include "core/campus.h"
#include "core/policy_views.h"
#include "sched/forecast.h"

namespace sheaf::core {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;

class Sharing : public Campus {
 protected:
  [[nodiscard]] std::int64_t running(const std::string& job) {
    return site.stored(task_ref(job).job).record.tasks.running;
  }

  // Ends every running task each hour, and counts them by job.
  std::map<std::string, int> churn(int hours) {
    std::map<std::string, int> ended;
    for (int hour = 0; hour < hours; ++hour) {
      pass(1h);
      for (const auto& [id, attempt] : std::map(site.state.attempts)) {
        ++ended[TaskRef{attempt.job}.text()];
        end(site.state.jobs.at(attempt.job).ref(attempt.task).text());
      }
    }
    return ended;
  }

  [[nodiscard]] std::optional<Duration> expected_wait(const std::string& job) const {
    const sched::Forecast starts = sched::forecast(sched::copy_for_forecast(site.state),
                                                   site.state.counters.attempt, site.now);
    const auto start = starts.find(task_ref(job).job);
    return start == starts.end() ? std::nullopt : std::optional(start->second - site.now);
  }
};

Terms with_licences(const char* name, int count, Terms terms = job_of(1)) {
  terms.request.licences = {{name, count}};
  return terms;
}

TEST_F(Sharing, AUserHasNoMoreCpusOrMemoryThanTheLimit) {
  add_nodes("default", 1, {.cpus = 1000, .memory_mib = 4000 * kKiB});
  const std::string bens = ask("ben", tasks_of(9, job_of(32)));
  EXPECT_EQ(running(bens), 4);
  EXPECT_EQ(why(bens + "_5"), "user ben may have 128 CPUs, and none of that is free");
  EXPECT_EQ(running(ask("ana", tasks_of(9, job_of(32)))), 8);
  EXPECT_EQ(running(ask("eli", tasks_of(9, {.request = {.memory_mib = 200 * kKiB}}))), 2);
  EXPECT_EQ(ask("ben", job_of(129)),
            "invalid: the job could never run: it needs 129 CPUs, but user ben may have 128 CPUs");
  end(bens + "_1");
  EXPECT_EQ(running(bens), 4);
}

TEST_F(Sharing, AUserRunsNoMoreJobsThanTheLimit) {
  add_nodes("default", 1, {.cpus = 1000});
  EXPECT_EQ(running(ask("ana", tasks_of(201))), 200);
}

TEST_F(Sharing, AnExclusiveJobCountsTheWholeNode) {
  add_nodes("default", 1, {.cpus = 200});
  const std::string job = ask("ben", {.request = {.exclusive = true}});
  EXPECT_EQ(status(job), "pending limit");
  add_nodes("default");
  EXPECT_EQ(nodes_of(job), "default2");
}

TEST_F(Sharing, StudentsHaveLimitsEachAndTogether) {
  add_nodes("default", 1, {.cpus = 100});
  EXPECT_EQ(running(ask("sam", tasks_of(99))), 4);
  EXPECT_EQ(running(ask("sue", tasks_of(3, job_of(10)))), 2);
  EXPECT_EQ(why(ask("sid", job_of(1))), "group others may have 24 CPUs, and none of that is free");
  EXPECT_EQ(
      ask("sam", tasks_of(2)),
      "conflict: user sam in group others may have 100 submitted jobs, and this would make 101");
  end("1_1");
  EXPECT_THAT(ask("sam", tasks_of(2)), testing::Not(HasSubstr("conflict")));
  EXPECT_THAT(act(Action::requeue, "1_1", {}, kRoot), HasSubstr("this would make 101"));
}

TEST_F(Sharing, AQueueHasLimitsInAllAndForEachUser) {
  add_nodes("default", 1, {.cpus = 100});
  EXPECT_EQ(running(ask("ana", tasks_of(5, job_of(16, 48h)))), 3);
  EXPECT_EQ(status(ask("eva", job_of(1, 48h))), "pending limit");
  const std::string trials = ask("ana", tasks_of(2, job_of(1, 5min, "debug")));
  EXPECT_EQ(why(trials + "_2"),
            "user ana in queue debug may have 1 running job, and none of that is free");
  EXPECT_THAT(ask("ana", job_of(1, 5min, "debug")), HasSubstr("2 submitted jobs"));
}

TEST_F(Sharing, NeitherOnePersonNorOneGroupKeepsEveryCard) {
  add_nodes("gpu", 1, {.cpus = 16, .gpus = {{"0"}, {"1"}, {"2"}, {"3"}}});
  const Terms cards = tasks_of(9, {.request = {.gpus = 1}});
  EXPECT_EQ(running(ask("ana", cards)), 2);
  EXPECT_EQ(running(ask("ben", cards)), 1);
  EXPECT_EQ(running(ask("eva", cards)), 1);
  pass(1h);
  EXPECT_DOUBLE_EQ(cpu_hours_of("ana"), 8);
}

TEST_F(Sharing, PartsOfACardShareItWhereTheNodeAllows) {
  add_nodes("gpu", 1,
            {.cpus = 16, .gpus = {{"0", "", 16'000}, {"1", "", 40'000}}, .share_gpus = true});
  const std::string quarters =
      ask("ana", tasks_of(3, {.request = {.gpus = 1, .gpu_permille = 250}}));
  const auto memory = [](std::int64_t mib) {
    return Terms{.request = {.gpus = 1, .gpu_permille = 0, .gpu_memory_mib = mib}};
  };
  EXPECT_THAT(attempt(quarters + "_3").gpu_ids, ElementsAre("0"));
  EXPECT_THAT(attempt(ask("eva", memory(4000))).gpu_ids, ElementsAre("0"));
  EXPECT_EQ(attempt(ask("eva", memory(20'000))).gpu_permille, 500);
  EXPECT_THAT(why(ask("bea", {.request = {.gpus = 1}})), HasSubstr("waiting for 1 GPU"));
  EXPECT_THAT(ask("eva", memory(40'001)), HasSubstr("could never run"));

  add_nodes("gpu", 1, {.gpus = {{"0", "", 16'000}, {"1", "", 16'000}}});
  EXPECT_EQ(attempt(ask("eli", {.request = {.gpus = 1, .gpu_permille = 750}})).gpu_permille,
            kWholeGpu);
}

TEST_F(Sharing, LicencesAreCountedAndAJobThatNeedsSeveralIsNotStarved) {
  add_nodes("default", 2);
  const std::string singles = ask("ana", tasks_of(9, with_licences("ansys", 1)));
  const std::string both = ask("eli", with_licences("ansys", 2));
  EXPECT_EQ(status(both), "pending licences");
  EXPECT_EQ(status(ask("ben", with_licences("matlab", 10))), "running");
  end(singles + "_1");
  EXPECT_EQ(
      why(singles + "_3"),
      "the site has 2 ansys licences, and what is left of that is being kept for job " + both);
  end(singles + "_2");
  EXPECT_EQ(status(both), "running");
  EXPECT_THAT(ask("ana", with_licences("ansys", 3)), HasSubstr("could never run"));
  EXPECT_EQ(ask("ana", with_licences("gaussian", 1)),
            "invalid: this site has no licence 'gaussian'");
}

TEST_F(Sharing, GroupsGetTheirSharesHoweverManyUsersTheyHave) {
  add_nodes("default", 3);
  const Terms plenty = tasks_of(400);
  const std::string ana = ask("ana", plenty);
  const std::string ben = ask("ben", plenty);
  const std::string tom = ask("tom", plenty);
  const std::string eva = ask("eva", plenty);
  const std::string bea = ask("bea", plenty);
  std::map<std::string, int> had = churn(50);
  const auto part = [&](const std::string& job) { return had[job] / 600.0; };
  EXPECT_THAT(part(ana), DoubleNear(0.4 * 2 / 3, 0.015));
  EXPECT_THAT(part(ben), DoubleNear(0.4 * 1 / 3, 0.015));
  EXPECT_THAT(part(tom), DoubleNear(0.4 * 1 / 4, 0.015));
  EXPECT_THAT(part(eva), DoubleNear(0.4 * 3 / 4, 0.015));
  EXPECT_THAT(part(bea), DoubleNear(0.2, 0.015));
}

TEST_F(Sharing, UsageHalvesEachWeekAndSurvivesARestart) {
  add_nodes("default");
  const std::string job = ask("eva", job_of(4, 2h));
  pass(2h);
  end(job);
  pass(14 * 24h);
  site.crash();
  for (const char* name : {"eva", "experiment", "physics"})
    EXPECT_THAT(cpu_hours_of(name), DoubleNear(2, 1e-6));
}

TEST_F(Sharing, WorkAtHomeDoesNotCountAgainstTheGroup) {
  add_nodes("chemistry");
  ask("ana", job_of(4));
  churn(1);
  EXPECT_DOUBLE_EQ(cpu_hours_of("ana"), 4);
  EXPECT_EQ(cpu_hours_of("chemistry"), 0);
}

TEST_F(Sharing, AUserInTwoGroupsChoosesWithAnAccount) {
  add_nodes("default");
  EXPECT_EQ(attempt(ask("ben", {})).group, "chemistry");
  EXPECT_EQ(attempt(ask("ben", {.account = "Biology"})).group, "biology");
  EXPECT_EQ(ask("ben", {.account = "physics"}), "forbidden: ben is not in group physics");
  EXPECT_EQ(attempt(ask("ben", {.account = "proj-17"})).group, "chemistry");
}

TEST_F(Sharing, ANewcomerGetsTheNextSlotEvenFromAGroupThatHasHadTooMuch) {
  add_nodes("default", 1, {.cpus = 1});
  const std::string chemist = ask("ana", job_of(1, 14 * 24h));
  const std::string many = ask("bea", tasks_of(200, job_of(1, 48h)));
  pass(13 * 24h);
  end(chemist);
  pass(47h);
  const std::string newcomer = ask("ben", job_of(1, 14 * 24h));
  const PriorityView priority =
      priority_of(site.state, task_ref(newcomer).job, site.now).value_or(PriorityView{});
  EXPECT_TRUE(priority.newcomer && priority.place == 1 && priority.places == 2);
  EXPECT_EQ(priority.fair_share.at(0).name, "chemistry");
  EXPECT_GT(priority.fair_share.at(0).usage_percent, 80);
  end(many + "_1");
  EXPECT_EQ(status(newcomer), "running");
}

TEST_F(Sharing, AJobThatHigherPrioritiesKeepPassingGoesFirstAfterADay) {
  add_nodes("default");
  std::string lesson = ask("tom", job_of(4), {"teaching"});
  const std::string plain = ask("ana", job_of(4));
  int hours = 0;
  for (; status(plain) != "running" && hours < 100; ++hours) {
    const std::string next = ask("tom", job_of(4), {"teaching"});
    pass(1h);
    end(std::exchange(lesson, next));
  }
  EXPECT_EQ(hours, 25);
}

TEST_F(Sharing, PredictionOrdersAUsersJobsAndNeverShortensALimit) {
  add_nodes("default");
  const auto run_for = [&](const char* name, Seconds limit, Duration time) {
    Terms terms = job_of(4, limit);
    terms.name = name;
    std::string job = ask("ana", terms);
    pass(time);
    if (time > 0s) end(job);
    return job;
  };
  run_for("fold", 10h, 9h);
  run_for("plot", 20h, 1min);
  const std::string blocker = run_for("other", 1h, 0s);
  const std::string fold = run_for("fold", 10h, 0s);
  const std::string plot = run_for("plot", 20h, 0s);
  pass(1min);
  end(blocker);
  EXPECT_EQ(attempt(plot).orders.time_limit, 20h);
  pass(19h);
  apply(Schedule{});
  EXPECT_FALSE(attempt(plot).orders.stop);
  EXPECT_EQ(status(fold), "pending resources");
}

TEST_F(Sharing, AJobPredictedToBeShortBackfillsIfAWrongGuessWouldCostLittle) {
  add_nodes("default");
  for (const Seconds limit : {12h, 13h}) {
    const std::string lesson = ask("ana", job_of(1, limit));
    pass(1min);
    end(lesson);
  }
  ask("eva", job_of(1, 10h));
  ask("ida", job_of(4));
  EXPECT_EQ(status(ask("ana", job_of(1, 12h))), "running");
  EXPECT_EQ(status(ask("ana", job_of(1, 13h))), "pending priority");
}

TEST_F(Sharing, ExpectedStartsFollowLimitsThenHistoryAndHoursAndFairShare) {
  add_nodes("default");
  add_nodes("labs");
  const std::string first = ask("ana", job_of(4, 10h));
  const std::string second = ask("ana", job_of(4, 10h));
  const std::string third = ask("ana", job_of(4, 10h));
  EXPECT_EQ(expected_wait(second), 10h);
  EXPECT_EQ(expected_wait(third), 20h);
  EXPECT_EQ(expected_wait(ask("ana", job_of(1, 1h, "night"))), 7h);

  pass(2h);
  end(first);
  EXPECT_THAT(expected_wait(third), testing::AllOf(testing::Ge(2h), testing::Le(121min)));
  const std::string newcomer = ask("ida", job_of(4, 1h));
  EXPECT_EQ(expected_wait(third), expected_wait(newcomer).value_or(0h) + 1h);
  EXPECT_EQ(expected_wait(ask("tom", job_of(1, 1h, "ansys"))), std::nullopt);
}

}  // namespace
}  // namespace sheaf::core
