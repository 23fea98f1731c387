// index_set.h: a set of task indices whose size in memory follows its runs, not its members.
//
// "0-999999:2" is one run. Adding or removing one index costs the logarithm of the number of runs.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "base/ids.h"
#include "base/result.h"

namespace sheaf {

class IndexSet {
 public:
  IndexSet() = default;
  explicit IndexSet(TaskIndex only) { insert(only); }
  // first, first + step, and so on up to last. Needs first <= last and step >= 1.
  IndexSet(TaskIndex first, TaskIndex last, TaskIndex step = 1);

  // "0,6,16-32,40-60:4", in any order, overlapping or not. Empty text is the empty set.
  // Refuses more tasks or higher indices than limits.h allows.
  [[nodiscard]] static Result<IndexSet> parse(std::string_view text);
  [[nodiscard]] std::string text() const;

  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] bool contains(TaskIndex index) const;
  [[nodiscard]] TaskIndex front() const { return runs_.begin()->first; }
  [[nodiscard]] TaskIndex back() const { return runs_.rbegin()->second.last; }
  // The distance between neighbours if the set is one run, else 1.
  [[nodiscard]] TaskIndex step() const;

  void insert(TaskIndex index);
  void insert(const IndexSet& other);
  void erase(TaskIndex index);
  void erase(const IndexSet& other);
  [[nodiscard]] IndexSet intersection(const IndexSet& other) const;

  // In rising order.
  template <class Visit>
  void for_each(Visit visit) const {
    for (const auto& [first, run] : runs_) {
      for (std::uint64_t index = first; index <= run.last; index += run.step) {
        visit(static_cast<TaskIndex>(index));
      }
    }
  }

  bool operator==(const IndexSet& other) const;

 private:
  // `last` is a member. Runs never interleave, and a run of one has step 1.
  struct Run {
    TaskIndex last;
    TaskIndex step;
    bool operator==(const Run&) const = default;
  };
  using Runs = std::map<TaskIndex, Run>;

  void add_run(TaskIndex first, Run run);
  void cut_out(TaskIndex first, TaskIndex last);
  void join_to_previous(Runs::iterator run);
  [[nodiscard]] Runs::const_iterator first_reaching(TaskIndex index) const;

  Runs runs_;
  std::int64_t size_ = 0;
};

}  // namespace sheaf
