// site_link.h: keeps the agent linked to its site, dialling again whenever the link breaks.
#pragma once

#include <functional>
#include <optional>

#include "model/link.h"
#include "net/endpoint.h"
#include "net/link.h"

namespace sheaf::agent {

class SiteLink {
 public:
  struct Handlers {
    net::Task on_linked;
    std::function<void(link::ToAgent)> on_message;
    net::Task on_unlinked;
  };

  // Dials once the loop runs. SIGHUP makes it dial a site that it has lost at once.
  SiteLink(net::Loop& loop, net::Endpoint site, Handlers handlers);

  // Does nothing while there is no link.
  void send(const link::ToSite& message);

 private:
  void dial();
  void dial_later();
  void hear(std::string_view line);

  net::Loop& loop_;
  net::Endpoint site_;
  Handlers handlers_;
  std::optional<net::Link> link_;
  net::Timer redial_;
  Duration pause_;
};

}  // namespace sheaf::agent
