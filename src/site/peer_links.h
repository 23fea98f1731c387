// peer_links.h: keeps a link to each peer. The site that used the token dials, and the other
// listens.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "formats/home.h"
#include "net/dialler.h"
#include "net/link.h"
#include "site/driver.h"
#include "site/gate.h"
#include "site/harbour.h"
#include "site/questions.h"

namespace sheaf::site {

class PeerLinks {
 public:
  // One link, and all that lasts only as long as it does.
  struct Line {
    Line(net::Loop& loop, NodeId id);
    Line(const Line&) = delete;
    Line& operator=(const Line&) = delete;
    ~Line() { harbour->close(); }

    NodeId peer{};
    std::unique_ptr<net::Link> link;
    std::shared_ptr<Harbour> harbour;
    Questions questions;
    Impatient<std::string> reasons;     // For which our tasks wait there.
    std::optional<JobId> payload_sent;  // The job whose payload the peer got last.
    Payload payload_heard;
    bool has_dialled = false;
    bool is_open = false;  // The end that has dialled must speak first, as after any upgrade.

    void send(const peer::Message& message) const;
  };
  struct Hearers {
    net::Task on_link;  // Before the core hears of it.
    std::function<void(const std::shared_ptr<Line>&, peer::Message)> on_message;
  };

  PeerLinks(net::Loop& loop, Driver& driver, Home home, Hearers hearers)
      : loop_(loop), driver_(driver), home_(std::move(home)), hearers_(std::move(hearers)) {}

  // Starts and stops dialling, and drops links, to match the registry.
  void follow(const store::Registry& registry);
  // Replaces the peer's link, if it has one.
  void admit(NodeId peer, net::Channel channel);
  // Without telling the core, which has been reloaded or is about to go.
  void drop_all();

  // Null while there is none.
  [[nodiscard]] std::shared_ptr<Line> line_to(NodeId peer) const;
  // Why this site's last try to dial it failed, if it did.
  [[nodiscard]] std::string trouble_with(NodeId peer) const;

  // Of the net::Membership that this site has at the one with this fingerprint.
  [[nodiscard]] std::string membership_path(const std::string& authority) const;

 private:
  [[nodiscard]] Result<void> start_dialling(const store::MemberRecord& member);
  void hear(const std::shared_ptr<Line>& line, std::string_view text);
  void open(Line& line);
  // Gives whether it had one.
  bool hang_up(NodeId peer);
  void drop(NodeId peer);
  [[nodiscard]] std::string name_of(NodeId peer) const;

  net::Loop& loop_;
  Driver& driver_;
  Home home_;
  Hearers hearers_;
  std::map<NodeId, std::unique_ptr<net::Dialler>> diallers_;
  std::map<NodeId, std::string> troubles_;  // With those that cannot even be dialled.
  std::map<NodeId, std::shared_ptr<Line>> lines_;
};

}  // namespace sheaf::site
