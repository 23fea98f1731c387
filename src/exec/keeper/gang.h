// gang.h: one keeper's part in an attempt that has several ranks. See model/parallel.h.
//
// The first node's keeper has a *tie* to each of the others. It passes on its orders, decides when
// the attempt is over and whose fault that is, and reports for all. A keeper whose tie breaks ends
// its share.
#pragma once

#include <memory>
#include <optional>
#include <variant>

#include "exec/keeper/porch.h"
#include "exec/keeper/rank_watch.h"

namespace sheaf::keeper {

namespace tie {

// From the first node. It passes on a Steer too.
struct Begin {
  static constexpr std::string_view kType = "begin";
  Roster roster;
};
BOOST_DESCRIBE_STRUCT(Begin, (), (roster))

struct Finish {
  static constexpr std::string_view kType = "finish";
  bool warn = false;  // With SIGTERM.
  Duration patience{};
};
BOOST_DESCRIBE_STRUCT(Finish, (), (warn, patience))

// Has the ranks save their work.
struct Summon {
  static constexpr std::string_view kType = "summon";
  int signal = 0;
};
BOOST_DESCRIBE_STRUCT(Summon, (), (signal))

// From a further node, as are a Fall and a Yield. The first Used answers Begin.
struct Used {
  static constexpr std::string_view kType = "used";
  Usage usage;
};
BOOST_DESCRIBE_STRUCT(Used, (), (usage))

// Its share has ended although it was not told to.
struct Halted {
  static constexpr std::string_view kType = "halted";
  Outcome outcome;
};
BOOST_DESCRIBE_STRUCT(Halted, (), (outcome))

// Answered by closing the tie.
struct Done {
  static constexpr std::string_view kType = "done";
  Outcome outcome;
  std::string results;  // See kFurtherResults.
};
BOOST_DESCRIBE_STRUCT(Done, (), (outcome, results))

using Word = std::variant<Begin, Steer, Finish, Used, Fall, Halted, Done, Summon, Yield>;

// For the processes that survive a rank or a node.
inline constexpr Duration kShortGrace = Seconds{1};

[[nodiscard]] Outcome lost_touch_with(const std::string& node);

}  // namespace tie

class Gang {
 public:
  virtual ~Gang() = default;

  // The roster has come from the site.
  virtual void go(const Roster& /*roster*/) {}
  [[nodiscard]] virtual bool has_mustered() const = 0;
  [[nodiscard]] virtual bool may_begin() const = 0;
  // Why it never will.
  [[nodiscard]] virtual std::optional<Outcome> setback() const { return {}; }

  virtual void steer(const Orders& /*orders*/) {}
  // What the first node has passed on.
  [[nodiscard]] virtual std::optional<Orders> take_orders() { return {}; }

  // Takes what this node's owner wants, and gives what this keeper must act on.
  [[nodiscard]] virtual Yield heed(const Yield& own) = 0;
  virtual void summon(int /*signal*/) {}
  virtual void watch(Poll& poll) const = 0;
  // `attempt` is null unless the program is running.
  virtual void react(const Poll& poll, Attempt* attempt) = 0;
  virtual void follow(const Attempt& attempt) = 0;
  virtual void add_usage(Usage& /*usage*/) const {}

  // Once the program has ended here. Called again until it gives what that comes to.
  [[nodiscard]] virtual std::optional<Outcome> conclude(const Outcome& own) = 0;
  // With the attempt's last word on this node, which it may change to what the site should hear.
  virtual void sign_off(Outcome& /*outcome*/) {}
  [[nodiscard]] virtual bool is_settled() const { return true; }
};

// `porch` is null for an attempt that has one node and one part.
[[nodiscard]] std::unique_ptr<Gang> first_of_gang(Workplace& workplace, const Start& program,
                                                  Porch* porch);
[[nodiscard]] std::unique_ptr<Gang> further_of_gang(Workplace& workplace, Porch& porch);

}  // namespace sheaf::keeper
