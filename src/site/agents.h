// agents.h: the site's end of its links to agents. What concerns an engine or a peer is
// passed on.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "net/link.h"
#include "site/briefing.h"
#include "site/driver.h"
#include "site/peer_links.h"

namespace sheaf::site {

class Engines;

class Agents {
 public:
  // `on_ended` sees to it that the core hears of the end of an attempt.
  Agents(net::Loop& loop, Driver& driver, Engines& engines, PeerLinks& peers,
         store::Archive& archive, std::string site_name,
         std::function<void(core::AttemptEnded)> on_ended,
         std::function<void(NodeId, link::Relay)> on_relay);

  // Replaces the node's link, if it has one.
  void admit(NodeId node, Enrolment enrolment, net::Channel channel);
  void drop(NodeId node);
  // At once, or never if the node is down.
  void relay(const AttemptRecord& attempt, link::Relay relay);

  // The task sends on the link that the node has now. If that is gone by then, so is the message:
  // the next link's Hello brings out whatever is still owed.
  [[nodiscard]] net::Task prepare(core::Message message);

  // The agents dial again, and repeat what was not stored.
  void drop_all();

  // Gives nothing if the node does not answer promptly.
  void ask_usage(const AttemptRecord& attempt, std::function<void(std::optional<Usage>)> then);

  // Why it waits at a peer. Gives nothing for any other attempt, or if the peer is not prompt.
  void ask_why(const AttemptRecord* attempt, Impatient<std::string>::Then then);

  // Both call back exactly once, with an error if the node is down or its link breaks.
  void ask_log(const AttemptRecord& attempt, link::AskLog ask,
               std::function<void(link::LogPiece)> then);
  void ask_results(const AttemptRecord& attempt, std::function<void(link::ResultsSoFar)> then);

  // Asks a node that does not report them by itself, and calls back promptly even if it is silent.
  void refresh_readings(net::Task then);

  // For when a job's inputs are about to change.
  void forget_briefing() { briefing_ = {}; }

 private:
  struct Line {
    explicit Line(net::Loop& loop);

    NodeId node{};
    Enrolment enrolment;
    std::string name;
    std::unique_ptr<net::Link> link;
    bool joined = false;
    std::optional<JobId> payload_of;  // The job whose payload the agent got last.
    Questions questions;

    void send(const link::ToAgent& message) const;
  };

  [[nodiscard]] Result<Questions*> questions_about(const AttemptRecord& attempt);
  void hear(Line& line, std::string_view text);
  void summon(Line& line, const core::Summons& summons);
  void launch(Line& line, const AttemptRecord& attempt);
  [[nodiscard]] Result<link::Launch> compose(const Line& line, const AttemptRecord& attempt);
  void refresh_own_readings(net::Task then);
  void readings_refreshed();

  net::Loop& loop_;
  Driver& driver_;
  Engines& engines_;
  PeerLinks& peers_;
  store::Archive& archive_;
  std::string site_name_;
  std::function<void(core::AttemptEnded)> on_ended_;
  std::function<void(NodeId, link::Relay)> on_relay_;
  std::map<NodeId, std::shared_ptr<Line>> lines_;
  Briefing briefing_;  // Of the last job launched, since an array's tasks run in a row.
  std::vector<net::Task> awaiting_readings_;
  net::Timer readings_deadline_{loop_};
};

}  // namespace sheaf::site
