#include "sched/hours.h"

#include <algorithm>

namespace sheaf::sched {
namespace {

using std::chrono::days;
using std::chrono::minutes;

constexpr Duration kWeek = days{7};
constexpr Instant kSomeMonday{days{4}};

struct State {
  bool open = false;
  Instant until;  // It stays so at least until then.
};

State state_at(const Hours& hours, Instant time) {
  const auto& changes = hours.zone.changes;
  const auto next = std::ranges::upper_bound(changes, time, {}, &ClockChange::time);
  Seconds offset{};
  if (!changes.empty()) offset = (next == changes.begin() ? next : next - 1)->offset;
  const Duration into_week = ((time + offset - kSomeMonday) % kWeek + kWeek) % kWeek;

  State state{.until = time + (kWeek - into_week)};
  for (const Window& window : hours.windows) {
    if (into_week >= minutes{window.until}) continue;
    state.open = into_week >= minutes{window.from};
    state.until = time + (minutes{state.open ? window.until : window.from} - into_week);
    break;
  }
  if (next != changes.end()) state.until = std::min(state.until, next->time);
  return state;
}

// When it is next not `open`. Empty if it stays so for weeks, and so for ever.
std::optional<Instant> end_of_being(bool open, const Hours& hours, Instant from) {
  for (Instant time = from; time < from + 3 * kWeek;) {
    const State state = state_at(hours, time);
    if (state.open != open) return time;
    time = state.until;
  }
  return std::nullopt;
}

}  // namespace

std::optional<OpenSpell> open_spell(const Hours& hours, Instant now) {
  OpenSpell spell{std::max(now, hours.from.value_or(now))};
  if (!hours.windows.empty()) {
    spell.from = end_of_being(false, hours, spell.from).value_or(spell.from);
    spell.until = end_of_being(true, hours, spell.from);
  }
  if (!hours.until) return spell;
  if (spell.from >= *hours.until) return std::nullopt;
  spell.until = std::min(*hours.until, spell.until.value_or(*hours.until));
  return spell;
}

std::optional<Instant> first_start(const Hours& hours, std::optional<Seconds> limit, Instant now) {
  if (hours.always()) return now;
  // A whole week has every window, but one of them may be short of an hour.
  const Instant horizon = std::max(now, hours.from.value_or(now)) + 3 * kWeek;
  for (auto spell = open_spell(hours, now); spell && spell->from < horizon;) {
    const std::optional<Instant> close = spell->until;
    if (!hours.must_finish || !close || (limit && spell->from + *limit <= *close)) {
      return spell->from;
    }
    spell = open_spell(hours, *close);
  }
  return std::nullopt;
}

std::optional<Instant> first_start(const std::vector<const Hours*>& all,
                                   std::optional<Seconds> limit, Instant now) {
  // Windows repeat every week, so those that have not met by then never will.
  constexpr int kMostTurns = 64;
  for (int turn = 0; turn < kMostTurns; ++turn) {
    std::optional<Instant> start = now;
    for (const Hours* hours : all) {
      if (start) start = first_start(*hours, limit, *start);
    }
    if (!start || start == now) return start;
    now = *start;
  }
  return std::nullopt;
}

}  // namespace sheaf::sched
