// site_link.h: keeps the agent linked to its site, dialling again whenever the link breaks, and
// keeps a joined node's certificate renewed. Neither ever blocks the loop.
#pragma once

#include <functional>
#include <optional>
#include <random>

#include "formats/home.h"
#include "model/link.h"
#include "net/endpoint.h"
#include "net/errand.h"
#include "net/link.h"

namespace sheaf::agent {

// The site that this installation has joined, or else its own, which is not Endpoint::is_remote().
[[nodiscard]] Result<net::Endpoint> site_of(const Home& home);

class SiteLink {
 public:
  struct Handlers {
    net::Task on_linked;
    std::function<void(link::ToAgent)> on_message;
    net::Task on_unlinked;
    net::Task on_removed;  // The site has said that it never takes this node back.
  };

  // Dials once the loop runs. SIGHUP makes it dial a site that it has lost at once.
  SiteLink(net::Loop& loop, net::Endpoint site, Handlers handlers);

  // Does nothing while there is no link.
  void send(const link::ToSite& message);

 private:
  void dial();
  void dialled(Result<net::Channel> channel);
  void dial_later();
  void hear(std::string_view line);
  void renew(bool is_due);  // And sets the timer for the next time.

  net::Loop& loop_;
  net::Endpoint site_;
  Handlers handlers_;
  std::optional<net::Link> link_;
  net::Timer redial_;
  net::Timer renewal_;
  Duration pause_;
  std::minstd_rand jitter_;
  std::string trouble_;  // The last that was logged.
  net::Errand dialler_;
  net::Errand renewer_;
};

}  // namespace sheaf::agent
