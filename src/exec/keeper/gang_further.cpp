// The keeper of a node after an attempt's first. Its program is the usher.
#include <unistd.h>

#include "base/json.h"
#include "base/overloaded.h"
#include "exec/errand.h"
#include "exec/keeper/gang.h"
#include "exec/keeper/summons.h"
#include "exec/kernel_files.h"

namespace sheaf::keeper {
namespace {

constexpr Seconds kUsageInterval{1};

class Further final : public Gang {
 public:
  Further(Workplace& workplace, Porch& porch)
      : workplace_(workplace), porch_(porch), ranks_(workplace.kit.falls()) {
    unlink(results_file().c_str());
  }

  [[nodiscard]] bool has_mustered() const override { return porch_.usher_is_ready(); }
  [[nodiscard]] bool may_begin() const override { return true; }
  [[nodiscard]] std::optional<Orders> take_orders() override { return std::exchange(orders_, {}); }

  // The first node sees to an orderly departure, so that the job can save its work.
  [[nodiscard]] Yield heed(const Yield& own) override {
    if (!tie_.connected()) return own;
    if (std::exchange(told_yield_, own) != own) tell(own);
    return own.how == Retreat::vacate ? Yield{} : own;
  }

  void watch(Poll& poll) const override {
    tie_.watch(poll);
    if (!tie_.connected() || is_ending_) return;
    ranks_.watch(poll);
    poll.wake_by(next_usage_);
  }

  void react(const Poll& poll, Attempt* attempt) override {
    if (porch_.react(poll, workplace_.kit.layout(), attempt)) ranks_.look_closely();
    if (Fd socket = porch_.take_tie(); socket && !std::exchange(was_tied_, true))
      tie_ = Link(std::move(socket));
    if (tie_.connected() && !is_ending_) {
      for (const Fall& fall : ranks_.react(poll, attempt)) tell(fall);
    }
    if (tie_.exchange(poll)) hear(attempt);
    if (attempt != nullptr && !is_ending_ && Clock::now() >= next_usage_) {
      tell(tie::Used{attempt->usage()});
      next_usage_ = Clock::now() + kUsageInterval;
    }
  }

  void follow(const Attempt& attempt) override {
    if (!attempt.is_ending() || std::exchange(is_ending_, true)) return;
    porch_.close();
    // At once, and not only when the last process has gone.
    if (attempt.cause()) halt(bare_outcome(*attempt.cause()));
  }

  [[nodiscard]] std::optional<Outcome> conclude(const Outcome& own) override {
    is_ending_ = true;
    porch_.close();
    // The script may have ended over a rank's death before this node knew the cause.
    if (own.reason == Reason::out_of_memory || own.reason == Reason::out_of_scratch)
      is_told_ = false;
    halt(own);
    Outcome outcome = own;
    if (is_told_ && own.reason != Reason::node_fault) {
      outcome.reason.reset();
      outcome.message.clear();
    }
    if (loss_) outcome.culprit = loss_->culprit;
    return outcome;
  }

  void sign_off(Outcome& outcome) override {
    tell(tie::Done{outcome, text_of(results_file())});
    outcome.results.clear();
    if (tie_.connected() && outcome.reason != Reason::node_fault) outcome.reason.reset();
  }

  [[nodiscard]] bool is_settled() const override { return !tie_.connected(); }

 private:
  [[nodiscard]] std::string results_file() const {
    return workplace_.folder.path() + std::string(kFurtherResults);
  }

  void tell(const tie::Word& word) { tie_.send(to_json(word)); }

  void halt(const Outcome& outcome) {
    if (tie_.connected() && !std::exchange(is_told_, true)) tell(tie::Halted{outcome});
  }

  void hear(Attempt* attempt) {
    const auto end = [&](const std::optional<Cause>& cause, Duration patience) {
      if (attempt != nullptr) attempt->end(cause, patience);
    };
    while (const auto line = tie_.take_line()) {
      std::visit(Overloaded{[&](const tie::Begin& it) {
                              const Result<void> taken = workplace_.kit.set_roster(it.roster);
                              if (!taken)
                                return end(Cause{Reason::node_fault, taken.error().message}, {});
                              if (attempt != nullptr) attempt->restart_clock();
                              next_usage_ = {};
                            },
                            [&](const Steer& it) { orders_ = it.orders; },
                            [&](const tie::Summon& it) {
                              if (attempt != nullptr)
                                std::ignore = Summons(attempt->processes(), it.signal);
                            },
                            [&](const tie::Finish& it) {
                              is_told_ = true;
                              end(it.warn ? std::optional(cancelled()) : std::nullopt, it.patience);
                            },
                            [](const auto& /*for_the_first_node*/) {}},
                 from_json<tie::Word>(*line).value_or(tie::Used{}));
    }
    if (tie_.connected() || is_told_) return;
    const Layout& layout = workplace_.kit.layout();
    loss_ = tie::lost_touch_with(layout.roster.at(layout.places().front()).node);
    end(Cause{Reason::lost, loss_->message}, tie::kShortGrace);
  }

  Workplace& workplace_;
  Porch& porch_;
  RankWatch ranks_;
  Link tie_;
  bool was_tied_ = false;
  bool is_ending_ = false;
  bool is_told_ = false;  // The first node knows that this share is ending, and answers for it.
  std::optional<Orders> orders_;
  Yield told_yield_;
  std::optional<Outcome> loss_;
  Moment next_usage_ = kNever;
};

}  // namespace

std::unique_ptr<Gang> further_of_gang(Workplace& workplace, Porch& porch) {
  return std::make_unique<Further>(workplace, porch);
}

}  // namespace sheaf::keeper
