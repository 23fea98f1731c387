#include "sim/grid.h"

#include <algorithm>

#include "sim/player.h"
#include "sim/timekeeper.h"

namespace sheaf::sim {
namespace {

// Past any machine's nodes.
constexpr std::uint32_t kFirstPeer = 1'000'000;

NodeId id_of(std::size_t site) { return NodeId{kFirstPeer + static_cast<std::uint32_t>(site)}; }

// The least that a site takes for a job.
Program any_program() {
  return {.arguments = {"job"},
          .directory = "/",
          .output = "/dev/null",
          .luggage = Luggage{},
          .origin = Origin{.user = "user"}};
}

class Conductor {
 public:
  Conductor(std::span<const GridSite> sites, const Policy& policy)
      : owes_pass_(sites.size(), true), messages_(sites.size()) {
    for (const GridSite& site : sites) {
      for (const Trace::Job& job : site.trace.jobs) now_ = std::min(now_, job.submit_time);
    }
    players_.reserve(sites.size());
    for (const GridSite& site : sites)
      players_.emplace_back(site.trace, site.machine, policy, now_);
    if (policy.broker == Brokerage::alone) return;
    for (std::size_t own = 0; own < sites.size(); ++own) {
      core::SetGrid grid{.id = sites[own].name, .name = sites[own].name};
      for (std::size_t other = 0; other < sites.size(); ++other) {
        if (other != own) grid.peers.emplace_back(id_of(other), sites[other].name);
      }
      players_[own].apply(grid);
      for (const auto& [peer, name] : grid.peers) players_[own].apply(core::PeerLinked{peer});
    }
    converse();
    std::ranges::fill(messages_, 0);
  }

  std::vector<Replay> run(const Observer& observe) {
    for (Timekeeper time; time.move_on(players_, now_);) {
      std::size_t done = 0;
      for (std::size_t site = 0; site < players_.size(); ++site) {
        Player& player = players_[site];
        const bool ended = player.play_ends();
        owes_pass_[site] = player.play_arrivals() || ended ||
                           core::next_alarm(player.state()).value_or(Instant::max()) <= now_;
        done += player.done();
      }
      converse();
      if (observe) observe(players_.front().state(), now_, done);
    }
    std::vector<Replay> replays;
    replays.reserve(players_.size());
    for (Player& player : players_) {
      replays.push_back(std::move(player).finish());
      replays.back().messages = messages_[replays.size() - 1];
    }
    return replays;
  }

 private:
  // As a site's driver does, each follows whatever it has heard with a pass.
  void converse() {
    while (std::ranges::count(owes_pass_, true) > 0) {
      for (std::size_t site = 0; site < players_.size(); ++site) {
        if (owes_pass_[site]) players_[site].apply(core::Schedule{});
        owes_pass_[site] = false;
      }
      for (std::size_t site = 0; site < players_.size(); ++site) {
        for (core::Message& message : players_[site].take_mail()) deliver(site, std::move(message));
      }
    }
  }

  void deliver(std::size_t from, core::Message message) {
    const std::size_t to = raw(message.node) - kFirstPeer;
    if (auto* said = std::get_if<peer::Message>(&message.body)) {
      if (auto* commit = std::get_if<peer::Commit>(said)) commit->program = any_program();
      players_[to].apply(core::PeerSaid{id_of(from), std::move(*said)});
      owes_pass_[to] = true;
      ++messages_[from];
    } else if (const auto* fetch = std::get_if<core::FetchInputs>(&message.body)) {
      const core::Visit* visit = players_[from].state().grid.visit(fetch->job);
      if (visit == nullptr || visit->outcome) return;
      players_[from].host(fetch->job, players_[to],
                          players_[to].state().attempts.at(visit->ticket).job);
      players_[from].apply(core::InputsFetched{fetch->job});
      owes_pass_[from] = true;
    }
  }

  Instant now_ = Instant::max();
  std::vector<Player> players_;
  std::vector<bool> owes_pass_;
  std::vector<std::int64_t> messages_;
};

}  // namespace

std::vector<Replay> replay_grid(std::span<const GridSite> sites, const Policy& policy,
                                const Observer& observe) {
  return Conductor(sites, policy).run(observe);
}

}  // namespace sheaf::sim
