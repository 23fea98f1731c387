#include "core/talks.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "core/reservation_views.h"
#include "core/slots.h"
#include "core/talk_rounds.h"

namespace sheaf::core {
namespace {

using namespace std::chrono_literals;
using Stage = Talk::Stage;

constexpr Duration kConfirmPatience = 5s;
constexpr Duration kEnginePatience = 25s;
constexpr Duration kLongestSearch = 20s;
constexpr int kMostRounds = 64;
constexpr int kMostTries = 3;

// A member that ends the talk destroys it, so it is its caller's last step.
class Negotiator {
 public:
  Negotiator(Turn& turn, Talk& talk) : turn_(turn), state_(turn.state), talk_(talk) {}

  void begin() {
    const ReservationRequest& request = talk_.request;
    talk_.began = turn_.now;
    talk_.rounds = 0;
    talk_.have_led.clear();
    talk_.earlier.reset();
    // An offer is of no use if it has begun by the time that it is accepted.
    const bool waits = !request.accept && request.starts.empty();
    const Instant soonest =
        std::chrono::ceil<Seconds>(turn_.now + (waits ? state_.policy().reservations.hold : 1s));
    const Instant asked =
        request.starts.empty() ? request.begin.value_or(soonest) : request.starts[0];
    talk_.floor = std::max<Instant>(std::chrono::ceil<Seconds>(asked), soonest);
    if (!request.starts.empty()) talk_.fixed = talk_.floor;
    talk_.order.resize(request.parts.size());
    std::iota(talk_.order.begin(), talk_.order.end(), 0);
    start_over();
  }

  void hear(NodeId host, const peer::Kept& answer) {
    const bool is_asking = talk_.stage == Stage::asking;
    if (answer.question != (is_asking ? talk_.question : 0)) return;
    const bool is_awaited = talk_.awaited.erase({host, answer.part}) > 0;
    if (is_asking && is_awaited) note_answer(turn_, talk_, host, answer);
    if (is_asking) return is_awaited ? weigh() : void();
    if (answer.phase == SlotPhase::over) {
      if (answer.grant.engine) talk_.refusers.emplace_back(host, *answer.grant.engine);
      return lose(host, answer.part, answer.why);
    }
    if (!is_awaited) return;
    SlotView& grant = talk_.record.parts[answer.part].grant;
    grant.engine_reservation = answer.grant.engine_reservation;
    if (talk_.awaited.empty()) conclude();
  }

  // The host has no slot for the part any more, or for any if that is empty.
  void lose(NodeId host, std::optional<int> part, const std::string& why) {
    const auto is_lost = [&](const PartRecord& it) {
      return it.host == host && part.value_or(it.grant.part - 1) == it.grant.part - 1;
    };
    const std::size_t bids = std::erase_if(talk_.bids, is_lost);
    if (talk_.stage == Stage::asking) {
      // One that has been settled is found out when it is to be confirmed.
      if (talk_.awaited.erase({host, talk_.order[talk_.settled]}) + bids == 0) return;
      talk_.objections.push_back(said_by(state_, host, why));
      return weigh();
    }
    const bool has_choice = talk_.stage == Stage::offered && talk_.order.size() == 1;
    if (has_choice ? !talk_.bids.empty() : std::ranges::none_of(talk_.record.parts, is_lost))
      return;
    talk_.setback = said_by(state_, host, why);
    if (talk_.request.accept && ++talk_.tries < kMostTries) return begin();
    end(ReservationState::refused, talk_.setback);
  }

  void time_out() {
    if (talk_.stage == Stage::offered)
      return end(ReservationState::refused, "its offers have lapsed");
    const std::string why = "it has not answered in time";
    for (const auto& [host, part] : talk_.awaited) {
      if (host != NodeId{}) talk_.silent.insert(host);
      talk_.objections.push_back(said_by(state_, host, why));
    }
    if (talk_.stage == Stage::confirming) {
      const auto [host, part] = *talk_.awaited.begin();
      const std::optional<std::string>& engine = talk_.record.parts[part].grant.engine;
      if (engine) talk_.refusers.emplace_back(host, *engine);
      return lose(host, part, engine ? fmt::format("engine {} has not answered", *engine) : why);
    }
    talk_.awaited.clear();
    weigh();
  }

