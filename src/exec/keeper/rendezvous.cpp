#include "exec/keeper/rendezvous.h"

namespace sheaf::keeper {

bool Rendezvous::is_wanted_by(const Invocation& invocation) {
  const Seat& seat = invocation.seat;
  return seat.ranks > 1 || seat.musters() || invocation.streams != Streams::files;
}

Rendezvous::Rendezvous(Workplace& workplace, Start program) : workplace_(workplace) {
  const Seat& seat = program.invocation.seat;
  if (program.invocation.streams != Streams::files)
    console_.emplace(program, workplace.setup.account);
  if (seat.musters()) {
    workplace.kit.seat(program);
    Result<Porch> porch = Porch::open(workplace, program);
    if (!porch) {
      const bool is_the_nodes = porch.error().code != ErrorCode::forbidden;
      ended_ = bare_outcome(
          {is_the_nodes ? Reason::node_fault : Reason::launch_failed, porch.error().message});
      return;
    }
    porch_ = *std::move(porch);
  }
  if (seat.node > 0 && porch_) {
    gang_ = further_of_gang(workplace, *porch_);
    program.orders = {.stop = program.orders.stop};  // The rest comes from the first node.
  } else {
    gang_ = first_of_gang(workplace, program, porch_ ? &*porch_ : nullptr);
  }
  waiting_ = std::move(program);
}

Rendezvous::Next Rendezvous::advance() {
  if (waiting_) {
    ended_ = waiting_->orders.stop ? bare_outcome(cancelled()) : gang_->setback();
    if (!ended_ && (!gang_->may_begin() || (console_ && !console_->has_client()))) return {};
    Start program = *std::move(waiting_);
    waiting_.reset();
    if (!ended_) return program;
  }
  std::optional<Outcome> outcome = gang_ && ended_ ? gang_->conclude(*ended_) : ended_;
  if (!outcome) return {};
  is_under_way_ = false;
  return *std::move(outcome);
}

Result<pid_t> Rendezvous::launch(const Start& program) {
  const Fd usher = porch_ ? porch_->take_ushers_end() : Fd();
  std::array<Fd, 3> streams;
  if (console_) streams = SHEAF_TRY(console_->open_streams());
  Fittings fittings{.usher = usher.get(),
                    .streams = {streams[0].get(), streams[1].get(), streams[2].get()}};
  SHEAF_TRY(workplace_.prepare(program, fittings));
  if (porch_) SHEAF_TRY(porch_->open_door(workplace_));
  const pid_t first = SHEAF_TRY(
      workplace_.launcher.launch(program, workplace_.folder, workplace_.cgroups, fittings));
  if (console_) console_->launched(first);
  return first;
}

void Rendezvous::program_ended(Outcome outcome) {
  ended_ = std::move(outcome);
  if (console_) console_->program_ended();
}

std::optional<Contact> Rendezvous::contact() const {
  return porch_ && gang_->has_mustered() ? std::optional(porch_->contact()) : std::nullopt;
}

void Rendezvous::go(const Roster& roster) {
  if (waiting_) gang_->go(roster);
}

void Rendezvous::steer(const Orders& orders) {
  if (waiting_) waiting_->orders = orders;
  if (gang_) gang_->steer(orders);
  if (console_ && orders.stop) console_->hurry();
}

std::optional<Orders> Rendezvous::take_orders() {
  return gang_ ? gang_->take_orders() : std::nullopt;
}

void Rendezvous::hear(Frame frame) {
  if (console_) console_->hear(std::move(frame));
}

std::vector<Frame> Rendezvous::take_frames() {
  return console_ ? console_->take() : std::vector<Frame>();
}

void Rendezvous::watch(Poll& poll) const {
  if (porch_) porch_->watch(poll);
  if (gang_) gang_->watch(poll);
  if (console_) console_->watch(poll);
}

// An epilog is no part of it.
void Rendezvous::react(const Poll& poll, Attempt* attempt) {
  if (gang_) gang_->react(poll, is_under_way_ ? attempt : nullptr);
  if (console_) console_->react(poll);
}

void Rendezvous::follow(const Attempt& attempt) {
  if (is_under_way_) gang_->follow(attempt);
}

void Rendezvous::add_usage(Usage& usage) const {
  if (gang_) gang_->add_usage(usage);
}

void Rendezvous::sign_off(Outcome& outcome) {
  if (gang_) gang_->sign_off(outcome);
}

bool Rendezvous::is_settled() const {
  return (!gang_ || gang_->is_settled()) && (!console_ || console_->is_settled());
}

}  // namespace sheaf::keeper
