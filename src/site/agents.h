// agents.h: the site's end of its links to agents.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>

#include "net/link.h"
#include "site/briefing.h"
#include "site/driver.h"

namespace sheaf::site {

class Agents {
 public:
  Agents(net::Loop& loop, Driver& driver, store::Archive& archive, std::string site_name);

  // Replaces the node's link, if it has one.
  void admit(NodeId node, Enrolment enrolment, net::Channel channel);
  void drop(NodeId node);

  // The task sends on the link that the node has now. If that is gone by then, so is the message:
  // the next link's Hello brings out whatever is still owed.
  [[nodiscard]] net::Task prepare(core::Message message);

  // The agents dial again, and repeat what was not stored.
  void drop_all() { peers_.clear(); }

  // Gives nothing if the node does not answer promptly.
  void ask_usage(const AttemptRecord& attempt, std::function<void(std::optional<Usage>)> then);

  // Asks a node that does not report them by itself, and calls back promptly even if it is silent.
  void refresh_readings(net::Task then);

 private:
  struct Peer {
    NodeId node{};
    Enrolment enrolment;
    std::string name;
    std::unique_ptr<net::Link> link;
    bool joined = false;
    std::optional<JobId> payload_of;  // The job whose payload the agent got last.

    void send(const link::ToAgent& message) const;
  };

  struct Question {
    AttemptId attempt{};
    std::function<void(std::optional<Usage>)> then;
    std::unique_ptr<net::Timer> deadline;
  };

  void hear(Peer& peer, std::string_view line);
  void launch(Peer& peer, const AttemptRecord& attempt);
  [[nodiscard]] Result<link::Launch> compose(const Peer& peer, const AttemptRecord& attempt);
  void answer(AttemptId attempt, std::optional<Usage> usage);
  void readings_refreshed();

  net::Loop& loop_;
  Driver& driver_;
  store::Archive& archive_;
  std::string site_name_;
  std::map<NodeId, std::shared_ptr<Peer>> peers_;
  Briefing briefing_;  // Of the last job launched, since an array's tasks run in a row.
  std::list<Question> questions_;
  std::vector<net::Task> awaiting_readings_;
  net::Timer readings_deadline_{loop_};
};

}  // namespace sheaf::site
