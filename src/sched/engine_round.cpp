#include "sched/engine_round.h"

#include "sched/handover.h"
#include "sched/order.h"

namespace sheaf::sched {
namespace {

Hold hold_under(const Board& board, const Line& line, const Offer& offer) {
  return hold_in_engine(line.request(), board.hosts.at(offer.sample));
}

// An exclusive job takes more than it has asked for.
std::optional<Allowance::Shortage> shortage_for(Agenda& agenda, const Line& line,
                                                const Hold& hold) {
  Amount amount;
  amount.add(hold);
  const Draws draws = agenda.board.quotas().draws(line.party->quotas, line.request(), amount);
  return agenda.allowance.shortage(draws, end_of(line.request(), agenda.now));
}

// Says whether an engine has got the line's next task.
bool hand_over(Agenda& agenda, Line& line, Handover& handover) {
  const auto kept = agenda.allowance.let_go(line);
  agenda.decisions.effort += 1 + std::ssize(line.shape->prospects.in_engines);
  if (Survey survey{.has_nodes = true}; agenda.is_held_back(line, survey)) {
    Agenda::judge(line, survey.verdict);
    return false;
  }
  const std::optional<Offer> offer = handover.choose(line);
  if (!offer) {
    for (const auto& [draw, from] : kept) agenda.allowance.keep(line, {draw}, from);
    return false;
  }
  const Hold hold = hold_under(agenda.board, line, *offer);
  if (const auto shortage = shortage_for(agenda, line, hold)) {
    line.shape->offers.clear();
    Agenda::judge(line, {.reason = Reason::limit, .draw = shortage->draw});
    return false;
  }
  const AttemptId attempt = agenda.admit(line, {.holds = {{offer->engine, hold}}, .queued = true});
  agenda.decisions.placements.back().expected = offer->start;
  agenda.decisions.placements.back().sample = offer->sample;
  handover.lodge(line, *offer, attempt);
  agenda.advance(line);
  return true;
}

}  // namespace

bool set_bars(Agenda& agenda) {
  std::optional<Handover> handover;
  bool any = false;
  for (const Line& line : agenda.lines) {
    Shape& shape = *line.shape;
    if (line.job != shape.ready.begin()) continue;
    shape.bar.reset();
    if (!line.request().benchmark || shape.prospects.in_engines.empty() || line.profile->slot)
      continue;
    if (!handover) handover.emplace(agenda.board, agenda.decisions, agenda.now);
    const std::optional<Offer> offer = handover->pacemaker(line);
    if (!offer || shortage_for(agenda, line, hold_under(agenda.board, line, *offer))) continue;
    shape.bar = handover->bar_of(line, *offer);
    any = true;
  }
  return any;
}

void turn_to_engines(Agenda& agenda) {
  std::vector<Line*> playing;
  for (Line& line : agenda.lines) {
    line.shape->offers.clear();
    if (line.tasks_left == 0 || line.evicting || line.shape->prospects.in_engines.empty() ||
        line.profile->slot) {
      continue;
    }
    line.done = false;
    playing.push_back(&line);
  }
  if (playing.empty()) return;
  Handover handover(agenda.board, agenda.decisions, agenda.now);
  Order order(playing, agenda.board, Order::Purpose::turn, agenda.now);
  while (Line* line = order.first()) {
    hand_over(agenda, *line, handover) && !line->done ? order.update(*line) : order.remove(*line);
  }
}

}  // namespace sheaf::sched
