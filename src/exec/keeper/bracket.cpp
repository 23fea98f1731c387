#include "exec/keeper/bracket.h"

#include "base/enum.h"
#include "exec/keeper/causes.h"
#include "model/hooks.h"

namespace sheaf::keeper {
namespace {

Outcome after_failed_prolog(Outcome outcome) {
  const Reason reason = outcome.reason.value_or(Reason::prolog_failed);
  if (reason == Reason::cancelled || reason == Reason::evicted || reason == Reason::node_fault ||
      reason == Reason::launch_failed) {
    return outcome;
  }
  outcome.reason = Reason::prolog_failed;
  outcome.message = "its queue's prolog failed: " + outcome.message;
  return outcome;
}

}  // namespace

Start Bracket::begin(Start program) {
  program_ = std::move(program);
  phase_ = prolog_.empty() ? Phase::program : Phase::prolog;
  return prolog_.empty() ? program_ : hook(prolog_, "prolog");
}

Orders Bracket::steer(const Orders& orders) {
  program_.orders = orders;
  return step_orders();
}

Orders Bracket::step_orders() const {
  Orders orders = program_.orders;
  if (phase_ != Phase::program) orders.time_limit = kHookLimit;
  if (phase_ == Phase::epilog) orders.stop = orders.kill;
  return orders;
}

Start Bracket::hook(const std::string& text, const char* name) const {
  Start start = program_;
  start.invocation.interpreter.clear();
  start.invocation.arguments = {"/bin/sh", "-ec", text, name};
  start.invocation.input.clear();
  start.invocation.seat = {};
  start.invocation.containers = {};
  start.invocation.streams = Streams::files;
  start.limits = for_a_helper(start.limits);
  start.orders = step_orders();
  return start;
}

std::optional<Start> Bracket::step_ended(const Outcome& outcome) {
  program_.invocation.append = true;
  if (phase_ == Phase::epilog) {
    outcome_.end_time = outcome.end_time;
    return std::nullopt;
  }
  if (phase_ == Phase::prolog && !outcome.reason && !program_.orders.stop) {
    phase_ = Phase::program;
    return program_;
  }
  outcome_ = phase_ == Phase::program ? outcome
             : outcome.reason         ? after_failed_prolog(outcome)
                                      : bare_outcome(cancelled());
  if (epilog_.empty()) return std::nullopt;
  phase_ = Phase::epilog;
  Start start = hook(epilog_, "epilog");
  std::vector<std::string>& variables = start.invocation.variables;
  variables.push_back("SHEAF_EXIT_CODE=" +
                      (outcome_.exit_code ? std::to_string(*outcome_.exit_code) : ""));
  variables.push_back("SHEAF_REASON=" +
                      std::string(outcome_.reason ? name_of(*outcome_.reason) : ""));
  return start;
}

}  // namespace sheaf::keeper
