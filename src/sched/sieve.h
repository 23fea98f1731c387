// sieve.h: takes a job's conditions one at a time, and notes which nodes each rules out.
//
// This is for explanations. It evaluates every clause against every node, so a pass calls it only
// for a shape that no node will take.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "classad/ad.h"
#include "model/views.h"
#include "sched/host.h"
#include "sched/matching.h"

namespace sheaf::sched {

class Sieve {
 public:
  // In the order in which they are taken. The last two are about the present moment only.
  enum class Kind : std::uint8_t { need, clause, consent, availability, room };

  struct Test {
    Kind kind = Kind::need;
    std::string text;  // Completes "a node that ...", unless it is a clause.
    std::optional<Need> need;
    classad::Expr clause;
    std::set<NodeId> failed;
  };

  const Profile& job;
  const Hosts& hosts;
  const Instant now;
  const classad::Ad ad;

  Sieve(const Profile& profile, const Hosts& nodes, Instant time);

  [[nodiscard]] const std::vector<Test>& tests() const { return tests_; }
  [[nodiscard]] std::vector<Condition> conditions() const;

  // "no node has the software 'blender'". Empty if some node matches, be it busy or down.
  [[nodiscard]] std::string obstacle() const;

 private:
  template <class Passes>
  void add(Test test, Passes passes);

  std::vector<Test> tests_;
};

}  // namespace sheaf::sched
