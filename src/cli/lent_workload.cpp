#include "cli/lent_workload.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "formats/config.h"
#include "formats/values.h"

namespace sheaf::cli {
namespace {

constexpr Seconds kUsualCost{10};

Result<Seconds> time_in(std::string_view option, std::string_view text) {
  const Result<Duration> time = parse_duration(text);
  if (time && *time >= Seconds{1}) return std::chrono::ceil<Seconds>(*time);
  return fail(ErrorCode::usage,
              fmt::format("--{}: {} is not a time such as 30m", option, in_quotes(text)));
}

Result<sim::Habits> habits_in(const ParsedWords& words) {
  sim::Habits habits{.patience = OwnerPolicy{}.patience,
                     .hides_hours = words.has("ignore-calendar")};
  if (const auto text = words.last("visits")) {
    const auto [between, length] = cut(*text, ':');
    if (length.empty()) return fail(ErrorCode::usage, "--visits takes two times, as in 7d:1h");
    habits.between_visits = SHEAF_TRY(time_in("visits", between));
    habits.visit = SHEAF_TRY(time_in("visits", length));
  }
  if (const auto text = words.last("losses"))
    habits.between_losses = SHEAF_TRY(time_in("losses", *text));
  return habits;
}

}  // namespace

std::vector<Option> with_lending_options(std::vector<Option> others) {
  others.insert(
      others.end(),
      {{"lend", 0, "[POOL=]FILE", "lend these nodes, by the hours of a file's [owner]"},
       {"visits", 0, "GAP:LENGTH", "each lent node's owner comes so often, on average: 7d:1h"},
       {"losses", 0, "GAP", "each restarts without warning so often, on average"},
       {"checkpoint", 0, "EVERY[:COST]", "every job checkpoints, at a cost of 10s by default"},
       {"ignore-calendar", 0, "", "keep the nodes' hours from the scheduler"}});
  return others;
}

Result<void> add_owners(const ParsedWords& words, sim::Machine& machine) {
  if (const auto text = words.last("checkpoint")) {
    const auto [every, cost] = cut(*text, ':');
    sim::Saving saving{SHEAF_TRY(time_in("checkpoint", every)), kUsualCost};
    if (!cost.empty()) saving.cost = SHEAF_TRY(time_in("checkpoint", cost));
    machine.saving = saving;
  }
  const sim::Habits usual = SHEAF_TRY(habits_in(words));
  for (const auto& [name, value] : words.options) {
    if (name != "lend") continue;
    const auto [before, after] = cut(value, '=');
    sim::Habits& habits = machine.owners.emplace_back(usual);
    if (!after.empty()) habits.pool = before;
    const auto is_its = [&](const NodeRecord& it) {
      return same_name(it.enrolment.pool, habits.pool);
    };
    if (!after.empty() && std::ranges::none_of(machine.nodes(), is_its))
      return fail(ErrorCode::usage, "--lend: no node is in pool " + in_quotes(habits.pool));
    const OwnerPolicy owner =
        SHEAF_TRY(read_config(std::string(after.empty() ? before : after))).node.owner;
    habits.calendar = owner.calendar;
    habits.patience = owner.patience;
  }
  if (machine.owners.empty() && usual.hides_hours)
    return fail(ErrorCode::usage, "--ignore-calendar goes with --lend");
  if (machine.owners.empty() && (usual.between_visits || usual.between_losses))
    machine.owners = {usual};
  return {};
}

}  // namespace sheaf::cli
