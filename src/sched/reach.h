// reach.h: which of a node's attributes an expression depends on, directly or through others.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "classad/ad.h"

namespace sheaf::sched {

// What may change a value while job and node stay the same.
struct Variance {
  bool readings = false;
  bool time = false;

  explicit operator bool() const { return readings || time; }
  bool operator==(const Variance&) const = default;
  void add(Variance other) { *this = {readings || other.readings, time || other.time}; }
};

enum class Viewpoint : std::uint8_t { job, node };

// Errs towards too much. Either ad may be empty, to learn what the other would ask of it.
class Reach {
 public:
  Reach(const classad::Ad& job, const classad::Ad& node) : job_{job}, node_{node} {}

  // An expression that is evaluated from this viewpoint's side, or one of the viewpoint's
  // attributes.
  Reach& add(Viewpoint viewpoint, const classad::Expr& expr);
  Reach& add(Viewpoint viewpoint, std::string_view name);

  // In lower case, whether or not the node has them.
  [[nodiscard]] const std::set<std::string>& node_names() const { return node_.names; }
  [[nodiscard]] const std::set<std::string>& job_names() const { return job_.names; }

  // An expression that computes names might read anything, so it counts as varying in every way.
  [[nodiscard]] Variance variance() const;
  [[nodiscard]] bool is_unbounded() const { return unbounded_; }

 private:
  struct Side {
    const classad::Ad& ad;
    std::set<std::string> names;
  };

  [[nodiscard]] Side& side_of(Viewpoint viewpoint) {
    return viewpoint == Viewpoint::job ? job_ : node_;
  }
  void note(Viewpoint viewpoint, std::string_view name);
  void follow();

  Side job_;
  Side node_;
  std::vector<std::pair<Viewpoint, classad::Expr>> unread_;
  bool time_ = false;
  bool unbounded_ = false;
};

}  // namespace sheaf::sched
