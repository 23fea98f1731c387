#include "exec/keeper/staging.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/log.h"
#include "base/overloaded.h"
#include "exec/keeper/causes.h"

namespace sheaf::keeper {
namespace {

constexpr int kMostPortersLost = 3;

// The time limit is the program's. Yet a build that hangs must not hold its CPUs for ever.
constexpr Seconds kLeastStepLimit = std::chrono::hours{1};

}  // namespace

Staging::Staging(Porter& porter, Errand errand) : porter_(porter), errand_(std::move(errand)) {}

void Staging::steer(const Orders& orders) {
  const bool newly_stopped = orders.stop && !errand_.start.orders.stop;
  if (newly_stopped && phase_ != Phase::running) interrupted_ = true;
  errand_.start.orders = orders;
}

Orders Staging::step_orders() const {
  Orders orders = errand_.start.orders;
  if (phase_ == Phase::running) return orders;
  orders.stop = interrupted_;
  if (orders.time_limit) orders.time_limit = std::max(*orders.time_limit, kLeastStepLimit);
  return orders;
}

void Staging::step_ended(const Outcome& outcome) {
  if (phase_ == Phase::running) return leave(Purpose::bring_back, outcome);
  staging_cpu_time_ += outcome.usage.cpu_time;
  if (!interrupted_) porter_.answer(outcome);
}

Staging::Next Staging::advance() {
  if (std::exchange(interrupted_, false)) break_off();
  while (true) {
    if (std::exchange(errand_is_due_, false)) {
      if (const auto sent = porter_.send(errand_); !sent) log::error("{}", sent.error().message);
    }
    if (std::optional<PorterReport> report = porter_.take_report()) {
      Next next = heed(*std::move(report));
      if (!errand_is_due_) return next;
    } else if (porter_.present()) {
      return {};
    } else if (++porters_lost_ <= kMostPortersLost) {
      log::warn("the porter of job {} has died", errand_.start.invocation.label);
      errand_is_due_ = true;
    } else {
      return bare_outcome({Reason::lost, "its porter kept dying"});
    }
  }
}

pid_t Staging::save(Duration run_time) {
  Errand errand = errand_;
  errand.purpose = Purpose::save;
  errand.outcome.saved = run_time;
  if (porter_.send(errand)) save_ = Save::packing;
  return porter_.pid();
}

void Staging::follow_save() {
  while (is_saving()) {
    const std::optional<PorterReport> report = porter_.take_report();
    if (!report && porter_.present()) return;
    save_ = report && std::holds_alternative<Packed>(*report) ? Save::sending : Save::none;
    const Done* done = report ? std::get_if<Done>(&*report) : nullptr;
    if (done != nullptr && !done->outcome.results.empty()) checkpoint_ = done->outcome.results;
  }
}

void Staging::leave(Purpose purpose, Outcome outcome) {
  if (std::exchange(save_, Save::none) != Save::none) porter_.dismiss();
  phase_ = Phase::leaving;
  errand_.purpose = purpose;
  errand_.outcome = std::move(outcome);
  errand_is_due_ = true;
}

void Staging::break_off() {
  porter_.dismiss();
  // Work that has finished still counts, and its results still come back.
  if (phase_ == Phase::leaving) return leave(errand_.purpose, errand_.outcome);
  Outcome outcome = errand_.outcome;
  Cause cause = stopped_by(errand_.start.orders);
  outcome.reason = cause.reason;
  outcome.message = std::move(cause.message);
  leave(Purpose::bring_logs, std::move(outcome));
}

Staging::Next Staging::heed(PorterReport report) {
  const auto on_step = [&](Step& step) -> Next { return start_of(std::move(step)); };
  const auto on_ready = [&](Ready& ready) -> Next {
    phase_ = Phase::running;
    errand_.began = true;
    return start_of(std::move(ready.program));
  };
  const auto on_done = [&](Done& done) -> Next {
    if (phase_ == Phase::arriving) {
      leave(Purpose::bring_logs, std::move(done.outcome));
      return {};
    }
    done.outcome.usage.cpu_time += staging_cpu_time_;
    done.outcome.end_time = wall_clock();
    return std::move(done.outcome);
  };
  return std::visit(Overloaded{on_step, on_ready, on_done, [](Packed&) { return Next(); }}, report);
}

Start Staging::start_of(Step step) const {
  Start start{.tenancy = errand_.start.tenancy,
              .invocation = std::move(step.invocation),
              .limits = errand_.start.limits,
              .orders = step_orders(),
              .sandbox = std::move(step.sandbox)};
  if (phase_ != Phase::running) start.limits = for_a_helper(start.limits);
  return start;
}

}  // namespace sheaf::keeper
