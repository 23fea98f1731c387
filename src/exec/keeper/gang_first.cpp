// The keeper of an attempt's first node.
#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "base/json_codec.h"
#include "base/overloaded.h"
#include "base/process.h"
#include "exec/errand.h"
#include "exec/keeper/gang.h"
#include "exec/ranks/dial.h"

SHEAF_JSON(sheaf::keeper::tie::Word);

namespace sheaf::keeper {
namespace {

using namespace std::chrono_literals;

// In which a launcher that has lost a rank kills the others, and says what it knows.
constexpr Duration kAftermath = 2s;

class First final : public Gang {
 public:
  First(Workplace& workplace, const Start& program, Porch* porch)
      : workplace_(workplace),
        seat_(program.invocation.seat),
        is_portable_(program.sandbox.has_value()),
        orders_(program.orders),
        porch_(porch),
        has_roster_(porch == nullptr) {
    if (seat_.ranks > 1 || seat_.parts > 1) ranks_.emplace(workplace.kit.falls());
  }

  void go(const Roster& roster) override {
    if (std::exchange(has_roster_, true)) return;
    if (const Result<void> taken = workplace_.kit.set_roster(roster); !taken)
      return decide(bare_outcome({Reason::launch_failed, taken.error().message}));
    const Layout& layout = workplace_.kit.layout();
    allow_open_files(2 * seat_.nodes + 1024);
    const std::string begin = to_json(tie::Word(tie::Begin{layout.roster}));
    for (int node = 1; node < seat_.nodes; ++node) {
      const Contact& contact = layout.roster.at(layout.self + node);
      Result<Fd> socket = dial(contact, kTie);
      if (!socket) {
        Outcome outcome = tie::lost_touch_with(contact.node);
        outcome.message = socket.error().message;
        return decide(std::move(outcome));
      }
      insist_on_life(socket->get());
      others_.emplace_back(Other{contact.node, Link(*std::move(socket))}).tie.send(begin);
    }
    steer(orders_);
  }

  [[nodiscard]] bool has_mustered() const override { return true; }
  [[nodiscard]] bool may_begin() const override {
    return has_roster_ && std::ranges::all_of(others_, &Other::is_ready);
  }
  [[nodiscard]] std::optional<Outcome> setback() const override { return verdict_; }

  void steer(const Orders& orders) override { tell_all(Steer{orders_ = orders}); }

  [[nodiscard]] Yield heed(const Yield& own) override {
    Yield strongest = own;
    for (const Other& other : others_) {
      if (other.yield.how > strongest.how) strongest = other.yield;
    }
    return strongest;
  }

  void summon(int signal) override { tell_all(tie::Summon{signal}); }

  void watch(Poll& poll) const override {
    for (const Other& other : others_) other.tie.watch(poll);
    if (is_finishing_) return;
    if (ranks_) ranks_->watch(poll);
    if (verdict_) poll.wake_by(end_at_);
  }

  void react(const Poll& poll, Attempt* attempt) override {
    const Layout& layout = workplace_.kit.layout();
    if (porch_ != nullptr && porch_->react(poll, layout, attempt) && ranks_) ranks_->look_closely();
    if (ranks_ && !is_finishing_) {
      for (const Fall& fall : ranks_->react(poll, attempt)) weigh(fall, seat_.name);
    }
    for (Other& other : others_) {
      if (other.tie.exchange(poll)) hear(other);
    }
    if (attempt == nullptr || !verdict_ || Clock::now() < end_at_) return;
    if (const std::optional<Reason> reason = verdict_->reason)
      attempt->end(Cause{*reason, verdict_->message}, tie::kShortGrace);
  }

  void follow(const Attempt& attempt) override {
    if (attempt.is_ending()) finish(attempt.cause().has_value());
  }

  void add_usage(Usage& usage) const override {
    for (const Other& other : others_) usage.add_work(other.usage);
  }

  [[nodiscard]] std::optional<Outcome> conclude(const Outcome& own) override {
    finish(false);
    if (std::ranges::any_of(others_, &Link::connected, &Other::tie)) return std::nullopt;
    Outcome outcome = judged(own);
    add_usage(outcome.usage);
    if (!is_portable_ || seat_.nodes == 1) return outcome;
    const std::string path = workplace_.folder.path() + std::string(kFurtherResults);
    const Result<void> written = write_for(std::nullopt, path, results_, 0600);
    if (!written && !outcome.reason) {
      outcome.reason = Reason::stage_out;
      outcome.message = written.error().message;
    }
    return outcome;
  }

 private:
  struct Other {
    std::string node;
    Link tie;
    bool is_ready = false;
    Usage usage;
    Yield yield;
  };

  void tell_all(const tie::Word& word) {
    const std::string line = others_.empty() ? "" : to_json(word);
    for (Other& other : others_) other.tie.send(line);
  }

  void finish(bool warn) {
    if (std::exchange(is_finishing_, true)) return;
    if (porch_ != nullptr) porch_->close();
    const Duration grace = verdict_ ? tie::kShortGrace : workplace_.setup.grace;
    tell_all(tie::Finish{warn, warn ? grace : kLinger});
  }

