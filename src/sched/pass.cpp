#include "sched/pass.h"

#include <algorithm>

#include "sched/handover.h"
#include "sched/order.h"
#include "sched/patience.h"
#include "sched/preemption.h"
#include "sched/siting.h"
#include "sched/urgency.h"

namespace sheaf::sched {
namespace {

// Conservative backfill plans no further than this many jobs of one shape.
constexpr std::size_t kDeepestPlan = 10'000;

enum class Move : std::uint8_t { advanced, deferred, waits };

class Pass {
 public:
  Pass(Board& board, AttemptId& last_attempt, Instant now)
      : board_(board),
        last_attempt_(last_attempt),
        now_(now),
        keeps_diary_(board.policy().discipline == Discipline::conservative),
        allowance_(board.quotas()),
        preemptor_(board, lots_, decisions_, now) {}

  Decisions run() {
    lots_.reserve(board_.hosts.size());
    for (const auto& [id, host] : board_.hosts)
      lots_.emplace_back(host, board_, last_attempt_, now_);
    form_lines();
    set_bars();
    if (keeps_diary_) reserve_from_diary();
    play_round(Clout::owner);
    play_round(Clout::guest);
    if (!board_.engines.empty()) turn_to_engines();
    preemptor_.finish();
    if (thwarted_ && !decisions_.placements.empty()) decisions_.wake_by(now_);
    note_overtaking(board_, lines_, decisions_, now_);
    for (const Placement& placement : decisions_.placements)
      board_.backlog.take_task(placement.job);
    return std::move(decisions_);
  }

 private:
  void form_lines() {
    for (auto& [profile, shape] : board_.backlog.shapes()) {
      board_.matchmaker.review(profile, shape.prospects, board_.hosts, now_);
      if (!shape.party) shape.party = board_.party_of(profile);
    }
    lines_.reserve(board_.backlog.shapes().size());
    for (auto& [profile, shape] : board_.backlog.shapes()) {
      const PartyId party = shape.party.value_or(0);
      shape.judged = false;
      auto job = shape.ready.begin();
      for (std::size_t n = 0; n < (keeps_diary_ ? kDeepestPlan : 1) && job != shape.ready.end();
           ++n) {
        lines_.push_back({&profile, &shape, party, &board_.party(party), job, job->second.tasks});
        Line& line = lines_.back();
        line.precedence = precedence_of(line, board_, now_);
        line.precedence.collected =
            shape.verdict.idles_cpus && shape.collecting.job == job->first &&
            Siting(line, Clout::guest, lots_, board_, allowance_, now_).survey().has_room;
        ++job;
      }
    }
  }

  // Only with a benchmark can an engine finish a job before an agent that has room for it now.
  void set_bars() {
    std::optional<Handover> handover;
    for (const Line& line : lines_) {
      Shape& shape = *line.shape;
      if (line.job != shape.ready.begin()) continue;
      shape.bar.reset();
      if (!line.request().benchmark || shape.prospects.in_engines.empty()) continue;
      if (!handover) handover.emplace(board_, decisions_, now_);
      const std::optional<Offer> offer = handover->pacemaker(line);
      if (!offer || shortage_for(line, hold_under(line, *offer))) continue;
      shape.bar = handover->bar_of(line, *offer);
      // The bar falls as the engine fills.
      thwarted_ = true;
    }
  }

  [[nodiscard]] Hold hold_under(const Line& line, const Offer& offer) const {
    const Request& request = line.request();
    return {demand(request, board_.hosts.at(offer.sample).spec).times(request.nodes)};
  }

  // An exclusive job takes more than it has asked for.
  std::optional<Allowance::Shortage> shortage_for(const Line& line, const Hold& hold) {
    Amount amount;
    amount.add(hold);
    const Draws draws = board_.quotas().draws(line.party->quotas, line.request(), amount);
    return allowance_.shortage(draws, end_of(line.request(), now_));
  }

