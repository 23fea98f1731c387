#include "formats/owner_config.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "classad/expr.h"
#include "formats/opening_hours.h"
#include "formats/policy_keys.h"
#include "model/limits.h"

namespace sheaf {
namespace {

using namespace keys;
using namespace std::chrono_literals;
using std::chrono::days;

// What the table says. The preset supplies the rest.
struct Said {
  std::optional<std::string> start;
  std::optional<std::string> suspend;
  std::optional<std::string> resume;
  std::optional<std::string> vacate;
  std::optional<Seconds> idle;
  bool has_hours = false;
  Zone zone;
};

Result<Instant> midnight_of(std::string_view date) {
  std::string text(trim(date));
  std::ranges::replace(text, '/', '-');
  if (const auto instant = parse_rfc3339(text + "T00:00:00Z")) return instant;
  return invalid(in_quotes(trim(date)) + " is not a day",
                 R"(write "2027-05-01", or "2026-12-21..2027-01-06" for several)");
}

// On the wall clock, as if that were UTC.
Result<Spell> holiday_in(const toml::node& value) {
  if (const auto* date = value.as_date()) {
    const toml::date& it = date->get();
    const std::chrono::sys_days day = std::chrono::year(it.year) / it.month / it.day;
    return Spell{day, day + days{1}};
  }
  const std::string text = SHEAF_TRY(text_in(value));
  std::string_view first = text;
  std::string_view last = text;
  for (const std::string_view joint : {"..", " to ", " - ", "\xE2\x80\x93"}) {
    const std::size_t at = text.find(joint);
    if (at == std::string::npos) continue;
    first = std::string_view(text).substr(0, at);
    last = std::string_view(text).substr(at + joint.size());
  }
  const Instant from = SHEAF_TRY(midnight_of(first));
  const Instant to = SHEAF_TRY(midnight_of(last));
  if (to < from) return invalid(in_quotes(text) + " ends before it begins");
  return Spell{from, to + days{1}};
}

Result<std::vector<Spell>> holidays_in(const toml::node& value) {
  const toml::array* items = value.as_array();
  if (items == nullptr) return std::vector{SHEAF_TRY(holiday_in(value))};
  std::vector<Spell> all;
  for (const toml::node& item : *items) all.push_back(SHEAF_TRY(holiday_in(item)));
  std::ranges::sort(all);
  return all;
}

Result<void> read_probe(const toml::node& table, const Place& place, std::vector<Probe>& probes) {
  Probe probe;
  SHEAF_TRY(read_table(table, place,
                       {key("owner.probe.name", probe.name, text_in),
                        key("owner.probe.command", probe.command, lines_in),
                        key("owner.probe.every", probe.every, period_in)}));
  if (!classad::is_plain_name(probe.name))
    return place.refuse("it needs a name: a letter, then letters, digits and _");
  if (trim(probe.command).empty()) return place.refuse("it needs a command");
  return add_named(probes, std::move(probe), place);
}

void spell_out(OwnerPolicy& policy, const Said& said) {
  if (policy.preset != Preset::dedicated) {
    const Seconds idle = said.idle.value_or(policy.preset == Preset::lab ? 5min : 15min);
    // Somebody who has only looked in leaves time for the jobs to go on.
    const auto lull = std::max(std::min(idle, policy.patience / 2), 1s).count();
    constexpr std::string_view kCalm = "OwnerLoad < 0.5 && !OnBattery";
    policy.start = fmt::format("KeyboardIdle >= {} && {} && !MemoryShort", idle.count(), kCalm);
    policy.suspend = fmt::format("KeyboardIdle < {} || OwnerLoad > 0.75 || OnBattery", lull);
    if (!said.suspend) policy.resume = fmt::format("KeyboardIdle >= {} && {}", lull, kCalm);
  }
  policy.is_lent = policy.preset != Preset::dedicated || said.suspend || said.vacate ||
                   !policy.calendar.hours.always();
  if (policy.is_lent) {
    policy.vacate = fmt::format("SuspendedFor >= {}{}", policy.patience.count(),
                                policy.preset == Preset::dedicated ? "" : " || MemoryShort");
  }
  for (const auto& [own, given] : {std::pair(&policy.start, &said.start),
                                   {&policy.suspend, &said.suspend},
                                   {&policy.resume, &said.resume},
                                   {&policy.vacate, &said.vacate}}) {
    if (!given->value_or("").empty()) *own = given->value_or("");
  }
}

Result<void> settle_calendar(OwnerPolicy& policy, Said& said, const Place& place) {
  Calendar& calendar = policy.calendar;
  Hours& hours = calendar.hours;
  if (policy.preset == Preset::lab && !said.has_hours) {
    hours.text = {"Mon-Thu 19:00-07:00", "Fri 19:00 - Mon 07:00"};
    hours.windows = SHEAF_TRY(parse_windows(hours.text));
  }
  hours.zone = std::move(said.zone);
  if (hours.windows.empty()) {
    return calendar.holidays.empty() ? Result<void>() : place.refuse("holidays need hours");
  }
  if (hours.zone.name.empty()) hours.zone = SHEAF_TRY(spell_out_zone(""));
  for (Spell& holiday : calendar.holidays)
    holiday = {instant_in(hours.zone, holiday.from), instant_in(hours.zone, holiday.until)};
  return {};
}

}  // namespace

Result<void> read_owner(const toml::node& table, const Place& place, OwnerPolicy& policy) {
  Said said{.has_hours = table.is_table() && table.as_table()->contains("hours")};
  const auto zone_in = [](const toml::node& value) {
    return text_in(value).and_then(spell_out_zone);
  };
  SHEAF_TRY(read_table(
      table, place,
      {key("owner.preset", policy.preset, one_of<Preset>(R"("dedicated", "desktop" or "lab")")),
       key("owner.start", said.start, expression_in),
       key("owner.suspend", said.suspend, expression_in),
       key("owner.resume", said.resume, expression_in),
       key("owner.vacate", said.vacate, expression_in),
       key("owner.rank", policy.rank, expression_in),
       key("owner.idle", said.idle, period_in),
       key("owner.patience", policy.patience, seconds_in),
       key("owner.cpus", policy.cpus, from_to(1, kMaxCount)),
       key("owner.memory", policy.memory_mib, mib_in),
       key("owner.disk", policy.disk_mib, mib_in),
       windows("owner.hours", policy.calendar.hours),
       key("owner.time_zone", said.zone, zone_in),
       key("owner.holidays", policy.calendar.holidays, holidays_in),
       key("owner.notice", policy.calendar.notice, seconds_in),
       key("owner.terminals", policy.terminals, list_in),
       key("owner.input", policy.input, list_in),
       key("owner.accounts", policy.accounts, list_in),
       key("owner.sleep", policy.sleep, lines_in),
       key("owner.sleep_after", policy.sleep_after, period_in),
       tables("owner.probe",
              [&](auto& value, auto& at) { return read_probe(value, at, policy.probes); })}));
  if (said.idle && policy.preset == Preset::dedicated)
    return place.refuse(R"(`idle` needs preset = "desktop" or "lab")");
  SHEAF_TRY(settle_calendar(policy, said, place));
  spell_out(policy, said);
  return {};
}

}  // namespace sheaf
