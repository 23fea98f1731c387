// questions.h: what the other end of one link has been asked about its attempts, and who waits for
// the answers. That end is an agent or a peer.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <utility>
#include <variant>

#include "model/link.h"
#include "net/loop.h"

namespace sheaf::site {

// Those who would rather have no answer about an attempt than a late one.
template <class Answer>
class Impatient {
 public:
  using Then = std::function<void(std::optional<Answer>)>;
  explicit Impatient(net::Loop& loop) : loop_(loop) {}

  void add(AttemptId attempt, Then then) {
    waiters_.push_back({attempt, std::move(then), std::make_unique<net::Timer>(loop_)});
    waiters_.back().deadline->after(kPatience, [this, attempt] { tell(attempt, std::nullopt); });
  }

  void tell(AttemptId attempt, const std::optional<Answer>& answer) {
    std::erase_if(waiters_, [&](const Waiter& it) {
      if (it.attempt == attempt) it.then(answer);
      return it.attempt == attempt;
    });
  }

  void give_up() {
    for (const Waiter& it : std::exchange(waiters_, {})) it.then(std::nullopt);
  }

 private:
  static constexpr Duration kPatience{500};

  struct Waiter {
    AttemptId attempt{};
    Then then;
    std::unique_ptr<net::Timer> deadline;
  };

  net::Loop& loop_;
  std::list<Waiter> waiters_;
};

class Questions {
 public:
  using Question = std::variant<link::AskLog, link::AskResults, link::AskUsage>;
  Questions(net::Loop& loop, std::function<void(const Question&)> send)
      : send_(std::move(send)), usages_(loop) {}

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

  std::function<void(const Question&)> send_;
  std::uint64_t asked_ = 0;
  Awaited<link::LogPiece> logs_;
  Awaited<link::ResultsSoFar> results_;
  Impatient<Usage> usages_;
};

// For whoever has asked about an attempt whose node, or whose peer, is not there.
[[nodiscard]] Error node_is_down(const std::string& node);
[[nodiscard]] Error site_is_down(const std::string& site);

}  // namespace sheaf::site