  void reserve_from_diary() {
    auto old = std::exchange(board_.diary, {});
    for (Line& line : lines_) {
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
    for (Line& line : lines_) {
      // A job's own pools come first among its candidates.
      const bool has_clout = least == Clout::guest || line.party->preempts() ||
                             (!line.candidates().empty() && line.candidates()[0].clout >= least);
      if (has_clout && !line.done) playing.push_back(&line);
    }
    for (const auto purpose : {Order::Purpose::turn, Order::Purpose::backfill}) {
      if (playing.empty()) return;
      playing = serve(Order(playing, board_, purpose, now_), purpose);
    }
  }

  void turn_to_engines() {
    std::vector<Line*> playing;
    for (Line& line : lines_) {
      line.shape->offers.clear();
      if (line.tasks_left == 0 || line.evicting || line.shape->prospects.in_engines.empty())
        continue;
      line.done = false;
      playing.push_back(&line);
    }
    if (playing.empty()) return;
    Handover handover(board_, decisions_, now_);
    Order order(playing, board_, Order::Purpose::turn, now_);
    while (Line* line = order.first()) {
      hand_over(*line, handover) && !line->done ? order.update(*line) : order.remove(*line);
    }
  }

  bool hand_over(Line& line, Handover& handover) {
    const auto kept = allowance_.let_go(line);
    decisions_.effort += 1 + std::ssize(line.shape->prospects.in_engines);
    if (Survey survey{.has_nodes = true}; is_held_back(line, survey)) {
      judge(line, survey.verdict);
      return false;
    }
    const std::optional<Offer> offer = handover.choose(line);
    if (!offer) {
      for (const auto& [draw, from] : kept) allowance_.keep(line, {draw}, from);
      return false;
    }
    const Hold hold = hold_under(line, *offer);
    if (const auto shortage = shortage_for(line, hold)) {
      line.shape->offers.clear();
      judge(line, {.reason = Reason::limit, .draw = shortage->draw});
      return false;
    }
    const AttemptId attempt = admit(line, {.holds = {{offer->engine, hold}}, .queued = true});
    decisions_.placements.back().expected = offer->start;
    decisions_.placements.back().sample = offer->sample;
    handover.lodge(line, *offer, attempt);
    advance(line);
    return true;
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

  [[nodiscard]] bool covers_all(const Line& line) const {
    return !keeps_diary_ && line.booked.size() > lots_.size();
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
                            line->party->quotas.empty() && line->request().licences.empty();
      if (!is_plain) return false;
      const Survey survey = Siting(*line, least_, lots_, board_, allowance_, now_).survey();
      if (survey.uncovered || survey.may_preempt) return false;
      decisions_.effort += std::ssize(line->candidates());
      if (survey.has_room) deferred.push_back(line);
      judge(*line, survey.verdict);
      return true;
    });
    if (!rest.empty()) order = Order(rest, board_, Order::Purpose::turn, now_);
  }

  Line* take_turn(Line& line, const Order& order, Order::Purpose purpose, Move& move) {
    let_go(line);
    decisions_.effort += 1 + std::ssize(line.candidates());
    const Siting siting(line, least_, lots_, board_, allowance_, now_);
    Survey survey = siting.survey();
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
    if (move == Move::waits && survey.may_preempt) thwarted_ = true;
    if (move != Move::advanced) judge(line, survey.verdict);
    // A deadline job has the same nodes in both rounds.
    if (move == Move::waits && line.party->preempts()) line.done = true;
    return nullptr;
  }

  // An owner disturbs no guest while there are idle nodes elsewhere.
  bool could_overflow(const Line& line) {
    if (least_ == Clout::guest || line.party->preempts()) return false;
    Verdict unused;
    return Siting(line, Clout::guest, lots_, board_, allowance_, now_)
        .berth_now(unused)
        .has_value();
  }

  // By its queue's hours, a limit or a licence.
  bool is_held_back(Line& line, Survey& survey) {
    const Request& request = line.request();
    const auto opens = line.party->first_start(request.time, now_);
    if (opens != now_) {
      survey.verdict = {.reason = Reason::queue_closed, .start = opens};
      if (opens) decisions_.wake_by(*opens);
      return true;
    }
    if (!survey.has_nodes || (line.party->quotas.empty() && request.licences.empty())) return false;
    const auto shortage = allowance_.shortage(draws_of(line), end_of(request, now_));
    if (!shortage) return false;
    const Quota& quota = board_.quotas()[shortage->draw.quota];
    survey.verdict = {
        .reason = quota.measure == Measure::licences ? Reason::licences : Reason::limit,
        .draw = shortage->draw};
    if (shortage->kept_for != nullptr) {
      survey.verdict.behind = shortage->kept_for->job->first;
    } else if (shortage->draw.amount <= quota.most) {
      allowance_.keep(line, {shortage->draw}, now_);
    }
    return true;
  }

  Draws draws_of(const Line& line) {
    return board_.quotas().draws(line.party->quotas, line.request(), least_amount(line.request()));
  }

  // The line that the node ranks highest, if it ranks that above this one.
  Line* preferred_to(const Line& line, const Berth& berth, const Order& order) {
    const Candidate& place = *berth.front().candidate;
    if (lots_[place.index].host().spec.rank.empty()) return nullptr;
    if (suitors_.empty()) gather_suitors();
    for (const auto& [welcome, suitor] : suitors_[place.index]) {
      if (welcome <= line.welcome(place)) break;
      if (std::ranges::count(given_way_, suitor) == 0 && order.has(*suitor)) return suitor;
    }
    return nullptr;
  }

