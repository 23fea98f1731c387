// census.h: the nodes by number, and what a pass must know of them without visiting each.
//
// It is told of changes, and catches up when it is next asked. A copy starts afresh.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <vector>

#include "sched/candidates.h"
#include "sched/host.h"

namespace sheaf::sched {

class Crowd;

class Census {
 public:
  Census();
  Census(const Census& other);
  Census& operator=(const Census& other);
  ~Census();

  // A node has come or gone, or its record has changed.
  void nodes_changed();
  // Whether one is connected, or its health.
  void presence_changed() { ++presence_; }
  void holds_changed(NodeId node) {
    if (!crowds_.empty()) changed_.push_back(node);
  }
  // Rises with the first two.
  [[nodiscard]] std::uint64_t presence() const { return presence_; }

  // In the order of their ids, which is that of Candidate::index.
  [[nodiscard]] const std::vector<const Host*>& all(const Hosts& hosts);
  [[nodiscard]] std::vector<NodeId> absent(const Hosts& hosts);
  // These need all() to have been called since the nodes changed.
  [[nodiscard]] std::size_t index_of(NodeId node) const;
  [[nodiscard]] Crowd& crowd_of(const Candidates& candidates);

  // Before a pass: drops the crowds that no shape has any more.
  void tidy();
  // Brings the crowds, and the three below, up to date with the holds.
  void catch_up();

  // No less than any job could get there now.
  [[nodiscard]] const Resources& free_on(std::size_t index) const { return free_[index]; }
  [[nodiscard]] Instant first_end(std::size_t index) const { return first_end_[index]; }
  // By index: no later than when each node has this many CPUs free.
  [[nodiscard]] const std::vector<Instant>& first_with(int cpus) const;

 private:
  static constexpr std::size_t kSizes = 9;  // 1, 2, 4 and so on.

  void measure(std::size_t index);

  std::vector<const Host*> all_;
  std::vector<NodeId> ids_;
  std::uint64_t presence_ = 1;
  std::vector<NodeId> absent_;
  std::uint64_t absent_at_ = 0;

  // The rest is kept only while there are crowds.
  std::map<const Candidate*, std::unique_ptr<Crowd>> crowds_;
  std::uint64_t crowds_at_ = 0;
  std::vector<NodeId> changed_;
  std::vector<Resources> free_;
  std::vector<Instant> first_end_;
  std::array<std::vector<Instant>, kSizes> first_with_;
};

}  // namespace sheaf::sched
