// What the store keeps, finds and refuses, and what it makes of damage.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>

#include "store/scratch_store.h"

namespace sheaf::store {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const User kAnn{"here", "ann", 1000, 1000};
const User kBob{"here", "bob", 1001, 1001};
constexpr Instant kNow{500'000h};

class Storing : public testing::Test, protected ScratchStore {
 protected:
  static std::vector<Change> job(std::uint64_t number, Submission submission,
                                 const User& user = kAnn, State state = State::pending) {
    const JobId id{number};
    if (submission.terms.name.empty()) submission.terms.name = "job";
    return {JobContent{id, user, std::make_shared<Submission>(submission)},
            TermsRecord{id, submission.terms},
            JobRecord{.id = id, .user = user, .standing = {.state = state}, .tasks = {.total = 1}},
            Counters{.job = id}};
  }

  void commit(const std::vector<Change>& changes) { ASSERT_TRUE(store.commit(changes)); }

  // Job 1, an array with task 1 running and the others held; and job 2, which waits.
  void commit_two_jobs() {
    const JobId id{1};
    const Standing running{.state = State::running};
    commit(job(1, {.terms = {.array = IndexSet(1, 3)}}));
    commit(job(2, {}));
    commit({JobRecord{
                .id = id, .user = kAnn, .standing = running, .tasks = {.total = 3, .running = 1}},
            TaskRecord{id, 1, JobId{3}, running, 1, 0, 0, AttemptId{1}},
            AttemptRecord{.id = AttemptId{1}, .job = id, .task = 1},
            RangeRecord{id, IndexSet(2, 3), {.state = State::held}},
            Counters{JobId{3}, AttemptId{1}}});
  }

  std::vector<std::uint64_t> listed(JobFilter filter) {
    if (filter.limit == 0) filter.limit = 100;
    std::vector<std::uint64_t> ids;
    for (const StoredJob& found : read([&](Reader& it) { return it.jobs(filter); })) {
      ids.push_back(raw(found.record.id));
    }
    return ids;
  }

  [[nodiscard]] int number(const char* sql) const {
    return Database(path, Database::Access::read).one<int>(sql).value_or(-1);
  }
};

TEST_F(Storing, ReopensWithItsIdItsCountersAndOnlyWhatIsLive) {
  commit_two_jobs();
  commit(job(4, {}, kAnn, State::completed));
  Store again = Store::open(path).value();
  EXPECT_EQ(again.site_id(), store.site_id());
  EXPECT_NE(ScratchStore().store.site_id(), store.site_id());
  const Loaded loaded = again.load(kNow).value();
  EXPECT_THAT(loaded.notices, IsEmpty());
  EXPECT_EQ(loaded.snapshot.counters.job, JobId{4});
  EXPECT_EQ(loaded.snapshot.attempts.size(), 1U);
  ASSERT_EQ(loaded.snapshot.jobs.size(), 2U);
  EXPECT_EQ(loaded.snapshot.jobs[0].ranges.at(0).tasks.text(), "2-3");
  EXPECT_EQ(read([](Reader& it) { return it.resolve({JobId{3}}); }), (TaskRef{JobId{1}, 1}));
  EXPECT_EQ(read([](Reader& it) { return it.resolve({JobId{5}}); }), std::nullopt);
}

TEST_F(Storing, AKeyBelongsToOneUserAndAFailedCommitLeavesNothing) {
  commit(job(1, {.key = "k"}));
  commit(job(2, {.key = "k"}, kBob));
  commit(job(3, {}));
  std::vector<Change> batch = job(4, {});
  for (const Change& change : job(5, {.key = "k"})) batch.push_back(change);
  ASSERT_FALSE(store.commit(batch));
  EXPECT_THAT(listed({}), ElementsAre(1, 2, 3));
  commit(job(4, {}));
  EXPECT_EQ(read([](Reader& it) { return it.job_with_key(kAnn, "k"); }), JobId{1});
  EXPECT_EQ(read([](Reader& it) { return it.job_with_key(kBob, "k"); }), JobId{2});
  EXPECT_EQ(read([](Reader& it) { return it.job_with_key(kAnn, ""); }), std::nullopt);
}

TEST_F(Storing, ScriptsAndEnvironmentsAreKeptOnceAndByteForByte) {
  const Submission submission{.script = std::string("#!\0\xff\r\n", 6),
                              .environment = {"A=1\n2", "B=\xe9"},
                              .rows = {{"x", "caf\xe9"}, {"x", "'\""}}};
  for (std::uint64_t id = 1; id <= 3; ++id) commit(job(id, submission));
  EXPECT_EQ(number("SELECT count(*) FROM blobs"), 2);
  const Payload payload = read([](Reader& it) { return it.payload(JobId{3}); });
  EXPECT_EQ(payload.script, submission.script);
  EXPECT_EQ(payload.environment, submission.environment);
  EXPECT_EQ(read([](Reader& it) { return it.sweep_row(JobId{2}, 1); }), submission.rows[0]);
  EXPECT_FALSE(read([](Reader& it) { return it.any_row_differs(JobId{2}, 0, "x"); }));
  EXPECT_TRUE(read([](Reader& it) { return it.any_row_differs(JobId{2}, 1, "'\""); }));
  commit(job(4, {}));
  EXPECT_THAT(read([](Reader& it) { return it.payload(JobId{4}); }).environment, IsEmpty());
}

TEST_F(Storing, JobsAreSelectedByStateUserAndNameAPageAtATime) {
  commit(job(1, {.terms = {.name = "fit[1]"}}, kAnn, State::failed));
  commit(job(2, {.terms = {.name = "fit1"}}, kBob, State::running));
  commit(job(3, {.terms = {.name = "plot"}}, kAnn, State::held));
  EXPECT_THAT(listed({}), ElementsAre(2, 3));
  EXPECT_THAT(listed({.with_ended = true, .states = {State::held, State::failed}}),
              ElementsAre(1, 3));
  EXPECT_THAT(listed({.user = "ann"}), ElementsAre(3));
  EXPECT_THAT(listed({.with_ended = true, .name = "fit*"}), ElementsAre(1, 2));
  EXPECT_THAT(listed({.with_ended = true, .name = "fit[1]"}), ElementsAre(1));
  EXPECT_THAT(listed({.name = "p?ot"}), ElementsAre(3));
  EXPECT_THAT(listed({.with_ended = true, .after = JobId{1}, .limit = 1}), ElementsAre(2));
}

TEST_F(Storing, UsageAddsUpOverEndedAttempts) {
  const JobId id{1};
  const auto attempt = [&](std::uint64_t serial, std::optional<Outcome> outcome) {
    return AttemptRecord{.id = AttemptId{serial}, .job = id, .outcome = std::move(outcome)};
  };
  commit({attempt(1, Outcome{.usage = {5s, 2s, 10}}), attempt(2, Outcome{.usage = {3s, 4s, 30}}),
          attempt(3, {}), attempt(4, {}), AttemptWithdrawn{AttemptId{4}}});
  EXPECT_EQ(read([&](Reader& it) { return it.overall_usage(id); }), (Usage{5s, 6s, 30}));
  EXPECT_EQ(read([&](Reader& it) { return it.attempts(id, 0); }).size(), 3U);
}

class Damaged : public Storing, public testing::WithParamInterface<const char*> {};

TEST_P(Damaged, AJobIsSetAsideOnceAndTheOthersCarryOn) {
  commit_two_jobs();
  tamper(GetParam());
  const Loaded loaded = store.load(kNow).value();
  EXPECT_THAT(loaded.notices, testing::Contains(HasSubstr("job 1 has a damaged record")));
  ASSERT_EQ(loaded.snapshot.jobs.size(), 1U);
  EXPECT_EQ(loaded.snapshot.jobs[0].record.id, JobId{2});
  EXPECT_EQ(number("SELECT job FROM set_aside"), 1);

  const StoredJob aside = read([](Reader& it) { return it.whole_job(JobId{1}); });
  EXPECT_EQ(aside.record.standing.reason, Reason::damaged_record);
  EXPECT_TRUE(aside.record.user.is(kAnn));
  EXPECT_THAT(store.load(kNow).value().notices, IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(
    Records, Damaged,
    testing::Values(
        "UPDATE jobs SET record = substr(record, 1, 40) WHERE id = 1",
        "UPDATE jobs SET record = '{}' WHERE id = 1", "DELETE FROM job_terms WHERE job = 1",
        "UPDATE job_terms SET terms = json_set(terms, '$.request.nodes', 0) WHERE job = 1",
        "UPDATE ranges SET tasks = '2-9'", "UPDATE ranges SET tasks = 'rot'",
        "UPDATE tasks SET state = 'rot'", "UPDATE tasks SET task = 7", "DELETE FROM tasks",
        "UPDATE attempts SET record = 'rot'"));

TEST_F(Storing, ADamagedJobThatHasEndedReadsAsFailed) {
  commit(job(1, {}, kAnn, State::completed));
  commit(job(2, {}, kAnn, State::cancelled));
  commit({RangeRecord{JobId{2}, IndexSet(0), {.state = State::cancelled}}});
  tamper("UPDATE jobs SET record = 'rot' WHERE id = 1; UPDATE ranges SET state = 'rot'");
  EXPECT_THAT(listed({.with_ended = true}), ElementsAre(1, 2));
  for (const JobId id : {JobId{1}, JobId{2}}) {
    EXPECT_EQ(read([&](Reader& it) { return it.whole_job(id); }).record.standing.reason,
              Reason::damaged_record);
  }
}

TEST_F(Storing, ANewerFormatOrAForeignFileIsRefusedAndLeftAlone) {
  const auto refusal = [](const std::string& file) {
    const auto opened = Store::open(file);
    return opened ? "opened" : opened.error().message;
  };
  tamper("PRAGMA user_version = 99");
  EXPECT_THAT(refusal(path), HasSubstr(path + ": it has format 99"));
  EXPECT_EQ(number("PRAGMA user_version"), 99);

  const std::string text(5000, 'x');
  std::ofstream(path + ".txt") << text;
  EXPECT_THAT(refusal(path + ".txt"), HasSubstr("not a database"));
  EXPECT_EQ(read_file(path + ".txt"), text);
}

TEST_F(Storing, OldSamplesAreThinnedToABoundedNumberAndKeepTheirSums) {
  const auto tally = [&] {
    std::pair<int, Duration> all;
    read([&](Reader& it) {
      it.accounts().samples({}, Instant::max(), [&](const Sample& sample) {
        all = {all.first + 1, all.second + sample.busy};
      });
      return 0;
    });
    return all;
  };
  const Instant midnight = std::chrono::floor<std::chrono::days>(kNow);
  Instant now = midnight;
  for (int day = 0; day < 100; ++day) {
    std::vector<Change> changes;
    for (int part = 0; part < 96; ++part, now += 15min)
      changes.emplace_back(Sample{now, now + 15min, "pool", "", 1h, 1min});
    changes.emplace_back(Thinning{now});
    commit(changes);
  }
  EXPECT_EQ(tally(), std::pair(10 + 88 * 24 + 2 * 96, Duration{9600min}));
  commit({Thinning{now + std::chrono::years{11}}});
  EXPECT_EQ(tally().first, 0);
}

}  // namespace
}  // namespace sheaf::store