  void gather_suitors() {
    suitors_.resize(lots_.size());
    for (Line& line : lines_) {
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

  void start(Line& line, Berth berth) {
    const Request& request = line.request();
    const AttemptId attempt{raw(last_attempt_) + 1};
    Lease lease;
    for (auto& [candidate, hold] : berth) {
      const int ranks = request.ranks_on(static_cast<int>(lease.holds.size()));
      if (!request.exclusive) hold.resources.cpus = ranks * request.cpus_per_rank;
      hold.until = request.time ? now_ + *request.time : end_without_limit(attempt);
      lots_[candidate->index].started(hold);
      lease.holds.emplace_back(candidate->node, std::move(hold));
    }
    admit(line, std::move(lease));
    advance(line);
  }

  AttemptId admit(const Line& line, Lease lease) {
    const AttemptId attempt = last_attempt_ = AttemptId{raw(last_attempt_) + 1};
    const auto& [job, ready] = *line.job;
    lease.job = job;
    lease.since = now_;
    lease.name = ready.name;
    board_.admit(attempt, *line.profile, line.party_id, std::move(lease));
    decisions_.placements.push_back({attempt, job, ready.since, line.request().software});
    line.shape->collecting = {};
    Person& person = board_.person_of(line.party_id);
    if (person.oldest == job) person.overtaken.reset();
    return attempt;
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
    allowance_.keep(line, draws_of(line), now_);
    advance(line);
    return true;
  }

  // A line that is done still names its last job.
  void advance(Line& line) {
    if (--line.tasks_left == 0) {
      line.done = keeps_diary_ || std::next(line.job) == line.shape->ready.end();
      if (line.done) return;
      line.tasks_left = (++line.job)->second.tasks;
    }
    line.precedence = precedence_of(line, board_, now_);
  }

  void reserve(Line& line, const Siting& siting, Verdict& verdict) {
    std::optional<Opening> opening = siting.opening();
    if (!opening || !may_collect(line, opening->time, board_.policy(), now_, decisions_)) return;
    if (!verdict.behind) verdict.node = opening->berth.front().candidate->node;
    if (opening->time < kNoEnd) verdict.start = opening->time;
    verdict.reserved = true;
    verdict.idles_cpus = std::ranges::any_of(opening->berth, [&](const Place& place) {
      return lots_[place.candidate->index].host().free_cpus() > 0;
    });
    if (keeps_diary_) {
      note_in_diary(line, *opening);
    } else {
      for (const Candidate* candidate : opening->crew) {
        lots_[candidate->index].cover(line, line.welcome(*candidate), opening->time);
        line.booked.push_back(candidate->index);
      }
    }
    for (Place& place : opening->berth) book(line, std::move(place), opening->time);
    allowance_.keep(line, draws_of(line), opening->time);
  }

  void note_in_diary(const Line& line, const Opening& opening) {
    std::vector<Booking>& entry = board_.diary[line.job->first];
    for (const auto& [candidate, hold] : opening.berth) {
      entry.push_back({candidate->node, opening.time, hold});
    }
    if (opening.time > now_ && opening.time < kNoEnd) decisions_.wake_by(opening.time);
  }

  void book(Line& line, Place place, Instant from) {
    const std::size_t index = place.candidate->index;
    lots_[index].reserve({&line, line.welcome(*place.candidate), from, std::move(place.hold),
                          latest_start(line, std::min(from, line.shape->collecting.promise))});
    line.booked.push_back(index);
  }

  // What was kept for a line is its own to use when its turn comes again.
  void let_go(Line& line) {
    if (line.booked.empty()) return;
    for (const std::size_t index : std::exchange(line.booked, {})) lots_[index].cancel(line);
    if (!line.evicting) allowance_.let_go(line);
    board_.diary.erase(line.job->first);
  }

  // The first of a shape's jobs that is left waiting speaks for it.
  void judge(Line& line, const Verdict& verdict) {
    Shape& shape = *line.shape;
    if (!std::exchange(shape.judged, true)) line.speaks = true;
    if (!line.speaks || line.evicting) return;
    shape.verdict = verdict;
    shape.precedence = line.precedence;
  }

  Board& board_;
  AttemptId& last_attempt_;
  Instant now_;
  bool keeps_diary_;
  bool thwarted_ = false;
  Clout least_ = Clout::guest;
  Decisions decisions_;
  std::vector<Line> lines_;
  std::vector<Lot> lots_;  // In the order of the hosts.
  std::vector<std::vector<std::pair<Welcome, Line*>>> suitors_;
  std::vector<const Line*>
      given_way_;  // In this turn. Nodes' preferences may go round in a circle.
  Allowance allowance_;
  EvictionPlans plans_;
  Preemptor preemptor_;
};

}  // namespace

Decisions run_pass(Board& board, AttemptId& last_attempt, Instant now) {
  if (board.backlog.shapes().empty() && board.yielded().empty()) {
    board.notices.clear();
    board.diary.clear();
    return {};
  }
  return Pass(board, last_attempt, now).run();
}

}  // namespace sheaf::sched
