// grid_views.h: the part of the API that concerns other sites.
#pragma once

#include <boost/describe.hpp>
#include <optional>
#include <string>
#include <vector>

#include "model/grid.h"
#include "model/policy.h"
#include "model/submission.h"

namespace sheaf {

// `slow` has not answered a question in time, and `beyond` is reached through a gateway.
enum class PeerState : std::uint8_t { home, up, slow, down, beyond };
BOOST_DESCRIBE_ENUM(PeerState, home, up, slow, down, beyond)

// What this site's policy lets a peer do.
struct PeerTermsView {
  Sharing share = Sharing::idle;
  std::optional<std::vector<std::string>> users;
  std::optional<std::vector<std::string>> queues;
  Caps limits;
  Caps user_limits;
  std::vector<std::string> hours;
};
BOOST_DESCRIBE_STRUCT(PeerTermsView, (), (share, users, queues, limits, user_limits, hours))

struct PeerView {
  std::string name;
  PeerState state = PeerState::down;
  std::optional<std::string> message;
  std::optional<std::string> via;
  bool gateway = false;
  std::int64_t nodes = 0;
  int cpus = 0;
  int free_cpus = 0;
  int gpus = 0;
  int free_gpus = 0;
  std::int64_t waiting = 0;
  std::optional<Duration> expected_wait;
  std::optional<LinkSpeed> link;
  std::vector<Score> benchmarks;
  std::optional<Corrections> corrections;
  std::int64_t jobs_there = 0;  // Tasks of ours that it has,
  std::int64_t jobs_here = 0;   // and of its that we have.
  std::optional<std::string> fingerprint;
  std::optional<std::string> version;
  std::optional<PeerTermsView> terms;
};
BOOST_DESCRIBE_STRUCT(PeerView, (),
                      (name, state, message, via, gateway, nodes, cpus, free_cpus, gpus, free_gpus,
                       waiting, expected_wait, link, benchmarks, corrections, jobs_there, jobs_here,
                       fingerprint, version, terms))

struct Peering {
  std::string token;
  std::string name;       // By which the other site is to know this one, if not its own.
  std::string peer_name;  // And the other way round.
  std::string ssh;
};
BOOST_DESCRIBE_STRUCT(Peering, (), (token, name, peer_name, ssh))

struct PeerRemoval {
  bool force = false;
};
BOOST_DESCRIBE_STRUCT(PeerRemoval, (), (force))

struct PlanRequest {
  Terms terms;
  Cargo cargo;
};
BOOST_DESCRIBE_STRUCT(PlanRequest, (), (terms, cargo))

struct OfferView {
  std::string site;
  std::optional<std::string> via;
  std::optional<Duration> total;  // With the next four, empty for a site that is out.
  std::optional<Duration> stage_in;
  std::optional<Duration> wait;
  std::optional<Duration> run;
  std::optional<Duration> stage_out;
  std::int64_t missing_bytes = 0;
  std::optional<Seconds> time_limit;
  std::optional<std::string> reason;  // Why it is out.
};
BOOST_DESCRIBE_STRUCT(OfferView, (),
                      (site, via, total, stage_in, wait, run, stage_out, missing_bytes, time_limit,
                       reason))

struct SealRequest {
  std::string public_key;          // PEM, of the key with which the caller signs.
  std::vector<std::string> names;  // Of sites and organisations.
};
BOOST_DESCRIBE_STRUCT(SealRequest, (), (public_key, names))

struct SealKit {
  std::string certificate;  // For that key.
  std::string authority;    // The certificate of the site that has signed it.
  std::vector<Acquaintance> recipients;
};
BOOST_DESCRIBE_STRUCT(SealKit, (), (certificate, authority, recipients))

}  // namespace sheaf
