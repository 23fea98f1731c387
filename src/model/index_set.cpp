#include "model/index_set.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "base/text.h"
#include "model/limits.h"

namespace sheaf {
namespace {

struct Range {
  TaskIndex first;
  TaskIndex last;
  TaskIndex step;

  [[nodiscard]] std::int64_t size() const { return std::int64_t{(last - first) / step} + 1; }

  // The members from `low` to `high`.
  [[nodiscard]] std::optional<Range> within(std::int64_t low, std::int64_t high) const {
    const std::int64_t skipped = std::max<std::int64_t>(0, low - first + step - 1) / step;
    const std::int64_t start = first + skipped * step;
    high = std::min<std::int64_t>(high, last);
    if (start > high) return std::nullopt;
    const std::int64_t end = high - (high - start) % step;
    return Range{static_cast<TaskIndex>(start), static_cast<TaskIndex>(end),
                 start == end ? 1 : step};
  }
};

Result<Range> parse_range(std::string_view text) {
  const auto stepped = split(text, ':');
  const auto ends = split(stepped[0], '-');
  const auto first = parse_integer<std::uint64_t>(trim(ends.front()));
  const auto last = parse_integer<std::uint64_t>(trim(ends.back()));
  const auto step = stepped.size() == 2 ? parse_integer<TaskIndex>(trim(stepped[1])) : 1;
  if (!first || !last || !step || ends.size() > 2 || stepped.size() > ends.size()) {
    return invalid(fmt::format("{} is not a range of task indices", in_quotes(text)),
                   "write it like 7, 1-100 or 0-90:10");
  }
  if (*first > *last) return invalid(fmt::format("the range {} runs backwards", in_quotes(text)));
  if (*step == 0) return invalid(fmt::format("the range {} has a step of 0", in_quotes(text)));
  if (*last > kMaxTaskIndex) {
    return invalid(fmt::format("task index {} is over the limit of {}", *last, kMaxTaskIndex));
  }
  return Range{static_cast<TaskIndex>(*first), static_cast<TaskIndex>(*last), *step};
}

}  // namespace

IndexSet::IndexSet(TaskIndex first, TaskIndex last, TaskIndex step) {
  add_run(first, {last - (last - first) % step, step});
}

Result<IndexSet> IndexSet::parse(std::string_view text) {
  IndexSet set;
  if (trim(text).empty()) return set;
  std::int64_t listed = 0;
  std::int64_t woven = 0;
  for (const std::string_view part : split(text, ',')) {
    const Range range = SHEAF_TRY(parse_range(part));
    listed += range.size();
    if (listed > kMaxTasks) {
      return invalid(fmt::format("the array has more than the limit of {} tasks", kMaxTasks),
                     "split it into several jobs");
    }
    // Such a range goes in task by task, so a few bytes could cost seconds. text() writes none.
    const auto next = set.first_reaching(range.first);
    if (range.step > 1 && next != set.runs_.end() && next->first <= range.last)
      woven += range.size();
    if (woven > 2 * std::ssize(text)) {
      return invalid(
          fmt::format("the range {} has a step, and runs across an earlier one", in_quotes(part)),
          "list its tasks one by one");
    }
    set.insert(IndexSet(range.first, range.last, range.step));
  }
  return set;
}

std::string IndexSet::text() const {
  std::string text;
  for (const auto& [first, run] : runs_) {
    if (!text.empty()) text += ',';
    text += std::to_string(first);
    if (run.last == first) continue;
    const bool pair = run.step > 1 && run.last - first == run.step;
    text += fmt::format("{}{}", pair ? ',' : '-', run.last);
    if (run.step > 1 && !pair) text += fmt::format(":{}", run.step);
  }
  return text;
}

bool IndexSet::contains(TaskIndex index) const {
  const auto run = first_reaching(index);
  return run != runs_.end() && run->first <= index && (index - run->first) % run->second.step == 0;
}

TaskIndex IndexSet::step() const { return runs_.size() == 1 ? runs_.begin()->second.step : 1; }

void IndexSet::insert(TaskIndex index) {
  cut_out(index, index);
  add_run(index, {index, 1});
}

void IndexSet::insert(const IndexSet& other) {
  for (const auto& [first, run] : other.runs_) {
    const auto next = first_reaching(first);
    if (run.step == 1 || next == runs_.end() || next->first > run.last) {
      cut_out(first, run.last);
      add_run(first, run);
    } else {
      IndexSet(first, run.last, run.step).for_each([&](TaskIndex index) { insert(index); });
    }
  }
}

void IndexSet::erase(TaskIndex index) {
  if (contains(index)) cut_out(index, index);
}

void IndexSet::erase(const IndexSet& other) {
  if (runs_ == other.runs_) *this = {};
  for (const auto& [first, run] : other.runs_) {
    if (empty()) return;
    if (run.step == 1) {
      cut_out(first, run.last);
    } else {
      IndexSet(first, run.last, run.step).for_each([&](TaskIndex index) { erase(index); });
    }
  }
}

IndexSet IndexSet::intersection(const IndexSet& other) const {
  if (runs_ == other.runs_) return *this;
  if (other.runs_.size() < runs_.size()) return other.intersection(*this);
  IndexSet common;
  for (const auto& [first, run] : runs_) {
    for (auto theirs = other.first_reaching(first);
         theirs != other.runs_.end() && theirs->first <= run.last; ++theirs) {
      Range sparse{first, run.last, run.step};
      Range dense{theirs->first, theirs->second.last, theirs->second.step};
      if (sparse.step < dense.step) std::swap(sparse, dense);
      const auto part = sparse.within(dense.first, dense.last);
      if (!part) continue;
      if (part->step % dense.step == 0 && (part->first - dense.first) % dense.step == 0) {
        common.add_run(part->first, {part->last, part->step});
        continue;
      }
      IndexSet(part->first, part->last, part->step).for_each([&](TaskIndex index) {
        if ((index - dense.first) % dense.step == 0) common.insert(index);
      });
    }
  }
  return common;
}

bool IndexSet::operator==(const IndexSet& other) const {
  return size_ == other.size_ && intersection(other).size_ == size_;
}

// Needs the stretch from first to last to be clear of other runs.
void IndexSet::add_run(TaskIndex first, Run run) {
  if (run.last == first) run.step = 1;
  size_ += Range{first, run.last, run.step}.size();
  const auto added = runs_.emplace(first, run).first;
  if (const auto next = std::next(added); next != runs_.end()) join_to_previous(next);
  join_to_previous(added);
}

void IndexSet::cut_out(TaskIndex first, TaskIndex last) {
  for (auto run = first_reaching(first); run != runs_.end() && run->first <= last;) {
    const Range whole{run->first, run->second.last, run->second.step};
    run = runs_.erase(run);
    size_ -= whole.size();
    for (const auto& kept : {whole.within(0, std::int64_t{first} - 1),
                             whole.within(std::int64_t{last} + 1, whole.last)}) {
      if (!kept) continue;
      runs_.emplace(kept->first, Run{kept->last, kept->step});
      size_ += kept->size();
    }
  }
}

void IndexSet::join_to_previous(Runs::iterator run) {
  if (run == runs_.begin()) return;
  const auto previous = std::prev(run);
  const TaskIndex gap = run->first - previous->second.last;
  const auto continues = [gap](Runs::iterator side) {
    return side->first == side->second.last || side->second.step == gap;
  };
  if (!continues(previous) || !continues(run)) return;
  previous->second = {run->second.last, gap};
  runs_.erase(run);
}

IndexSet::Runs::const_iterator IndexSet::first_reaching(TaskIndex index) const {
  const auto after = runs_.upper_bound(index);
  if (after != runs_.begin() && std::prev(after)->second.last >= index) return std::prev(after);
  return after;
}

}  // namespace sheaf
