// staging.h: the routes by which a node takes an attempt's inputs and leaves its results.
//
// A node gets only the files of the attempts that it holds, and may leave only what they bring
// back.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "site/briefing.h"
#include "site/driver.h"
#include "site/storage.h"

namespace sheaf::site {

class Staging {
 public:
  Staging(net::Loop& loop, Driver& driver, store::Archive& archive, Storage& storage,
          std::string site)
      : loop_(loop),
        driver_(driver),
        archive_(archive),
        storage_(storage),
        site_(std::move(site)) {}

  [[nodiscard]] std::vector<Route> routes();

  // The site's end of one transfer with an engine or a peer, for any thread. `taken` gets the name
  // of the results.
  using Transfer = std::function<Result<void>(net::Channel&)>;
  [[nodiscard]] Result<Transfer> giver(NodeId holder, AttemptId attempt);
  [[nodiscard]] Result<Transfer> taker(NodeId holder, AttemptId attempt, bool final,
                                       std::shared_ptr<Digest> taken);

  // Passes a visitor's checkpoint on to its home, and calls back when the tree is no longer needed.
  std::function<void(JobId, const Digest&, net::Task)> send_home;

  struct Arrival {
    Digest tree;
    bool final = false;  // If not, it is a snapshot of an attempt that carries on.
    std::int64_t bytes = 0;
  };
  // The latest results of an attempt whose end the site has not heard of yet.
  [[nodiscard]] std::optional<Arrival> arrival_of(AttemptId attempt) const;

 private:
  [[nodiscard]] Result<Assignment> assignment_for(const Call& call);
  [[nodiscard]] Result<Assignment> assignment_for(NodeId node, AttemptId id);
  [[nodiscard]] Storage::Work giving(const Assignment& assignment);
  [[nodiscard]] Storage::Work taking(const Assignment& assignment, bool final,
                                     std::shared_ptr<Digest> taken);
  [[nodiscard]] Transfer under_lease(const User& user, Storage::Work work);
  [[nodiscard]] Result<void> give_inputs(const Call& call);
  [[nodiscard]] Result<void> take_results(const Call& call);
  void note_checkpoint(const core::Checkpointed& saved, const Digest& results, bool final,
                       const std::shared_ptr<Depot::Lease>& lease);
  void note(AttemptId attempt, const Arrival& arrival);

  net::Loop& loop_;
  Driver& driver_;
  store::Archive& archive_;
  Storage& storage_;
  std::string site_;
  std::map<AttemptId, Arrival> arrivals_;
};

}  // namespace sheaf::site
