// The node's cache: what it evicts, and how attempts share it.
#include "porter/cache.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <future>

#include "base/sha256.h"
#include "base/size.h"
#include "exec/tree_walk.h"
#include "porter/disk.h"

namespace sheaf::porter {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Holding blob(const char* name, std::int64_t bytes, int used, const char* user = "ana") {
  return {user, name, Holding::Kind::blob, bytes, Instant(Seconds(used))};
}

std::vector<std::string> victims_of(const Eviction& plan) {
  std::vector<std::string> names;
  names.reserve(plan.victims.size());
  for (const Holding& victim : plan.victims) names.push_back(victim.user + "/" + victim.name);
  return names;
}

TEST(Eviction, TakesTheLeastRecentlyUsedOfWhatNobodyClaims) {
  const std::vector<Claim> claims{{.user = "ana", .needs = {{"old", 30}, {"coming", 30}}}};
  const Eviction plan = plan_eviction(
      {blob("new", 30, 4), blob("old", 30, 1), blob("old", 30, 2, "ben"), blob("later", 10, 3)},
      claims, 100, 0);
  EXPECT_THAT(victims_of(plan), ElementsAre("ben/old"));
  EXPECT_EQ(plan.total_bytes, 100);
}

TEST(Eviction, TakesNothingWhereThatCannotHelp) {
  const std::vector<Claim> claims{{.user = "ana", .needs = {{"a", 60}}},
                                  {.user = "ana", .needs = {{"a", 60}, {"b", 60}}}};
  const Eviction plan = plan_eviction({blob("idle", 10, 1)}, claims, 100, 0);
  EXPECT_THAT(plan.victims, IsEmpty());
  EXPECT_EQ(plan.claimed_bytes, 120);
}

TEST(Eviction, FreesTheDiskEvenWithinTheLimit) {
  const Eviction plan =
      plan_eviction({blob("a", 10, 1), blob("b", 10, 2), blob("c", 10, 3)}, {}, 100, 15);
  EXPECT_THAT(victims_of(plan), ElementsAre("ana/a", "ana/b"));
}

TEST(Eviction, LeavesSlackAmongSmallFiles) {
  const std::vector<Holding> holdings(101, blob("small", 1, 1));
  EXPECT_EQ(plan_eviction(holdings, {}, 100, 0).total_bytes, 90);
}

class Caching : public testing::Test {
 protected:
  ~Caching() override { remove_tree(root); }

  Berth berth_of(const std::string& keeper) const { return {root + "/" + keeper, AttemptId{1}}; }

  Cache attempt(const std::string& keeper, const char* user = "ana") const {
    EXPECT_TRUE(berth_of(keeper).make(std::nullopt));
    Cache cache({.cache = root + "/cache", .cache_mib = 1, .user = user}, berth_of(keeper));
    EXPECT_TRUE(cache.open());
    return cache;
  }

  // Claims and stores 600 KiB. Gives their name, or nothing if it would have to wait.
  static Digest store(Cache& cache, char filler) {
    const std::string bytes(600 * kKiB, filler);
    const Digest name = sha256_hex(bytes);
    if (!cache.claim({{name, std::ssize(bytes)}}, std::ssize(bytes)).value_or(false)) return "";
    return cache.blobs().put(bytes).value_or("");
  }

  std::string root = testing::TempDir() + "sheaf-cache-" + random_token();
};

TEST_F(Caching, WhatIsInUseStaysUntilItsAttemptIsGone) {
  Cache first = attempt("k1");
  Cache second = attempt("k2", "ben");
  const Digest name = store(first, 'a');
  EXPECT_FALSE(second.blobs().size_of(name));
  EXPECT_EQ(store(second, 'b'), "");
  EXPECT_TRUE(first.blobs().size_of(name));

  berth_of("k1").clear();
  EXPECT_NE(store(second, 'b'), "");
  EXPECT_FALSE(first.blobs().size_of(name));
}

TEST_F(Caching, WhatCanNeverFitIsRefused) {
  const Result<bool> claimed = attempt("k1").claim({{"a", kMiB}, {"b", kMiB}}, 2 * kMiB);
  ASSERT_FALSE(claimed);
  EXPECT_EQ(claimed.error().code, ErrorCode::invalid);
  EXPECT_THAT(claimed.error().message,
              HasSubstr("take 2 MiB, and the node's cache holds only 1 MiB"));
}

TEST_F(Caching, NothingIsTrustedAfterTheMachineRestarts) {
  Cache before = attempt("k1");
  const Digest name = store(before, 'a');
  before.release(false);
  EXPECT_TRUE(attempt("k2").blobs().size_of(name));
  ASSERT_TRUE(write_file(root + "/cache/ledger", "another-boot 614400\n"));
  EXPECT_FALSE(attempt("k3").blobs().size_of(name));
}

TEST_F(Caching, AProductIsMadeByOneAndIfThatFailsByTheNext) {
  Cache first = attempt("k1");
  Cache second = attempt("k2");
  std::future<Result<Product>> waiting;
  std::string abandoned;
  {
    const Result<Product> failing = first.product("key");
    ASSERT_TRUE(failing && !failing->ready());
    abandoned = failing->folder();
    waiting = std::async(std::launch::async, [&] { return second.product("key"); });
  }
  Result<Product> made = waiting.get();
  ASSERT_TRUE(made && !made->ready());
  EXPECT_FALSE(std::filesystem::exists(abandoned));
  ASSERT_TRUE(made->seal(1));

  const Result<Product> found = first.product("key");
  ASSERT_TRUE(found && found->ready());
  EXPECT_EQ(found->folder(), made->folder());
}

}  // namespace
}  // namespace sheaf::porter
