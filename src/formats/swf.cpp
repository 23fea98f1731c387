#include "formats/swf.h"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cmath>

#include "base/text.h"
#include "formats/values.h"
#include "model/limits.h"

namespace sheaf {
namespace {

// Numbered from 1, as the format's description does.
enum Field : std::uint8_t {
  kSubmitTime = 2,
  kRunTime = 4,
  kProcessorsGiven = 5,
  kProcessorsAsked = 8,
  kTimeAsked = 9,
  kUser = 12,
  kGroup = 13,
  kProgram = 14,
  kFields = 18,
};
using Fields = std::array<double, kFields + 1>;

constexpr double kLargest = 1e11;

std::vector<std::string_view> fields_in(std::string_view line) {
  std::vector<std::string_view> words = words_in(line);
  if (words.size() < 2 || words.front().ends_with(',') || words.front().ends_with(';')) {
    words = words_in(line, ",; \t");
  }
  return words;
}

Result<Fields> numbers_in(std::string_view line) {
  const std::vector<std::string_view> words = fields_in(line);
  if (words.size() < kFields) {
    return invalid(fmt::format("expected {} fields, but there are {}", +kFields, words.size()));
  }
  Fields numbers{};
  for (std::size_t field = 1; field <= kFields; ++field) {
    const std::string_view word = words[field - 1];
    const auto [end, error] = std::from_chars(word.begin(), word.end(), numbers.at(field));
    if (error != std::errc{} || end != word.end() || !std::isfinite(numbers.at(field))) {
      return invalid(fmt::format("field {} is {}, which is not a number", field, in_quotes(word)));
    }
  }
  for (const Field field : {kSubmitTime, kRunTime, kTimeAsked}) {
    if (numbers.at(field) > kLargest) return invalid(fmt::format("field {} is too large", +field));
  }
  return numbers;
}

Duration duration_of(double seconds) { return Duration{std::llround(1000 * seconds)}; }

class Swf : public TraceFormat {
 public:
  explicit Swf(Trace& trace) : trace_(trace), told_(trace.cpus.has_value()) {}

  Result<void> read(std::string_view line, std::uint64_t number) override {
    if (line.starts_with(';')) return read_header(line.substr(1));
    // A spreadsheet saves an empty row so.
    if (line.find_first_not_of(", \t") == std::string_view::npos) return {};
    const Fields job = SHEAF_TRY(numbers_in(line));
    const double width = job[kProcessorsAsked] > 0 ? job[kProcessorsAsked] : job[kProcessorsGiven];
    const double widest = std::max(job[kProcessorsAsked], job[kProcessorsGiven]);
    const char* const cause = job[kSubmitTime] < 0                       ? "no submit time"
                              : job[kRunTime] <= 0                       ? "no run time"
                              : width <= 0                               ? "no processors"
                              : job[kTimeAsked] <= 0                     ? "no requested time"
                              : widest > trace_.cpus.value_or(kMaxCount) ? "wider than the machine"
                                                                         : nullptr;
    if (cause != nullptr) {
      note_skipped(trace_.skipped, cause, trace_.place(number));
      return {};
    }
    const Seconds limit =
        std::min(std::chrono::ceil<Seconds>(duration_of(job[kTimeAsked])), kMaxTime);
    trace_.add({.number = number,
                .submit_time = epoch_ + duration_of(job[kSubmitTime]),
                .run_time = std::min<Duration>(duration_of(job[kRunTime]), limit),
                .user = fmt::format("{}", job[kUser]),
                .uid = kAnyUid,
                .terms = {.name = fmt::format("{}", std::max(job[kProgram], 0.0)),
                          .request = {.ranks = static_cast<int>(std::ceil(width)),
                                      .time = std::max(limit, Seconds{1})},
                          .spread = Spread::memory_per_node,
                          .groups = {fmt::format("{}", job[kGroup])}}});
    return {};
  }

  void finish() override {
    if (!trace_.cpus) trace_.cpus = nodes_;
    trace_.epoch = epoch_;
  }

 private:
  Result<void> read_header(std::string_view line) {
    const auto [word, rest] = cut(line, ':');
    const std::string key = lower(trim(word));
    if (!is_one_of(key, "maxprocs maxnodes unixstarttime")) return {};
    const std::vector<std::string_view> words = words_in(rest, " \t,;");
    const auto value = words.empty() ? std::nullopt : parse_integer<std::int64_t>(words.front());
    if (key == "unixstarttime") {
      if (value >= 0 && value < kLargest && trace_.jobs.empty())
        epoch_ = Instant{Seconds{value.value_or(0)}};
    } else if (value > 0 && value <= kMaxCount) {
      if (key == "maxnodes") nodes_ = value;
      if (key == "maxprocs" && !std::exchange(told_, true)) trace_.cpus = value;
    } else if (key == "maxprocs" && !told_) {
      return invalid(fmt::format("MaxProcs must be a number from 1 to {}", kMaxCount));
    }
    return {};
  }

  Trace& trace_;
  bool told_;
  std::optional<int> nodes_;
  Instant epoch_{};
};

}  // namespace

bool is_swf_line(std::string_view line) {
  if (line.starts_with(';')) return line.find_first_not_of(';') != std::string_view::npos;
  return line.find_first_of(kDigits) == 0 && fields_in(line).size() > 1;
}

std::unique_ptr<TraceFormat> swf_format(Trace& trace) { return std::make_unique<Swf>(trace); }

}  // namespace sheaf
