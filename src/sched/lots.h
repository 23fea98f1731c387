// lots.h: the nodes of one pass. A node becomes a Lot only when the pass comes to it.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "sched/lot.h"

namespace sheaf::sched {

class Lots {
 public:
  Lots(Books& books, AttemptId last_attempt, Instant now);

  [[nodiscard]] std::size_t size() const { return hosts_.size(); }
  [[nodiscard]] Lot& operator[](std::size_t index) {
    return made_[index] ? *made_[index] : make(index);
  }
  [[nodiscard]] Lot& of(NodeId node) { return (*this)[books_.census.index_of(node)]; }

  // A job that could use these nodes has a reservation, there or elsewhere. Later ones only
  // backfill.
  void cover(const Line& line, const Candidate& candidate, Instant start) {
    (*this)[candidate.index].cover(
        {&line, line.welcome(candidate), start, nullptr, ++covers_made_});
  }
  void cover(const Line& line, const Band& band, Welcome welcome, Instant start);
  void uncover(const Line& line);
  [[nodiscard]] bool has_uncovered(const Band& band, Welcome welcome);

 private:
  Lot& make(std::size_t index);

  Books& books_;
  const std::vector<const Host*>& hosts_;
  AttemptId last_attempt_;
  Instant now_;
  std::vector<std::unique_ptr<Lot>> made_;
  std::vector<Lot::Cover> covers_;
  std::uint64_t covers_made_ = 0;
  std::map<const Band*, std::size_t> first_uncovered_;  // When last looked for, or npos.
};

}  // namespace sheaf::sched
