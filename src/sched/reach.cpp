#include "sched/reach.h"

#include <algorithm>

#include "base/text.h"
#include "classad/analysis.h"
#include "sched/ads.h"

namespace sheaf::sched {

Reach& Reach::add(Viewpoint viewpoint, const classad::Expr& expr) {
  unread_.emplace_back(viewpoint, expr);
  follow();
  return *this;
}

Reach& Reach::add(Viewpoint viewpoint, std::string_view name) {
  note(viewpoint, name);
  follow();
  return *this;
}

Variance Reach::variance() const {
  return {.readings = unbounded_ || std::ranges::any_of(node_.names, is_reading),
          .time = unbounded_ || time_};
}

void Reach::note(Viewpoint viewpoint, std::string_view name) {
  Side& side = side_of(viewpoint);
  if (!side.names.insert(lower(name)).second) return;
  if (const classad::Expr* expr = side.ad.find(name)) unread_.emplace_back(viewpoint, *expr);
}

void Reach::follow() {
  while (!unread_.empty()) {
    const Viewpoint viewpoint = unread_.back().first;
    const classad::Mentions mentions = classad::mentions(unread_.back().second);
    unread_.pop_back();
    time_ = time_ || mentions.time;
    unbounded_ = unbounded_ || mentions.unknown_names;
    const Viewpoint other = viewpoint == Viewpoint::job ? Viewpoint::node : Viewpoint::job;
    for (const auto& [side, name] : mentions.attributes) {
      const bool own = side == classad::Side::either ? side_of(viewpoint).ad.find(name) != nullptr
                                                     : side == classad::Side::my;
      note(own ? viewpoint : other, name);
    }
  }
}

}  // namespace sheaf::sched
