#include "formats/values.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>
#include <cstring>
#include <map>

#include "base/text.h"
#include "model/limits.h"

namespace sheaf {
namespace {

using namespace std::chrono_literals;

Result<int> parse_between(std::string_view text, int least, std::int64_t most) {
  const auto number = parse_integer<int>(trim(text));
  if (number && *number >= least && *number <= most) return *number;
  return invalid(
      fmt::format("{} is not a whole number from {} to {}", in_quotes(text), least, most));
}

// minutes, minutes:seconds, hours:minutes:seconds or days-hours[:minutes[:seconds]]
std::optional<Seconds> parse_slurm_clock(std::string_view text) {
  const auto colons = std::ranges::count(text, ':');
  if (colons > 2) return std::nullopt;
  const auto [before, after] = cut(text, '-');
  if (before.size() == text.size()) return parse_clock(text, colons == 0 ? 1min : 1s);
  const auto days = parse_integer<std::uint32_t>(before);
  const auto rest =
      parse_clock(std::string(after) + (colons == 0 ? ":0" : ""), colons == 2 ? 1s : 1min);
  if (!days || !rest) return std::nullopt;
  return *days * 24h + *rest;
}

}  // namespace

std::vector<std::string> comma_list(std::string_view text) {
  std::vector<std::string> items(1);
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    const bool opens = (c == '"' || c == '\'') && items.back().ends_with('=');
    const std::size_t closes = opens ? text.find(c, at + 1) : std::string_view::npos;
    if (closes != std::string_view::npos) {
      items.back() += text.substr(at + 1, closes - at - 1);
      at = closes;
    } else if (c == ',') {
      items.emplace_back();
    } else if (c != ' ' || !items.back().empty()) {
      items.back() += c;
    }
  }
  std::erase(items, "");
  return items;
}

Result<int> parse_count(std::string_view text) { return parse_between(text, 1, kMaxCount); }
Result<int> parse_count_or_zero(std::string_view text) { return parse_between(text, 0, kMaxCount); }
Result<int> parse_throttle(std::string_view text) { return parse_between(text, 0, kMaxTasks); }
Result<int> parse_retries(std::string_view text) { return parse_between(text, 0, kMaxRetries); }

Result<bool> parse_yes_or_no(std::string_view text) {
  if (is_one_of(lower(text), "y yes true 1")) return true;
  if (is_one_of(lower(text), "n no false 0")) return false;
  return invalid(fmt::format("{} is neither y nor n", in_quotes(text)));
}

Result<int> parse_signal(std::string_view text) {
  const std::string name = upper(text);
  for (int number = 1; number < NSIG; ++number) {
    const char* known = sigabbrev_np(number);
    if (parse_integer<int>(name) == number) return number;
    if (known != nullptr && name.substr(name.starts_with("SIG") ? 3 : 0) == known) return number;
  }
  return invalid(fmt::format("{} is not a signal", in_quotes(text)), "write it like USR1 or 10");
}

TimeLimit unless_zero(Seconds limit) { return limit == 0s ? std::nullopt : TimeLimit(limit); }

std::optional<Seconds> parse_clock(std::string_view text, Seconds last_unit) {
  static constexpr std::array<Seconds, 4> kUnits{1s, 1min, 1h, 24h};
  const auto fields = split(text, ':');
  std::size_t unit = fields.size() + (last_unit == 1s ? 0 : 1);
  if (unit > kUnits.size()) return std::nullopt;
  Seconds total{};
  for (const std::string_view field : fields) {
    const auto number = parse_integer<std::uint32_t>(field);
    if (!number) return std::nullopt;
    total += *number * kUnits[--unit];
  }
  return total;
}

Result<TimeLimit> parse_time_limit(std::string_view text) {
  if (is_one_of(lower(text), "unlimited infinite -1")) return TimeLimit{};
  if (const auto clock = parse_slurm_clock(text)) {
    return unless_zero(std::chrono::ceil<std::chrono::minutes>(*clock));
  }
  auto exact = parse_duration(text);
  if (exact) return unless_zero(std::chrono::ceil<Seconds>(*exact));
  exact.error().hint = "write it like 90s, 2h30m, 45 (minutes), 2:30:00 or 1-12 (days-hours)";
  return fail(exact.error());
}

Result<Gpus> parse_gpus(std::string_view text) {
  const auto [type, count] = cut(text, ':');
  const bool typed = type.size() < text.size();
  if (!typed && text.find_first_not_of("0123456789.-") != std::string_view::npos) {
    return Gpus{1, std::string(text)};
  }
  const std::string_view amount = typed ? count : text;
  Gpus gpus{1, std::string(typed ? type : "")};
  if (amount.find('.') == std::string_view::npos) {
    gpus.count = SHEAF_TRY(parse_count_or_zero(amount));
    return gpus;
  }
  std::string_view rest = amount;
  const double part = take_decimal(rest).value_or(0);
  if (!rest.empty() || part * kWholeGpu < 1 || part > 1) {
    return invalid(in_quotes(amount) + " is neither a number of GPUs nor a part of one",
                   "a part is from 0.001 to 1");
  }
  // Rounded down, so that three thirds share a card.
  gpus.permille = static_cast<int>(std::floor(part * kWholeGpu + 1e-6));
  return gpus;
}

Result<std::vector<NamedCount>> parse_licences(std::string_view text) {
  std::map<std::string, std::int64_t> counts;
  if (text.find('|') != std::string_view::npos)
    return invalid("a choice of licences is not supported", "name the one that it needs");
  for (const std::string_view item : words_in(text, ", ")) {
    const std::size_t end = std::min(item.find_first_of(":*="), item.size());
    if (end == 0) return invalid(in_quotes(item) + " names no licence");
    counts[lower(item.substr(0, end))] +=
        end == item.size() ? 1 : SHEAF_TRY(parse_count(item.substr(end + 1)));
  }
  std::vector<NamedCount> licences;
  licences.reserve(counts.size());
  for (const auto& [name, count] : counts) licences.push_back({name, count});
  return licences;
}

Result<TaskRef> parse_foreign_id(std::string_view text) {
  const auto [job, rest] = cut(cut(trim(text), '.').first, '[');
  const std::string_view task = cut(rest, ']').first;
  const auto id = TaskRef::parse(task.empty() ? std::string(job) : fmt::format("{}_{}", job, task));
  if (id) return *id;
  return invalid(fmt::format("{} is not a job id", in_quotes(text)),
                 "name the job by the number that 'sheaf submit' printed");
}

}  // namespace sheaf
