// envoy.h: stands between the core and the links to peers. It adds to the core's messages what only
// the store or the disk knows, and to a peer's what only the system's accounts do.
#pragma once

#include "site/consoles.h"
#include "site/deliveries.h"
#include "site/ferry.h"
#include "site/returns.h"

namespace sheaf::site {

class Envoy {
 public:
  struct Parts {
    Driver& driver;
    store::Archive& archive;
    Gate& gate;
    Storage& storage;
    PeerLinks& links;
    Ferry& ferry;
    Agents& agents;
    Deliveries& deliveries;
    Returns& returns;
    Consoles& consoles;
  };
  explicit Envoy(const Parts& parts) : the_(parts) {}

  // As Agents::prepare, or empty if the message concerns no peer.
  [[nodiscard]] net::Task prepare(core::Message& message);

  using Line = std::shared_ptr<PeerLinks::Line>;
  void hear(const Line& line, peer::Message message);

 private:
  void send(const Line& line, peer::Message message);
  void send_ask(const Line& line, peer::Ask ask);
  void send_commit(const Line& line, AttemptId ticket);
  void send_report(const Line& line, peer::Report report);

  // An error says why the user's job cannot come.
  [[nodiscard]] Result<core::PeerSaid> about_user(const core::Peer& peer, const peer::Card& card,
                                                  const Cargo& cargo);
  void hear_report(NodeId peer, peer::Report report);
  void answer(const Line& line, const link::AskLog& ask);
  void answer(const Line& line, const link::AskResults& ask);
  void answer(const Line& line, const link::AskUsage& ask);
  void answer(const Line& line, const peer::AskWhy& ask);
  // Null unless the visitor with this ticket has started, and not ended.
  [[nodiscard]] const AttemptRecord* attempt_of(const Line& line, AttemptId ticket) const;

  Parts the_;
};

}  // namespace sheaf::site
