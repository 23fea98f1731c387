#include "cli/output.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <ctime>

#include "base/enum.h"
#include "base/posix.h"
#include "base/process.h"
#include "formats/calendar.h"

namespace sheaf::cli {
namespace {

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) == 0x80U; }

std::size_t width_of(std::string_view text) {
  return text.size() - static_cast<std::size_t>(std::ranges::count_if(text, continues_character));
}

std::string coloured(const std::string& word) {
  static const bool wanted = isatty(STDOUT_FILENO) != 0 && environment_variable("NO_COLOR").empty();
  const char* colour = word == "failed" || word == "down" || word == "drained" || word == "fault"
                           ? "31"
                       : word == "completed" || word == "idle" || word == "ok"      ? "32"
                       : word == "held" || word == "suspended" || word == "warning" ? "33"
                       : word == "running" || word == "staging" || word == "busy"   ? "36"
                                                                                    : nullptr;
  return wanted && colour != nullptr ? fmt::format("\033[{}m{}\033[0m", colour, word) : word;
}

}  // namespace

Exit report(const Error& error) {
  // What to do next is part of the message, so a script's log has it too.
  fmt::print(stderr, "sheaf: {}{}{}\n", printable(error.message),
             error.hint.empty() ? ""
             : is_chatty()      ? "\n  "
                                : "; ",
             printable(error.hint));
  if (error.code == ErrorCode::unreachable) return Exit::unreachable;
  return error.code == ErrorCode::usage ? Exit::usage : Exit::failure;
}

void warn(std::string_view message) {
  fmt::print(stderr, "sheaf: warning: {}\n", printable(message));
}

bool is_chatty() { return isatty(STDERR_FILENO) != 0; }

void chat(std::string_view message) {
  if (is_chatty()) fmt::print(stderr, "{}\n", printable(message));
}

Table::Table(std::vector<std::string> headings) {
  if (!headings.empty()) rows_.push_back(std::move(headings));
}

void Table::add(const std::vector<std::string>& cells) {
  std::ranges::transform(cells, std::back_inserter(rows_.emplace_back()), printable);
}

void Table::print(std::string_view indent, std::optional<std::size_t> state_column) const {
  std::vector<std::size_t> widths;
  for (const auto& row : rows_) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(row[i]));
  }
  for (const auto& row : rows_) {
    std::string line(indent);
    for (std::size_t i = 0; i < row.size(); ++i) {
      line += i == state_column ? coloured(row[i]) : row[i];
      line.append(widths[i] - width_of(row[i]) + 2, ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
    fmt::print("{}\n", line);
  }
}

std::string format_local(Instant time, const char* format) {
  const std::tm fields = local_fields(time);
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), format, &fields)};
}

std::string local_time(Instant time) {
  const bool today = format_local(time, "%F") == format_local(wall_clock(), "%F");
  return format_local(time, today ? "%T" : "%F %T");
}

std::string stopwatch(Duration duration) {
  const auto days = std::chrono::floor<std::chrono::days>(std::max(duration, Duration{}));
  const std::chrono::hh_mm_ss clock{std::max(duration, Duration{}) - days};
  const std::string hours = days.count() > 0
                                ? fmt::format("{}-{:02}", days.count(), clock.hours().count())
                                : std::to_string(clock.hours().count());
  return fmt::format("{}:{:02}:{:02}", hours, clock.minutes().count(), clock.seconds().count());
}

std::string roughly(Duration duration) {
  if (duration == Duration{}) return "0";
  if (duration < Seconds{1}) return fmt::format("{} ms", duration.count());
  if (duration >= Seconds{60}) return stopwatch(std::chrono::round<Seconds>(duration));
  return fmt::format("{:.1f} s", in_seconds(duration));
}

std::string in_words(const TaskCounts& counts) {
  std::vector<std::string> parts;
  for (const auto& [count, state] : {std::pair{counts.completed, State::completed},
                                     {counts.failed, State::failed},
                                     {counts.cancelled, State::cancelled},
                                     {counts.running, State::running},
                                     {counts.staging, State::staging},
                                     {counts.suspended, State::suspended},
                                     {counts.pending, State::pending},
                                     {counts.held, State::held}}) {
    if (count > 0) parts.push_back(fmt::format("{} {}", count, name_of(state)));
  }
  return join(parts, ", ");
}

std::string headline(const TaskRef& id, State state, std::string_view message) {
  const char* verb = state == State::cancelled ? "was " : has_ended(state) ? "" : "is ";
  // "was cancelled: cancelled by ana" would say it twice.
  const bool repeats = message.starts_with(name_of(state));
  return printable(fmt::format("job {} {}{}{}{}", id.text(), verb, repeats ? "" : name_of(state),
                               repeats || message.empty() ? "" : ": ", message));
}

std::string shortened(std::string text, std::size_t length) {
  if (text.size() <= length) return text;
  while (length > 0 && continues_character(text[length])) --length;
  text.resize(length);
  return text + "...";
}

}  // namespace sheaf::cli
