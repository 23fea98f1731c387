#include "formats/reservation_draft.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "base/size.h"
#include "base/text.h"
#include "formats/dialects.h"
#include "formats/occasions.h"
#include "formats/values.h"

namespace sheaf {
namespace {

constexpr std::string_view kOfAPart =
    "cpus-per-task ntasks nodes ntasks-per-node mem mem-per-cpu gpus gpu-mem gres tmp exclusive "
    "nodelist exclude pool requirements constraint software site exclude-site prefer-site queue "
    "account partition tasks-per-node cpus-per-gpu mem-per-gpu gpus-per-node gpus-per-task time "
    "portable";

tl::unexpected<Error> misuse(std::string message, std::string hint = {}) {
  return fail(ErrorCode::usage, std::move(message), std::move(hint));
}

template <class T>
Result<T> of_option(std::string_view name, Result<T> value) {
  if (value) return value;
  return misuse(fmt::format("--{}: {}", name, value.error().message), value.error().hint);
}

Result<std::optional<Instant>> time_in(const ParsedWords& words, std::string_view name,
                                       Instant now) {
  const std::optional<std::string> text = words.last(name);
  if (!text) return std::nullopt;
  const Instant time = SHEAF_TRY(of_option(name, parse_occasion(*text, now)));
  return time;
}

// "17:00" and "Fri 17:00" are the first such times after the start.
Result<std::optional<Instant>> end_in(const ParsedWords& words, std::string_view name,
                                      Instant start, Instant now) {
  const std::string text = lower(trim(words.last(name).value_or("")));
  const auto has = [&](std::string_view word) { return text.find(word) != std::string::npos; };
  const bool counts_from_now = has("now") || has("today") || has("tomorrow");
  return time_in(words, name, counts_from_now ? now : start);
}

Result<PartRequest> part_of(std::span<const GivenOption> options, Instant now) {
  const Submitter nobody{.now = now};
  Wishes wishes(nobody);
  wishes.source = Source::command_line;
  wishes.terms.name = "reservation";
  PartRequest part;
  for (const GivenOption& given : options) {
    if (given.name == "transfer")
      part.transfer_bytes = SHEAF_TRY(of_option("transfer", parse_bytes(given.value, kMiB)));
    if (!is_one_of(given.name, kOfAPart)) continue;
    if (const auto applied = slurm_rules().apply(given, wishes); !applied)
      return fail(wishes.placed(applied.error()));
  }
  if (const auto settled = settle_request(wishes); !settled)
    return fail(wishes.placed(settled.error()));
  // A job would be warned, but a promise had better be for what was meant.
  if (!wishes.warnings.empty()) return misuse(wishes.warnings.front());
  part.terms = std::move(wishes.terms);
  return part;
}

Result<void> read_parts(const ParsedWords& words, ReservationRequest& request, Instant now) {
  if (words.has("and") && words.has("then"))
    return misuse("a reservation's parts are all joined by --and, or all by --then");
  request.in_turn = words.has("then");
  const auto is_joint = [](const GivenOption& it) { return is_one_of(it.name, "and then"); };
  for (auto first = words.options.begin();; ++first) {
    const auto end = std::find_if(first, words.options.end(), is_joint);
    PartRequest part = SHEAF_TRY(part_of({first, end}, now));
    if (part.transfer_bytes > 0 && (request.parts.empty() || !request.in_turn))
      return misuse("--transfer goes after --then");
    request.parts.push_back(std::move(part));
    first = end;
    if (first == words.options.end()) return {};
  }
}

// A part that does not say lasts as long as the one before it, or else the first that says.
Result<void> settle_lengths(const ParsedWords& words, ReservationRequest& request, Instant now) {
  std::optional<Seconds> length;
  for (const PartRequest& part : request.parts) {
    if (!length) length = part.terms.request.time;
  }
  if (words.has("end")) {
    if (request.starts.empty() || length || request.in_turn)
      return misuse("--end goes with --start, in place of --time");
    const Instant start = request.starts[0];
    const auto end = SHEAF_TRY(end_in(words, "end", start, now));
    length = std::chrono::ceil<Seconds>(end.value_or(start) - start);
    if (length <= Seconds{}) return misuse("its end is not after its start");
  }
  for (PartRequest& part : request.parts) {
    std::optional<Seconds>& own = part.terms.request.time;
    length = own = own ? own : length;
  }
  return {};
}

Result<void> read_repeats(const ParsedWords& words, ReservationRequest& request, Instant now) {
  const std::optional<std::string> days = words.last("repeat");
  const std::optional<std::string> last = words.last("until");
  const std::optional<std::string> times = words.last("times");
  if (!days && (last || times)) return misuse("--until and --times go with --repeat");
  if (!days) return {};
  if (request.starts.empty() || !(last || times))
    return misuse("--repeat needs --start, and --until or --times");
  const Instant until =
      last ? SHEAF_TRY(of_option("until", parse_last_day(*last, now))) : Instant::max();
  const std::int64_t most =
      times ? SHEAF_TRY(of_option("times", parse_count(*times))) : kMaxRepeats + 1;
  request.starts = SHEAF_TRY(of_option(
      "repeat", repeats_of(request.starts[0], *days, until, std::min(most, kMaxRepeats + 1))));
  if (request.starts.empty()) return misuse("--until comes before its first time");
  return {};
}

}  // namespace

std::vector<Option> reserve_options() {
  std::vector<Option> options{
      {"time", 't', "TIME", "how long it lasts: 90s, 2h30m, 45 (minutes), 1-12"},
      {"start", 0, "WHEN", "begin exactly then: 14:00, 'Fri 9:00', now+2h, 2027-01-04T09:00"},
      {"end", 0, "WHEN", "with --start, in place of --time"},
      {"begin", 'b', "WHEN", "begin no sooner than this (default: as soon as possible)"},
      {"deadline", 0, "WHEN", "be over by then"},
      {"offers", 0, "", "show each site's offer, and leave it to `sheaf reserve accept`"},
      {"name", 'J', "NAME", "a name to use in place of its number"},
      {"in-place", 0, "", "only where your jobs can run in place, and so at this site"},
      {"portable", 0, "", "only where your portable jobs can run"}};
  for (const Option& option : slurm_rules().options()) {
    if (is_one_of(option.name, kOfAPart) && !is_one_of(option.name, "time portable"))
      options.push_back(option);
  }
  options.insert(
      options.end(),
      {{"and", 0, "", "what follows is another part, which begins at the same time"},
       {"then", 0, "", "what follows is another part, which comes after this one"},
       {"transfer", 0, "SIZE", "after --then: leave time to carry this much to that part"},
       {"users", 0, "NAMES", "for these users, groups and @unixgroups, or '*' (administrators)"},
       {"maintenance", 0, "", "keep all of the nodes that -w or --pool names, or of all, empty"},
       {"force", 0, "", "with --maintenance: requeue jobs that would still be running"},
       {"repeat", 0, "DAYS", "with --users or --maintenance: weekly, daily, weekdays, Mon,Wed"},
       {"until", 0, "DATE", "the last day of a series"},
       {"times", 0, "N", "the length of a series"}});
  return options;
}

Result<ReservationRequest> draft_reservation(const ParsedWords& words, Instant now) {
  ReservationRequest request{.name = words.last("name").value_or(""),
                             .users = comma_list(words.last("users").value_or("")),
                             .in_place = words.has("in-place"),
                             .accept = !words.has("offers"),
                             .force = words.has("force")};
  if (words.has("users") && (request.users.empty() || words.has("maintenance")))
    return misuse("--users needs names, and does not go with --maintenance");
  if (words.has("in-place") && words.has("portable"))
    return misuse("give --in-place or --portable, not both");
  if (words.has("users")) request.kind = ReservationKind::shared;
  if (words.has("maintenance")) request.kind = ReservationKind::maintenance;
  if (const auto start = SHEAF_TRY(time_in(words, "start", now))) request.starts = {*start};
  request.begin = SHEAF_TRY(time_in(words, "begin", now));
  const std::string deadline = lower(trim(words.last("deadline").value_or("")));
  const bool is_delay = deadline.starts_with('+') || deadline.starts_with("in ");
  request.deadline =
      SHEAF_TRY(end_in(words, "deadline", is_delay ? now : request.begin.value_or(now), now));
  SHEAF_TRY(read_parts(words, request, now));
  SHEAF_TRY(settle_lengths(words, request, now));
  SHEAF_TRY(read_repeats(words, request, now));
  if (const auto sound = check(request, now); !sound)
    return misuse(sound.error().message, sound.error().hint);
  return request;
}

}  // namespace sheaf
