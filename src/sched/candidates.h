// candidates.h: the nodes that a job could run on. Shapes with the same ones share one list.
#pragma once

#include <memory>
#include <vector>

#include "sched/matching.h"
#include "sched/reach.h"

namespace sheaf::sched {

struct Candidate {
  NodeId node{};
  std::size_t index = 0;  // Among the hosts.
  Clout clout = Clout::ordinary;
  std::size_t pool_order = 0;  // In the job's queue.
  int risk = 0;                // See risk_of().
  int speed = 0;
  double rank = 0;     // The job's, of the node.
  double welcome = 0;  // The node's rank of the job.
  Variance variance;
  bool willing = true;  // False while a requirement that varies is not met.

  bool operator==(const Candidate&) const = default;
};

// It never changes, so threads may share it too.
class Candidates {
 public:
  using List = std::vector<Candidate>;

  Candidates() = default;
  explicit Candidates(std::shared_ptr<const List> list) : list_(std::move(list)) {}

  [[nodiscard]] const Candidate* begin() const { return list_ ? list_->data() : nullptr; }
  [[nodiscard]] const Candidate* end() const { return begin() + size(); }
  [[nodiscard]] std::size_t size() const { return list_ ? list_->size() : 0; }
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] const Candidate& operator[](std::size_t at) const { return (*list_)[at]; }
  [[nodiscard]] bool is_shared() const { return list_.use_count() > 1; }

 private:
  std::shared_ptr<const List> list_;
};

}  // namespace sheaf::sched
