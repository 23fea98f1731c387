#include "exec/ledger.h"

#include <gtest/gtest.h>

#include <random>

namespace sheaf::keeper {
namespace {

struct End {
  Ledger ledger{"session"};
  std::deque<Frame> on_the_way;  // To the other end.
  std::int64_t sent = 0;
  std::int64_t heard = 0;

  void hear_from(End& other) {
    if (other.on_the_way.empty()) return;
    const std::optional<Frame> frame = ledger.hear(other.on_the_way.front());
    other.on_the_way.pop_front();
    if (!frame) return;
    EXPECT_EQ(frame->value, heard++);
  }

  void speak() {
    for (Frame& frame : ledger.take()) on_the_way.push_back(std::move(frame));
  }
};

TEST(Ledger, EveryFrameArrivesOnceAndInOrderWhateverIsDropped) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    std::array<End, 2> ends;
    auto& [client, keeper] = ends;
    for (int step = 0; step < 1000; ++step) {
      const std::size_t side = random() % 2;
      End& end = ends.at(side);
      const auto dice = random() % 20;
      if (dice < 5) end.ledger.send({.kind = FrameKind::data, .value = end.sent++});
      if (dice >= 5 && dice < 9) end.speak();
      if (dice >= 9 && dice < 17) end.hear_from(ends.at(1 - side));
      if (dice == 17 && !end.on_the_way.empty()) end.on_the_way.pop_back();
      if (dice == 18) end.on_the_way.clear();
      if (dice == 19) client.ledger.beat(true);
    }

    // One beat mends all, and then both fall silent.
    client.ledger.beat(true);
    for (int round = 0; round < 10; ++round) {
      for (End& end : ends) end.speak();
      while (!client.on_the_way.empty()) keeper.hear_from(client);
      while (!keeper.on_the_way.empty()) client.hear_from(keeper);
    }
    EXPECT_EQ(std::pair(client.heard, keeper.heard), std::pair(keeper.sent, client.sent)) << seed;
    for (const End& end : ends)
      EXPECT_TRUE(end.ledger.is_settled() && !end.ledger.has_news()) << seed;
  }
}

TEST(Ledger, AFrameOfAnotherSessionCountsForNothingButGetsAnAnswer) {
  Ledger keeper("new");
  std::ignore = keeper.take();
  Ledger client("old");
  client.send({.kind = FrameKind::data, .bytes = "rm -r"});
  client.beat(true);
  for (Frame& frame : client.take()) EXPECT_FALSE(keeper.hear(std::move(frame)));
  const std::vector<Frame> answer = keeper.take();
  ASSERT_EQ(answer.size(), 1);
  EXPECT_EQ(std::pair(answer[0].session, answer[0].heard), std::pair(std::string("new"), 0UL));
}

}  // namespace
}  // namespace sheaf::keeper
