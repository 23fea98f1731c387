// grid_state.h: what the core knows of other sites, and of the jobs that may go to them.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "broker/choice.h"
#include "core/timing.h"
#include "model/peer_link.h"

namespace sheaf::core {

struct Peer : PeerRecord {
  bool connected = false;  // Its Hello has come on the present link.
  bool slow = false;       // It has let a question lapse, and has said nothing since.
  std::optional<peer::Summary> heard;
  std::set<AttemptId> restrained;    // Our passages that it has last reported held or suspended.
  std::optional<bool> told_welcome;  // Empty until it has had a summary on this link.
  std::uint64_t told_edition = 0;    // See Grid::edition.
};

// A site asks, or tells its news to, no more peers at once than this. So what a job costs in
// messages does not grow with the grid.
inline constexpr std::size_t kPeersAtOnce = 8;

// What the broker has done about one job.
struct Trail {
  bool is_new = true;       // It has not been looked at since it last became ready.
  bool asking = false;      // A round is open.
  bool holds_back = false;  // It may not start here until that is over.
  int moves = 0;
  int rebuffs = 0;  // Offers in a row that were declined.
  Instant next_review{};
  std::string puller;             // The site whose idle room has led to this round.
  std::vector<SiteOffer> offers;  // The peers' latest, for a job that has stayed.
  std::optional<Delivery> own;    // What this site first expected,
  Instant own_time{};             // and when.
};

// One question to several peers.
struct Round {
  enum class Purpose : std::uint8_t { place, move, plan, relay };
  Purpose purpose = Purpose::place;
  JobId job{};
  std::optional<AttemptId> lodged;  // The queued attempt that it is about.
  NodeId asker{};                   // The peer for which it is relayed.
  std::uint64_t number = 0;         // Of the plan, or of the asker's question.
  peer::Ask ask;
  std::int64_t missing_bytes = 0;  // Here, for a relay.
  Instant opened{};
  std::set<NodeId> awaited;
  std::vector<NodeId> unasked;  // The most promising last. They are asked if nobody else offers.
  std::vector<broker::Bid> bids;
};

// Room that is kept for a peer's job until it commits.
struct Promise {
  User user;
  Terms terms;
  peer::Card card;
  Instant until{};
};

struct Visit : VisitRecord {
  std::optional<State> told;
};

using Ticket = std::pair<NodeId, AttemptId>;

struct Grid {
  std::string id;  // This site's own, as are the next three.
  std::string name;
  std::string certificate;
  PeerRecord own;
  std::map<NodeId, Peer> peers;

  std::map<JobId, Trail> trails;
  std::set<JobId> due;  // For a round, as soon as there may be another.
  std::map<std::uint64_t, Round> rounds;
  std::uint64_t questions = 0;
  std::set<AttemptId> queued;         // Passages that have not started.
  std::set<AttemptId> offered;        // Those of them that are not committed.
  std::map<NodeId, Resources> pulls;  // Idle room that has been announced, this site's under 0.
  bool stirred = false;               // Something has changed that may concern any waiting job.
  std::optional<Instant> next_review;

  std::map<Ticket, Promise> holds;
  std::map<JobId, Visit> visits;
  std::map<Ticket, JobId> tickets;
  std::set<JobId> arriving;  // Visitors whose inputs are on their way.

  Capability told_capability;
  Load told_load;
  Resources least_free;  // Since then.
  Instant told_time{};
  std::uint64_t edition = 0;  // Rises whenever there is news.
  std::optional<Instant> alarm;

  void wake_by(Instant time) { keep_earliest(alarm, time); }
  // Has the waiting jobs looked at no later than this.
  void review_by(Instant time) { keep_earliest(next_review, time); }

  // This site's own, for an id that is no peer's.
  [[nodiscard]] const std::string& site_name(NodeId site) const {
    const auto found = peers.find(site);
    return found == peers.end() ? name : found->second.name;
  }

  [[nodiscard]] Visit* visit(const Ticket& ticket) {
    const auto found = tickets.find(ticket);
    return found == tickets.end() ? nullptr : &visits.at(found->second);
  }
  [[nodiscard]] const Visit* visit(const Ticket& ticket) const {
    return const_cast<Grid*>(this)->visit(ticket);
  }
  [[nodiscard]] Visit* visit(JobId job) {
    const auto found = visits.find(job);
    return found == visits.end() ? nullptr : &found->second;
  }
  [[nodiscard]] const Visit* visit(JobId job) const { return const_cast<Grid*>(this)->visit(job); }
};

}  // namespace sheaf::core
