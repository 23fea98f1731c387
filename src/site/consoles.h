// consoles.h: passes frames between the clients of interactive jobs and those jobs' keepers, and
// cancels a job whose client stays away. The frames of jobs' calls take the same ways. See
// model/frame.h.
#pragma once

#include <map>
#include <memory>

#include "net/link.h"
#include "site/driver.h"
#include "site/hatches.h"
#include "site/peer_links.h"
#include "site/route.h"

namespace sheaf::site {

class Agents;

class Consoles {
 public:
  Consoles(net::Loop& loop, Driver& driver, Agents& agents, PeerLinks& peers, Seconds grace,
           net::HttpServer::Handler api);

  [[nodiscard]] Route route();

  // Call for every job that is loaded or has changed.
  void job_changed(JobId id);

  // From a node, or from a peer on behalf of its keeper or its client.
  void hear(NodeId from, link::Relay relay);

 private:
  struct Console {
    explicit Console(net::Loop& loop) : grace(loop) {}
    std::unique_ptr<net::Link> client;
    bool has_spoken = false;  // It must do so first, as after any upgrade.
    net::Timer grace;
  };

  [[nodiscard]] Result<void> attach(const Call& call);
  void await_client(JobId id);
  void to_keeper(const AttemptRecord* attempt, Frame frame);

  net::Loop& loop_;
  Driver& driver_;
  Agents& agents_;
  PeerLinks& peers_;
  Seconds grace_;
  std::map<JobId, Console> consoles_;
  Hatches hatches_;
};

}  // namespace sheaf::site
