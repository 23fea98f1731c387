#include "sched/pass.h"

#include <algorithm>

#include "sched/clearance.h"
#include "sched/crowd.h"
#include "sched/engine_round.h"
#include "sched/order.h"
#include "sched/patience.h"
#include "sched/preemption.h"
#include "sched/slot_round.h"
#include "sched/urgency.h"

namespace sheaf::sched {
namespace {

enum class Move : std::uint8_t { advanced, deferred, waits };

class Pass : Agenda {
 public:
  Pass(Board& all, AttemptId& last_attempt, Instant time)
      : Agenda(all, last_attempt, time), preemptor_(board, lots, decisions, now) {}

  Decisions run() {
    if (!board.slots().empty()) clear_slots(board, decisions, now);
    // The bar falls as the engine fills.
    may_unblock_ = set_bars(*this);
    fill_slots(*this);
    if (keeps_diary) reserve_from_diary();
    play_round(Clout::owner);
    play_round(Clout::guest);
    if (!board.engines.empty()) turn_to_engines(*this);
    preemptor_.finish();
    if (may_unblock_ && !decisions.placements.empty()) decisions.wake_by(now);
    note_overtaking(board, lines, decisions, now);
    for (const Placement& placement : decisions.placements) board.backlog.take_task(placement.job);
    return std::move(decisions);
  }

 private:
  void reserve_from_diary() {
    auto old = std::exchange(board.diary, {});
    for (Line& line : lines) {
      const auto entry = old.find(line.job->first);
      if (entry == old.end()) continue;
      for (Booking& booking : entry->second) {
        const auto own = std::ranges::find(line.candidates(), booking.node, &Candidate::node);
        if (own != line.candidates().end())
          book(line, {&*own, std::move(booking.hold)}, booking.from);
      }
    }
  }

  // Of the lines that have this much clout somewhere, on those nodes.
  void play_round(Clout least) {
    least_ = least;
    std::vector<Line*> playing;
    for (Line& line : lines) {
      // A job's own pools come first among its candidates.
      const bool has_clout = least == Clout::guest || line.party->preempts() ||
                             (!line.candidates().empty() && line.candidates()[0].clout >= least);
      if (has_clout && !line.done) playing.push_back(&line);
    }
    for (const auto purpose : {Order::Purpose::turn, Order::Purpose::backfill}) {
      if (playing.empty()) return;
      playing = serve(Order(playing, board, purpose, now), purpose);
    }
  }

  // Gives those that can only backfill.
  std::vector<Line*> serve(Order order, Order::Purpose purpose) {
    std::vector<Line*> deferred;
    while (Line* line = order.first()) {
      Move move = Move::waits;
      // A job that the node prefers takes its turn first, wherever that leads it.
      given_way_.clear();
      while (Line* preferred = take_turn(*line, order, purpose, move)) {
        given_way_.push_back(std::exchange(line, preferred));
      }
      if (move == Move::deferred) deferred.push_back(line);
      move == Move::advanced && !line->done ? order.update(*line) : order.remove(*line);
      if (purpose == Order::Purpose::turn && covers_all(*line)) dismiss_plain(order, deferred);
    }
    return deferred;
  }

  // Only a hint, since the nodes that it has reserved count twice.
  [[nodiscard]] bool covers_all(const Line& line) const {
    return !keeps_diary && line.booked.size() + line.covered > lots.size();
  }

  // Once every node is spoken for, most lines can only backfill, whatever their order. Those are
  // dealt with unsorted, which halves the cost of a pass over a long queue.
  void dismiss_plain(Order& order, std::vector<Line*>& deferred) {
    std::vector<Line*> rest = order.take_all();
    std::erase_if(rest, [&](Line* line) {
      const Queue* queue = line->party->queue;
      const PeerPolicy* peer = line->party->peer;
      const bool is_plain = queue != nullptr && queue->hours.always() &&
                            (peer == nullptr || peer->hours.always()) && line->booked.empty() &&
                            !line->request().interactive && line->party->quotas.empty() &&
                            line->request().licences.empty();
      if (!is_plain) return false;
      const Survey survey = siting(*line, least_).survey();
      if (survey.uncovered || survey.may_preempt || survey.opens) return false;
      decisions.effort += std::ssize(line->candidates());
      if (survey.has_room) deferred.push_back(line);
      judge(*line, survey.verdict);
      return true;
    });
    if (!rest.empty()) order = Order(rest, board, Order::Purpose::turn, now);
  }

  // Gives the line that it must first give way to, if there is one. Otherwise it sets `move`.
  Line* take_turn(Line& line, const Order& order, Order::Purpose purpose, Move& move) {
    let_go(line);
    decisions.effort += 1 + std::ssize(line.candidates());
    const Siting siting = Agenda::siting(line, least_);
    Survey survey = siting.survey();
    if (survey.opens) decisions.wake_by(*survey.opens);
    if (is_held_back(line, survey)) {
      line.done = true;
    } else if (purpose == Order::Purpose::turn && !survey.uncovered && !survey.may_preempt) {
      if (survey.has_room) move = Move::deferred;
    } else if (auto berth = survey.has_room ? siting.berth_now(survey.verdict) : std::nullopt) {
      if (Line* preferred = preferred_to(line, *berth, order)) return preferred;
      start(line, *std::move(berth));
      move = Move::advanced;
    } else if (survey.may_preempt && !could_overflow(line) && preempt(line, siting)) {
      move = Move::advanced;
    } else if (survey.has_nodes && survey.uncovered) {
      reserve(line, siting, survey.verdict);
    }
    // What has just been started in its way can be preempted by the next pass.
    if (move == Move::waits && survey.may_preempt) may_unblock_ = true;
    if (move != Move::advanced) judge(line, survey.verdict);
    // A deadline job has the same nodes in both rounds.
    if (move == Move::waits && line.party->preempts()) line.done = true;
    return nullptr;
  }

