// route.h: the network between two machines, and the links that one dials over it.
//
// As with TLS, a link keeps its order and loses only its tail. It delays and repeats messages,
// those of different links overtake each other, and each end learns of a break in its own time.
#pragma once

#include <array>
#include <memory>

#include "faults/world/agenda.h"

namespace sheaf::faults {

enum End : std::uint8_t { kDialler, kListener };

class Route {
 public:
  struct Party {
    std::function<bool()> is_up;
    Task on_link;
    Task on_close;
  };
  Route(Agenda& agenda, Party dialler, Party listener);
  Route(const Route&) = delete;
  Route& operator=(const Route&) = delete;

  // Sends on the link that this end has now, if it still has that one when the task is run.
  [[nodiscard]] std::function<void(Task)> sender(End from);
  void send(End from, Task arrival) { sender(from)(std::move(arrival)); }

  // The end is not told.
  void hang_up(End end);
  void snap();
  void partition(Duration time);

 private:
  struct Link {
    Instant broken_at = Instant::max();
    std::array<Instant, 2> last_arrival{};
  };
  using LinkPtr = std::shared_ptr<Link>;

  void dial();
  void break_off(const LinkPtr& link);
  void notice(End end, const LinkPtr& link);

  Agenda& agenda_;
  std::array<Party, 2> parties_;
  std::array<LinkPtr, 2> links_;  // As each end sees it.
  Instant closed_until_{};
};

}  // namespace sheaf::faults
