#include "sched/reach.h"

#include <algorithm>

#include "base/text.h"
#include "classad/analysis.h"
#include "sched/ads.h"

namespace sheaf::sched {

Reach& Reach::add(Party party, const classad::Expr& expr) {
  unread_.emplace_back(party, expr);
  follow();
  return *this;
}

Reach& Reach::add(Party party, std::string_view name) {
  note(party, name);
  follow();
  return *this;
}

Variance Reach::variance() const {
  return {.readings = unbounded_ || std::ranges::any_of(node_.names, is_reading),
          .time = unbounded_ || time_};
}

void Reach::note(Party party, std::string_view name) {
  Side& side = side_of(party);
  if (!side.names.insert(lower(name)).second) return;
  if (const classad::Expr* expr = side.ad.find(name)) unread_.emplace_back(party, *expr);
}

void Reach::follow() {
  while (!unread_.empty()) {
    const Party party = unread_.back().first;
    const classad::Mentions mentions = classad::mentions(unread_.back().second);
    unread_.pop_back();
    time_ = time_ || mentions.time;
    unbounded_ = unbounded_ || mentions.unknown_names;
    const Party other = party == Party::job ? Party::node : Party::job;
    for (const auto& [side, name] : mentions.attributes) {
      const bool own = side == classad::Side::either ? side_of(party).ad.find(name) != nullptr
                                                     : side == classad::Side::my;
      note(own ? party : other, name);
    }
  }
}

}  // namespace sheaf::sched