  // An owner disturbs no guest while there are idle nodes elsewhere.
  bool could_overflow(const Line& line) {
    if (least_ == Clout::guest || line.party->preempts()) return false;
    Verdict unused;
    return siting(line, Clout::guest).berth_now(unused).has_value();
  }

  // The line that the node ranks highest, if it ranks that above this one.
  Line* preferred_to(const Line& line, const Berth& berth, const Order& order) {
    const Candidate& place = *berth.front().candidate;
    if (lots[place.index].host().spec.rank.empty()) return nullptr;
    if (suitors_.empty()) gather_suitors();
    for (const auto& [welcome, suitor] : suitors_[place.index]) {
      if (welcome <= line.welcome(place)) break;
      if (std::ranges::count(given_way_, suitor) == 0 && order.has(*suitor)) return suitor;
    }
    return nullptr;
  }

  void gather_suitors() {
    suitors_.resize(lots.size());
    for (Line& line : lines) {
      for (const Candidate& candidate : line.candidates()) {
        if (line.done || !candidate.willing) continue;
        suitors_[candidate.index].emplace_back(line.welcome(candidate), &line);
      }
    }
    for (auto& suitors : suitors_) {
      std::ranges::sort(suitors, [](const auto& one, const auto& other) {
        return std::tie(other.first, one.second->job->first) <
               std::tie(one.first, other.second->job->first);
      });
    }
  }

  // Says whether the line's next task has been dealt with.
  bool preempt(Line& line, const Siting& siting) {
    const std::vector<Eviction> evictions = siting.evictions(plans_);
    if (evictions.empty()) return false;
    if (std::ranges::all_of(evictions, &Eviction::at_once)) {
      preemptor_.suspend(evictions, line);
      Berth berth;
      for (const Eviction& eviction : evictions) berth.push_back(eviction.place);
      start(line, std::move(berth));
      return true;
    }
    const Instant cleared = preemptor_.clear(evictions, line);
    judge(line, {.reason = Reason::preempting,
                 .node = evictions.front().place.candidate->node,
                 .start = cleared});
    line.evicting = true;
    allowance.keep(line, draws_of(line), now);
    advance(line);
    return true;
  }

  void reserve(Line& line, const Siting& siting, Verdict& verdict) {
    std::optional<Opening> opening = siting.opening();
    if (!opening || !may_collect(line, opening->time, board.policy(), now, decisions)) return;
    if (!verdict.behind && !verdict.slot) verdict.node = opening->berth.front().candidate->node;
    if (opening->time < kNoEnd) verdict.start = opening->time;
    verdict.reserved = true;
    verdict.idles_cpus = std::ranges::any_of(opening->berth, [&](const Place& place) {
      return lots[place.candidate->index].host().free_cpus() > 0;
    });
    if (keeps_diary) {
      note_in_diary(line, *opening);
    } else if (const Band* band = opening->band) {
      lots.cover(line, *band, line.welcome(*band->crew.front()), opening->time);
      line.covered += band->crew.size();
    } else {
      for (const Candidate* candidate : opening->crew) {
        lots.cover(line, *candidate, opening->time);
        line.booked.push_back(candidate->index);
      }
    }
    for (Place& place : opening->berth) book(line, std::move(place), opening->time);
    allowance.keep(line, draws_of(line), opening->time);
  }

  void note_in_diary(const Line& line, const Opening& opening) {
    std::vector<Booking>& entry = board.diary[line.job->first];
    for (const auto& [candidate, hold] : opening.berth) {
      entry.push_back({candidate->node, opening.time, hold});
    }
    if (opening.time > now && opening.time < kNoEnd) decisions.wake_by(opening.time);
  }

  void book(Line& line, Place place, Instant from) {
    const std::size_t index = place.candidate->index;
    lots[index].reserve({&line, line.welcome(*place.candidate), from, std::move(place.hold),
                         latest_start(line, std::min(from, line.shape->collecting.promise))});
    line.booked.push_back(index);
  }

  // What was kept for a line is its own to use when its turn comes again.
  void let_go(Line& line) {
    if (line.booked.empty()) return;
    for (const std::size_t index : std::exchange(line.booked, {})) lots[index].cancel(line);
    lots.uncover(line);
    line.covered = 0;
    if (!line.evicting) allowance.let_go(line);
    board.diary.erase(line.job->first);
  }

  bool may_unblock_ = false;  // Whatever this pass starts may let the next start more.
  Clout least_ = Clout::guest;
  std::vector<std::vector<std::pair<Welcome, Line*>>> suitors_;  // By node, most welcome first.
  // In this turn. Nodes' preferences may go round in a circle.
  std::vector<const Line*> given_way_;
  EvictionPlans plans_;
  Preemptor preemptor_;
};

}  // namespace

Decisions run_pass(Board& board, AttemptId& last_attempt, Instant now) {
  if (board.backlog.shapes().empty() && board.yielded().empty() && board.slots().empty()) {
    board.notices.clear();
    board.diary.clear();
    return {};
  }
  return Pass(board, last_attempt, now).run();
}

}  // namespace sheaf::sched
