#include "sched/slot_round.h"

#include <algorithm>

#include "sched/fences.h"
#include "sched/offers.h"
#include "sched/order.h"

namespace sheaf::sched {
namespace {

class SlotFiller {
 public:
  SlotFiller(Agenda& agenda, Line& line, const Slot& slot, const Span& span)
      : agenda_(agenda), board_(agenda.board), line_(line), slot_(slot), span_(span) {}

  // Starts the line's next task, or says why not.
  std::optional<Verdict> run() {
    const Instant now = agenda_.now;
    Verdict verdict{.reason = Reason::reservation, .slot = slot_.key};
    const std::optional<Seconds> limit = limit_within(span_, request(), now);
    // An engine gets it ahead, with its inputs, and starts it on time by itself.
    if (!limit || (now < span_.start && slot_.engine.empty())) return verdict;
    if (const auto shortage = agenda_.allowance.shortage(draws(*limit), now + *limit))
      return Verdict{.reason = board_.quotas()[shortage->draw.quota].reason(),
                     .draw = shortage->draw};
    if (slot_.engine.empty() ? start(*limit) : lodge(*limit)) return std::nullopt;
    return verdict;
  }

 private:
  [[nodiscard]] const Request& request() const { return line_.request(); }

  // A slot is outside the limits, but it brings no licences and no allocation.
  [[nodiscard]] Draws draws(Seconds limit) const {
    Quotas& quotas = board_.quotas();
    const std::string& project = line_.profile->project;
    if (project.empty()) return quotas.draws({}, request(), {});
    Request timed = request();
    timed.time = limit;
    return quotas.draws({quotas.of_project(project)}, timed, least_amount(timed));
  }

  bool start(Seconds limit) {
    Berth berth;
    for (const Candidate& candidate : line_.candidates()) {
      const Host& host = agenda_.lots[candidate.index].host();
      if (!slot_.has(host.id) || !candidate.willing || !host.usable()) continue;
      ++agenda_.decisions.effort;
      const std::optional<Room> room = room_on(host, agenda_.now + limit);
      if (!room || !room->fits(request())) continue;
      berth.push_back({&candidate, room->hold_for(request(), *room)});
      if (std::ssize(berth) < request().nodes) continue;
      for (const Place& place : berth) agenda_.lots[place.candidate->index].holds_changed();
      agenda_.start(line_, std::move(berth), limit);
      return true;
    }
    return false;
  }

  [[nodiscard]] std::optional<Room> room_on(const Host& host, Instant end) const {
    if (host.free_cpus() < request().cpus_per_node()) return std::nullopt;
    Fences others = fences_on(board_, host, agenda_.now);
    const auto is_own = [&](const Fence& it) { return it.slot == &slot_; };
    const Fence own = *std::ranges::find_if(others, is_own);
    std::erase_if(others, is_own);
    if (std::ranges::any_of(others, [&](auto& it) { return it.closes_node() && it.from < end; }))
      return std::nullopt;
    Room room = fenced_timeline(others, board_, host, agenda_.now).least(agenda_.now, end);
    room.confine_to(own.hold);
    for (const Hold& hold : holds_inside(own, board_, host)) room.take(hold);
    room.narrow_to(host.room());
    return room;
  }

  // No more at once than it holds, so that each can be given the limit that it has left.
  bool lodge(Seconds limit) {
    const auto engine = std::ranges::find_if(
        board_.engines, [&](const auto& entry) { return entry.second.terms.name == slot_.engine; });
    if (engine == board_.engines.end()) return false;
    const Host* sample = sample_in(engine->second, line_.shape->prospects, board_.hosts);
    if (sample == nullptr) return false;
    const Host& own = board_.hosts.at(engine->first);
    const Hold hold = hold_in_engine(request(), *sample);
    int free = 0;
    for (const Allotment& node : slot_.nodes) free += node.granted.cpus;
    for (const auto& [key, held] : own.holds()) {
      if (board_.tenants().at(key.second).slot == slot_.key) free -= held.resources.cpus;
    }
    if (free < hold.resources.cpus || !own.usable()) return false;

    const AttemptId attempt = agenda_.admit(line_, {.holds = {{own.id, hold}}, .queued = true});
    Placement& placement = agenda_.decisions.placements.back();
    placement.expected = std::max(span_.start, agenda_.now);
    placement.sample = sample->id;
    placement.limit = limit;
    engine->second.lodgers[attempt] = {line_.job->first, *line_.profile, agenda_.now};
    agenda_.advance(line_);
    return true;
  }

  Agenda& agenda_;
  Board& board_;
  Line& line_;
  const Slot& slot_;
  Span span_;
};

std::optional<Verdict> start_in_slot(Agenda& agenda, Line& line) {
  // A job whose slot is at a peer has no node here.
  if (line.request().sites.must_leave) return Verdict{.reason = Reason::no_node};
  const Slot* slot = agenda.board.kept_slot(line.profile->slot);
  const std::optional<Span> span = slot != nullptr ? slot->span_at(agenda.now) : std::nullopt;
  if (!span) return Verdict{.reason = Reason::reservation, .slot = line.profile->slot};
  return SlotFiller(agenda, line, *slot, *span).run();
}

}  // namespace

std::optional<Seconds> limit_within(const Span& span, const Request& request, Instant now) {
  const Seconds left = std::chrono::ceil<Seconds>(span.end - std::max(span.start, now));
  const Seconds wanted =
      std::min(request.time.value_or(left), std::chrono::ceil<Seconds>(span.end - span.start));
  if (left <= Seconds{} || 2 * left < wanted) return std::nullopt;
  return std::min(left, wanted);
}

void fill_slots(Agenda& agenda) {
  std::vector<Line*> playing;
  for (Line& line : agenda.lines) {
    if (line.profile->slot) playing.push_back(&line);
  }
  if (playing.empty()) return;
  Order order(playing, agenda.board, Order::Purpose::turn, agenda.now);
  while (Line* line = order.first()) {
    if (const std::optional<Verdict> verdict = start_in_slot(agenda, *line)) {
      Agenda::judge(*line, *verdict);
      line->done = true;
    }
    line->done ? order.remove(*line) : order.update(*line);
  }
}

}  // namespace sheaf::sched
