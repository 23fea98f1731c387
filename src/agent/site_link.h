// site_link.h: keeps the agent linked to its site.
#pragma once

#include <functional>
#include <optional>

#include "formats/home.h"
#include "model/link.h"
#include "net/dialler.h"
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

  // This machine's end of the last link, unless that tells other machines nothing.
  [[nodiscard]] const std::string& own_address() const { return own_address_; }

  // Does nothing while there is no link.
  void send(const link::ToSite& message);

 private:
  void linked(net::Channel channel);
  void hear(std::string_view line);

  net::Loop& loop_;
  Handlers handlers_;
  std::string own_address_;
  std::optional<net::Link> link_;
  net::Dialler dialler_;
};

}  // namespace sheaf::agent
