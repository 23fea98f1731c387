#include "sched/lending.h"

#include <algorithm>
#include <cmath>

#include "sched/hours.h"

namespace sheaf::sched {
namespace {

using namespace std::chrono_literals;
using Fraction = std::chrono::duration<double>;

constexpr Duration kHorizon = std::chrono::days{35};
// Less would mostly go on moving its files.
constexpr Duration kLeastStint = 10min;
constexpr Fraction kHalfLife = std::chrono::days{14};
// A new machine is taken to have been interrupted once in this time.
constexpr Fraction kFirstGuess = 24h;
constexpr Seconds kUnsaidLength = 8h;

}  // namespace

std::vector<Spell> spells_of(const Calendar& calendar, Instant now) {
  std::vector<Spell> all;
  for (Instant time = now; time < now + kHorizon;) {
    const std::optional<OpenSpell> spell = open_spell(calendar.hours, time);
    if (!spell || !spell->until) return {};
    all.push_back({spell->from, time = *spell->until});
  }
  for (const Spell& holiday : calendar.holidays) {
    if (holiday.until > now && holiday.from < now + kHorizon) all.push_back(holiday);
  }
  std::ranges::sort(all);
  std::vector<Spell> apart;
  for (const Spell& spell : all) {
    if (apart.empty() || spell.from > apart.back().until) apart.push_back(spell);
    apart.back().until = std::max(apart.back().until, spell.until);
  }
  for (Spell& spell : apart) spell.until -= calendar.notice;
  std::erase_if(apart, [&](const Spell& it) { return it.until <= std::max(it.from, now); });
  if (apart.empty()) apart.emplace_back();  // Never, rather than always.
  return apart;
}

std::optional<Spell> spell_at(const std::vector<Spell>& spells, Instant now) {
  const auto found = std::ranges::find_if(spells, [&](const Spell& it) { return it.until > now; });
  return found == spells.end() ? std::nullopt : std::optional(*found);
}

std::optional<Instant> first_fit(const std::vector<Spell>& spells, const Request& request,
                                 Instant from) {
  if (spells.empty()) return from;
  // Somebody is waiting for an interactive job, and would rather have what is left than nothing.
  const bool may_be_cut = request.checkpoint || (request.interactive && !request.time);
  if (!request.time && !may_be_cut) return std::nullopt;
  Duration length = request.time ? Duration(*request.time) : kLeastStint;
  if (may_be_cut) length = std::min(length, kLeastStint);
  for (const Spell& spell : spells) {
    if (const Instant start = std::max(from, spell.from); start + length <= spell.until)
      return start;
  }
  return std::nullopt;
}

Steadiness after(Steadiness past, Duration open, bool was_interrupted) {
  const Fraction time = std::max(open, Duration{});
  const double kept = std::exp2(-time / kHalfLife);
  // Few enough digits to come back from the store unchanged.
  const auto rounded = [](double it) { return std::round(it * 1e6) / 1e6; };
  return {rounded(kept * past.open_s + time.count()),
          rounded(kept * past.interruptions + (was_interrupted ? 1 : 0))};
}

Seconds expected_availability(const Steadiness& past) {
  return std::chrono::ceil<Seconds>((Fraction(past.open_s) + kFirstGuess) /
                                    (past.interruptions + 1));
}

int risk_of(const Steadiness& past, const Request& request) {
  Seconds at_stake = request.time.value_or(kUnsaidLength);
  if (request.checkpoint && request.checkpoint->every > 0s)
    at_stake = std::min(at_stake, request.checkpoint->every);
  return static_cast<int>(-10 * std::expm1(-Fraction(at_stake) / expected_availability(past)));
}

}  // namespace sheaf::sched
