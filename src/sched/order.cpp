#include "sched/order.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace sheaf::sched {
namespace {

constexpr std::int64_t kNoNewcomer = std::numeric_limits<std::int64_t>::max();

// Until then a job takes its turn in the order of arrival, as somebody watching would expect.
constexpr Duration kSettling = std::chrono::minutes{1};

}  // namespace

Order::Order(std::span<Line* const> lines, const Books& books, Purpose purpose, Instant now)
    : shares_(&books.shares()),
      fair_(books.policy().shares_fairly()),
      purpose_(purpose),
      now_(now),
      branch_numbers_(fair_ ? shares_->size() : 1) {
  fair_ ? branches_.reserve(lines.size() + 2) : branches_.front().heap.reserve(lines.size());
  for (Line* line : lines) {
    Branch& branch = branch_for(account_of(*line));
    branch.heap.push_back(entry_for(*line));
    branch.tasks += line->shape->tasks;
  }
  // An account is numbered after its parent.
  for (AccountId account = branch_numbers_.size() - 1; account != Shares::kRoot; --account) {
    if (branch_numbers_[account] == 0) continue;
    std::ranges::make_heap(branch_for(account).heap, Later{});
    const Entry entry = entry_for(account);
    branch_for(shares_->parent_of(account)).heap.push_back(entry);
  }
  std::ranges::make_heap(branches_.front().heap, Later{});
}

Order::Branch& Order::branch_for(AccountId account) {
  std::uint32_t& number = branch_numbers_[account];
  if (number == 0 && account != Shares::kRoot) {
    number = static_cast<std::uint32_t>(branches_.size());
    branches_.emplace_back();
  }
  return branches_[number];
}

std::vector<Line*> Order::take_all() {
  std::vector<Line*> lines;
  for (Branch& branch : branches_) {
    for (const Entry& entry : branch.heap) {
      if (entry.account == Shares::kRoot) lines.push_back(entry.line);
    }
    branch.heap.clear();
  }
  return lines;
}

AccountId Order::account_of(const Line& line) const {
  return fair_ ? line.party->account : Shares::kRoot;
}

Order::Entry Order::entry_for(Line& line) const {
  const Precedence& precedence = line.precedence;
  const bool aged = precedence.aged && purpose_ == Purpose::turn;
  const bool collected = precedence.collected && purpose_ == Purpose::turn;
  const bool fresh = purpose_ == Purpose::turn && now_ < line.job->second.since + kSettling;
  return {.key = {.ordinary = !precedence.preempts,
                  .takes_leftovers = precedence.takes_leftovers,
                  .overdue_since = precedence.overdue_since,
                  .priority = -precedence.priority,
                  .newcomer = kNoNewcomer,
                  .aged_since = aged ? line.job->second.since : Instant::max(),
                  .urgency = aged        ? 0
                             : collected ? -HUGE_VAL
                             : fresh     ? 0
                                         : -precedence.urgency,
                  .job = line.job->first},
          .line = &line};
}

Order::Entry Order::entry_for(AccountId account) const {
  const Branch& branch = branch_of(account);
  Entry entry = branch.heap.front();
  const bool is_user = entry.account == Shares::kRoot;
  if (is_user && shares_->is_newcomer(account)) entry.key.newcomer = branch.tasks;
  entry.key.load = shares_->load(account, now_);
  entry.account = account;
  return entry;
}

Line* Order::first() const {
  const std::vector<Entry>& heap = branches_.front().heap;
  return heap.empty() ? nullptr : heap.front().line;
}

bool Order::has(const Line& line) const {
  return std::ranges::any_of(branch_of(account_of(line)).heap,
                             [&](const Entry& entry) { return entry.line == &line; });
}

void Order::update(Line& line) { change(line, true); }
void Order::remove(Line& line) { change(line, false); }

void Order::change(Line& line, bool stays) {
  const auto replace = [](std::vector<Entry>& heap, auto is_it, const std::optional<Entry>& by) {
    const auto old = std::ranges::find_if(heap, is_it);
    if (old == heap.begin()) {
      std::ranges::pop_heap(heap, Later{});
      heap.pop_back();
    } else {
      heap.erase(old);
      std::ranges::make_heap(heap, Later{});
    }
    if (!by) return;
    heap.push_back(*by);
    std::ranges::push_heap(heap, Later{});
  };
  AccountId account = account_of(line);
  replace(
      branch_for(account).heap, [&](const Entry& entry) { return entry.line == &line; },
      stays ? std::optional(entry_for(line)) : std::nullopt);
  for (; account != Shares::kRoot; account = shares_->parent_of(account)) {
    replace(
        branch_for(shares_->parent_of(account)).heap,
        [&](const Entry& entry) { return entry.account == account; },
        branch_of(account).heap.empty() ? std::nullopt : std::optional(entry_for(account)));
  }
}

std::vector<const Shape*> lineup(const Board& board, Instant now) {
  std::vector<Line> lines;
  for (const auto& [profile, shape] : board.backlog.shapes()) {
    if (!shape.judged || !shape.party) continue;
    // An Order only reads its lines' shapes.
    lines.push_back({.profile = &profile,
                     .shape = const_cast<Shape*>(&shape),
                     .party = &board.party(*shape.party),
                     .job = shape.ready.begin(),
                     .precedence = shape.precedence});
  }
  std::vector<Line*> all;
  all.reserve(lines.size());
  for (Line& line : lines) all.push_back(&line);
  Order order(all, board, Order::Purpose::turn, now);
  std::vector<const Shape*> shapes;
  for (Line* line = order.first(); line != nullptr; line = order.first()) {
    shapes.push_back(line->shape);
    order.remove(*line);
  }
  return shapes;
}

}  // namespace sheaf::sched
