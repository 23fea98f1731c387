#include "formats/policy_reader.h"

#include "base/size.h"
#include "formats/engine_config.h"
#include "formats/opening_hours.h"
#include "formats/policy_keys.h"
#include "formats/values.h"
#include "model/limits.h"

namespace sheaf {
namespace {

using namespace keys;

Result<Seconds> limit_in(const toml::node& value) {
  // "1-12:00:00", as Slurm and `sheaf queues` write it. With one colon it could mean two things.
  const std::string text = text_in(value).value_or("");
  const TimeLimit clock =
      std::ranges::count(text, ':') == 2 ? SHEAF_TRY(parse_time_limit(text)) : TimeLimit();
  const Seconds limit = clock ? *clock : SHEAF_TRY(period_in(value));
  if (limit > kMaxTime) return invalid("the time must be no more than 100 years");
  return limit;
}

Result<Seconds> grace_in(const toml::node& value) {
  return seconds_in(value) == Seconds{} ? Seconds{} : limit_in(value);
}

Result<Duration> hours_in(const toml::node& value) {
  using Real = std::chrono::duration<double, std::ratio<3600>>;
  return std::chrono::round<Duration>(Real(SHEAF_TRY(amount_in(value))));
}

Result<Names> pools_in(const toml::node& value) {
  Names pools = SHEAF_TRY(names_in(value));
  if (pools.empty()) return invalid("name at least one, or leave the key out for all");
  return pools;
}

Result<Names> members_in(const toml::node& value) {
  Names members = SHEAF_TRY(list_in(value));
  for (const std::string& member : members) {
    if (member.empty() || member == "@" || member.find(',') != std::string::npos ||
        trim(member) != member) {
      return invalid(in_quotes(member) + " is neither a user nor a Unix group",
                     R"(write each by itself: ["ana", "@chem"])");
    }
  }
  return members;
}

Result<std::string> shell_text_in(const toml::node& value) {
  std::string text = SHEAF_TRY(lines_in(value));
  if (std::ssize(text) > kMaxWordBytes || text.find('\0') != std::string::npos) {
    return invalid("it has a NUL byte, or is longer than " + bytes_in_words(kMaxWordBytes));
  }
  return text;
}

Key reclaim(std::string_view name, Reclaim& target) {
  return key(name, target, one_of<Reclaim>(R"("next_slot", "suspend" or "requeue")"));
}

// Yes, no, or during some hours.
Key interactive(Queue& queue) {
  return {"queue.interactive", [&queue](const toml::node& value, const Place& place) {
            return (value.is_boolean() ? key("", queue.interactive, flag_in)
                                       : windows("", queue.interactive_hours))
                .read(value, place);
          }};
}

Result<void> check_defaults(const Queue& queue, const Place& place) {
  if (queue.most.time && queue.default_time > queue.most.time) {
    return place.refuse("its default_time is more than its max_time");
  }
  if (queue.most.cpus && queue.default_cpus > queue.most.cpus) {
    return place.refuse("its default_cpus is more than its max_cpus");
  }
  if (queue.preempts() && !queue.users && !queue.groups) {
    return place.refuse("a queue that preempts must name its users or groups");
  }
  return {};
}

}  // namespace

Key PolicyReader::placed(std::string_view name, Placed& target) {
  return {std::string(name), [&target](const toml::node& value, const Place& place) {
            target.place.emplace(place);
            return key("", target.text, text_in).read(value, place);
          }};
}

Key PolicyReader::naming_groups(Key inner) {
  return {inner.name,
          [this, read = std::move(inner.read)](const toml::node& value, const Place& place) {
            for (std::string& name : list_in(value).value_or(Names{})) {
              named_groups_.push_back({std::move(name), place});
            }
            return read(value, place);
          }};
}

Result<PolicyReader::Moment> PolicyReader::moment_in(const toml::node& value, bool at_end_of_day) {
  using namespace std::chrono;
  const auto midnight = [](const toml::date& date) {
    return Instant{sys_days{year{date.year} / month{date.month} / day{date.day}}};
  };
  if (const auto* date = value.as_date()) {
    return Moment{midnight(date->get()) + days{at_end_of_day ? 1 : 0}};
  }
  if (const auto* both = value.as_date_time()) {
    const auto& [date, time, offset] = both->get();
    const Instant wall =
        midnight(date) + hours{time.hour} + minutes{time.minute} + seconds{time.second};
    return Moment{wall - minutes{offset ? offset->minutes : 0}, !offset};
  }
  // The same in quotes, where seconds may be left out.
  const std::string text(trim(text_in(value).value_or("")));
  for (const char* seconds_left_out : {"", ":00"}) {
    const auto table = document_in("t = " + text + seconds_left_out, "");
    if (table && !table->at("t").is_string()) return moment_in(table->at("t"), at_end_of_day);
  }
  return invalid("expected a date such as 2027-03-15, or a time such as 2027-03-15T09:00:00");
}

Result<void> PolicyReader::read_group(const toml::node& table, const Place& place) {
  Group group;
  SHEAF_TRY(read_table(
      table, place,
      {key("group.name", group.name, name_in),
       naming_groups(key("group.parent", group.parent, name_in)),
       key("group.share", group.share, from_to(1, kMostInt)),
       key("group.members", group.members, members_in), caps("group.limits", group.limits),
       caps("group.user_limits", group.user_limits)}));
  group_places_.push_back(place);
  return add_named(policy_.groups, std::move(group), place);
}

Result<void> PolicyReader::read_user(const toml::node& table, const Place& place) {
  UserPolicy user;
  SHEAF_TRY(read_table(
      table, place,
      {key("user.name", user.name, text_in), key("user.share", user.share, from_to(1, kMostInt)),
       caps("user.limits", user.limits)}));
  return add_named(policy_.users, std::move(user), place);
}

Result<void> PolicyReader::read_pool(const toml::node& table, const Place& place) {
  Pool pool;
  SHEAF_TRY(read_table(
      table, place,
      {key("pool.name", pool.name, name_in), naming_groups(key("pool.owner", pool.owner, name_in)),
       reclaim("pool.reclaim", pool.reclaim.how), key("pool.grace", pool.reclaim.grace, grace_in),
       naming_groups(key("pool.guests", pool.guests, names_in)),
       key("pool.wake", pool.wake, lines_in), key("pool.cpu_price", pool.cpu_price, amount_in),
       key("pool.gpu_price", pool.gpu_price, amount_in)}));
  if (pool.owner.empty() && (pool.guests || pool.reclaim.how != Reclaim::next_slot)) {
    return place.refuse("only a pool with an owner has guests, or reclaims its nodes");
  }
  return add_named(policy_.pools, std::move(pool), place);
}

Result<void> PolicyReader::read_queue(const toml::node& table, const Place& place) {
  Queue queue;
  Period period{place};
  std::optional<bool> automatic;
  const auto count = from_to(1, kMaxCount);
  SHEAF_TRY(read_table(
      table, place,
      {key("queue.name", queue.name, name_in),
       key("queue.description", queue.description, text_in),
       key("queue.automatic", automatic, flag_in),
       key("queue.users", queue.users, members_in),
       naming_groups(key("queue.groups", queue.groups, names_in)),
       key("queue.admit", queue.admit, expression_in),
       key("queue.pools", queue.pools, pools_in),
       key("queue.priority", queue.priority, from_to(-kMostInt, kMostInt)),
       key("queue.max_time", queue.most.time, limit_in),
       key("queue.max_nodes", queue.most.nodes, count),
       key("queue.max_cpus", queue.most.cpus, count),
       key("queue.max_gpus", queue.most.gpus, from_to(0, kMaxCount)),
       key("queue.max_memory", queue.most.memory_mib, mib_in),
       key("queue.default_time", queue.default_time, limit_in),
       key("queue.default_cpus", queue.default_cpus, count),
       key("queue.default_memory_per_cpu", queue.default_memory_per_cpu_mib, mib_in),
       windows("queue.hours", queue.hours),
       interactive(queue),
       placed("queue.time_zone", period.zone),
       key("queue.must_finish", queue.hours.must_finish, flag_in),
       key("queue.from", period.from, [](auto& value) { return moment_in(value, false); }),
       key("queue.until", period.until, [](auto& value) { return moment_in(value, true); }),
       key("queue.jobs_per_node", queue.jobs_per_node, count),
       key("queue.requirements", queue.requirements, expression_in),
       key("queue.software", queue.software, list_in),
       key("queue.prolog", queue.prolog, shell_text_in),
       key("queue.epilog", queue.epilog, shell_text_in),
       reclaim("queue.preempt", queue.preempt.how),
       key("queue.grace", queue.preempt.grace, grace_in),
       {"queue.engine",
        [&](auto& value, auto& at) { return read_targets(value, at, queue.engines); }},
       caps("queue.limits", queue.limits),
       caps("queue.user_limits", queue.user_limits),
       caps("queue.group_limits", queue.group_limits)}));
  SHEAF_TRY(check_defaults(queue, place));
  // Nobody would want to find their job in one of these without having asked.
  const bool is_special =
      queue.preempts() || !queue.hours.windows.empty() || period.from || period.until;
  queue.automatic = automatic.value_or(!is_special);
  periods_.push_back(std::move(period));
  return add_named(queues_, std::move(queue), place);
}

Result<void> PolicyReader::read_project(const toml::node& table, const Place& place) {
  constexpr int kUsualSlices = 10;
  Project project;
  std::optional<Duration> whole;
  std::optional<Duration> slice;
  SHEAF_TRY(read_table(table, place,
                       {key("project.name", project.name, name_in),
                        key("project.members", project.members, members_in),
                        key("project.cpu_hours", whole, hours_in),
                        key("project.period", project.period,
                            one_of<Term>(R"("week", "month", "quarter" or "year")")),
                        key("project.slice", slice, hours_in)}));
  if (!whole || project.members.empty()) return place.refuse("it needs `members` and `cpu_hours`");
  project.cpu_time = *whole;
  project.slice = slice.value_or(*whole / kUsualSlices);
  return add_named(policy_.projects, std::move(project), place);
}

Result<void> PolicyReader::read_rule(const toml::node& table, const Place& place) {
  Rule& rule = policy_.rules.emplace_back();
  SHEAF_TRY(read_table(
      table, place,
      {key("rule.admit", rule.admit, expression_in), key("rule.message", rule.message, text_in),
       key("rule.priority", rule.priority, expression_in)}));
  if (rule.admit.empty() && rule.priority.empty())
    return place.refuse("it needs `admit` or `priority`");
  return {};
}

Result<void> PolicyReader::read_licences(const toml::node& value, const Place& place) {
  const toml::table* table = SHEAF_TRY(table_in(value, place));
  for (const auto& [word, inner] : *table) {
    const Place here = place.of(word);
    NamedCount licence{lower(word.str())};
    if (licence.name.find_first_of(",:*=| ") != std::string::npos) {
      return here.refuse("a licence's name cannot have a space, or any of , : * = |");
    }
    SHEAF_TRY(key("", licence.count, from_to(0, kMostInt)).read(inner, here));
    SHEAF_TRY(add_named(policy_.licences, std::move(licence), here));
  }
  return {};
}

std::vector<Key> PolicyReader::keys() {
  const auto bound = [this](auto read) { return std::bind_front(read, this); };
  ReservationPolicy& reservations = policy_.reservations;
  return {
      {"scheduler"},
      key("scheduler.policy", policy_.discipline,
          one_of<Discipline>(R"("balanced", "easy", "conservative" or "fcfs")")),
      key("scheduler.fair_share", policy_.fair_share, flag_in),
      key("scheduler.half_life", policy_.half_life, limit_in),
      key("scheduler.patience", policy_.patience, limit_in),
      key("scheduler.reservation_timeout", policy_.reservation_timeout, limit_in),
      key("scheduler.max_suspension", policy_.max_suspension, limit_in),
      key("scheduler.speed_tolerance", policy_.speed_tolerance, from_to(0, 100)),
      key("scheduler.drain_after", policy_.drain_after, from_to(0, kMostInt)),
      placed("scheduler.time_zone", zone_),
      {"reservations"},
      key("reservations.users", reservations.users, members_in),
      key("reservations.max_count", reservations.max_count, from_to(0, kMostInt)),
      key("reservations.max_cpu_hours", reservations.max_cpu_hours, from_to(0, kMostInt)),
      key("reservations.max_time", reservations.max_time, limit_in),
      key("reservations.max_ahead", reservations.max_ahead, limit_in),
      key("reservations.min_notice", reservations.min_notice, grace_in),
      key("reservations.hold", reservations.hold, limit_in),
      key("reservations.unused", reservations.unused, limit_in),
      key("reservations.grace", reservations.grace, grace_in),
      caps("user_limits", policy_.user_limits),
      {"licences", bound(&PolicyReader::read_licences)},
      {"licenses", bound(&PolicyReader::read_licences)},
      tables("group", bound(&PolicyReader::read_group)),
      tables("user", bound(&PolicyReader::read_user)),
      tables("pool", bound(&PolicyReader::read_pool)),
      tables("queue", bound(&PolicyReader::read_queue)),
      tables("project", bound(&PolicyReader::read_project)),
      tables("rule", bound(&PolicyReader::read_rule)),
      {"grid"},
      key("grid.broker", policy_.broker, one_of<Brokerage>(R"("delivery", "earliest" or "alone")")),
      key("grid.pull_below", policy_.pull_below, from_to(0, 100)),
      key("grid.pinning", policy_.pinning, flag_in),
      tables("peer", bound(&PolicyReader::read_peer)),
      tables("organisation", bound(&PolicyReader::read_organisation)),
      tables("organization", bound(&PolicyReader::read_organisation))};
}

Result<void> PolicyReader::check_groups() const {
  std::vector<std::string_view> names{kOtherUsers};
  for (const Group& group : policy_.groups) names.push_back(group.name);
  for (const auto& [name, place] : named_groups_) {
    if (!place || same_name(name, kOtherUsers) || find_named(policy_.groups, name) != nullptr)
      continue;
    const auto guess = nearest(name, names);
    return place->refuse(
        "there is no group " + in_quotes(name),
        guess ? fmt::format("did you mean {}?", *guess) : "declare it under [[group]]");
  }
  for (std::size_t at = 0; at < policy_.groups.size(); ++at) {
    const Group& group = policy_.groups[at];
    if (!group.parent.empty() && lists(lineage_of(policy_, group.parent), group.name)) {
      return group_places_[at].refuse(in_quotes(group.name) + " is its own ancestor");
    }
  }
  return {};
}

Result<void> PolicyReader::settle_hours(Hours& hours, const Period& period) const {
  if (hours.windows.empty() && !period.from && !period.until && !period.zone.place) return {};
  const Placed& name = period.zone.place ? period.zone : zone_;
  auto zone = spell_out_zone(name.text);
  if (!zone) return fail(name.place.value_or(period.place).blame(zone.error()));
  hours.zone = *std::move(zone);
  const auto instant = [&](const std::optional<Moment>& moment) -> std::optional<Instant> {
    if (!moment) return std::nullopt;
    return moment->is_local ? instant_in(hours.zone, moment->time) : moment->time;
  };
  hours.from = instant(period.from);
  hours.until = instant(period.until);
  if (hours.until && hours.from >= hours.until)
    return period.place.refuse("it ends before it begins");
  if (hours.windows.empty()) hours.zone.changes.clear();
  return {};
}

Result<Policy> PolicyReader::finish() {
  const auto is_others = [](const Placed& it) { return same_name(it.text, kOtherUsers); };
  if (std::ranges::any_of(named_groups_, is_others) &&
      find_named(policy_.groups, kOtherUsers) == nullptr) {
    policy_.groups.push_back({.name = std::string(kOtherUsers)});
  }
  SHEAF_TRY(check_groups());
  if (zone_.place) {
    if (const auto zone = spell_out_zone(zone_.text); !zone)
      return fail(zone_.place->blame(zone.error()));
  }
  for (std::size_t at = 0; at < queues_.size(); ++at) {
    const Period& period = periods_[at];
    SHEAF_TRY(settle_hours(queues_[at].hours, period));
    if (Hours& hours = queues_[at].interactive_hours; !hours.windows.empty())
      SHEAF_TRY(settle_hours(hours, {period.place, period.zone}));
  }
  if (!queues_.empty()) policy_.queues = std::move(queues_);
  SHEAF_TRY(settle_peers());
  return std::move(policy_);
}

}  // namespace sheaf
