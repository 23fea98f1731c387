// questions.h: what the other end of one link has been asked about its attempts, and who waits for
// the answers. That end is an agent or a peer.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <variant>

#include "model/link.h"
#include "net/loop.h"

namespace sheaf::site {

class Questions {
 public:
  using Question = std::variant<link::AskLog, link::AskResults, link::AskUsage>;
  Questions(net::Loop& loop, std::function<void(const Question&)> send)
      : loop_(loop), send_(std::move(send)) {}

  void ask_log(link::AskLog ask, std::function<void(link::LogPiece)> then);
  void ask_results(AttemptId attempt, std::function<void(link::ResultsSoFar)> then);
  // Gives nothing unless the answer is prompt.
  void ask_usage(AttemptId attempt, std::function<void(std::optional<Usage>)> then);

  void hear(link::LogPiece piece);
  void hear(link::ResultsSoFar results);
  void hear(AttemptId attempt, const std::optional<Usage>& usage);
  // The link has broken.
  void give_up(const Error& why);

 private:
  template <class Answer>
  using Awaited = std::map<std::uint64_t, std::function<void(Answer)>>;

  struct Gauging {
    AttemptId attempt{};
    std::function<void(std::optional<Usage>)> then;
    std::unique_ptr<net::Timer> deadline;
  };

  net::Loop& loop_;
  std::function<void(const Question&)> send_;
  std::uint64_t asked_ = 0;
  Awaited<link::LogPiece> logs_;
  Awaited<link::ResultsSoFar> results_;
  std::list<Gauging> gaugings_;
};

// For whoever has asked about an attempt whose node, or whose peer, is not there.
[[nodiscard]] Error node_is_down(const std::string& node);
[[nodiscard]] Error site_is_down(const std::string& site);

}  // namespace sheaf::site