  void confirm() {
    talk_.stage = Stage::confirming;
    talk_.bids.clear();
    talk_.deadline = turn_.now + kConfirmPatience;
    state_.is_settled = false;
    release_all_but(talk_.record.parts);
    talk_.awaited = talk_.asked;
    for (const PartRecord& part : talk_.record.parts) {
      if (part.grant.engine) talk_.deadline = turn_.now + kEnginePatience;
      tell_host(turn_, part.host, talk_.record.id, part.grant.part - 1, true);
    }
  }

  void end(ReservationState ending, std::string why, std::vector<SlotView> nearest = {}) {
    release_all_but({});
    talk_.record.parts.clear();
    talk_.record.state = ending;
    talk_.record.message = std::move(why);
    ReservationView view = view_of(talk_.record, turn_.now);
    view.nearest = std::move(nearest);
    std::erase(talk_.objections, talk_.record.message);
    view.objections = std::move(talk_.objections);
    turn_.send({NodeId{}, Negotiated{std::move(view)}});
    state_.reservations.talks.erase(ReservationId{talk_.record.id});
  }

 private:
  void release_all_but(const std::vector<PartRecord>& kept) {
    std::erase_if(talk_.asked, [&](const auto& it) {
      const auto is_it = [&](auto& part) {
        return it == std::pair(part.host, part.grant.part - 1);
      };
      if (std::ranges::any_of(kept, is_it)) return false;
      tell_host(turn_, it.first, talk_.record.id, it.second, false);
      return true;
    });
  }

  void start_over() {
    release_all_but({});
    talk_.settled = 0;
    talk_.lapse = Instant::max();
    talk_.record.parts.assign(talk_.order.size(), {.grant = {.part = 0}});
    ask();
  }

  void ask() {
    state_.is_settled = false;
    ask_for_part(turn_, talk_);
    weigh();
  }

  [[nodiscard]] bool is_in_time(const PartRecord& it) const {
    return it.grant.start_time <= latest_start(talk_, it.grant.part - 1).value_or(Instant::max());
  }

  void weigh() {
    if (!talk_.awaited.empty()) return;
    const int part = talk_.order[talk_.settled];
    if (talk_.bids.empty()) return give_up(part);
    const PartRecord best = talk_.bids.front();
    if (!talk_.request.in_turn && talk_.settled > 0 && best.grant.start_time > talk_.floor)
      return try_again(part, best.grant.start_time);
    if (talk_.settled == 0) {
      if (std::exchange(talk_.floor, best.grant.start_time) != talk_.floor) talk_.have_led.clear();
      talk_.have_led.insert(part);
    }
    talk_.record.parts[part] = best;
    if (++talk_.settled < talk_.order.size()) {
      release_all_but(talk_.record.parts);
      return ask();
    }
    --talk_.settled;
    const auto in_time = [this](const PartRecord& it) { return is_in_time(it); };
    if (!std::ranges::all_of(talk_.record.parts, in_time)) return refuse_with_nearest();
    if (talk_.request.accept) return confirm();
    if (talk_.order.size() > 1) talk_.bids = talk_.record.parts;
    std::erase_if(talk_.bids, std::not_fn(in_time));
    release_all_but(talk_.bids);
    talk_.stage = Stage::offered;
    talk_.deadline = talk_.lapse;
    state_.is_settled = false;
    turn_.send({NodeId{}, Negotiated{view_of(talk_, turn_.now)}});
  }

  // An earlier part may have taken the only room that this one could use, so it first gets to lead.
  void try_again(int part, Instant start) {
    const Duration spent = turn_.now - talk_.began;
    if (++talk_.rounds > kMostRounds || spent > kLongestSearch)
      return end(ReservationState::refused, "its parts find no time at which they all have room");
    if (talk_.have_led.contains(part)) {
      talk_.have_led.clear();
      // The next round must be over before its start, however slow the links are.
      talk_.floor = std::max<Instant>(start, std::chrono::ceil<Seconds>(turn_.now + spent));
    }
    std::erase(talk_.order, part);
    talk_.order.insert(talk_.order.begin(), part);
    start_over();
  }

