#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/size.h"
#include "broker/choice.h"
#include "broker/delivery.h"
#include "broker/supply.h"

namespace sheaf::broker {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

constexpr Instant kNow{1000h};

Bid bid(std::uint32_t peer, Duration wait, Duration run = 1h) {
  return {NodeId{peer}, {.delivery = Delivery{.wait = wait, .run = run}}};
}

TEST(Supply, AShortJobFillsAGapThatALongOneMustPassOver) {
  Supply supply(4, {{kNow + 1h, 2}}, kNow);
  EXPECT_THAT(supply.fit({4, 1h, 1, kNow}, 1), ElementsAre(kNow + 1h));
  EXPECT_THAT(supply.fit({2, 2h, 1, kNow}, 1), ElementsAre(kNow + 2h));
  EXPECT_THAT(supply.fit({1, 1h, 3, kNow}, 3), ElementsAre(kNow, kNow, kNow + 2h));
}

TEST(Supply, AHugeBacklogCountsByItsVolume) {
  Supply supply(10, {}, kNow);
  supply.fit({1, 1min, 1'000'000, kNow});
  EXPECT_THAT(supply.fit({1, 1min, 1, kNow}, 1), ElementsAre(kNow + 100'000min));
}

TEST(Journey, CostsTheMissingBytesAtTheMeasuredSpeedEachWay) {
  const LinkSpeed link{10 * kMiB, kMiB, 50ms};
  Delivery cached;
  Delivery loaded;
  add_journey(cached, link, 0, 0);
  add_journey(loaded, link, 600 * kMiB, 5 * kMiB);
  EXPECT_EQ(loaded.stage_in - cached.stage_in, 60s);
  EXPECT_EQ(loaded.stage_out - cached.stage_out, 5s);
}

TEST(Corrections, SettleOnWhatReallyHappensAndNoOneJobMovesThemFar) {
  const Delivery estimate{10s, 100s, 1h, 10s};
  Corrections corrections;
  learn(corrections, estimate, {10h, 1000h, 1h, 10s}, true);
  EXPECT_LT(std::max(corrections.stage_in, corrections.wait), 1.3);
  for (int job = 0; job < 2000; ++job)
    learn(corrections, corrected(estimate, corrections), {30s, 50s, 90min, 10s}, true);
  const Delivery expected = corrected(estimate, corrections);
  EXPECT_NEAR(expected.stage_in / 1.0s, 30, 0.1);
  EXPECT_NEAR(expected.wait / 1.0s, 50, 0.1);
  EXPECT_NEAR(expected.run / 1.0h, 1.5, 0.01);
}

TEST(Corrections, AFewLongWaitsOutweighManyShortOnes) {
  const Delivery estimate{.wait = 1h};
  Corrections corrections;
  for (int job = 1; job <= 1000; ++job) {
    learn(corrections, corrected(estimate, corrections), {.wait = job % 4 == 0 ? 390min : 30min},
          true);
  }
  EXPECT_NEAR(corrections.wait, 2, 0.2);
}

TEST(Choice, DeliveryWeighsTheRunAndEarliestDoesNot) {
  std::vector bids{bid(1, 0s, 10h), bid(2, 1h, 5h)};
  sort_bids(bids, Brokerage::delivery);
  EXPECT_EQ(bids.front().peer, NodeId{2});
  sort_bids(bids, Brokerage::earliest);
  EXPECT_EQ(bids.front().peer, NodeId{1});
}

TEST(Choice, AJobLeavesOneQueueForAnotherOnlyForAClearGain) {
  EXPECT_FALSE(is_worth_moving(bid(1, 100min), bid(2, 90min), Brokerage::delivery));
  EXPECT_TRUE(is_worth_moving(bid(1, 100min), bid(2, 60min), Brokerage::delivery));
}

TEST(Choice, AnOfferSaysHowLongAWaitWouldStillBeatTheNextBest) {
  const std::vector bids{bid(1, 0s), bid(2, 10min)};
  const Bid home = bid(0, 1h);
  const auto awards = award(bids, {&home}, 1, Brokerage::delivery);
  ASSERT_EQ(awards.size(), 1U);
  EXPECT_EQ(awards.front().bid, bids.data());
  EXPECT_EQ(awards.front().longest_wait, 10min + 1s);
}

}  // namespace
}  // namespace sheaf::broker
