// model_grid.h: several cores on real stores, joined by links that keep the promises of
// model/peer_link.h. It notes where each task has really been launched.
#pragma once

#include <deque>
#include <map>
#include <set>

#include "core/model_node.h"

namespace sheaf::core {

class ModelGrid {
 public:
  // Sites are letters. Each has a node of 4 CPUs, unless it is among the `gateways`.
  ModelGrid(const std::vector<std::string>& links, std::string_view gateways = "");

  [[nodiscard]] Site& site(char name) { return members_.at(name).site; }
  [[nodiscard]] std::string names() const;
  void set_policy(char name, Policy policy);
  void set_score(char name, double score);
  Result<Reply> apply(char name, const Input& input);
  void pass_time(Duration time);

  // Starts a commit, or finishes the one that is under way.
  void write(char name);
  void crash(char name);
  // Links, if need be, and hands over so many messages.
  void carry(char from, char to, std::size_t messages);
  // The two ends notice one after the other, and `noticed` says if the second does at all.
  void cut(char one, char other, bool noticed = true);
  // Its inputs arrive, and its node hears and speaks.
  void work(char name);
  void end_one(char name, std::size_t pick = 1);

  // All of the above but the ends, until nothing more happens. What is in `down` stays cut.
  void settle(std::string_view down = "");
  [[nodiscard]] bool is_quiet() const;

  // A letter for each different launch: "b", "ab".
  [[nodiscard]] std::string launches(char home, JobId job, TaskIndex task = 0) const;

  std::map<std::string, int> seen;  // Events and messages, by kind.
  std::map<std::uint64_t, std::vector<OfferView>> plans;
  std::map<std::pair<char, std::string>, ReservationView> answers;

 private:
  using Task = std::tuple<char, JobId, TaskIndex>;
  using Links = std::map<char, int>;

  struct Member {
    Site site;
    std::optional<ModelNode> node;
    Links links;  // As this end sees them; 0 for none.
    std::map<char, std::deque<peer::Message>> outboxes;
    std::vector<Links> next;  // For each message, the links as they were when it was made.
    std::vector<Links> writing;
    bool is_writing = false;
    std::set<JobId> fetches;
    std::map<JobId, Origin> origins;
  };

  void introduce(char name);
  void send(char from, const Message& message, const Links& links);
  [[nodiscard]] Origin origin_of(char name, const AttemptRecord& attempt) const;

  std::map<char, Member> members_;
  std::map<Task, std::set<std::pair<char, AttemptId>>> launches_;
  int last_link_ = 0;
  std::size_t activity_ = 0;
};

}  // namespace sheaf::core