  void give_up(int part) {
    std::string why = !talk_.setback.empty()         ? talk_.setback
                      : talk_.objections.size() == 1 ? talk_.objections.front()
                                                     : "no site has a slot for it";
    // What a site says once its engine is ruled out would only mislead.
    if (!talk_.setback.empty() || talk_.objections.size() == 1) talk_.objections.clear();
    if (talk_.order.size() > 1) why.insert(0, fmt::format("part {}: ", part + 1));
    end(ReservationState::refused, std::move(why));
  }

  void refuse_with_nearest() {
    std::vector<SlotView> nearest;
    nearest.reserve(talk_.record.parts.size());
    for (const PartRecord& part : talk_.record.parts) nearest.push_back(part.grant);
    if (nearest.size() == 1 && talk_.earlier) {
      const Instant latest = latest_start(talk_, 0).value_or(talk_.floor);
      const Instant first = talk_.request.begin.value_or(latest);
      if (first - talk_.earlier->start_time < nearest[0].start_time - latest)
        nearest = {*talk_.earlier};
    }
    if (!talk_.setback.empty()) talk_.objections.push_back(talk_.setback);
    const bool misses_start = talk_.fixed && talk_.floor > *talk_.fixed;
    end(ReservationState::refused,
        misses_start ? "it cannot be had at that time" : "it cannot be had by its deadline",
        std::move(nearest));
  }

  void conclude() {
    const ReservationId id = talk_.record.id;
    turn_.store(ReservationRecord{talk_.record});
    turn_.send({NodeId{}, Negotiated{view_of(talk_.record, turn_.now)}});
    state_.reservations.live.emplace(id, std::move(talk_.record));
    state_.reservations.talks.erase(id);
    state_.is_settled = false;
  }

  Turn& turn_;
  SiteState& state_;
  Talk& talk_;
};

}  // namespace

void open_talk(Turn& turn, const Actor& actor, ReservationRequest request, ReservationId id) {
  Talk& talk = turn.state.reservations.talks[id];
  talk.record = {id, request.name, actor.user, request.kind, request.users, request.in_turn};
  talk.request = std::move(request);
  Negotiator(turn, talk).begin();
}

Result<void> accept_offer(Turn& turn, Talk& talk, const std::string& site) {
  if (talk.stage != Stage::offered)
    return fail(ErrorCode::conflict,
                fmt::format("reservation {} is being negotiated", raw(talk.record.id)),
                "try again in a few seconds");
  const auto offer = std::ranges::find_if(talk.bids, [&](const PartRecord& it) {
    return site.empty() || same_name(it.grant.site, site);
  });
  if (offer == talk.bids.end()) {
    return fail(ErrorCode::not_found, fmt::format("it has no offer from site {}", in_quotes(site)),
                fmt::format("`sheaf reserve show {}` lists its offers", raw(talk.record.id)));
  }
  if (talk.order.size() == 1) talk.record.parts = {*offer};
  Negotiator(turn, talk).confirm();
  return {};
}

void drop_talk(Turn& turn, Talk& talk, ReservationState ending, std::string why) {
  Negotiator(turn, talk).end(ending, std::move(why));
}

void answer_heard(Turn& turn, Talk& talk, NodeId host, const peer::Kept& answer) {
  Negotiator(turn, talk).hear(host, answer);
}

void excuse_from_talks(Turn& turn, NodeId peer) {
  auto& talks = turn.state.reservations.talks;
  for (auto at = talks.begin(); at != talks.end();)
    Negotiator(turn, at++->second).lose(peer, std::nullopt, "it cannot be reached");
}

void review_talks(Turn& turn) {
  auto& talks = turn.state.reservations.talks;
  for (auto at = talks.begin(); at != talks.end();) {
    Talk& talk = at++->second;
    // The clock may have been set back.
    if (talk.deadline <= turn.now || turn.now < talk.began) Negotiator(turn, talk).time_out();
  }
}

void tell_host(Turn& turn, NodeId host, ReservationId id, int part, bool keep) {
  host == NodeId{} ? settle_slot(turn, {host, id, part}, keep)
                   : turn.tell(host, peer::Settle{id, part, keep});
}

std::string said_by(const SiteState& state, NodeId host, const std::string& why) {
  if (state.grid.peers.empty()) return why;
  return fmt::format("site {}: {}", state.grid.site_name(host), why);
}

}  // namespace sheaf::core
