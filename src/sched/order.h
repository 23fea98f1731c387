// order.h: whose turn it is.
//
// A deadline queue's jobs come first, then overdue ones, then the highest priority, then newcomers.
// Among equals, fair share descends the tree of groups, each time to whichever has had least for
// its share, and so comes to a user. That user's most urgent job is next. Visitors who
// may have only what is idle come after everybody else.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sched/line.h"

namespace sheaf::sched {

class Order {
 public:
  // Backfill goes by urgency alone: age is for getting a reservation, not for filling gaps.
  enum class Purpose : std::uint8_t { turn, backfill };

  Order(std::span<Line* const> lines, const Books& books, Purpose purpose, Instant now);

  // Null when there are no more.
  [[nodiscard]] Line* first() const;
  [[nodiscard]] bool has(const Line& line) const;

  // All that are left, in no order. It is then empty.
  [[nodiscard]] std::vector<Line*> take_all();

  // Each must follow the change to a line, and to its user's usage.
  void update(Line& line);
  void remove(Line& line);

 private:
  // The lowest goes first.
  struct Key {
    bool ordinary = true;
    bool takes_leftovers = false;
    Instant overdue_since;
    double priority = 0;
    std::int64_t newcomer = 0;  // How many tasks a newcomer has waiting.
    double load = 0;
    Instant aged_since;
    double urgency = 0;
    JobId job{};
    auto operator<=>(const Key&) const = default;
  };
  struct Entry {
    Key key;
    Line* line = nullptr;               // The first at or beneath it.
    AccountId account = Shares::kRoot;  // kRoot if it is a line itself.
  };
  struct Branch {
    std::vector<Entry> heap;
    std::int64_t tasks = 0;
  };

  struct Later {
    bool operator()(const Entry& one, const Entry& other) const { return other.key < one.key; }
  };

  [[nodiscard]] AccountId account_of(const Line& line) const;
  [[nodiscard]] Entry entry_for(Line& line) const;
  [[nodiscard]] Entry entry_for(AccountId account) const;
  [[nodiscard]] const Branch& branch_of(AccountId account) const {
    return branches_[branch_numbers_[account]];
  }
  [[nodiscard]] Branch& branch_for(AccountId account);
  void change(Line& line, bool stays);

  const Shares* shares_;
  bool fair_;
  Purpose purpose_;
  Instant now_;
  std::vector<Branch> branches_{1};
  std::vector<std::uint32_t> branch_numbers_;  // By account. Most have no line, and so no branch.
};

// The shapes that the last pass left waiting, in the order in which they would now be taken if none
// started. Owners go before this on their own pools.
[[nodiscard]] std::vector<const Shape*> lineup(const Board& board, Instant now);

}  // namespace sheaf::sched
