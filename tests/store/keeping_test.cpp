// What the store does over the years: migrations, backups and purges.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "store/backup.h"
#include "store/schema.h"
#include "store/scratch_store.h"

namespace sheaf::store {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr Instant kNow{500'000h};

int number(const std::string& path, const char* sql) {
  return Database(path, Database::Access::read).one<int>(sql).value_or(-1);
}

class Keeping : public testing::Test, protected ScratchStore {
 protected:
  void add(std::uint64_t number, std::optional<Instant> end, const Submission& submission = {}) {
    const JobId id{number};
    const State state = end ? State::completed : State::running;
    ASSERT_TRUE(store.commit(std::vector<Change>{
        JobContent{id, {}, std::make_shared<Submission>(submission)},
        TermsRecord{id, submission.terms},
        JobRecord{.id = id, .standing = {state}, .tasks = {.total = 1}, .end_time = end},
        TaskRecord{.job = id, .number = id, .standing = {state}}, Event{.job = id},
        AttemptRecord{.id = AttemptId{number}, .job = id, .outcome = Outcome{}}}));
  }

  std::vector<std::uint64_t> left_after(const Purge& purge) {
    EXPECT_TRUE(store.commit(std::vector<Change>{purge}));
    EXPECT_FALSE(read([&](Reader& it) { return it.has_work_for(purge); }));
    std::vector<std::uint64_t> ids;
    for (const StoredJob& job :
         read([](Reader& it) { return it.jobs({.with_ended = true, .limit = 99}); }))
      ids.push_back(raw(job.record.id));
    return ids;
  }

  void take_step(const char* sql) {
    std::vector<const char*> steps(schema_steps().begin(), schema_steps().end());
    steps.push_back(sql);
    Database database(path, Database::Access::write);
    migrate(database, path, steps);
  }

  const int format_ = static_cast<int>(schema_steps().size());
  const std::string copy_ = path + ".format-" + std::to_string(format_);
};

TEST_F(Keeping, AMigrationFirstCopiesTheStoreAsItWas) {
  add(1, kNow);
  take_step("DELETE FROM events;");
  EXPECT_EQ(number(path, "PRAGMA user_version"), format_ + 1);
  EXPECT_EQ(number(path, "SELECT count(*) FROM events"), 0);
  EXPECT_EQ(number(copy_, "SELECT count(*) FROM events"), 1);
  EXPECT_EQ(Store::open(copy_).value().site_id(), store.site_id());
}

TEST_F(Keeping, AMigrationThatFailsOrCannotCopyChangesNothing) {
  add(1, kNow);
  EXPECT_THROW(take_step("DELETE FROM events; DROP TABLE nonesuch;"), Failure);
  std::filesystem::remove(copy_);
  std::filesystem::create_directories(copy_ + "/in-the-way");
  EXPECT_THROW(take_step("DELETE FROM events;"), Failure);
  EXPECT_EQ(number(path, "PRAGMA user_version"), format_);
  EXPECT_EQ(number(path, "SELECT count(*) FROM events"), 1);
}

TEST_F(Keeping, ANewerStoreIsRefusedWithoutAByteChanged) {
  const std::string newer = path + ".newer";
  Database(newer, Database::Access::write)
      .run_script("CREATE TABLE t (a); PRAGMA user_version = 99");
  const std::string before = read_file(newer).value();
  EXPECT_THAT(Store::open(newer).error().message, HasSubstr("it has format 99"));
  EXPECT_EQ(read_file(newer), before);
}

TEST_F(Keeping, OnlyTheCopyKnowsThatItIsABackup) {
  ASSERT_TRUE(back_up_store(path, path + ".copy", kNow));
  EXPECT_EQ(Store::open(path + ".copy")->load(kNow).value().snapshot.counters.backup_time, kNow);
  EXPECT_EQ(store.load(kNow).value().snapshot.counters.backup_time, std::nullopt);
}

TEST_F(Keeping, APurgeLeavesNoRowOfAnOldJobAndKeepsWhatOthersShare) {
  add(1, kNow - 2h, {.script = "shared", .environment = {"A=1"}, .rows = {{"x"}}});
  add(2, kNow, {.script = "shared"});
  EXPECT_THAT(left_after({kNow - 1h}), ElementsAre(2));
  EXPECT_EQ(read([](Reader& it) { return it.payload(JobId{2}); }).script, "shared");
  EXPECT_EQ(number(path, "SELECT count(*) FROM blobs"), 2);
  EXPECT_THAT(left_after({kNow + 1h}), ElementsAre());
  Database db(path, Database::Access::read);
  std::vector<std::string> queries;
  for (Rows rows =
           db.query("SELECT name FROM sqlite_schema WHERE type = 'table' AND name != 'site'");
       rows.next();)
    queries.push_back("SELECT count(*) FROM " + rows.get<std::string>());
  for (const std::string& query : queries) EXPECT_EQ(number(path, query.c_str()), 0) << query;
}

TEST_F(Keeping, APurgeSparesWhatIsStillNeeded) {
  add(1, std::nullopt);
  add(2, kNow, {.terms = {.step = Step{.workflow = JobId{1}}}});
  add(3, kNow, {.terms = {.parent = Parentage{JobId{1}}}});
  for (const std::uint64_t id : {4, 5, 6}) add(id, kNow);
  ASSERT_TRUE(store.commit(std::vector<Change>{
      VisitRecord{.job = JobId{4}}, AttemptRecord{.id = AttemptId{9}, .job = JobId{5}}}));
  add(7, kNow + 2h);
  add(8, kNow, {.terms = {.step = Step{.workflow = JobId{7}}}});
  add(10, kNow);
  add(11, std::nullopt, {.terms = {.parent = Parentage{JobId{10}}}});
  EXPECT_THAT(left_after({kNow + 1h}), ElementsAre(1, 2, 3, 4, 5, 7, 8, 10, 11));
}

TEST_F(Keeping, AFamilyGoesTogether) {
  const auto child_of = [](std::uint64_t id) {
    return Submission{.terms = {.parent = Parentage{JobId{id}}}};
  };
  add(1, kNow);
  add(2, kNow, child_of(1));
  add(3, kNow, child_of(1));
  for (const std::uint64_t id : {4, 5})
    add(id, kNow, {.terms = {.step = Step{.workflow = JobId{3}}}});
  add(6, kNow + 2h, child_of(5));
  add(7, kNow);
  add(8, kNow, child_of(7));
  EXPECT_THAT(left_after({kNow + 1h}), ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_THAT(left_after({kNow + 3h}), ElementsAre());
}

}  // namespace
}  // namespace sheaf::store