  void hear(Other& other) {
    bool is_done = false;
    while (const auto line = other.tie.take_line()) {
      std::visit(Overloaded{[&](const tie::Used& it) {
                              other.is_ready = true;
                              other.usage = it.usage;
                            },
                            [&](const Fall& it) { weigh(it, other.node); },
                            [&](const Yield& it) { other.yield = it; },
                            [&](const tie::Halted& it) { decide(blamed(it.outcome, other.node)); },
                            [&](const tie::Done& it) {
                              is_done = true;
                              other.usage = it.outcome.usage;
                              if (!it.results.empty()) results_ += it.results + "\n";
                              const bool is_short = it.outcome.reason && is_portable_;
                              if (is_short && !shortfall_)
                                shortfall_ = blamed(it.outcome, other.node);
                            },
                            [](const auto& /*for_a_further_node*/) {}},
                 from_json<tie::Word>(*line).value_or(tie::Begin{}));
    }
    if (is_done) other.tie = {};
    if (is_done || other.tie.connected()) return;
    // Once the script has ended, only results can be lost with a node.
    if (!is_finishing_) decide(tie::lost_touch_with(other.node));
    if (is_portable_ && !shortfall_) shortfall_ = tie::lost_touch_with(other.node);
  }

  static Outcome blamed(Outcome outcome, const std::string& node) {
    if (outcome.reason == Reason::cancelled || outcome.reason == Reason::time_limit ||
        outcome.reason == Reason::evicted)
      return outcome;
    // A fault is reported by the node that has it, lest this one be drained.
    const bool is_the_jobs = outcome.reason && outcome.reason != Reason::node_fault &&
                             outcome.reason != Reason::exit_code;
    if (!is_the_jobs) outcome.reason = Reason::lost;
    outcome.message = fmt::format("on node {}: {}", node,
                                  outcome.message.empty() ? "its usher has gone" : outcome.message);
    outcome.culprit = node;
    return outcome;
  }

  // What a node says of itself explains the ranks that have died there or since.
  void decide(Outcome outcome) {
    if (verdict_ && !std::exchange(is_for_a_rank_, false)) return;
    verdict_ = std::move(outcome);
    end_at_ = {};
  }

  void weigh(const Fall& fall, const std::string& node) {
    const Moment now = Clock::now();
    if (verdict_ || (!fall.by_itself && now < calm_from_)) return;
    if (!fall.by_itself) calm_from_ = now + kAftermath;
    if (!fall.status) return;
    Outcome outcome = bare_outcome(fall_of(fall.rank, node, *fall.status));
    outcome.exit_code = exit_code_of(*fall.status);
    outcome.culprit = node;
    if (!is_crash(*fall.status) || seat_.no_kill) {
      // The others of one `sheaf run` are ended for the sake of the first that fails.
      if (!stumble_ || exit_code_of(*fall.status) != 128 + SIGTERM) stumble_ = std::move(outcome);
      return;
    }
    verdict_ = std::move(outcome);
    is_for_a_rank_ = true;
    end_at_ = now + kAftermath;
  }

  [[nodiscard]] Outcome judged(Outcome own) const {
    const bool is_the_scripts = own.reason == Reason::exit_code || own.reason == Reason::signal;
    const std::optional<Outcome>& better = verdict_ || own.reason ? verdict_ : shortfall_;
    if (better && (!own.reason || is_the_scripts || own.message == better->message)) {
      own.reason = better->reason;
      own.message = better->message;
      own.culprit = better->culprit;
      if (better->exit_code > 0) own.exit_code = better->exit_code;
    } else if (stumble_ && is_the_scripts) {
      own.message += ", after " + stumble_->message;
      own.culprit = stumble_->culprit;
    } else if (seat_.nodes > 1 &&
               (own.reason == Reason::out_of_memory || own.reason == Reason::out_of_scratch)) {
      own = blamed(std::move(own), seat_.name);
    }
    return own;
  }

  Workplace& workplace_;
  Seat seat_;
  bool is_portable_;
  Orders orders_;
  Porch* porch_;
  bool has_roster_;
  std::optional<RankWatch> ranks_;
  std::vector<Other> others_;
  bool is_finishing_ = false;

  std::optional<Outcome> verdict_;  // Why it must end, whatever the script makes of that.
  bool is_for_a_rank_ = false;
  Moment end_at_;
  Moment calm_from_;                  // Until then, a rank that falls may have been pushed.
  std::optional<Outcome> stumble_;    // The last that is the script's own business.
  std::optional<Outcome> shortfall_;  // Why a node's results have not come.
  std::string results_;
};

}  // namespace

Outcome tie::lost_touch_with(const std::string& node) {
  Outcome outcome = bare_outcome({Reason::lost, "lost touch with node " + node});
  outcome.culprit = node;
  return outcome;
}

std::unique_ptr<Gang> first_of_gang(Workplace& workplace, const Start& program, Porch* porch) {
  return std::make_unique<First>(workplace, program, porch);
}

}  // namespace sheaf::keeper
