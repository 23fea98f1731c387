// ferry.h: carries a visitor's inputs here and its results home, serves the same for this site's
// passages, and measures the links meanwhile.
//
// Nothing here is stored. A transfer that breaks is taken up again from the byte that it had
// reached.
#pragma once

#include <atomic>
#include <map>
#include <memory>

#include "site/peer_links.h"
#include "site/seals.h"
#include "site/staging.h"

namespace sheaf::site {

class Ferry {
 public:
  struct Parts {
    net::Loop& loop;
    Driver& driver;
    store::Archive& archive;
    Storage& storage;
    Staging& staging;
    PeerLinks& links;
    Seals& seals;
  };
  explicit Ferry(const Parts& parts) : the_(parts) {}

  // For the visitors here.
  void fetch_inputs(JobId job);
  // Sends the report once the results that it names are at the visitor's sender.
  void send_home(JobId job, peer::Report report);
  void send_snapshot(JobId job, const Digest& tree, std::function<void(const Result<void>&)> then);

  // For the passages at peers.
  [[nodiscard]] Route route();
  void call_back(const PeerLinks::Line& line, const peer::CallBack& ask);

  void probe(const PeerLinks::Line& line);

  // Of the jobs' files that have passed between this site and that one.
  [[nodiscard]] std::shared_ptr<net::Odometer> odometer_of(NodeId peer);

 private:
  using Dial = std::function<Result<net::Channel>()>;
  struct Trip {
    NodeId peer{};
    User owner;
    Dial dial;
  };
  struct Retry {
    int count = 0;
    Duration pause{};
    std::unique_ptr<net::Timer> timer;
  };
  struct Farewell {
    peer::Report report;
    bool under_way = false;
  };

  [[nodiscard]] Dial metered(NodeId peer, Dial dial);
  // Fails while its sender cannot be reached.
  [[nodiscard]] Result<Trip> trip_for(JobId job, peer::Errand errand);
  void inputs_arrived(JobId job, const Program& program);
  void push(JobId job, peer::Errand errand, const Digest& tree,
            std::function<void(const Result<void>&)> then);
  void push_results(JobId job);
  void results_pushed(JobId job, const Result<void>& pushed);
  void retry_later(JobId job);
  void note_speed(NodeId peer, const LinkSpeed& speed);

  [[nodiscard]] Result<void> take_call(const Call& call);
  void serve(NodeId peer, peer::Errand errand, AttemptId ticket, const Dial& dial,
             const net::Leash& leash);
  [[nodiscard]] Result<Staging::Transfer> transfer_for(NodeId peer, peer::Errand errand,
                                                       AttemptId ticket);

  Parts the_;
  std::map<NodeId, std::shared_ptr<net::Odometer>> odometers_;
  // Inputs that are on their way. The flag is set if they are no longer needed.
  std::map<JobId, std::shared_ptr<std::atomic<bool>>> fetching_;
  std::map<JobId, Farewell> farewells_;
  std::map<JobId, Retry> retries_;
};

}  // namespace sheaf::site
