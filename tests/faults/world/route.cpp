#include "faults/world/route.h"

#include <algorithm>
#include <utility>

namespace sheaf::faults {
namespace {

constexpr Duration kSilence = 20s;  // After which a link counts as broken.
constexpr Duration kRedial = 3s;

}  // namespace

Route::Route(Agenda& agenda, Party dialler, Party listener)
    : agenda_(agenda), parties_{std::move(dialler), std::move(listener)} {
  agenda_.after({}, [this] { dial(); });
}

std::function<void(Task)> Route::sender(End from) {
  return [this, from, link = links_.at(from)](Task arrival) {
    if (!link || link != links_.at(from)) return;
    Instant& time = link->last_arrival.at(from);
    time = std::max({time, agenda_.now() + agenda_.lag(20ms), closed_until_});
    const bool is_repeated = agenda_.is_stormy && agenda_.one_in(40);
    agenda_.after(time - agenda_.now(),
                  [this, from, link, is_repeated, arrival = std::move(arrival)] {
                    for (int times = is_repeated ? 2 : 1; times > 0; --times) {
                      if (agenda_.now() < link->broken_at && links_.at(1 - from) == link) arrival();
                    }
                  });
  };
}

void Route::hang_up(End end) {
  const LinkPtr link = std::exchange(links_.at(end), nullptr);
  if (!link) return;
  break_off(link);
  if (end == kDialler) agenda_.after(agenda_.up_to(kRedial), [this] { dial(); });
}

void Route::snap() {
  if (links_[kDialler]) break_off(links_[kDialler]);
}

void Route::partition(Duration time) {
  closed_until_ = std::max(closed_until_, agenda_.now() + time);
  if (time > kSilence) snap();
}

void Route::dial() {
  if (!parties_[kDialler].is_up() || !parties_[kListener].is_up() || agenda_.now() < closed_until_)
    return agenda_.after(kRedial, [this] { dial(); });
  if (const LinkPtr old = links_[kListener]) notice(kListener, old);
  links_[kDialler] = links_[kListener] = std::make_shared<Link>();
  for (const Party& party : parties_) party.on_link();
}

void Route::break_off(const LinkPtr& link) {
  link->broken_at = std::min(link->broken_at, agenda_.now() + agenda_.up_to(20ms));
  for (const End end : {kDialler, kListener}) {
    agenda_.after(20ms + agenda_.up_to(agenda_.one_in(2) ? 20ms : kSilence),
                  [this, end, link] { notice(end, link); });
  }
}

void Route::notice(End end, const LinkPtr& link) {
  if (links_.at(end) != link) return;
  hang_up(end);
  parties_.at(end).on_close();
}

}  // namespace sheaf::faults
